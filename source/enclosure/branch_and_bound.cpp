#include "enclosure/branch_and_bound.h"

#include "enclosure/unproven.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numeric>
#include <span>

// Soundness needs one thing of this file: the subcells of all ranks always partition the given ones, times
// the span of time if there is one, and each has valid bounds. Every constant here steers only, and is
// empirical.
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

/// That of the models in space and time.
constexpr int order_with_time = 4;

/// With `both`, the two are tried, and the better is kept.
enum class Split { space, time, both };

struct BoundedSubcell {
  mesh::CellOrFace subcell;
  std::optional<TimeSpan> span = {};
  /// The span's part of the whole one; a power of two.
  double span_size = 1;
  /// On the supremum, or on the integral of the square.
  Interval bounds = {};
  /// What to halve next.
  Split split = Split::space;

  [[nodiscard]] double size() const { return subcell.cell.size * span_size; }
};

/// The terms of second and higher degree show along which variable a model is least linear. They say nothing
/// at a jump or a pole, nor of a steep factor, which sits in the remainder.
Split choose_split(const EnclosedGeometry& geometry, const Cases& cases) {
  constexpr double max_relative_remainder = 0.03;
  const int n_axes = geometry.variables - 1;
  double in_time = 0;
  double in_space = 0;
  double remainder = 0;
  for (const TaylorModel& row : cases.at(0).rows) {
    remainder += row.remainder;
    for (int i = 1; i < row.size(); ++i) {
      const Monomials::Exponents& powers = row.monomials->exponents[i];
      const int degree = powers[0] + powers[1] + powers[2];
      if (degree < 2)
        continue;
      in_time += powers[n_axes] * std::abs(row.coefficients[i]);
      in_space += (degree - powers[n_axes]) * std::abs(row.coefficients[i]);
    }
  }
  if (cases.size() > 1 || !(remainder < max_relative_remainder * (in_time + in_space)))
    return Split::both;
  return n_axes * in_time > in_space ? Split::time : Split::space;
}

/// The mean logarithm of the widths of their bounds. A model on a half can be worse than on the whole, which
/// does not count.
double mean_log_width(std::span<const BoundedSubcell> parts, const BoundedSubcell& parent) {
  constexpr double extreme_width = 1e300;
  double sum = 0;
  for (const BoundedSubcell& part : parts)
    sum += std::log(std::clamp(std::min(part.bounds.upper, parent.bounds.upper) - part.bounds.lower,
                               1 / extreme_width, extreme_width));
  return sum / count(parts);
}

/// Of the children from both splits of `parent`, of which the first two are those in time. If neither split
/// is clearly better, the larger of the two sizes is halved.
std::span<const BoundedSubcell> better_split(const BoundedSubcell& parent,
                                             std::span<const BoundedSubcell> children) {
  constexpr double clear_gain = 0.5;
  const double gain_of_time =
      mean_log_width(children.subspan(2), parent) - mean_log_width(children.first(2), parent);
  const bool halves_time =
      std::abs(gain_of_time) > clear_gain ? gain_of_time > 0 : parent.span_size >= parent.subcell.cell.size;
  return halves_time ? children.first(2) : children.subspan(2);
}

/// `supremum_on` or `integral_on`.
using LocalBound = Interval (*)(const EnclosedGeometry&, const Cases&, int, int);

/// This rank's part of the partition, with its bounds.
class Partition {
public:
  /// Collective. Deals the subcells out to the ranks, and bounds them.
  Partition(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
            const std::optional<TimeSpan>& span, const Enclosing& function, LocalBound local_bound, int order)
      : coarse_mesh_(coarse_mesh), encloser_(coarse_mesh, order), function_(function),
        local_bound_(local_bound) {
    for (const mesh::CellOrFace& subcell : parallel::locally_owned(subcells))
      parts_.push_back({subcell, span});
    add_bounds(parts_);
  }

  [[nodiscard]] const std::vector<BoundedSubcell>& parts() const { return parts_; }

  /// Collective. Halves a batch of the subcells whose bounds have the highest positive `priority`. Returns
  /// false, on all ranks alike, if there are none, or if the search must stop for another reason.
  bool refine(const std::function<double(const Interval&)>& priority, const Stopping& stopping) {
    const auto priority_of = [&](const BoundedSubcell& part) {
      return can_halve(part.subcell) || can_halve_span(part) ? priority(part.bounds) : 0;
    };
    // Among unbounded subcells the smallest go first. A pole is so traced to its end before the search
    // widens.
    const auto is_less_urgent = [&](const BoundedSubcell& a, const BoundedSubcell& b) {
      const double of_a = priority_of(a);
      const double of_b = priority_of(b);
      if (std::isinf(of_a) && std::isinf(of_b))
        return a.size() > b.size();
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

    try {
      // The parents stay until all children have bounds, so that an interrupt leaves a whole partition.
      const std::vector<BoundedSubcell> children = bounded_children({batch, parts_.end()});
      parts_.erase(batch, parts_.end());
      append(parts_, children);
    } catch (const Interrupted&) {
      return false;
    }
    return true;
  }

  /// Collective. The result of a search that ended with these overall bounds.
  [[nodiscard]] Enclosure result(const Interval& bounds, const Stopping& stopping) const {
    const Peak peak = highest_peak();
    Enclosure enclosure{.lower = bounds.lower, .upper = bounds.upper, .at = peak.x, .time = peak.time};
    for (const BoundedSubcell& part : parts_)
      if (stopping.keeps_cover && !lasts(part))
        enclosure.cover.push_back(part.subcell);
    return enclosure;
  }

private:
  struct Peak {
    double upper = 0;
    Point x = {};
    double time = 0;
  };

  static bool lasts(const BoundedSubcell& part) { return part.span && part.span->end > part.span->start; }

  static bool can_halve_span(const BoundedSubcell& part) {
    return part.span && part.span_size > min_subcell_size && part.span->start < part.span->at(0.5) &&
           part.span->at(0.5) < part.span->end;
  }

  [[nodiscard]] bool can_halve(const mesh::CellOrFace& subcell) const {
    const bool is_point = subcell.is_face() && coarse_mesh_.dim() == 1;
    return subcell.cell.size > min_subcell_size && !is_point;
  }

  /// Those in time come first. The two halves of a span share one rounded middle, so they leave no gap.
  [[nodiscard]] std::vector<BoundedSubcell> halves_of(const BoundedSubcell& part) const {
    std::vector<BoundedSubcell> children;
    if (part.span && part.split != Split::space) {
      const double middle = part.span->at(0.5);
      children = {{part.subcell, TimeSpan{part.span->start, middle}, part.span_size / 2},
                  {part.subcell, TimeSpan{middle, part.span->end}, part.span_size / 2}};
    }
    if (part.split != Split::time)
      for (const mesh::CellOrFace& child : mesh::children(part.subcell, coarse_mesh_.dim()))
        children.push_back({child, part.span, part.span_size});
    return children;
  }

  /// Collective. They partition the `parents`.
  std::vector<BoundedSubcell> bounded_children(std::span<const BoundedSubcell> parents) {
    std::vector<BoundedSubcell> candidates;
    std::vector<int> starts{0};
    for (const BoundedSubcell& parent : parents) {
      append(candidates, halves_of(parent));
      starts.push_back(count(candidates));
    }
    add_bounds(candidates);
    std::vector<BoundedSubcell> children;
    for (int k = 0; k < count(parents); ++k) {
      std::span<const BoundedSubcell> kept =
          std::span(candidates).subspan(starts[k], starts[k + 1] - starts[k]);
      if (parents[k].split == Split::both)
        kept = better_split(parents[k], kept);
      children.insert(children.end(), kept.begin(), kept.end());
    }
    return children;
  }

  /// Collective.
  void add_bounds(std::vector<BoundedSubcell>& parts) {
    parallel::for_each_together(count(parts), [&](int i) {
      BoundedSubcell& part = parts[i];
      const EnclosedGeometry geometry =
          part.span ? encloser_(part.subcell, *part.span) : encloser_(part.subcell);
      const Cases cases = function_(geometry);
      part.bounds = local_bound_(geometry, cases, 0, count(cases.at(0).rows));
      if (can_halve_span(part))
        part.split = can_halve(part.subcell) ? choose_split(geometry, cases) : Split::time;
    });
    n_bounded_ += count(parts);
  }

  /// Collective. The middle of the subcell with the largest upper bound; the origin if there is no subcell.
  [[nodiscard]] Peak highest_peak() const {
    std::vector<Peak> peaks;
    if (!parts_.empty()) {
      // Of equal bounds, as at a pole, the smallest subcell tells the place best.
      const BoundedSubcell& highest = *std::ranges::max_element(
          parts_, {}, [](const BoundedSubcell& part) { return std::pair(part.bounds.upper, -part.size()); });
      peaks.push_back({highest.bounds.upper,
                       mesh::mapped_quadrature(coarse_mesh_, highest.subcell, gauss(1)).x[0],
                       highest.span.value_or(TimeSpan{}).at(0.5)});
    }
    peaks = parallel::gather(peaks);
    const auto by_height_then_place = [](const Peak& peak) {
      return std::array{peak.upper, peak.x[0], peak.x[1], peak.x[2], peak.time};
    };
    return peaks.empty() ? Peak() : std::ranges::max(peaks, {}, by_height_then_place);
  }

  const mesh::CoarseMesh& coarse_mesh_;
  GeometryEncloser encloser_;
  const Enclosing& function_;
  LocalBound local_bound_;
  std::vector<BoundedSubcell> parts_;
  /// The subcells that this rank has bounded so far.
  double n_bounded_ = 0;
};

// The supremum is the largest of those on the subcells. A lower bound stays valid after its subcell is
// halved, so the best one so far is kept. A subcell is halved while its upper bound alone would miss the
// wanted gap.
Enclosure find_supremum(Partition partition, const Stopping& stopping) {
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

} // namespace

Enclosure enclose_supremum(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
                           const Enclosing& function, const Stopping& stopping, int order) {
  return find_supremum({coarse_mesh, subcells, std::nullopt, function, supremum_on, order}, stopping);
}

Enclosure enclose_supremum(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
                           const TimeSpan& span, const Enclosing& function, const Stopping& stopping) {
  if (coarse_mesh.dim() == 3 && span.end > span.start &&
      !std::ranges::all_of(subcells, &mesh::CellOrFace::is_face))
    throw Unproven("proofs cover up to two dimensions plus time");
  return find_supremum({coarse_mesh, subcells, span, function, supremum_on, order_with_time}, stopping);
}

// The square of the norm is the sum of the subcells' integrals. The widest of those intervals are halved
// first.
Enclosure enclose_l2(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
                     const Enclosing& function, const Stopping& stopping) {
  Partition partition(coarse_mesh, subcells, std::nullopt, function, integral_on, integral_order);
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
