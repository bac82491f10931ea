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

/// The values of a tape on the solution of highest degree, and what the other tables of `Differences` are of.
struct LevelValues {
  Table highest;
  Table latest = {};
  Table earlier = {};
  Table rounding = {};
};

/// Evaluates expressions on all levels. Its arguments must outlive it.
class LevelEvaluator {
public:
  LevelEvaluator(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels,
                 const Exprs& rows)
      : levels_(levels), tape_(rows), order_(field_order(rows)),
        noise_(nodal_rounding_on(formulation.coarse_mesh())),
        diameter_(mesh::diameter(formulation.coarse_mesh().input)), hidden_orders_(formulation.components()) {
    for (const auto& [component, formula] : formulation.form.eliminated)
      hidden_orders_[component] = field_order({formula});
  }

  LevelValues operator()(int cell, const mesh::MappedPoints& at) const {
    const auto below_best = [&](int n_degrees) {
      return problem::evaluate(tape_, at,
                               levels_[count(levels_) - 1 - n_degrees].fields.on(cell, at, order_));
    };
    const fem::Solution& best = levels_.back();
    const Jets jets = best.fields.on(cell, at, order_);
    LevelValues values{problem::evaluate(tape_, at, jets)};
    const Table middle = below_best(1);
    values.latest = values.highest - middle;
    values.earlier = levels_.size() > 2 ? middle - below_best(2) : Table(middle.rows(), middle.points());
    values.rounding =
        problem::evaluate(tape_, at, disturbed(jets, best, at, noise_, hidden_orders_, diameter_)) -
        values.highest;
    return values;
  }

private:
  const std::vector<fem::Solution>& levels_;
  Tape tape_;
  int order_;
  double noise_;
  double diameter_;
  std::vector<int> hidden_orders_;
};

/// Collective. Fills in row `m`, which is that of a functional. Within a cell an error oscillates, and an
/// integral loses most of it. Between cells no such luck is counted on.
void compare_functional(const forms::Formulation& formulation, const measure::Seminorms& seminorms, int m,
                        const std::vector<fem::Solution>& levels, Differences& result) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const problem::Functional& functional = formulation.problem.functionals[seminorms[m].functional.value()];
  const fem::Solution& best = levels.back();
  const measure::Support support(formulation.problem, functional);
  const LevelEvaluator evaluate(
      formulation, levels,
      measure::with_size(functional.expression, best.amplitudes, mesh::diameter(coarse_mesh.input)));
  const bool is_integral = seminorms[m].kind == measure::SeminormKind::integral;
  const Quadrature& quadrature = is_integral ? gauss(best.degree + 2) : inset_lobatto(best.degree + 2);
  parallel::for_each_together(count(best.fields.active_cells), [&](int cell) {
    const std::array entries{&result.size[m][cell], &result.latest[m][cell], &result.earlier[m][cell],
                             &result.rounding[m][cell]};
    for (const mesh::CellOrFace& part : support.within(best.fields.active_cells[cell])) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, part, quadrature);
      const LevelValues values = evaluate(cell, at);
      for (int q = 0; q < at.size(); ++q) {
        const std::array at_point{values.highest[1][q], values.latest[0][q], values.earlier[0][q],
                                  std::abs(values.rounding[0][q])};
        for (int k = 0; k < count(entries); ++k)
          if (is_integral)
            *entries[k] += at.JxW[q] * at_point[k];
          else if (!seminorms.is_in_hole(at.x[q]))
            *entries[k] = std::fmax(*entries[k], std::abs(at_point[k]));
      }
    }
    for (double* entry : entries)
      *entry *= *entry;
  });
}

/// Collective. Fills in the rows of the seminorms on the boundary.
void compare_on_boundary(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                         const std::vector<fem::Solution>& levels, Differences& result) {
  const fem::Solution& best = levels.back();
  const LevelEvaluator evaluate(formulation, levels, seminorms.rows({}, measure::RowsFor::boundary_faces));
  parallel::for_each_together(count(best.fields.active_cells), [&](int cell) {
    for (const mesh::Subface& face : seminorms.measured_faces(best.fields.active_cells[cell])) {
      const mesh::MappedPoints at =
          mesh::mapped_quadrature(formulation.coarse_mesh(), face, gauss(best.degree + 2));
      const auto record = [&](const Table& values, Table& table) {
        const Table squares = seminorms.squares(values, at);
        for (int m = 0; m < seminorms.size(); ++m)
          if (seminorms[m].is_on_boundary)
            table[m][cell] += square_on_cell(squares[m], at, seminorms[m].kind);
      };
      const LevelValues values = evaluate(cell, at);
      record(values.highest, result.size);
      record(values.latest, result.latest);
      record(values.earlier, result.earlier);
      record(values.rounding, result.rounding);
    }
  });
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
  const LevelEvaluator evaluate(formulation, levels, rows);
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
    const LevelValues values = evaluate(cell, at);
    record(values.highest, result.size);
    record(values.latest, result.latest);
    record(values.earlier, result.earlier);
    record(values.rounding, result.rounding);
    for (int block = 0; block < by_block.rows(); ++block)
      by_block[block][cell] = squared_norm(values.latest, block_starts[block], block_starts[block + 1], at);
  });
  if (seminorms.has_parts_on_boundary())
    compare_on_boundary(formulation, seminorms, levels, result);
  for (const int m : seminorms.of_functionals())
    compare_functional(formulation, seminorms, m, levels, result);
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
  if (kind == measure::SeminormKind::integral)
    return parallel::sum(
        std::accumulate(first, last, 0.0, [](double sum, double square) { return sum + std::sqrt(square); }));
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
