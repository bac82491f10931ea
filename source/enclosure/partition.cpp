#include "enclosure/partition.h"

#include "enclosure/unproven.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <numeric>

// Soundness needs one thing of this file: the parts of all ranks always partition the given prisms, and each
// has valid bounds. Every constant here steers only, and is empirical.
namespace pinncheck::enclosure {
namespace {

/// In unit coordinates: 1.5e-11. That is some hundred times the error that the mappings are allowed, below
/// which halving would no longer narrow a model.
constexpr double min_prism_size = 0x1p-36;
/// On one rank. It keeps the partition within a few hundred megabytes if there is no deadline.
constexpr double max_prisms = 5e6;

/// Each pass halves one in so many parts, within the two limits. A pass scans the whole partition and ends in
/// a reduction over the ranks, so small batches waste time there and leave threads idle. Large ones halve
/// parts that a better lower bound would have spared, and overrun the deadline.
constexpr int batch_divisor = 32;
constexpr int min_batch = 8;
constexpr int max_batch = 256;

bool can_halve_time(const Prism& prism) {
  return prism.during && prism.during->size > min_prism_size;
}

/// The mean logarithm of the widths of their bounds. A model on a half can be worse than on the whole, which
/// does not count.
double mean_log_width(std::span<const BoundedPrism> parts, const BoundedPrism& parent) {
  constexpr double extreme_width = 1e300;
  double sum = 0;
  for (const BoundedPrism& part : parts)
    sum += std::log(std::clamp(std::min(part.bounds.upper, parent.bounds.upper) - part.bounds.lower,
                               1 / extreme_width, extreme_width));
  return sum / count(parts);
}

/// Of the children from both splits of `parent`, of which the first two are those in time. If neither split
/// is clearly better, the larger of the two sizes is halved.
std::span<const BoundedPrism> better_split(const BoundedPrism& parent,
                                           std::span<const BoundedPrism> children) {
  constexpr double clear_gain = 0.5;
  const double gain_of_time =
      mean_log_width(children.subspan(2), parent) - mean_log_width(children.first(2), parent);
  const bool is_longer_in_time = parent.prism.during.value().size >= parent.prism.on.cell.size;
  const bool halves_time = std::abs(gain_of_time) > clear_gain ? gain_of_time > 0 : is_longer_in_time;
  return halves_time ? children.first(2) : children.subspan(2);
}

struct Peak {
  double upper = 0;
  Point x = {};
  double time = 0;
};

/// Collective. The middle of the part with the largest upper bound; the origin if there is no part.
Peak highest_peak(const mesh::CoarseMesh& coarse_mesh, const std::vector<BoundedPrism>& parts) {
  std::vector<Peak> peaks;
  if (!parts.empty()) {
    // Of equal bounds, as at a pole, the smallest part tells the place best.
    const BoundedPrism& highest = *std::ranges::max_element(
        parts, {}, [](const BoundedPrism& part) { return std::pair(part.bounds.upper, -part.size()); });
    peaks.push_back({highest.bounds.upper,
                     mesh::mapped_quadrature(coarse_mesh, highest.prism.on, gauss(1)).x[0],
                     highest.prism.during.value_or(Subspan{}).middle()});
  }
  peaks = parallel::gather(peaks);
  const auto by_height_then_place = [](const Peak& peak) {
    return std::array{peak.upper, peak.x[0], peak.x[1], peak.x[2], peak.time};
  };
  return peaks.empty() ? Peak() : std::ranges::max(peaks, {}, by_height_then_place);
}

} // namespace

Partition::Partition(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms, const Enclosing& function,
                     LocalBound local_bound, int order)
    : coarse_mesh_(coarse_mesh), encloser_(coarse_mesh, order), function_(function),
      local_bound_(std::move(local_bound)) {
  const auto is_lasting_cell = [](const Prism& prism) { return prism.lasts() && !prism.on.is_face(); };
  if (coarse_mesh.dim() == 3 && std::ranges::any_of(prisms, is_lasting_cell))
    throw Unproven("proofs cover up to two dimensions plus time");
  for (const Prism& prism : parallel::locally_owned(prisms))
    parts_.push_back({prism});
  add_bounds(parts_);
}

bool Partition::refine(const std::function<double(const BoundedPrism&)>& priority, const Stopping& stopping) {
  const auto priority_of = [&](const BoundedPrism& part) {
    return can_halve_space(part.prism) || can_halve_time(part.prism) ? priority(part) : 0;
  };
  // Among unbounded parts the smallest go first. A pole is so traced to its end before the search widens.
  const auto is_less_urgent = [&](const BoundedPrism& a, const BoundedPrism& b) {
    const double of_a = priority_of(a);
    const double of_b = priority_of(b);
    if (std::isinf(of_a) && std::isinf(of_b))
      return a.size() > b.size();
    return of_a < of_b;
  };
  // The order becomes: finished parts, those that wait, and the batch.
  const auto finished_end = std::partition(
      parts_.begin(), parts_.end(), [&](const BoundedPrism& part) { return !(priority_of(part) > 0); });
  const int batch_size = std::clamp(count(parts_) / batch_divisor, min_batch, max_batch);
  const auto batch = parts_.end() - std::min<long>(parts_.end() - finished_end, batch_size);
  std::nth_element(finished_end, batch, parts_.end(), is_less_urgent);

  if (!parallel::any(batch != parts_.end()))
    return false;
  // No further work would make the upper bound finite if it is infinite on a part that cannot be halved.
  const bool has_pole = std::any_of(parts_.begin(), finished_end,
                                    [](const BoundedPrism& part) { return std::isinf(part.bounds.upper); });
  if (parallel::any(has_pole || stopping.is_late() || n_bounded_ > max_prisms))
    return false;

  try {
    // The parents stay until all children have bounds, so that an interrupt leaves a whole partition.
    const std::vector<BoundedPrism> children = bounded_children({batch, parts_.end()});
    parts_.erase(batch, parts_.end());
    append(parts_, children);
  } catch (const Interrupted&) {
    return false;
  }
  return true;
}

Interval Partition::sum() const {
  Interval local_sum;
  for (const BoundedPrism& part : parts_)
    local_sum = local_sum + part.bounds;
  // MPI's own sum would not round outward.
  const std::vector<Interval> sums = parallel::gather(std::vector{local_sum});
  return std::accumulate(sums.begin(), sums.end(), Interval());
}

Enclosure Partition::result(const Interval& bounds, const Stopping& stopping) const {
  const Peak peak = highest_peak(coarse_mesh_, parts_);
  Enclosure enclosure{.lower = bounds.lower, .upper = bounds.upper, .at = peak.x, .time = peak.time};
  for (const BoundedPrism& part : parts_)
    if (stopping.keeps_cover && !part.prism.lasts())
      enclosure.cover.push_back(part.prism.on);
  return enclosure;
}

bool Partition::can_halve_space(const Prism& prism) const {
  const bool is_point = prism.on.is_face() && coarse_mesh_.dim() == 1;
  return prism.on.cell.size > min_prism_size && !is_point;
}

/// With `Split::better`, those in time come first.
std::vector<BoundedPrism> Partition::halves_of(const BoundedPrism& part) const {
  Prisms prisms;
  if (part.split == Split::both)
    prisms = children(part.prism, coarse_mesh_.dim());
  if (part.split == Split::time || part.split == Split::better)
    prisms = halves_in_time(part.prism);
  if (part.split == Split::space || part.split == Split::better)
    append(prisms, halves_in_space(part.prism, coarse_mesh_.dim()));
  std::vector<BoundedPrism> halves;
  for (const Prism& prism : prisms)
    halves.push_back({prism});
  return halves;
}

/// Collective. They partition the `parents`.
std::vector<BoundedPrism> Partition::bounded_children(std::span<const BoundedPrism> parents) {
  std::vector<BoundedPrism> candidates;
  std::vector<int> starts{0};
  for (const BoundedPrism& parent : parents) {
    append(candidates, halves_of(parent));
    starts.push_back(count(candidates));
  }
  add_bounds(candidates);
  std::vector<BoundedPrism> children;
  for (int k = 0; k < count(parents); ++k) {
    std::span<const BoundedPrism> kept = std::span(candidates).subspan(starts[k], starts[k + 1] - starts[k]);
    if (parents[k].split == Split::better)
      kept = better_split(parents[k], kept);
    children.insert(children.end(), kept.begin(), kept.end());
  }
  return children;
}

/// Collective.
void Partition::add_bounds(std::vector<BoundedPrism>& parts) {
  parallel::for_each_together(count(parts), [&](int i) {
    BoundedPrism& part = parts[i];
    const EnclosedGeometry geometry = encloser_(part.prism);
    local_bound_(geometry, function_(geometry), part);
    if (!can_halve_time(part.prism))
      part.split = Split::space;
    else if (!can_halve_space(part.prism))
      part.split = Split::time;
  });
  n_bounded_ += count(parts);
}

} // namespace pinncheck::enclosure
