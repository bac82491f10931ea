#include "analysis/maximize.h"

#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// (how many candidates go on, for how many steps). Half are the highest, and half the most promising.
constexpr std::array<std::pair<int, int>, 2> stages{{{32, 4}, {4, 20}}};

/// The best point so far within one piece, and the window that it was found in.
struct Candidate {
  int piece = 0;
  Patch window = {};
  Point unit = {};
  Peak peak = {-1};
  /// What a finer search might add.
  double promise = 0;
};

/// Along each axis, what a parabola through three points adds, doubled. A plateau or a step promises nothing.
double promise_at(const Sample& at, const double* values, int q) {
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

void keep_best(const Sample& at, const double* values, Candidate& candidate) {
  const double before = candidate.peak.value;
  candidate.promise /= 2;
  for (int q = 0; q < at.size(); ++q)
    if (values[q] > candidate.peak.value) {
      candidate.peak.value = values[q];
      candidate.peak.at = at.x[q];
      candidate.promise = promise_at(at, values, q);
      candidate.unit = grid_point(at.grid, q);
    }
  candidate.peak.error = before < 0 ? 0 : candidate.peak.error / 2 + candidate.peak.value - before;
  candidate.window = at.patch;
}

/// A window of half the size, about the best point, within the piece.
Patch closer(const Candidate& candidate, const Patch& piece, int dim) {
  Patch window = candidate.window;
  window.size /= 2;
  for (int axis = 0; axis < dim; ++axis)
    window.lower[axis] = std::clamp(candidate.unit[axis] - window.size / 2, piece.lower[axis],
                                    piece.lower[axis] + piece.size - window.size);
  return window;
}

Peak best_of(std::vector<Candidate> candidates, const Domain& domain, const std::vector<Piece>& pieces,
             const Density& density, int row) {
  const auto is_higher = [](const Candidate& a, const Candidate& b) { return a.peak.value > b.peak.value; };
  for (const auto& stage : stages) {
    std::stable_sort(candidates.begin(), candidates.end(), is_higher);
    const auto kept = candidates.begin() + std::min(count(candidates), stage.first / 2);
    std::stable_sort(kept, candidates.end(), [](const Candidate& a, const Candidate& b) {
      return a.peak.value + a.promise > b.peak.value + b.promise;
    });
    candidates.resize(std::min(count(candidates), stage.first));
    parallel::for_each(count(candidates), [&](int i) {
      Candidate& own = candidates[i];
      const Piece& piece = pieces[own.piece];
      for (int step = 0; step < stage.second && own.peak.value > 0 && std::isfinite(own.peak.value); ++step) {
        const Sample at = sample(domain, closer(own, piece.patch, domain.dim()), uniform(5));
        keep_best(at, density(piece.origin, at)[row], own);
      }
    });
  }
  return candidates.empty() ? Peak{-1}
                            : std::min_element(candidates.begin(), candidates.end(), is_higher)->peak;
}

} // namespace

std::vector<Peak> maximize(const Domain& domain, const std::vector<Piece>& pieces, const Density& density,
                           int rows) {
  std::vector<std::vector<Candidate>> candidates(rows, std::vector<Candidate>(pieces.size()));
  std::vector<Peak> peaks;
  parallel::together([&] {
    parallel::for_each(count(pieces), [&](int i) {
      const bool is_solid = domain.dim() == 3 && pieces[i].patch.side < 0;
      const Sample at = sample(domain, pieces[i].patch, uniform(is_solid ? 5 : 9));
      const Table values = density(pieces[i].origin, at);
      for (int row = 0; row < rows; ++row) {
        candidates[row][i].piece = i;
        keep_best(at, values[row], candidates[row][i]);
      }
    });
    for (int row = 0; row < rows; ++row)
      peaks.push_back(best_of(candidates[row], domain, pieces, density, row));
  });
  const std::vector<Peak> all = parallel::gather(peaks);
  for (int i = 0; i < count(all); ++i)
    if (i < rows || all[i].value > peaks[i % rows].value)
      peaks[i % rows] = all[i];
  for (Peak& peak : peaks) {
    peak.value = std::max(peak.value, 0.0);
    peak.is_unbounded = !std::isfinite(peak.value) || peak.error > 0.02 * peak.value;
  }
  return peaks;
}

} // namespace pinncheck
