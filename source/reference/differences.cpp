#include "reference/differences.h"

#include "expression/calculus.h"
#include "forms/natural_norm.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::reference {
namespace {

/// The noise in a solution's nodal values, relative to their amplitude.
constexpr double roughness = 2e-15;

/// The same on a domain far from the origin, where the data are taken at coordinates with fewer digits.
double roughness_on(const mesh::CoarseMesh& coarse_mesh) {
  return roughness * std::max(1.0, mesh::remoteness(coarse_mesh.input));
}

double on_leaf(const double* squares, const mesh::MappedPoints& at, measure::SeminormKind part) {
  return part == measure::SeminormKind::largest
             ? *std::max_element(squares, squares + at.size())
             : std::inner_product(at.JxW.begin(), at.JxW.end(), squares, 0.0);
}

double squared_norm(const Table& values, int first, int end, const mesh::MappedPoints& at) {
  double sum = 0;
  for (int row = first; row < end; ++row)
    for (int q = 0; q < at.size(); ++q)
      sum += at.JxW[q] * values[row][q] * values[row][q];
  return sum;
}

/// For each block, the terms of its natural norm. With no finite energy, a primal block keeps only its L2
/// part, and a multiplier is left out.
std::vector<Exprs> natural_norms(const forms::Formulation& formulation, bool has_energy) {
  std::vector<Exprs> norms;
  for (const forms::Block& block : formulation.form.blocks) {
    forms::NaturalNorm norm{.length = mesh::diameter(formulation.coarse_mesh().input)};
    if (!has_energy && block.role == forms::Role::primal)
      norm.parts = forms::NaturalNorm::Parts::values;
    if (has_energy || block.role != forms::Role::multiplier)
      norms.push_back(forms::norm_terms(block, formulation.dim(), norm));
  }
  return norms;
}

/// `jets` of `solution`, disturbed as rounding would. Each derivative amplifies the noise by the resolution
/// along its axis, which across a flat cell is far higher than along it.
Jets disturbed(Jets jets, const fem::Solution& solution, const mesh::MappedPoints& at,
               double relative_noise) {
  const std::vector<Partial> partials = partials_up_to(jets.variables, jets.order);
  // Markov's inequality bounds a polynomial's derivative by the square of its degree.
  const double markov = solution.degree * solution.degree / at.on.cell.size;
  for (int q = 0; q < jets.points(); ++q) {
    Point resolution;
    for (int entry = 0; entry < at.dim * at.dim; ++entry)
      resolution[entry % at.dim] =
          std::max(resolution[entry % at.dim], markov * std::abs(at.inverse_jacobian[entry][q]));
    for (int row = 0; row < jets.table.rows(); ++row) {
      double noise = relative_noise * solution.amplitudes[row / jets.partials()];
      for (const int axis : partials[row % jets.partials()])
        noise *= resolution[axis];
      jets.table[row][q] += (row * row + q) % 3 == 0 ? -noise : noise;
    }
  }
  return jets;
}

} // namespace

Differences compare_levels(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                           const std::vector<fem::Solution>& levels, bool has_energy) {
  const fem::Solution& best = levels.back();
  const int leaves = count(best.fields.active_cells);
  const Table blank(seminorms.size(), leaves);
  Differences result{blank, blank, blank, blank, std::vector<double>(leaves)};
  Exprs rows = seminorms.rows();
  std::vector<int> starts{count(rows)};
  for (const Exprs& norm : natural_norms(formulation, has_energy)) {
    append(rows, norm);
    starts.push_back(count(rows));
  }
  const Tape tape(rows);
  const int order = field_order(rows);
  const double noise = roughness_on(formulation.coarse_mesh());
  Table natural(count(starts) - 1, leaves);
  parallel::for_each_together(leaves, [&](int leaf) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(
        formulation.coarse_mesh(), best.fields.active_cells[leaf], inset_lobatto(best.degree + 2));
    const auto record = [&](const Table& values, Table& table) {
      const Table squares = seminorms.squares(values, at);
      for (int m = 0; m < seminorms.size(); ++m)
        table[m][leaf] = on_leaf(squares[m], at, seminorms.all()[m].kind);
    };
    const auto level = [&](int back) {
      return problem::evaluate(tape, at, levels[count(levels) - 1 - back].fields.on(leaf, at, order));
    };
    const Jets jets = best.fields.on(leaf, at, order);
    const Table highest = problem::evaluate(tape, at, jets);
    const Table middle = level(1);
    const Table latest = highest - middle;
    record(highest, result.size);
    record(latest, result.latest);
    if (levels.size() > 2)
      record(middle - level(2), result.earlier);
    record(problem::evaluate(tape, at, disturbed(jets, best, at, noise)) - highest, result.rounding);
    for (int k = 0; k < natural.rows(); ++k)
      natural[k][leaf] = squared_norm(latest, starts[k], starts[k + 1], at);
  });
  for (int k = 0; k < natural.rows(); ++k) {
    const double sum = std::pow(total(natural, k, measure::SeminormKind::value), 2);
    for (int leaf = 0; leaf < leaves && sum > 0; ++leaf)
      result.error_indicators[leaf] += natural[k][leaf] / sum;
  }
  return result;
}

double total(const Table& squares, int row, measure::SeminormKind part) {
  const double* first = squares[row];
  const double* last = first + squares.points();
  if (part == measure::SeminormKind::largest)
    return std::sqrt(parallel::max(first == last ? 0 : *std::max_element(first, last)));
  return std::sqrt(parallel::sum(std::accumulate(first, last, 0.0)));
}

Table compare_fields(const forms::Formulation& formulation, const fem::PiecewisePolynomial& a,
                     const fem::PiecewisePolynomial& b, const std::vector<double>& units) {
  Table squares(2, count(a.active_cells));
  parallel::for_each_together(count(a.active_cells), [&](int leaf) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(formulation.coarse_mesh(), a.active_cells[leaf],
                                                          gauss(a.pieces[leaf].degree + 1));
    const Table own = a.on(leaf, at, 0).table;
    const Table difference = own - b.on(leaf, at, 0).table;
    for (int c = 0; c < formulation.components(); ++c)
      if (const double unit = units.empty() ? 1 : units[c];
          formulation.form.roles[c] != forms::Role::multiplier && unit > 0) {
        squares[0][leaf] += squared_norm(own, c, c + 1, at) / (unit * unit);
        squares[1][leaf] += squared_norm(difference, c, c + 1, at) / (unit * unit);
      }
  });
  return squares;
}

} // namespace pinncheck::reference
