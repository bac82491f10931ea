#include "spectra/wave_limits.h"

#include "constants/domain_maxima.h"
#include "constants/principal_symbol.h"
#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <atomic>
#include <numbers>

namespace pinncheck::spectra {
namespace {

double largest_entry(const Table& matrix) {
  double largest = 0;
  for (const double* entry = matrix[0]; entry != matrix[matrix.rows()]; ++entry)
    largest = std::isfinite(*entry) ? std::max(largest, std::abs(*entry)) : HUGE_VAL;
  return largest;
}

Table submatrix(const Table& matrix, const std::vector<int>& rows, const std::vector<int>& columns) {
  Table part(count(rows), count(columns));
  for (int i = 0; i < count(rows); ++i)
    for (int j = 0; j < count(columns); ++j)
      part[i][j] = matrix[rows[i]][columns[j]];
  return part;
}

/// The finite eigenvalues of A w = lambda N w, for a symmetric A and a semidefinite N, in rising order.
/// Nothing if the quotient has no lower bound. Where N vanishes and A is positive, minimising leaves a Schur
/// complement.
std::optional<std::vector<double>> finite_eigenvalues(const Table& a, const Table& n) {
  // Relative to a matrix: some hundred roundings, and for an entry off the diagonal the root of that.
  constexpr double zero = 1e-13;
  constexpr double zero_coupling = 3e-7;
  const SymmetricEigenbasis of_norm = symmetric_eigenbasis(n);
  const Table turned = times_transposed(times(of_norm.vectors, a), of_norm.vectors);
  std::vector<int> seen;
  std::vector<int> unseen;
  for (int i = 0; i < n.rows(); ++i)
    (of_norm.values[i] > zero * of_norm.values.back() ? seen : unseen).push_back(i);
  Table complement = submatrix(turned, seen, seen);
  const SymmetricEigenbasis of_unseen = symmetric_eigenbasis(submatrix(turned, unseen, unseen));
  for (int k = 0; k < count(unseen); ++k) {
    const double value = of_unseen.values[k];
    Table coupling(1, count(seen));
    for (int i = 0; i < count(seen); ++i)
      for (int j = 0; j < count(unseen); ++j)
        coupling[0][i] += of_unseen.vectors[k][j] * turned[unseen[j]][seen[i]];
    const bool is_positive = value > zero * largest_entry(a);
    if (!is_positive &&
        (value < -zero * largest_entry(a) || largest_entry(coupling) > zero_coupling * largest_entry(a)))
      return std::nullopt;
    for (int i = 0; is_positive && i < count(seen); ++i)
      for (int j = 0; j < count(seen); ++j)
        complement[i][j] -= coupling[0][i] * coupling[0][j] / value;
  }
  for (int i = 0; i < count(seen); ++i)
    for (int j = 0; j < count(seen); ++j)
      complement[i][j] /= std::sqrt(of_norm.values[seen[i]] * of_norm.values[seen[j]]);
  std::vector<double> eigenvalues = symmetric_eigenvalues(complement);
  for (double& value : eigenvalues)
    if (std::abs(value) * of_norm.values.back() <= zero * largest_entry(a))
      value = 0;
  return eigenvalues;
}

/// [[0, M], [M^T, 0]] if `is_off_diagonal`, and else [[M, 0], [0, M]].
Table doubled(const Table& matrix, bool is_off_diagonal) {
  const int n = matrix.rows();
  Table both(2 * n, 2 * n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      if (is_off_diagonal)
        both[i][n + j] = both[n + j][i] = matrix[i][j];
      else
        both[i][j] = both[n + i][n + j] = matrix[i][j];
  return both;
}

/// The search finds maxima only, so lower ends are negated.
enum Row { minus_least, minus_nearest_zero, largest, n_rows };

/// The terms of highest order of some integrands.
class Symbols {
public:
  Symbols(const WaveSetting& setting, const Exprs& integrands)
      : setting_(setting), n_components_(setting.problem.components()),
        orders_(orders_of_components(n_components_, integrands)) {
    std::vector<forms::BilinearTerm> all;
    for (const Expr& integrand : integrands)
      append(all, forms::bilinear_terms(integrand));
    const auto excess = [&](const forms::BilinearTerm& term) {
      return term.order() - orders_[term.trial.index] - orders_[term.test.index];
    };
    // A coupling of higher order would outgrow the rest, so nothing is claimed.
    if (std::ranges::any_of(all, [&](const forms::BilinearTerm& term) { return excess(term) > 0; }))
      return;
    Exprs coefficients;
    for (int k = 0; k < count(integrands); ++k)
      for (const forms::BilinearTerm& term : forms::bilinear_terms(integrands[k]))
        if (excess(term) == 0) {
          terms_.emplace_back(k, term);
          coefficients.push_back(term.coefficient);
        }
    tape_ = Tape(coefficients);
  }

  [[nodiscard]] bool varies() const { return tape_.has(uses::position | uses::field); }

  [[nodiscard]] Table coefficients_at(const mesh::MappedPoints& points) const {
    const int order = field_order(tape_.expressions());
    return problem::evaluate(tape_, points, setting_.state ? setting_.state(points, order) : Jets{});
  }

  /// The matrix of one integrand for the direction xi, from `coefficients` at point q.
  [[nodiscard]] Table matrix(int integrand, const Table& coefficients, int q, const Point& xi) const {
    Table matrix(n_components_, n_components_);
    for (int row = 0; row < count(terms_); ++row) {
      const auto& [of, term] = terms_[row];
      // Each derivative that the trial function has beyond its order is one that the test function lacks.
      double entry = (count(term.trial.partial) - orders_[term.trial.index]) % 2 == 0 ? 1 : -1;
      for (const Symbol* symbol : {&term.trial, &term.test})
        for (const int axis : symbol->partial)
          entry *= xi[axis];
      if (of == integrand)
        matrix[term.test.index][term.trial.index] += entry * coefficients[row][q];
    }
    return matrix;
  }

  /// For one component of order 1, the matrix is the number xi . A xi. This gives that A.
  [[nodiscard]] Table diffusion(int integrand, const Table& coefficients, int q) const {
    const int dim = setting_.problem.dim();
    const auto along = [&](int i, int j) {
      Point xi;
      xi[i] += 1;
      xi[j] += 1;
      return matrix(integrand, coefficients, q, xi)[0][0];
    };
    Table diffusion(dim, dim);
    for (int i = 0; i < dim; ++i)
      for (int j = 0; j < dim; ++j)
        diffusion[i][j] = (along(i, j) - along(i, i) / 4 - along(j, j) / 4) / 2;
    return diffusion;
  }
  /// Whether at point q a coefficient of this integrand is infinite.
  [[nodiscard]] bool is_infinite(int integrand, const Table& coefficients, int q) const {
    for (int row = 0; row < count(terms_); ++row)
      if (terms_[row].first == integrand && std::isinf(coefficients[row][q]))
        return true;
    return false;
  }

  [[nodiscard]] bool is_diffusion() const { return orders_ == std::vector{1}; }

private:
  const WaveSetting& setting_;
  int n_components_;
  std::vector<int> orders_;
  /// One for each row of the tape, with the index of its integrand.
  std::vector<std::pair<int, forms::BilinearTerm>> terms_;
  Tape tape_;
};

using Quotients = std::array<double, n_rows>;
constexpr Quotients no_quotients{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

/// Raises `rows` by the quotients of two matrices. alpha is that of the `primal` rows. If `a` is symmetric,
/// it returns how many of the quotients are negative.
std::optional<long> add_quotients(const Table& a, const Table& n, const std::vector<int>& primal,
                                  Quotients& rows) {
  // Relative: some hundred roundings.
  constexpr double symmetry_tolerance = 1e-13;
  if (std::isinf(largest_entry(a) + largest_entry(n)))
    return std::nullopt;
  const auto raise = [&](Row row, double value) { rows.at(row) = std::max(rows.at(row), value); };
  Table symmetric = submatrix(a, primal, primal);
  bool is_symmetric = count(primal) == a.rows();
  for (int i = 0; i < symmetric.rows(); ++i)
    for (int j = 0; j < i; ++j) {
      is_symmetric = is_symmetric &&
                     std::abs(symmetric[i][j] - symmetric[j][i]) <= symmetry_tolerance * largest_entry(a);
      symmetric[i][j] = symmetric[j][i] = (symmetric[i][j] + symmetric[j][i]) / 2;
    }
  const auto eigenvalues = finite_eigenvalues(symmetric, submatrix(n, primal, primal));
  if (!eigenvalues || !eigenvalues->empty())
    raise(minus_least, eigenvalues ? -eigenvalues->front() : HUGE_VAL);
  // These are the singular values and their negatives.
  const auto singular_values = finite_eigenvalues(doubled(a, true), doubled(n, false));
  if (!singular_values) {
    raise(largest, HUGE_VAL);
  } else if (!singular_values->empty()) {
    raise(largest, singular_values->back());
    raise(minus_nearest_zero, -(*singular_values)[singular_values->size() / 2]);
  }
  if (!is_symmetric)
    return std::nullopt;
  const double zero = symmetry_tolerance * largest_entry(a);
  return std::ranges::count_if(symmetric_eigenvalues(symmetric), [&](double value) { return value < -zero; });
}

/// A compass search for the direction in which one row is largest, from `xi`, where it has the `value`.
/// Returns that largest value. `step` is about the distance between the directions that were tried.
double climbed(const std::function<double(const Point&)>& row_at, int dim, Point xi, double value,
               double step) {
  constexpr int n_halvings = 5;
  const auto along_xi = std::max_element(xi.begin(), xi.begin() + dim,
                                         [](double a, double b) { return std::abs(a) < std::abs(b); }) -
                        xi.begin();
  for (int halving = 0; halving < n_halvings; ++halving) {
    step /= 2;
    for (int axis = 0; axis < dim; ++axis)
      for (const double sign : {-1, 1}) {
        if (axis == along_xi)
          continue;
        Point tried = xi;
        tried[axis] += sign * step;
        tried = unit(tried);
        if (const double there = row_at(tried); there > value) {
          value = there;
          xi = tried;
        }
      }
  }
  return value;
}

// In both of these, an eigenvalue that changes its sign with the direction is zero in between, as for the
// wave operator.

/// The extreme quotients of the waves at point q, for one component of order 1.
Quotients quotients_of_diffusion(const Symbols& symbols, const Table& coefficients, int q, int dim) {
  std::vector<int> axes{0, 1, 2};
  axes.resize(dim);
  Quotients rows = no_quotients;
  const std::optional<long> n_negative =
      add_quotients(symbols.diffusion(0, coefficients, q), symbols.diffusion(1, coefficients, q), axes, rows);
  if (n_negative > 0 && n_negative < dim)
    rows[minus_nearest_zero] = 0;
  return rows;
}

/// The same for any form.
Quotients quotients_of_system(const Symbols& symbols, const Table& coefficients, int q,
                              const std::vector<Point>& directions,
                              const forms::VariationalProblem& problem) {
  // Relative. A row that varies less with the direction needs no search.
  constexpr double isotropy = 1e-9;
  const int dim = problem.dim();
  std::vector<int> primal;
  for (int c = 0; c < problem.components(); ++c)
    if (!problem.is_multiplier(c))
      primal.push_back(c);
  std::set<long> counts_of_negative;
  const auto along = [&](const Point& xi) {
    Quotients rows = no_quotients;
    if (const std::optional<long> n_negative = add_quotients(
            symbols.matrix(0, coefficients, q, xi), symbols.matrix(1, coefficients, q, xi), primal, rows))
      counts_of_negative.insert(*n_negative);
    return rows;
  };
  std::vector<Quotients> tried;
  std::ranges::transform(directions, std::back_inserter(tried), along);
  const double step = std::numbers::pi / (dim == 3 ? std::sqrt(count(directions)) : count(directions));
  Quotients rows = no_quotients;
  for (int row = 0; row < n_rows; ++row) {
    const auto [worst, best] =
        std::ranges::minmax_element(tried, {}, [&](const Quotients& of) { return of.at(row); });
    rows.at(row) = best->at(row);
    if (best->at(row) - worst->at(row) > isotropy * std::abs(best->at(row)))
      rows.at(row) = climbed([&](const Point& xi) { return along(xi).at(row); }, dim,
                             directions[best - tried.begin()], best->at(row), step);
  }
  if (counts_of_negative.size() > 1)
    rows[minus_nearest_zero] = 0;
  return rows;
}

} // namespace

std::vector<int> orders_of_components(int n_components, const Exprs& integrands) {
  std::vector<int> orders(n_components);
  for (const Expr& integrand : integrands)
    for (const forms::BilinearTerm& term : forms::bilinear_terms(integrand))
      if (term.trial.index == term.test.index)
        orders[term.test.index] = std::max(orders[term.test.index], (term.order() + 1) / 2);
  return orders;
}

constants::SymbolRange wave_range(const WaveSetting& setting) {
  // For each dimension of space. Coefficients that vary are looked at in thousands of points.
  constexpr int directions_if_constant = 400;
  constexpr int directions_if_varying = 4;
  const int dim = setting.problem.dim();
  const Symbols symbols(setting, {setting.form, setting.norm});
  const std::vector<Point> directions = constants::wave_directions(
      dim, dim * (symbols.varies() ? directions_if_varying : directions_if_constant));
  std::atomic<bool> has_infinite_norm = false;
  const auto rows_at = [&](const mesh::MappedPoints& points) {
    const Table coefficients = symbols.coefficients_at(points);
    Table rows(n_rows, points.size());
    for (int q = 0; q < points.size(); ++q) {
      if (symbols.is_infinite(1, coefficients, q) && !symbols.is_infinite(0, coefficients, q))
        has_infinite_norm = true;
      const Quotients quotients =
          symbols.is_diffusion() ? quotients_of_diffusion(symbols, coefficients, q, dim)
                                 : quotients_of_system(symbols, coefficients, q, directions, setting.problem);
      for (int row = 0; row < n_rows; ++row)
        rows[row][q] = quotients.at(row);
    }
    return rows;
  };
  std::vector<Estimate> maxima = constants::maxima_over_domain(
      setting.problem.coarse_mesh, setting.active_cells, rows_at, n_rows, symbols.varies());
  // Empirical: what the search for a direction leaves, from few of them.
  constexpr double error_of_direction = 2e-3;
  for (Estimate& maximum : maxima)
    if (symbols.varies() && !symbols.is_diffusion() && dim > 1 && std::isfinite(maximum.value))
      maximum.uncertainty += error_of_direction * std::abs(maximum.value);
  // Near such a point the quotients tend to zero, however slowly.
  if (parallel::any(has_infinite_norm))
    for (const Row row : {minus_least, minus_nearest_zero})
      if (maxima[row].value < 0)
        maxima[row] = {0, 0};
  return {.least = constants::negated(maxima[minus_least]),
          .nearest_zero = constants::negated(maxima[minus_nearest_zero]),
          .largest = {std::max(0.0, maxima[largest].value), maxima[largest].uncertainty}};
}

RangeLimits wave_limits_of_range(const WaveSetting& setting) {
  // Each is a point of the range, so fewer only make the distance from it converge more slowly.
  constexpr int n_directions = 32;
  constexpr int max_cells = 200;
  const forms::VariationalProblem& problem = setting.problem;
  const Symbols symbols(
      setting, {setting.form, problem::imaginary_integrand(setting.form, problem.fields), setting.norm});
  const std::vector<Point> directions = constants::wave_directions(problem.dim(), n_directions);
  RangeLimits limits;
  std::set<std::vector<int>> seen_regions;
  for (int cell = 0; cell < count(setting.active_cells); ++cell) {
    const mesh::MappedPoints points =
        mesh::mapped_quadrature(problem.coarse_mesh, setting.active_cells[cell], uniform(2));
    const bool is_sampled = symbols.varies() && cell % (1 + count(setting.active_cells) / max_cells) == 0;
    if (!seen_regions.insert(*points.regions).second && !is_sampled)
      continue;
    const Table coefficients = symbols.coefficients_at(points);
    for (int q = 0; q < points.size(); ++q)
      for (const Point& xi : directions)
        for (int c = 0; c < problem.components(); ++c) {
          const auto entry = [&](int integrand) {
            return symbols.matrix(integrand, coefficients, q, xi)[c][c];
          };
          const Complex value(entry(0), entry(1));
          if (!std::isfinite(std::abs(value) + entry(2)))
            continue;
          if (entry(2) > 0)
            limits.points.push_back(value / entry(2));
          else if (value != 0.0)
            limits.rays.push_back(value / std::abs(value));
        }
  }
  return {extreme_points(parallel::gather(extreme_points(limits.points))),
          extreme_points(parallel::gather(extreme_points(limits.rays)))};
}

} // namespace pinncheck::spectra
