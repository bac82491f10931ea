#include "constants/symbol_range.h"

#include "analysis/maximize.h"
#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/parallel.h"
#include "support/text.h"

#include <numbers>
#include <set>

namespace pinncheck {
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

/// The Rayleigh quotients of plane waves, over the components that have a flux.
class PlaneWaves {
public:
  explicit PlaneWaves(const Problem& problem) : dim_(problem.dim()) {
    const Form& form = problem.form;
    std::vector<int> components;
    for (const Block& block : form.blocks)
      for (int c = block.first; c < block.first + block.size && block.role != Role::multiplier; ++c) {
        components.push_back(c);
        axes_.push_back(block.role == Role::edge ? c - block.first : -1);
      }
    gradients_ = static_cast<int>(std::count(axes_.begin(), axes_.end(), 0));
    Exprs rows;
    for (const int c : components)
      for (const int k : components) {
        for (int i = 0; i < dim_ * dim_; ++i)
          rows.push_back(derivative(form.flux[c][i / dim_], field(k, {i % dim_})));
        rows.push_back(form.roles[c] == Role::edge ? derivative(form.source[c], field(k)) : Expr(0.0));
      }
    tape_ = Tape(rows);
    directions_ = directions(dim_, (varies() ? 4 : 400) * dim_);
  }

  [[nodiscard]] bool varies() const { return tape_.has(uses::position | uses::field); }
  [[nodiscard]] const Tape& tape() const { return tape_; }

  /// At point q of the tape's values: the quotients of waves with a gradient or a curl, and those of the
  /// waves of an edge field that have no curl. These see only the term of order zero.
  [[nodiscard]] std::array<Extremes, 2> at(const Table& values, int q) const {
    const int n = count(axes_);
    const int stride = dim_ * dim_ + 1;
    std::array<Extremes, 2> found;
    if (n == 1) {
      Table matrix(dim_, dim_);
      for (int i = 0; i < dim_ * dim_; ++i)
        matrix[0][i] = values[i][q];
      add_spectrum(matrix, found[0]);
      return found;
    }
    for (const Point& xi : directions_) {
      Table matrix(n, n);
      double along = 0;
      for (int entry = 0; entry < n * n; ++entry) {
        for (int i = 0; i < dim_ * dim_; ++i)
          matrix[0][entry] += values[entry * stride + i][q] * xi[i / dim_] * xi[i % dim_];
        if (axes_[entry / n] >= 0 && axes_[entry % n] >= 0)
          along += values[entry * stride + stride - 1][q] * xi[axes_[entry / n]] * xi[axes_[entry % n]];
      }
      add_spectrum(matrix, found[0]);
      if (gradients_ == 1)
        found[1].add(along);
    }
    return found;
  }

private:
  void add_spectrum(const Table& matrix, Extremes& extremes) const {
    if (!std::all_of(matrix[0], matrix[matrix.rows()], [](double x) { return std::isfinite(x); }))
      return;
    const std::vector<double> spectrum = symmetric_eigenvalues(matrix);
    extremes.add(spectrum[gradients_]);
    extremes.add(spectrum.back());
  }

  int dim_;
  /// For each component: its axis in an edge field, or -1.
  std::vector<int> axes_;
  /// The number of edge fields: each has one wave without a curl.
  int gradients_ = 0;
  Tape tape_;
  std::vector<Point> directions_;
};

/// Collective. The extremes of both kinds of wave over the domain.
std::array<Extremes, 2> extremes_over(const Problem& problem, const std::vector<Patch>& leaves,
                                      const FieldFunction& state) {
  const PlaneWaves waves(problem);
  const auto signed_extremes = [&](const Sample& at) {
    const Table values = evaluate(waves.tape(), at, state ? state(at, 1) : Jets{});
    Table rows(4, at.size());
    for (int q = 0; q < at.size(); ++q) {
      const auto found = waves.at(values, q);
      for (int k = 0; k < 2; ++k)
        std::tie(rows[2 * k][q], rows[2 * k + 1][q]) = std::pair{-found[k].least, found[k].most};
    }
    return rows;
  };
  std::vector<double> largest(4, -HUGE_VAL);
  std::set<std::vector<int>> seen;
  for (const Patch& leaf : leaves)
    if (const Sample centre = sample(problem.domain, leaf, gauss(1)); seen.insert(*centre.regions).second) {
      const Table rows = signed_extremes(centre);
      std::transform(largest.begin(), largest.end(), rows[0], largest.begin(),
                     [](double a, double b) { return std::max(a, b); });
    }
  largest = parallel::max(largest);
  if (waves.varies()) {
    // The search wants functions that are not negative: it gets what each exceeds its first value by.
    const auto excess = [&](int, const Sample& at) {
      Table rows = signed_extremes(at);
      for (int i = 0; i < 4 * at.size(); ++i)
        rows[0][i] =
            std::isfinite(largest[i / at.size()]) ? std::max(0.0, rows[0][i] - largest[i / at.size()]) : 0;
      return rows;
    };
    const std::vector<Peak> peaks = maximize(problem.domain, pieces_of(leaves, problem.dim()), excess, 4);
    for (int row = 0; row < 4; ++row)
      largest[row] += peaks[row].value;
  }
  return {{{-largest[0], largest[1]}, {-largest[2], largest[3]}}};
}

} // namespace

SymbolRange symbol_range(const Problem& problem, EnergyNorm norm, const std::vector<Patch>& leaves,
                         const FieldFunction& state) {
  const auto [stiff, soft] = extremes_over(problem, leaves, state);
  if (norm == EnergyNorm::l2)
    return {soft.least, HUGE_VAL, stiff.most / std::pow(diameter(problem.domain.mesh), 2)};
  return {std::min(stiff.least, soft.least), std::max({stiff.most, soft.most, -soft.least}), stiff.most};
}

} // namespace pinncheck
