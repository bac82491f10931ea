#include "problem/own_norms.h"

#include "expression/calculus.h"
#include "expression/complex.h"
#include "expression/steps.h"
#include "expression/test_functions.h"
#include "problem/face_selection.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "problem/typed_form.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <array>

namespace pinncheck::problem {
namespace {

bool is_quadratic(Expr integrand) {
  if (may_jump_with_fields(integrand) || !at_zero_fields(integrand).is(0))
    return false;
  return std::ranges::all_of(symbols_of({integrand}, Symbol::Kind::field), [&](const Symbol& symbol) {
    const Expr gradient = derivative(integrand, Expr(symbol));
    return is_affine(gradient) && at_zero_fields(gradient).is(0);
  });
}

class NormReader {
public:
  NormReader(const mesh::CoarseMesh& coarse_mesh, Scope& scope, double time)
      : coarse_mesh_(coarse_mesh), scope_(scope), time_(time) {}

  OwnNorm read(const NormEntry& entry) {
    constexpr std::array built_in{"l2", "h1", "h1_semi", "h2", "hcurl", "c0", "l2_max"};
    if (!is_name(entry.name) || contains(built_in, entry.name))
      throw InputError(fmt::format(
          "{}: '{}' cannot be the name of a norm. Use ASCII letters, digits and '_', and none of {}.",
          entry.place, entry.name, fmt::join(built_in, ", ")));
    OwnNorm norm{.name = entry.name};
    if (entry.domain)
      norm.in_cells = read_integrand(*entry.domain, Place::cells, mesh::all_coarse_cells(coarse_mesh_));
    if (entry.interior)
      norm.on_interior_faces = read_integrand(*entry.interior, Place::interior_faces, {});
    if (entry.boundary) {
      const std::set<int> chosen = faces_on({.place = entry.place, .on = entry.on}, coarse_mesh_.input);
      norm.input_faces.assign(chosen.begin(), chosen.end());
      const std::vector<mesh::Subface> faces = mesh::boundary_faces_among(coarse_mesh_, norm.input_faces);
      if (faces.empty())
        fail_in(*entry.boundary, "there is no face of the boundary to integrate this over. Check 'on'.");
      norm.on_boundary = read_integrand(*entry.boundary, Place::boundary, faces);
    }
    if (!any_has(norm.integrands(), uses::field))
      throw InputError(
          fmt::format("{}: the norm {} is zero. Give the integrand of its square, as in \"u^2\".",
                      entry.place, entry.name));
    return norm;
  }

private:
  Expr read_integrand(const SourceText& source, Place place, const mesh::CellsOrFaces& where) {
    const Tensor value = scope_.integrand(source);
    const Variables& variables = scope_.vocabulary().variables;
    refuse_dirac(value.entries, source);
    if (real_part(value).rank() > 0)
      fail_in(source, fmt::format("an integrand must be a scalar, but this is {}. Use inner(a, a).",
                                  describe_value(value)));
    Expr integrand = replaced(expanded(value.entries[0]), scope_.vocabulary().cellwise);
    if (integrand.has(uses::test_function) || !is_quadratic(integrand) ||
        time_order({integrand}, variables) > 0)
      fail_in(source, "the integrand of a squared norm must be quadratic in the fields and their derivatives "
                      "in space, as \"u^2 + dot(grad(u), grad(u))\" is. Take no root, and no test function.");
    integrand = checked_for_place(integrand, source, place, coarse_mesh_, variables);
    const std::vector<mesh::MappedPoints> samples = at_time(sample_points(coarse_mesh_, where), time_);
    if (!vanishes(imaginary_part(value).entries[0], samples))
      fail_in(source, "this is complex. Write abs(u)^2 or u*conj(u), and norm(grad(u))^2.");
    const Exprs roots = square_roots_of(integrand);
    if (!vanishes(integrand - dot(roots, roots), samples))
      fail_in(source, "this is negative for some values of the fields, so it is no norm. Check the signs, "
                      "and that each weight is positive in the whole domain.");
    return integrand;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  Scope& scope_;
  double time_;
};

} // namespace

std::vector<OwnNorm> read_own_norms(const ProblemFile& file, const mesh::CoarseMesh& coarse_mesh,
                                    Scope& scope, double time) {
  NormReader reader(coarse_mesh, scope, time);
  std::vector<OwnNorm> norms;
  for (const NormEntry& entry : file.norms)
    norms.push_back(reader.read(entry));
  return norms;
}

// Completing squares, which is Cholesky's method on the matrix Q of the quadratic form. In a semidefinite
// matrix a zero pivot has a zero row, so it is skipped.
Exprs square_roots_of(Expr integrand) {
  // Relative to the diagonal entry that it came from. A smaller pivot is rounding.
  constexpr double zero_pivot = 1e-13;
  const std::vector<Symbol> symbols = symbols_of({integrand}, Symbol::Kind::field);
  const int n = count(symbols);
  std::vector<Exprs> q(n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      q[i].push_back(0.5 * derivative(derivative(integrand, Expr(symbols[i])), Expr(symbols[j])));
  const std::vector<Exprs> original = q;

  Exprs roots;
  for (int k = 0; k < n; ++k) {
    const Expr is_positive = Expr::make(Op::less, {zero_pivot * call(Op::abs, original[k][k]), q[k][k]});
    if (is_positive.is(0))
      continue;
    const Expr scale = select(is_positive, 1.0 / call(Op::sqrt, q[k][k]), 0.0);
    Expr root;
    for (int i = k; i < n; ++i)
      root = root + scale * q[k][i] * Expr(symbols[i]);
    roots.push_back(root);
    for (int i = k + 1; i < n; ++i)
      for (int j = i; j < n; ++j)
        q[i][j] = q[i][j] - (scale * q[k][i]) * (scale * q[k][j]);
  }
  return roots.empty() ? Exprs{0.0} : roots;
}

Expr polarized(Expr integrand) {
  Expr sum;
  for (const Symbol& symbol : symbols_of({integrand}, Symbol::Kind::field))
    sum = sum + 0.5 * derivative(integrand, Expr(symbol)) * test_function(symbol.index, symbol.partial);
  return sum;
}

} // namespace pinncheck::problem
