#include "reference/differences.h"

#include "expression/calculus.h"
#include "forms/natural_norm.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::reference {
namespace {

/// The rounding in a solution's nodal values, relative to their amplitude: about ten machine epsilons.
constexpr double nodal_rounding = 2e-15;

/// The same on a domain far from the origin, where the data are taken at coordinates with fewer digits.
double nodal_rounding_on(const mesh::CoarseMesh& coarse_mesh) {
  return nodal_rounding * std::max(1.0, mesh::remoteness(coarse_mesh.input));
}

/// The squared L2 norm, on one cell, of the rows from `first` to before `end`.
double squared_norm(const Table& values, int first, int end, const mesh::MappedPoints& at) {
  double sum = 0;
  for (int row = first; row < end; ++row)
    for (int q = 0; q < at.size(); ++q)
      sum += at.JxW[q] * values[row][q] * values[row][q];
  return sum;
}

/// For each block, the terms of its natural norm. With no finite energy, a primal block keeps only its L2
/// part, and a multiplier is left out.
std::vector<Exprs> natural_norms(const forms::Formulation& formulation, Energy energy) {
  std::vector<Exprs> norms;
  for (const forms::Block& block : formulation.form.blocks) {
    forms::NaturalNorm norm{.length = mesh::diameter(formulation.coarse_mesh().input)};
    if (block.role == forms::Role::eliminated ||
        (energy == Energy::infinite && block.role == forms::Role::multiplier))
      continue;
    if (energy == Energy::infinite && block.role == forms::Role::primal)
      norm.parts = forms::NaturalNorm::Parts::values;
    norms.push_back(forms::norm_terms(block, formulation.dim(), norm));
  }
  return norms;
}

/// `jets` of `solution`, disturbed as rounding would. Each derivative amplifies the noise by the resolution
/// along its axis, which across a flat cell is far higher than along it.
///
/// An eliminated component holds the noise of the derivatives in its formula, whose orders are
/// `hidden_orders`.
Jets disturbed(Jets jets, const fem::Solution& solution, const mesh::MappedPoints& at, double relative_noise,
               const std::vector<int>& hidden_orders, double diameter) {
  const std::vector<Partial> partials = partials_up_to(jets.variables, jets.order);
  // Markov's inequality bounds a polynomial's derivative by the square of its degree.
  const double markov_factor = solution.degree * solution.degree / at.on.cell.size;
  for (int q = 0; q < jets.points(); ++q) {
    Point resolution;
    for (int entry = 0; entry < at.dim * at.dim; ++entry) {
      const int axis = entry % at.dim;
      resolution[axis] = std::max(resolution[axis], markov_factor * std::abs(at.inverse_jacobian[entry][q]));
    }
    for (int row = 0; row < jets.table.rows(); ++row) {
      double noise = relative_noise * solution.amplitudes[row / jets.partials()];
      if (const int hidden = hidden_orders[row / jets.partials()]; hidden > 0)
        noise *= std::pow(diameter * std::ranges::max(resolution), hidden);
      for (const int axis : partials[row % jets.partials()])
        noise *= resolution[axis];
      // The signs are irregular, so that the noise does not cancel in a curl or a strain.
      const bool is_negative = (row * row + q) % 3 == 0;
      jets.table[row][q] += is_negative ? -noise : noise;
    }
  }
  return jets;
}

} // namespace

Differences compare_levels(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                           const std::vector<fem::Solution>& levels, Energy energy) {
  PINNCHECK_ASSERT(levels.size() >= 2, "{} levels have no difference", levels.size());
  // The rows of the seminorms come first. Those of block k's natural norm start at block_starts[k].
  Exprs rows = seminorms.rows();
  std::vector<int> block_starts{count(rows)};
  for (const Exprs& terms : natural_norms(formulation, energy)) {
    append(rows, terms);
    block_starts.push_back(count(rows));
  }
  const Tape tape(rows);
  const int order = field_order(rows);
  const double noise = nodal_rounding_on(formulation.coarse_mesh());

  const double diameter = mesh::diameter(formulation.coarse_mesh().input);
  std::vector<int> hidden_orders(formulation.components());
  for (const auto& [component, formula] : formulation.form.eliminated)
    hidden_orders[component] = field_order({formula});
  const fem::Solution& best = levels.back();
  const int n_cells = count(best.fields.active_cells);
  const Table zeros(seminorms.size(), n_cells);
  Differences result{zeros, zeros, zeros, zeros, std::vector<double>(n_cells)};
  Table by_block(count(block_starts) - 1, n_cells);
  parallel::for_each_together(n_cells, [&](int cell) {
    // Errors are largest on the boundary of a cell, which Gauss points would miss.
    const mesh::MappedPoints at = mesh::mapped_quadrature(
        formulation.coarse_mesh(), best.fields.active_cells[cell], inset_lobatto(best.degree + 2));
    const auto record = [&](const Table& values, Table& table) {
      const Table squares = seminorms.squares(values, at);
      for (int m = 0; m < seminorms.size(); ++m)
        table[m][cell] = square_on_cell(squares[m], at, seminorms[m].kind);
    };
    const auto below_best = [&](int n_degrees) {
      return problem::evaluate(tape, at, levels[count(levels) - 1 - n_degrees].fields.on(cell, at, order));
    };
    const Jets jets = best.fields.on(cell, at, order);
    const Table highest = problem::evaluate(tape, at, jets);
    const Table middle = below_best(1);
    const Table latest = highest - middle;
    record(highest, result.size);
    record(latest, result.latest);
    if (levels.size() > 2)
      record(middle - below_best(2), result.earlier);
    record(problem::evaluate(tape, at, disturbed(jets, best, at, noise, hidden_orders, diameter)) - highest,
           result.rounding);
    for (int block = 0; block < by_block.rows(); ++block)
      by_block[block][cell] = squared_norm(latest, block_starts[block], block_starts[block + 1], at);
  });
  // Blocks may have different units, so each is taken relative to its own sum.
  for (int block = 0; block < by_block.rows(); ++block) {
    const double sum = std::pow(total(by_block, block, measure::SeminormKind::value), 2);
    if (!(sum > 0))
      continue;
    for (int cell = 0; cell < n_cells; ++cell)
      result.error_indicators[cell] += by_block[block][cell] / sum;
  }
  return result;
}

double square_on_cell(const double* squares, const mesh::MappedPoints& at, measure::SeminormKind kind) {
  if (kind == measure::SeminormKind::largest)
    return *std::max_element(squares, squares + at.size());
  return std::inner_product(at.JxW.begin(), at.JxW.end(), squares, 0.0);
}

double total(const Table& squares, int row, measure::SeminormKind kind) {
  const double* first = squares[row];
  const double* last = first + squares.points();
  if (kind == measure::SeminormKind::largest)
    return std::sqrt(parallel::max(first == last ? 0 : *std::max_element(first, last)));
  return std::sqrt(parallel::sum(std::accumulate(first, last, 0.0)));
}

FieldDistance compare_fields(const forms::Formulation& formulation, const fem::PiecewisePolynomial& first,
                             const fem::PiecewisePolynomial& second, const std::vector<double>& units) {
  constexpr int size_row = 0;
  constexpr int distance_row = 1;
  const int n_cells = count(first.active_cells);
  Table squares(2, n_cells);
  parallel::for_each_together(n_cells, [&](int cell) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(formulation.coarse_mesh(), first.active_cells[cell],
                                                          gauss(first.pieces[cell].degree + 1));
    const Table values = first.on(cell, at, 0).table;
    const Table difference = values - second.on(cell, at, 0).table;
    for (int c = 0; c < formulation.components(); ++c) {
      const double unit = units.empty() ? 1 : units[c];
      if (formulation.form.is_multiplier(c) || !(unit > 0))
        continue;
      squares[size_row][cell] += squared_norm(values, c, c + 1, at) / (unit * unit);
      squares[distance_row][cell] += squared_norm(difference, c, c + 1, at) / (unit * unit);
    }
  });
  return {.size = total(squares, size_row, measure::SeminormKind::value),
          .distance = total(squares, distance_row, measure::SeminormKind::value),
          .squared_distances = {squares[distance_row], squares[distance_row] + n_cells}};
}

} // namespace pinncheck::reference
