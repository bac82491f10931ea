#include "enclosure/branch_and_bound.h"

#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numeric>

// Soundness needs one thing of this file: the subcells of all ranks always partition the given ones, and each
// has valid bounds. Every constant here steers only, and is empirical.
namespace pinncheck::enclosure {
namespace {

/// In unit coordinates: 1.5e-11. That is some hundred times the error that the mappings are allowed, below
/// which halving would no longer narrow a model.
constexpr double min_subcell_size = 0x1p-36;
/// On one rank. It keeps the partition within a few hundred megabytes if there is no deadline.
constexpr double max_subcells = 5e6;

/// Each pass halves one in so many subcells of the partition, within the two limits. A pass scans the whole
/// partition and ends in a reduction over the ranks, so small batches waste time there and leave threads
/// idle. Large ones halve subcells that a better lower bound would have spared, and overrun the deadline.
constexpr int batch_divisor = 32;
constexpr int min_batch = 8;
constexpr int max_batch = 256;

/// An integral needs narrow models on all subcells, and a supremum only near the peaks. So a higher order
/// pays.
constexpr int integral_order = 6;

struct BoundedSubcell {
  mesh::CellOrFace subcell;
  /// On the supremum, or on the integral of the square.
  Interval bounds = {};
};

/// `supremum_on` or `integral_on`.
using LocalBound = Interval (*)(const EnclosedGeometry&, const Cases&, int, int);

/// This rank's part of the partition, with its bounds.
class Partition {
public:
  /// Collective. Deals the subcells out to the ranks, and bounds them.
  Partition(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
            const Enclosing& function, LocalBound local_bound, int order)
      : coarse_mesh_(coarse_mesh), encloser_(coarse_mesh, order), function_(function),
        local_bound_(local_bound) {
    parts_ = with_bounds(parallel::locally_owned(subcells));
  }

  [[nodiscard]] const std::vector<BoundedSubcell>& parts() const { return parts_; }

  /// Collective. Halves a batch of the subcells whose bounds have the highest positive `priority`. Returns
  /// false, on all ranks alike, if there are none, or if the search must stop for another reason.
  bool refine(const std::function<double(const Interval&)>& priority, const Stopping& stopping) {
    const auto priority_of = [&](const BoundedSubcell& part) {
      return can_halve(part.subcell) ? priority(part.bounds) : 0;
    };
    // Among unbounded subcells the smallest go first. A pole is so traced to its end before the search
    // widens.
    const auto is_less_urgent = [&](const BoundedSubcell& a, const BoundedSubcell& b) {
      const double of_a = priority_of(a);
      const double of_b = priority_of(b);
      if (std::isinf(of_a) && std::isinf(of_b))
        return a.subcell.cell.size > b.subcell.cell.size;
      return of_a < of_b;
    };
    // The order becomes: finished subcells, those that wait, and the batch.
    const auto finished_end = std::partition(
        parts_.begin(), parts_.end(), [&](const BoundedSubcell& part) { return !(priority_of(part) > 0); });
    const int batch_size = std::clamp(count(parts_) / batch_divisor, min_batch, max_batch);
    const auto batch = parts_.end() - std::min<long>(parts_.end() - finished_end, batch_size);
    std::nth_element(finished_end, batch, parts_.end(), is_less_urgent);

    if (!parallel::any(batch != parts_.end()))
      return false;
    // No further work would make the upper bound finite if it is infinite on a subcell that cannot be halved.
    const bool has_pole = std::any_of(parts_.begin(), finished_end, [](const BoundedSubcell& part) {
      return std::isinf(part.bounds.upper);
    });
    if (parallel::any(has_pole || stopping.is_late() || n_bounded_ > max_subcells))
      return false;

    mesh::CellsOrFaces children;
    for (auto part = batch; part != parts_.end(); ++part)
      append(children, mesh::children(part->subcell, coarse_mesh_.dim()));
    try {
      // The parents stay until all children have bounds, so that an interrupt leaves a whole partition.
      const std::vector<BoundedSubcell> bounded_children = with_bounds(children);
      parts_.erase(batch, parts_.end());
      append(parts_, bounded_children);
    } catch (const Interrupted&) {
      return false;
    }
    return true;
  }

  /// Collective. The result of a search that ended with these overall bounds.
  [[nodiscard]] Enclosure result(const Interval& bounds, const Stopping& stopping) const {
    Enclosure enclosure{.lower = bounds.lower, .upper = bounds.upper, .at = location_of_peak()};
    if (stopping.keeps_cover)
      for (const BoundedSubcell& part : parts_)
        enclosure.cover.push_back(part.subcell);
    return enclosure;
  }

private:
  [[nodiscard]] bool can_halve(const mesh::CellOrFace& subcell) const {
    const bool is_point = subcell.is_face() && coarse_mesh_.dim() == 1;
    return subcell.cell.size > min_subcell_size && !is_point;
  }

  /// Collective.
  std::vector<BoundedSubcell> with_bounds(const mesh::CellsOrFaces& subcells) {
    std::vector<BoundedSubcell> parts(subcells.size());
    parallel::for_each_together(count(subcells), [&](int i) {
      const EnclosedGeometry geometry = encloser_(subcells[i]);
      const Cases cases = function_(geometry);
      parts[i] = {subcells[i], local_bound_(geometry, cases, 0, count(cases.at(0).rows))};
    });
    n_bounded_ += count(subcells);
    return parts;
  }

  /// Collective. The middle of the subcell with the largest upper bound; the origin if there is no subcell.
  [[nodiscard]] Point location_of_peak() const {
    struct Peak {
      double upper = 0;
      Point x;
    };
    std::vector<Peak> peaks;
    if (!parts_.empty()) {
      // Of equal bounds, as at a pole, the smallest subcell tells the place best.
      const BoundedSubcell& highest = *std::ranges::max_element(parts_, {}, [](const BoundedSubcell& part) {
        return std::pair(part.bounds.upper, -part.subcell.cell.size);
      });
      peaks.push_back(
          {highest.bounds.upper, mesh::mapped_quadrature(coarse_mesh_, highest.subcell, gauss(1)).x[0]});
    }
    peaks = parallel::gather(peaks);
    const auto by_height_then_place = [](const Peak& peak) {
      return std::array{peak.upper, peak.x[0], peak.x[1], peak.x[2]};
    };
    return peaks.empty() ? Point() : std::ranges::max(peaks, {}, by_height_then_place).x;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  GeometryEncloser encloser_;
  const Enclosing& function_;
  LocalBound local_bound_;
  std::vector<BoundedSubcell> parts_;
  /// The subcells that this rank has bounded so far.
  double n_bounded_ = 0;
};

} // namespace

// The supremum is the largest of those on the subcells. A lower bound stays valid after its subcell is
// halved, so the best one so far is kept. A subcell is halved while its upper bound alone would miss the
// wanted gap.
Enclosure enclose_supremum(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
                           const Enclosing& function, const Stopping& stopping, int order) {
  Partition partition(coarse_mesh, subcells, function, supremum_on, order);
  Interval supremum;
  const auto excess = [&](const Interval& bounds) {
    return bounds.upper - (stopping.gap * supremum.lower + stopping.slack);
  };
  do {
    supremum.upper = 0;
    for (const BoundedSubcell& part : partition.parts())
      supremum = {std::max(supremum.lower, part.bounds.lower), std::max(supremum.upper, part.bounds.upper)};
    supremum = {parallel::max(supremum.lower), parallel::max(supremum.upper)};
    show_progress(fmt::format("A supremum lies between {:.4g} and {:.4g}", supremum.lower, supremum.upper));
  } while (partition.refine(excess, stopping));
  return partition.result(supremum, stopping);
}

// The square of the norm is the sum of the subcells' integrals. The widest of those intervals are halved
// first.
Enclosure enclose_l2(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
                     const Enclosing& function, const Stopping& stopping) {
  Partition partition(coarse_mesh, subcells, function, integral_on, integral_order);
  Interval norm;
  const auto width = [&](const Interval& bounds) {
    return stopping.is_met(norm.lower, norm.upper) ? 0 : bounds.upper - bounds.lower;
  };
  do {
    Interval local_sum;
    for (const BoundedSubcell& part : partition.parts())
      local_sum = local_sum + part.bounds;
    // MPI's own sum would not round outward.
    const std::vector<Interval> sums = parallel::gather(std::vector{local_sum});
    norm = norm_from_square(std::accumulate(sums.begin(), sums.end(), Interval()));
    show_progress(fmt::format("An L2 norm lies between {:.4g} and {:.4g}", norm.lower, norm.upper));
  } while (partition.refine(width, stopping));
  return partition.result(norm, stopping);
}

} // namespace pinncheck::enclosure
