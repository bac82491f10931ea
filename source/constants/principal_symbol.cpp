#include "constants/principal_symbol.h"

#include "expression/calculus.h"
#include "numerics/dense.h"
#include "support/containers.h"

#include <numbers>

namespace pinncheck::constants {
namespace {

/// The number of directions, for each dimension of space. Coefficients that vary are looked at in thousands
/// of points, and so get few.
constexpr int directions_if_constant = 400;
constexpr int directions_if_varying = 4;

bool is_finite(const Table& matrix) {
  return std::all_of(matrix[0], matrix[matrix.rows()], [](double x) { return std::isfinite(x); });
}

/// Of a square matrix M, in rising order. The eigenvalues of [0 M; M^T 0] are these and their negatives.
std::vector<double> singular_values_of(const Table& matrix) {
  const int n = matrix.rows();
  Table doubled(2 * n, 2 * n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      doubled[i][n + j] = doubled[n + j][i] = matrix[i][j];
  const std::vector<double> eigenvalues = symmetric_eigenvalues(doubled);
  return {eigenvalues.begin() + n, eigenvalues.end()};
}

} // namespace

std::vector<Point> wave_directions(int dim, int n_spread) {
  std::vector<Point> directions{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  directions.resize(dim);
  if (dim == 1)
    return directions;
  for (int k = 0; k < n_spread; ++k) {
    const double height = dim == 2 ? 0 : (k + 0.5) / n_spread;
    const double angle = std::numbers::pi * k * (dim == 2 ? 1.0 / n_spread : 3 - std::sqrt(5));
    directions.push_back(std::sqrt(1 - height * height) * Point(std::cos(angle), std::sin(angle), 0) +
                         Point(0, 0, height));
  }
  return directions;
}

PrincipalSymbol::PrincipalSymbol(const forms::Formulation& formulation) : dim_(formulation.dim()) {
  const forms::DivergenceForm& form = formulation.form;
  std::vector<int> multipliers;
  for (const forms::Block& block : form.blocks) {
    const bool is_edge_field = block.role == forms::Role::edge;
    if (is_edge_field)
      ++n_edge_fields_;
    for (int component = block.first; component < block.end(); ++component) {
      if (block.role == forms::Role::multiplier) {
        multipliers.push_back(component);
        continue;
      }
      components_.push_back(component);
      edge_axes_.push_back(is_edge_field ? std::optional(component - block.first) : std::nullopt);
    }
  }
  append(components_, multipliers);

  for (int test = 0; test < count(components_); ++test)
    for (int trial = 0; trial < count(components_); ++trial)
      add_terms(test, trial);
  Exprs coefficients;
  for (const Term& term : terms_) {
    const int equation = components_[term.test];
    const Expr tested = term.test_axis ? form.flux[equation][*term.test_axis] : form.source[equation];
    const Partial partial = term.trial_axis ? Partial{*term.trial_axis} : Partial{};
    coefficients.push_back(derivative(tested, field(components_[term.trial], partial)));
  }
  tape_ = Tape(coefficients);
  directions_ = wave_directions(dim_, dim_ * (varies() ? directions_if_varying : directions_if_constant));
}

void PrincipalSymbol::add_terms(int test, int trial) {
  if (is_edge(test) && is_edge(trial))
    terms_.push_back({.test = test, .trial = trial});
  // A multiplier enters with its value, and any other component with its derivatives.
  const auto leading_axes = [&](int i) -> std::vector<std::optional<int>> {
    if (is_multiplier(i))
      return {std::nullopt};
    std::vector<std::optional<int>> axes;
    for (int axis = 0; axis < dim_; ++axis)
      axes.emplace_back(axis);
    return axes;
  };
  for (const std::optional<int>& test_axis : leading_axes(test))
    for (const std::optional<int>& trial_axis : leading_axes(trial))
      terms_.push_back({.test = test, .trial = trial, .test_axis = test_axis, .trial_axis = trial_axis});
}

WaveRanges PrincipalSymbol::ranges_at(const Table& values, int q) const {
  WaveRanges ranges;
  if (count(components_) > 1) {
    for (const Point& xi : directions_)
      add_direction(values, q, xi, ranges);
    return ranges;
  }
  // S is the number xi . A xi, which ranges between the extreme eigenvalues of A.
  Table diffusion(dim_, dim_);
  for (int row = 0; row < count(terms_); ++row)
    diffusion[terms_[row].test_axis.value()][terms_[row].trial_axis.value()] = values[row][q];
  add_eigenvalues(diffusion, ranges.stiffness);
  ranges.singular_values = ranges.stiffness;
  return ranges;
}

void PrincipalSymbol::add_direction(const Table& values, int q, const Point& xi, WaveRanges& ranges) const {
  const auto factor = [&](const std::optional<int>& axis) { return axis ? xi[*axis] : 1.0; };
  Table bordered(count(components_), count(components_));
  double curl_free_quotient = 0;
  for (int row = 0; row < count(terms_); ++row) {
    const Term& term = terms_[row];
    if (is_edge(term.test) && !term.test_axis)
      curl_free_quotient += values[row][q] * factor(edge_axes_[term.test]) * factor(edge_axes_[term.trial]);
    else
      bordered[term.test][term.trial] += values[row][q] * factor(term.test_axis) * factor(term.trial_axis);
  }
  if (n_edge_fields_ == 1)
    ranges.curl_free.add(curl_free_quotient);

  const int n = count(edge_axes_);
  Table without_multipliers(n, n);
  for (int i = 0; i < n; ++i)
    std::copy_n(bordered[i], n, without_multipliers[i]);
  add_eigenvalues(without_multipliers, ranges.stiffness);

  if (!is_finite(bordered))
    return;
  const std::vector<double> singular_values = singular_values_of(bordered);
  ranges.singular_values.add(singular_values[n_edge_fields_]);
  ranges.singular_values.add(singular_values.back());
}

// The operator is elliptic, so those zeros are the smallest eigenvalues.
void PrincipalSymbol::add_eigenvalues(const Table& matrix, Range& range) const {
  if (!is_finite(matrix))
    return;
  const std::vector<double> eigenvalues = symmetric_eigenvalues(matrix);
  range.add(eigenvalues[n_edge_fields_]);
  range.add(eigenvalues.back());
}

} // namespace pinncheck::constants
