#include "evolution/tails.h"

#include "support/containers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace pinncheck::evolution {
namespace {

/// From the squared norms of the terms of each degree: the square of what those beyond `top` add. That is
/// taken to be the size of the last. A symmetry can make the last vanish, so it counts as no less than half
/// of what the two before it predict.
double squared_tail(const std::vector<double>& squares, int top) {
  constexpr double max_squared_decay = 0.1;
  const double last = std::accumulate(squares.begin() + top, squares.end(), 0.0);
  if (top < 2 || squares[top - 1] == 0)
    return last;
  return std::max(last,
                  squares[top - 1] * std::min(max_squared_decay, squares[top - 1] / squares[top - 2]) / 4);
}

/// For each term of a polynomial: the mean square of its product of Legendre polynomials.
std::vector<double> mean_squares_of_terms(const Polynomial& polynomial) {
  std::vector<double> squares;
  for (int column = 0; column < polynomial.coefficients.points(); ++column) {
    const auto [i, j, k] = degrees_of_term(polynomial, column);
    squares.push_back(1.0 / ((2 * i + 1) * (2 * j + 1) * (2 * k + 1)));
  }
  return squares;
}

/// The mean square of a piece of a step, in units of what is allowed.
double weighted_square(const Polynomial& piece, const std::vector<double>& allowed) {
  const std::vector<double> weights = mean_squares_of_terms(piece);
  double sum = 0;
  for (int row = 0; row < piece.coefficients.rows(); ++row) {
    const int mode = row / count(allowed);
    for (int column = 0; column < count(weights); ++column)
      sum += weights[column] / (2 * mode + 1) *
             std::pow(piece.coefficients[row][column] / allowed[row % allowed.size()], 2);
  }
  return sum;
}

} // namespace

Tails::Tails(const forms::Formulation& formulation, int degree) : formulation_(formulation), degree_(degree) {
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(formulation.coarse_mesh())) {
    const std::vector<double> weights =
        mesh::mapped_quadrature(formulation.coarse_mesh(), cell, gauss(2)).JxW;
    coarse_fractions_.push_back(std::accumulate(weights.begin(), weights.end(), 0.0));
  }
  const double volume = std::accumulate(coarse_fractions_.begin(), coarse_fractions_.end(), 0.0);
  for (double& fraction : coarse_fractions_)
    fraction /= volume;
}

double Tails::volume_fraction(const mesh::Subcell& cell) const {
  return coarse_fractions_[cell.coarse_cell] * std::pow(cell.size, formulation_.dim());
}

double Tails::in_time(const Step& step, const std::vector<double>& allowed) const {
  const std::vector<double> weights = mean_squares_of_terms(step.pieces.front());
  const int n = step.n_components;
  std::vector<std::vector<double>> squares(n, std::vector<double>(step.time_degree() + 1));
  for (int cell = 0; cell < count(step.pieces); ++cell) {
    const Table& coefficients = step.pieces[cell].coefficients;
    const double fraction = volume_fraction(step.mesh->cells[cell]);
    for (int row = 0; row < coefficients.rows(); ++row) {
      double sum = 0;
      for (int column = 0; column < count(weights); ++column)
        sum += weights[column] * coefficients[row][column] * coefficients[row][column];
      const int mode = row / n;
      squares[row % n][mode] += fraction * sum / (2 * mode + 1);
    }
  }
  double sum = 0;
  for (int c = 0; c < n; ++c) {
    const bool is_algebraic = formulation_.problem.evolution.value().time_orders[c] == 0;
    sum += squared_tail(squares[c], step.time_degree() - (is_algebraic ? 1 : 0)) / allowed[c] / allowed[c];
  }
  return std::sqrt(sum);
}

/// Its square.
double Tails::spatial_tail(const Polynomial& piece, const std::vector<double>& allowed) const {
  const std::vector<double> weights = mean_squares_of_terms(piece);
  const int n = count(allowed);
  double sum = 0;
  for (int c = 0; c < n; ++c) {
    std::vector<double> squares(piece.degree + 1);
    for (int column = 0; column < count(weights); ++column) {
      double over_time = 0;
      for (int mode = 0; mode * n < piece.coefficients.rows(); ++mode)
        over_time += piece.coefficients[mode * n + c][column] * piece.coefficients[mode * n + c][column] /
                     (2 * mode + 1);
      squares[std::ranges::max(degrees_of_term(piece, column))] += weights[column] * over_time;
    }
    // Multipliers and edge elements are complete to one degree less.
    const int top = formulation_.form.roles[c] == forms::Role::primal ? degree_ : degree_ - 1;
    sum += squared_tail(squares, top) / allowed[c] / allowed[c];
  }
  return sum;
}

std::vector<double> Tails::in_space(const Step& step, const std::vector<double>& allowed) const {
  std::vector<double> indicators;
  for (int cell = 0; cell < count(step.pieces); ++cell)
    indicators.push_back(std::sqrt(count(step.pieces) * volume_fraction(step.mesh->cells[cell]) *
                                   spatial_tail(step.pieces[cell], allowed)));
  return indicators;
}

mesh::HalvedCells Tails::coarsened(const Step& step, const std::vector<double>& allowed, double limit,
                                   const mesh::HalvedCells& kept) const {
  mesh::HalvedCells halved;
  mesh::add_ancestors(step.mesh->cells, halved);
  std::map<mesh::Subcell, Polynomial> leaves;
  for (int cell = 0; cell < count(step.pieces); ++cell)
    leaves.emplace(step.mesh->cells[cell], step.pieces[cell]);
  // Within a coarse cell, smaller subcells come first.
  for (const mesh::Subcell& parent : mesh::HalvedCells(halved)) {
    const std::vector<mesh::Subcell> children = mesh::children(parent, formulation_.dim());
    if (kept.contains(parent) ||
        std::ranges::any_of(children, [&](const mesh::Subcell& child) { return halved.contains(child); }))
      continue;
    std::vector<const Polynomial*> parts;
    for (const mesh::Subcell& child : children)
      parts.push_back(&leaves.at(child));
    Polynomial whole = merged(parts);
    const double max_square = limit * limit / (count(step.pieces) * volume_fraction(parent));
    double square = spatial_tail(whole, allowed);
    // A projection may look smooth although it has lost short waves.
    for (int k = 0; k < count(children) && square <= max_square; ++k) {
      Polynomial lost = on_part(whole, parent, children[k]);
      lost.coefficients -= parts[k]->coefficients;
      square += weighted_square(lost, allowed) / count(children);
    }
    if (square <= max_square) {
      halved.erase(parent);
      leaves.emplace(parent, std::move(whole));
    }
  }
  return halved;
}

} // namespace pinncheck::evolution
