#include "constants/symbol_range.h"

#include "expression/calculus.h"
#include "measure/maximize.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numbers>
#include <set>

namespace pinncheck::constants {
namespace {

/// The axes, then directions spread over a half circle or a half sphere.
std::vector<Point> directions(int dim, int wanted) {
  std::vector<Point> all{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  all.resize(dim);
  for (int k = 0; k < wanted && dim > 1; ++k) {
    const double height = dim == 2 ? 0 : (k + 0.5) / wanted;
    const double angle = std::numbers::pi * k * (dim == 2 ? 1.0 / wanted : 3 - std::sqrt(5));
    all.push_back(std::sqrt(1 - height * height) * Point(std::cos(angle), std::sin(angle), 0) +
                  Point(0, 0, height));
  }
  return all;
}

/// The least and the largest of some numbers.
struct Extremes {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;

  void add(double value) { *this = {std::fmin(least, value), std::fmax(most, value)}; }
};

/// The kinds of range that plane waves have.
enum Kind {
  /// The Rayleigh quotients of waves with a gradient or a curl.
  stiff,
  /// Those of an edge field's waves that have no curl. They see only the term of order zero.
  soft,
  /// The singular values of the first kind, with the multipliers.
  singular,
  kinds
};
using Ranges = std::array<Extremes, kinds>;

bool is_finite(const Table& matrix) {
  return std::all_of(matrix[0], matrix[matrix.rows()], [](double x) { return std::isfinite(x); });
}

/// In rising order. They are the eigenvalues of [0 M; M^T 0] that are not negative.
std::vector<double> singular_values(const Table& matrix) {
  const int n = matrix.rows();
  Table doubled(2 * n, 2 * n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      doubled[i][n + j] = doubled[n + j][i] = matrix[i][j];
  const std::vector<double> spectrum = symmetric_eigenvalues(doubled);
  return {spectrum.begin() + n, spectrum.end()};
}

/// What an operator makes of plane waves.
class PlaneWaves {
public:
  explicit PlaneWaves(const forms::Formulation& formulation) : dim_(formulation.dim()) {
    const forms::DivergenceForm& form = formulation.form;
    std::vector<int> components;
    for (const forms::Block& block : form.blocks)
      for (int c = block.first; c < block.first + block.size && block.role != forms::Role::multiplier; ++c) {
        components.push_back(c);
        axes_.push_back(block.role == forms::Role::edge ? c - block.first : -1);
      }
    for (int c = 0; c < form.components(); ++c)
      if (form.roles[c] == forms::Role::multiplier)
        components.push_back(c);
    size_ = count(components);
    gradients_ = static_cast<int>(std::count(axes_.begin(), axes_.end(), 0));
    Exprs rows;
    for (int entry = 0; entry < size_ * size_; ++entry)
      add_terms(form, components, entry / size_, entry % size_, rows);
    tape_ = Tape(rows);
    directions_ = directions(dim_, (varies() ? 4 : 400) * dim_);
  }

  [[nodiscard]] bool varies() const { return tape_.has(uses::position | uses::field); }
  [[nodiscard]] const Tape& tape() const { return tape_; }

  /// At point q of the tape's values.
  [[nodiscard]] Ranges at(const Table& values, int q) const {
    Ranges found;
    if (size_ == 1) {
      Table matrix(dim_, dim_);
      for (int row = 0; row < count(terms_); ++row)
        matrix[terms_[row].test_axis][terms_[row].trial_axis] = values[row][q];
      add_spectrum(matrix, found[stiff]);
      found[singular] = found[stiff];
      return found;
    }
    for (const Point& xi : directions_)
      add_direction(values, q, xi, found);
    return found;
  }

private:
  /// A row of the tape: a coefficient between two components. An axis of -1 stands for the value.
  struct Term {
    int test = 0;
    int trial = 0;
    int test_axis = 0;
    int trial_axis = 0;
  };

  /// A multiplier's value weighs as much as another component's gradient.
  void add_terms(const forms::DivergenceForm& form, const std::vector<int>& components, int test, int trial,
                 Exprs& rows) {
    const int n = count(axes_);
    const bool are_edges = test < n && trial < n && axes_[test] >= 0 && axes_[trial] >= 0;
    for (int i = -1; i < dim_; ++i)
      for (int j = -1; j < dim_; ++j) {
        const bool is_leading = (i < 0) == (test >= n) && (j < 0) == (trial >= n);
        if (!is_leading && !(are_edges && i < 0 && j < 0))
          continue;
        const int c = components[test];
        terms_.push_back({test, trial, i, j});
        rows.push_back(derivative(i < 0 ? form.source[c] : form.flux[c][i],
                                  field(components[trial], j < 0 ? Partial{} : Partial{j})));
      }
  }

  void add_direction(const Table& values, int q, const Point& xi, Ranges& found) const {
    const int n = count(axes_);
    Table whole(size_, size_);
    double along = 0;
    for (int row = 0; row < count(terms_); ++row) {
      const auto [test, trial, i, j] = terms_[row];
      if (i < 0 && test < n)
        along += values[row][q] * xi[axes_[test]] * xi[axes_[trial]];
      else
        whole[test][trial] += values[row][q] * (i < 0 ? 1 : xi[i]) * (j < 0 ? 1 : xi[j]);
    }
    if (gradients_ == 1)
      found[soft].add(along);
    Table leading(n, n);
    for (int i = 0; i < n; ++i)
      std::copy_n(whole[i], n, leading[i]);
    add_spectrum(leading, found[stiff]);
    if (!is_finite(whole))
      return;
    const std::vector<double> sizes = singular_values(whole);
    found[singular].add(sizes[gradients_]);
    found[singular].add(sizes.back());
  }

  void add_spectrum(const Table& matrix, Extremes& extremes) const {
    if (!is_finite(matrix))
      return;
    const std::vector<double> spectrum = symmetric_eigenvalues(matrix);
    extremes.add(spectrum[gradients_]);
    extremes.add(spectrum.back());
  }

  int dim_;
  /// The number of components. Those with a flux come first.
  int size_ = 0;
  /// For each of those: its axis in an edge field, or -1.
  std::vector<int> axes_;
  /// The number of edge fields: each has one wave without a curl.
  int gradients_ = 0;
  std::vector<Term> terms_;
  Tape tape_;
  std::vector<Point> directions_;
};

/// The largest value of a function that exceeds `first` by `excess`.
Estimated raised_by(double first, const measure::Peak& excess) {
  // A search that still gains, this far above the first value, is climbing a pole.
  constexpr double pole_height = 4;
  // A sum that is this small beside its terms is a coefficient that vanishes, as cos(pi / 2) does.
  constexpr double cancelled = 1e-14;
  if (excess.is_unbounded && excess.value > pole_height * std::abs(first))
    return {HUGE_VAL, 0};
  const double value = first + excess.value;
  if (std::abs(value) < cancelled * std::abs(first))
    return {0, 0};
  return {value, 2 * excess.error};
}

/// Collective. Over the domain, for each kind of wave: minus the least value, and the largest.
std::vector<Estimated> extremes_over(const forms::Formulation& formulation,
                                     const std::vector<mesh::Subcell>& active_cells,
                                     const fem::FieldFunction& state) {
  constexpr int rows = 2 * kinds;
  const PlaneWaves waves(formulation);
  const auto signed_extremes = [&](const mesh::MappedPoints& at) {
    const Table values = problem::evaluate(waves.tape(), at, state ? state(at, 1) : Jets{});
    Table table(rows, at.size());
    for (int q = 0; q < at.size(); ++q) {
      const Ranges found = waves.at(values, q);
      for (int k = 0; k < kinds; ++k)
        std::tie(table[2 * k][q], table[2 * k + 1][q]) = std::pair{-found[k].least, found[k].most};
    }
    return table;
  };
  std::vector<double> largest(rows, -HUGE_VAL);
  std::set<std::vector<int>> seen;
  for (const mesh::Subcell& leaf : active_cells)
    if (const mesh::MappedPoints centre = mesh::mapped_quadrature(formulation.coarse_mesh(), leaf, gauss(1));
        seen.insert(*centre.regions).second) {
      const Table table = signed_extremes(centre);
      std::transform(largest.begin(), largest.end(), table[0], largest.begin(),
                     [](double a, double b) { return std::max(a, b); });
    }
  largest = parallel::max(largest);
  std::vector<measure::Peak> peaks(rows);
  if (waves.varies()) {
    // The search wants functions that are not negative: it gets what each exceeds its first value by.
    const auto excess = [&](int, const mesh::MappedPoints& at) {
      Table table = signed_extremes(at);
      for (int i = 0; i < rows * at.size(); ++i)
        table[0][i] =
            std::isfinite(largest[i / at.size()]) ? std::max(0.0, table[0][i] - largest[i / at.size()]) : 0;
      return table;
    };
    peaks = measure::maximize(formulation.coarse_mesh(), measure::pieces_of(active_cells, formulation.dim()),
                              excess, rows);
  }
  std::vector<Estimated> extremes;
  for (int row = 0; row < rows; ++row)
    extremes.push_back(raised_by(largest[row], peaks[row]));
  return extremes;
}

Estimated lesser(const Estimated& a, const Estimated& b) {
  return b.value < a.value ? b : a;
}

Estimated greater(const Estimated& a, const Estimated& b) {
  return b.value > a.value ? b : a;
}

Estimated negated(const Estimated& a) {
  return {0 - a.value, a.error};
}

} // namespace

SymbolRange symbol_range(const forms::Formulation& formulation, EnergyNorm norm,
                         const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state) {
  const std::vector<Estimated> extremes = extremes_over(formulation, active_cells, state);
  const auto least = [&](Kind kind) { return negated(extremes[2 * kind]); };
  const auto most = [&](Kind kind) { return extremes[2 * kind + 1]; };
  SymbolRange range{least(soft), {HUGE_VAL, 0}, {HUGE_VAL, 0}, least(stiff).value};
  // A coefficient that changes sign may jump over zero, and then bounds nothing.
  if (least(soft).value >= 0 || most(soft).value <= 0) {
    range.nearest_zero = greater(least(soft), negated(most(soft)));
    range.least_reaction = range.nearest_zero.value;
  }
  if (norm == EnergyNorm::l2)
    return range;
  range.least = lesser(range.least, least(stiff));
  range.nearest_zero = lesser(range.nearest_zero, least(singular));
  range.most = greater(most(singular), greater(most(soft), negated(least(soft))));
  return range;
}

} // namespace pinncheck::constants
