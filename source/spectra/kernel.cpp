#include "spectra/kernel.h"

#include "expression/calculus.h"
#include "numerics/dense.h"
#include "spectra/linear_functions.h"
#include "support/containers.h"

#include <numeric>

namespace pinncheck::spectra {
namespace {

/// Orthonormal vectors of coefficients of LinearFunctions.
using Subspace = std::vector<std::vector<double>>;

double largest_diagonal_entry(const Table& matrix) {
  double largest = 0;
  for (int i = 0; i < matrix.rows(); ++i)
    largest = std::max(largest, std::abs(matrix[i][i]));
  return largest;
}

struct BySign {
  Subspace negative;
  Subspace zero;
  Subspace positive;
};

/// Splits a subspace by the sign of a quadratic form. A value counts as zero beside the terms that cancel in
/// it, or below `floor` times the largest entry.
BySign split_by_sign(const Table& matrix, const Subspace& subspace, double floor = 1e-24) {
  // Some thousand roundings.
  constexpr double cancellation = 1e-12;
  if (subspace.empty())
    return {};
  Table basis(count(subspace), matrix.rows());
  for (int k = 0; k < basis.rows(); ++k)
    std::ranges::copy(subspace[k], basis[k]);
  const Table directions =
      times(symmetric_eigenbasis(times_transposed(times(basis, matrix), basis)).vectors, basis);
  BySign parts;
  for (int k = 0; k < directions.rows(); ++k) {
    const std::vector<double> z(directions[k], directions[k + 1]);
    const std::vector<double> image = times(matrix, z);
    const double value = std::inner_product(z.begin(), z.end(), image.begin(), 0.0);
    double threshold = floor * largest_diagonal_entry(matrix);
    for (int i = 0; i < count(z); ++i)
      threshold += cancellation * z[i] * z[i] * std::abs(matrix[i][i]);
    if (std::abs(value) <= threshold)
      parts.zero.push_back(z);
    else
      (value < 0 ? parts.negative : parts.positive).push_back(z);
  }
  return parts;
}

/// The functions without a multiplier that meet the essential conditions, with zero values.
Subspace admissible_functions(const forms::StatedOperator& stated, const LinearFunctions& functions) {
  // A squared misfit, so the normals of curved faces may be off by its root.
  constexpr double met = 1e-10;
  const forms::VariationalProblem& problem = stated.problem;
  const int n = problem.components();
  Subspace admissible;
  for (const forms::Block& block : problem.blocks)
    if (block.role != forms::Role::multiplier)
      for (int i = functions.index_of(block.first); i < functions.index_of(block.end()); ++i)
        admissible.emplace_back(functions.size())[i] = 1;
  const auto impose = [&](const Table& misfits) {
    admissible = split_by_sign(misfits, admissible, met).zero;
  };

  for (const forms::EssentialCondition& condition : problem.essential_conditions) {
    Expr integrand;
    for (int entry = 0; entry < n * n; ++entry)
      integrand = integrand + condition.projector[entry] * field(entry / n) * test_function(entry % n);
    impose(functions.matrix({.boundary_faces = {{integrand, condition.input_faces}}}));
  }
  for (const forms::BoundaryIntegral& slope : stated.slopes) {
    const Expr misfit = slope.integrand - at_zero_fields(slope.integrand);
    impose(functions.matrix({.boundary_faces = {{misfit * with_test_functions(misfit), slope.input_faces}}}));
  }
  for (const forms::PointIntegral& point : stated.point_conditions) {
    const Expr misfit = substitute(point.integrand, [](const Symbol& symbol) {
      return symbol.kind == Symbol::Kind::test_function ? field(symbol.index, symbol.partial) : Expr(symbol);
    });
    impose(functions.matrix({.points = {{misfit * point.integrand, point.at}}}));
  }
  for (const mesh::Period& period : problem.coarse_mesh.input.periods) {
    Table misfits(functions.size(), functions.size());
    for (int c = 0; c < n; ++c)
      for (int i = 0; i < problem.dim(); ++i)
        for (int j = 0; j < problem.dim(); ++j)
          misfits[functions.index_of(c, i)][functions.index_of(c, j)] = period.shift[i] * period.shift[j];
    impose(misfits);
  }
  return admissible;
}

constexpr auto linear_functions = "linear functions";

/// A rigid motion is a vector with a skew gradient.
std::string name_of_functions(const Subspace& subspace, const forms::VariationalProblem& problem,
                              const LinearFunctions& functions) {
  // Of coefficients whose squares add up to 1.
  constexpr double negligible = 1e-5;
  bool has_slope = false;
  bool has_strain = false;
  for (const std::vector<double>& z : subspace)
    for (const Field& unknown : problem.fields)
      for (int i = 0; i < unknown.size; ++i)
        for (int axis = 0; axis < problem.dim(); ++axis) {
          const double slope = z[functions.index_of(unknown.first + i, axis)];
          const double transposed = unknown.is_vector ? z[functions.index_of(unknown.first + axis, i)] : 0;
          has_slope = has_slope || std::abs(slope) > negligible;
          has_strain = has_strain || std::abs(slope + transposed) > negligible;
        }
  if (!has_slope)
    return "constants";
  return has_strain ? linear_functions : "rigid motions";
}

} // namespace

Kernel find_kernel(const forms::StatedOperator& stated, const forms::WeakForm& norm,
                   const constants::Linearization& at) {
  const forms::VariationalProblem& problem = stated.problem;
  const LinearFunctions functions(problem, at);
  const Subspace admissible = admissible_functions(stated, functions);
  if (admissible.empty())
    return {};
  const Table of_norm = functions.matrix(norm);
  const Table of_form = functions.matrix(problem.form);
  const Subspace unseen = split_by_sign(of_norm, admissible).zero;
  const Subspace annihilated = split_by_sign(of_form, admissible).zero;
  const BySign form_on_unseen = split_by_sign(of_form, unseen);
  Subspace left_out = form_on_unseen.zero;
  append(left_out, form_on_unseen.negative);

  Kernel kernel;
  if (left_out.empty()) {
    // A norm on one side of the boundary misses a linear function, among countless others.
    const std::string name = name_of_functions(unseen, problem, functions);
    if (!unseen.empty() && name != linear_functions)
      kernel.summary = {.name = name, .dimension = count(unseen), .is_left_out = false};
    if (!annihilated.empty())
      kernel.null_space_of_form = name_of_functions(annihilated, problem, functions);
    return kernel;
  }
  const auto leave_out = [&](const std::vector<double>& z, const forms::WeakForm& inner_product) {
    kernel.constraints.push_back(forms::transformed(
        inner_product, [&](Expr integrand) { return functions.substituted(integrand, z); }));
  };
  for (const std::vector<double>& z : left_out)
    leave_out(z, forms::inner_product_form(problem.blocks, problem.dim(), Norm::l2));
  for (const std::vector<double>& z : split_by_sign(of_norm, annihilated).positive) {
    leave_out(z, norm);
    left_out.push_back(z);
  }
  kernel.summary = {.name = name_of_functions(left_out, problem, functions),
                    .dimension = count(left_out),
                    .is_left_out = true};
  return kernel;
}

} // namespace pinncheck::spectra
