#include "measure/maximize.h"

#include "measure/credibility.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::measure {
namespace {

/// (how many candidates go on, for how many steps). Half are the highest, and half the most promising.
constexpr std::array<std::pair<int, int>, 2> stages{{{32, 4}, {4, 20}}};

/// The best point so far within one piece, and the window that it was found in.
struct Candidate {
  int piece = 0;
  mesh::CellOrFace window = {};
  Point unit = {};
  Peak peak = {-1};
  /// What a finer search might add.
  double promise = 0;
};

/// Along each axis, what a parabola through three points adds, doubled. A plateau or a step promises nothing.
double promise_at(const mesh::MappedPoints& at, const double* values, int q) {
  double promise = 0;
  for (int axis = 0, stride = 1; axis < at.dim; stride *= count(at.grid[axis++])) {
    const int size = count(at.grid[axis]);
    if (size < 3)
      continue;
    const int index = q / stride % size;
    const double* middle = values + q + (std::clamp(index, 1, size - 2) - index) * stride;
    const double neighbour = middle == values + q ? std::max(middle[-stride], middle[stride]) : *middle;
    promise +=
        std::fmax(0, std::min((2 * *middle - middle[-stride] - middle[stride]) / 4, values[q] - neighbour));
  }
  return promise;
}

void keep_best(const mesh::MappedPoints& at, const double* values, Candidate& candidate) {
  const double before = candidate.peak.value;
  candidate.promise /= 2;
  for (int q = 0; q < at.size(); ++q)
    if (values[q] > candidate.peak.value) {
      candidate.peak.value = values[q];
      candidate.peak.at = at.x[q];
      candidate.promise = promise_at(at, values, q);
      candidate.unit = mesh::grid_point(at.grid, q);
    }
  candidate.peak.error = before < 0 ? 0 : candidate.peak.error / 2 + candidate.peak.value - before;
  candidate.window = at.on;
}

/// A window of half the size, about the best point, within the piece.
mesh::CellOrFace closer(const Candidate& candidate, const mesh::CellOrFace& piece, int dim) {
  mesh::CellOrFace window = candidate.window;
  window.cell.size /= 2;
  for (int axis = 0; axis < dim; ++axis)
    window.cell.lower[axis] = std::clamp(candidate.unit[axis] - window.cell.size / 2, piece.cell.lower[axis],
                                         piece.cell.lower[axis] + piece.cell.size - window.cell.size);
  return window;
}

const Quadrature& first_grid(const mesh::CoarseMesh& coarse_mesh, const mesh::CellOrFace& piece) {
  const bool is_solid = coarse_mesh.dim() == 3 && !piece.is_face();
  return uniform(is_solid ? 5 : 9);
}

/// The search for the largest value of one row, on this rank's pieces.
class Search {
public:
  Search(const mesh::CoarseMesh& coarse_mesh, const std::vector<Piece>& pieces, const Integrand& density,
         int row)
      : coarse_mesh_(coarse_mesh), pieces_(pieces), density_(density), row_(row) {}

  /// `candidates` hold the best point of each piece's first grid.
  [[nodiscard]] Peak run(const std::vector<Candidate>& candidates) const {
    if (candidates.empty())
      return {-1};
    const std::optional<Peak> best = if_credible(best_of(candidates, Values::all));
    return best ? *best : without_noise();
  }

private:
  enum class Values { all, smooth };

  [[nodiscard]] PieceFunction on(int piece) const { return {coarse_mesh_, density_, pieces_[piece], row_}; }

  [[nodiscard]] std::optional<Peak> if_credible(const Candidate& candidate) const {
    Peak peak = candidate.peak;
    if (peak.value <= 0)
      return peak;
    const Approach approach = approach_to(on(candidate.piece), candidate.unit, peak.value);
    peak.is_unbounded = approach == Approach::unbounded;
    return approach == Approach::none ? std::nullopt : std::optional(peak);
  }

  void zoom(Candidate& candidate, int steps, Values values) const {
    const Piece& piece = pieces_[candidate.piece];
    const double least_window = values == Values::smooth ? 64 * probing_step(coarse_mesh_, piece.on) : 0;
    for (int step = 0; step < steps; ++step) {
      if (!(candidate.peak.value > 0) || std::isinf(candidate.peak.value) ||
          candidate.window.cell.size < least_window)
        return;
      const mesh::CellOrFace window = closer(candidate, piece.on, coarse_mesh_.dim());
      const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, window, uniform(5));
      if (values == Values::smooth)
        keep_best(at, smooth_values(on(candidate.piece), window, uniform(5)).data(), candidate);
      else
        keep_best(at, density_(piece.origin, at)[row_], candidate);
    }
  }

  [[nodiscard]] Candidate best_of(std::vector<Candidate> candidates, Values values) const {
    const auto is_higher = [](const Candidate& a, const Candidate& b) { return a.peak.value > b.peak.value; };
    for (const auto& stage : stages) {
      std::stable_sort(candidates.begin(), candidates.end(), is_higher);
      const auto kept = candidates.begin() + std::min(count(candidates), stage.first / 2);
      std::stable_sort(kept, candidates.end(), [](const Candidate& a, const Candidate& b) {
        return a.peak.value + a.promise > b.peak.value + b.promise;
      });
      candidates.resize(std::min(count(candidates), stage.first));
      parallel::for_each(count(candidates), [&](int i) { zoom(candidates[i], stage.second, values); });
    }
    return *std::min_element(candidates.begin(), candidates.end(), is_higher);
  }

  /// The median over the centres of the pieces. It stands for a function that is rounding all over.
  [[nodiscard]] Peak typical() const {
    constexpr int most_pieces = 200;
    std::vector<Peak> centres;
    for (int i = 0; i < count(pieces_); i += 1 + count(pieces_) / most_pieces) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, pieces_[i].on, gauss(1));
      const double value = density_(pieces_[i].origin, at)[row_][0];
      centres.push_back({std::isfinite(value) ? value : 0, 0, at.x[0]});
    }
    const auto median = centres.begin() + count(centres) / 2;
    std::nth_element(centres.begin(), median, centres.end(),
                     [](const Peak& a, const Peak& b) { return a.value < b.value; });
    return *median;
  }

  /// Searches again, among the values that are smooth. That costs four times as much.
  [[nodiscard]] Peak without_noise() const {
    std::vector<Candidate> candidates(pieces_.size());
    parallel::for_each(count(pieces_), [&](int i) {
      const mesh::CellOrFace& patch = pieces_[i].on;
      const Quadrature& rule = first_grid(coarse_mesh_, patch);
      candidates[i].piece = i;
      keep_best(mesh::mapped_quadrature(coarse_mesh_, patch, rule), smooth_values(on(i), patch, rule).data(),
                candidates[i]);
    });
    Candidate smooth = best_of(std::move(candidates), Values::smooth);
    if (const Peak level = typical(); level.value >= smooth.peak.value)
      return level;
    // A true cusp or pole is not smooth either, and the search has stopped just short of it.
    Candidate sharp = smooth;
    zoom(sharp, stages.back().second, Values::all);
    if (const std::optional<Peak> peak = if_credible(sharp))
      return *peak;
    smooth.peak.is_unbounded = is_steep(on(smooth.piece), smooth.unit, smooth.peak.value);
    return smooth.peak;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const std::vector<Piece>& pieces_;
  const Integrand& density_;
  int row_;
};

} // namespace

std::vector<Peak> maximize(const mesh::CoarseMesh& coarse_mesh, const std::vector<Piece>& pieces,
                           const Integrand& density, int rows) {
  std::vector<std::vector<Candidate>> candidates(rows, std::vector<Candidate>(pieces.size()));
  std::vector<Peak> peaks;
  parallel::together([&] {
    parallel::for_each(count(pieces), [&](int i) {
      const mesh::MappedPoints at =
          mesh::mapped_quadrature(coarse_mesh, pieces[i].on, first_grid(coarse_mesh, pieces[i].on));
      const Table values = density(pieces[i].origin, at);
      for (int row = 0; row < rows; ++row) {
        candidates[row][i].piece = i;
        keep_best(at, values[row], candidates[row][i]);
      }
    });
    for (int row = 0; row < rows; ++row)
      peaks.push_back(Search(coarse_mesh, pieces, density, row).run(candidates[row]));
  });
  const std::vector<Peak> all = parallel::gather(peaks);
  for (int i = 0; i < count(all); ++i)
    if (i < rows || all[i].value > peaks[i % rows].value)
      peaks[i % rows] = all[i];
  for (Peak& peak : peaks) {
    peak.value = std::max(peak.value, 0.0);
    peak.is_unbounded = peak.is_unbounded || !std::isfinite(peak.value) || peak.error > 0.02 * peak.value;
  }
  return peaks;
}

} // namespace pinncheck::measure
