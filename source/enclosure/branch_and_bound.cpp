#include "enclosure/branch_and_bound.h"

#include "expression/taylor_arithmetic.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <numeric>
#include <span>

namespace pinncheck::enclosure {
namespace {

constexpr double smallest_patch = 0x1p-36;
constexpr double most_patches = 5e6;

struct Bounded {
  mesh::CellOrFace patch;
  /// Of the supremum, or of the integral of the square.
  Interval bounds = {};
};

using Rows = std::span<const TaylorModel>;

Rows rows_of(const Case& own, int first, int end) {
  return Rows(own.rows).subspan(first, end - first);
}

Interval root_of(const Interval& squares) {
  return squares.is_finite() ? sqrt(max(squares, 0.0)) : Interval(0, HUGE_VAL);
}

template <class Values>
Interval squares_of(Rows rows, const Values& values) {
  Interval sum;
  for (const TaylorModel& row : rows)
    sum = sum + square(std::invoke(values, row));
  return sum;
}

/// Keeps a cover of the domain by patches with bounds, and halves those that `urgency` ranks highest.
class Search {
public:
  Search(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
         std::function<Interval(const mesh::CellOrFace&)> bound)
      : coarse_mesh_(coarse_mesh), bound_(std::move(bound)) {
    cover_ = bounded(parallel::locally_owned(patches));
  }

  [[nodiscard]] const std::vector<Bounded>& cover() const { return cover_; }

  /// False if no patch is urgent, the time is up, or the run is interrupted.
  bool refine(const std::function<double(const Interval&)>& urgency, const Stopping& stopping) {
    constexpr int most_at_once = 256;
    const auto rank = [&](const Bounded& b) {
      return b.patch.cell.size > smallest_patch && (!b.patch.is_face() || coarse_mesh_.dim() > 1)
                 ? urgency(b.bounds)
                 : 0;
    };
    const auto urgent =
        std::partition(cover_.begin(), cover_.end(), [&](const Bounded& b) { return !(rank(b) > 0); });
    const auto first =
        cover_.end() - std::min<long>(cover_.end() - urgent, std::clamp(count(cover_) / 32, 8, most_at_once));
    std::nth_element(urgent, first, cover_.end(), [&](const Bounded& a, const Bounded& b) {
      return std::pair(rank(a), b.patch.cell.size * (std::isinf(rank(a)) ? 1 : 0)) <
             std::pair(rank(b), a.patch.cell.size * (std::isinf(rank(b)) ? 1 : 0));
    });
    // A bound that stays infinite on the smallest patch marks a pole, and no further work would remove it.
    const bool has_pole =
        std::any_of(cover_.begin(), urgent, [](const Bounded& b) { return std::isinf(b.bounds.upper); });
    if (!parallel::any(first != cover_.end()) ||
        parallel::any(has_pole || stopping.is_late() || looked_at_ > most_patches))
      return false;
    mesh::CellsOrFaces parts;
    for (auto next = first; next != cover_.end(); ++next)
      append(parts, mesh::children(next->patch, coarse_mesh_.dim()));
    try {
      const std::vector<Bounded> finer = bounded(parts);
      cover_.erase(first, cover_.end());
      append(cover_, finer);
    } catch (const Interrupted&) {
      return false;
    }
    return true;
  }

  /// Fills in where the upper bound is largest, and the work that was done.
  [[nodiscard]] Enclosure described(const Interval& bounds, const Stopping& stopping) const {
    const auto worst = std::max_element(cover_.begin(), cover_.end(), [](const Bounded& a, const Bounded& b) {
      return std::pair(a.bounds.upper, -a.patch.cell.size) < std::pair(b.bounds.upper, -b.patch.cell.size);
    });
    std::vector<std::array<double, 4>> own;
    if (worst != cover_.end()) {
      const Point x = mesh::mapped_quadrature(coarse_mesh_, worst->patch, gauss(1)).x[0];
      own.push_back({worst->bounds.upper, x[0], x[1], x[2]});
    }
    own = parallel::gather(own);
    const auto best = own.empty() ? std::array<double, 4>{} : *std::max_element(own.begin(), own.end());
    Enclosure result{
        bounds.lower, bounds.upper, {best[1], best[2], best[3]}, std::llround(parallel::sum(looked_at_))};
    if (stopping.keeps_cover)
      for (const Bounded& part : cover_)
        result.cover.push_back(part.patch);
    return result;
  }

private:
  std::vector<Bounded> bounded(const mesh::CellsOrFaces& patches) {
    std::vector<Bounded> result(patches.size());
    parallel::for_each_together(count(patches), [&](int i) { result[i] = {patches[i], bound_(patches[i])}; });
    looked_at_ += count(patches);
    return result;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  std::function<Interval(const mesh::CellOrFace&)> bound_;
  std::vector<Bounded> cover_;
  double looked_at_ = 0;
};

} // namespace

Interval supremum_on(const EnclosedGeometry& patch, const Cases& cases, int first, int end) {
  Interval bounds;
  for (const Case& own : cases) {
    double upper = root_of(squares_of(rows_of(own, first, end), &TaylorModel::range)).upper;
    if (end - first > 1) {
      TaylorModel squares;
      for (const TaylorModel& row : rows_of(own, first, end))
        squares = squares + row * row;
      upper = std::min(upper, root_of(squares.range()).upper);
    }
    bounds.upper = std::max(bounds.upper, upper);
  }
  const Grid corners = tensor_grid(patch.variables, {-1, 0, 1});
  for (int k = 0; k < std::pow(3, patch.variables); ++k) {
    const auto at_corner = [&](const TaylorModel& row) { return row.at(mesh::grid_point(corners, k)); };
    double least = HUGE_VAL;
    for (const Case& own : cases)
      least = std::min(least, root_of(squares_of(rows_of(own, first, end), at_corner)).lower);
    bounds.lower = std::max(bounds.lower, least);
  }
  return bounds;
}

Interval integral_on(const EnclosedGeometry& patch, const Cases& cases, int first, int end) {
  const TaylorModel weight = sqrt(patch.measure());
  const auto integral = [&](Rows rows) {
    return squares_of(rows, [&](const TaylorModel& row) { return (row * weight).rms(); });
  };
  const auto peak = [&](Rows rows) { return squares_of(rows, &TaylorModel::range) * square(weight.range()); };
  const Case& likeliest = *std::max_element(
      cases.begin(), cases.end(), [](const Case& a, const Case& b) { return a.fraction < b.fraction; });
  const Rows likely = rows_of(likeliest, first, end);
  Interval bounds = integral(likely);
  // Another case either holds on a sliver, or is near the likeliest.
  std::vector<TaylorModel> hulls(likely.begin(), likely.end());
  for (const Case& own : cases)
    if (const Rows rows = rows_of(own, first, end); &own != &likeliest) {
      bounds = bounds + own.fraction * Interval(-peak(likely).upper, peak(rows).upper);
      std::transform(rows.begin(), rows.end(), hulls.begin(), hulls.begin(),
                     [](const TaylorModel& a, const TaylorModel& b) { return hull(a, b); });
    }
  if (cases.size() > 1 && bounds.is_finite())
    if (const Interval near = integral(hulls); near.is_finite())
      bounds = {std::max(bounds.lower, near.lower), std::min(bounds.upper, near.upper)};
  return bounds.is_finite() ? max(bounds, 0.0) : Interval(0, HUGE_VAL);
}

Enclosure enclose_supremum(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
                           const Enclosing& rows, const Stopping& stopping, int order) {
  const GeometryEncloser encloser(coarse_mesh, order);
  Search search(coarse_mesh, patches, [&](const mesh::CellOrFace& patch) {
    const EnclosedGeometry enclosed = encloser(patch);
    const Cases cases = rows(enclosed);
    return supremum_on(enclosed, cases, 0, count(cases[0].rows));
  });
  Interval bounds;
  do {
    bounds.upper = 0;
    for (const Bounded& own : search.cover())
      bounds = {std::max(bounds.lower, own.bounds.lower), std::max(bounds.upper, own.bounds.upper)};
    bounds = {parallel::max(bounds.lower), parallel::max(bounds.upper)};
    show_progress(fmt::format("A supremum lies between {:.4g} and {:.4g}", bounds.lower, bounds.upper));
  } while (search.refine(
      [&](const Interval& own) { return own.upper - (stopping.gap * bounds.lower + stopping.slack); },
      stopping));
  return search.described(bounds, stopping);
}

Enclosure enclose_l2(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
                     const Enclosing& rows, const Stopping& stopping) {
  const GeometryEncloser encloser(coarse_mesh, 6);
  Search search(coarse_mesh, patches, [&](const mesh::CellOrFace& patch) {
    const EnclosedGeometry enclosed = encloser(patch);
    const Cases cases = rows(enclosed);
    return integral_on(enclosed, cases, 0, count(cases[0].rows));
  });
  Interval norm;
  const auto urgency = [&](const Interval& own) {
    return stopping.is_met(norm.lower, norm.upper) ? 0 : own.upper - own.lower;
  };
  do {
    Interval sum;
    for (const Bounded& own : search.cover())
      sum = sum + own.bounds;
    const std::vector<Interval> sums = parallel::gather(std::vector{sum});
    sum = std::accumulate(sums.begin(), sums.end(), Interval());
    norm = root_of(sum);
    show_progress(fmt::format("An L2 norm lies between {:.4g} and {:.4g}", norm.lower, norm.upper));
  } while (search.refine(urgency, stopping));
  return search.described(norm, stopping);
}

} // namespace pinncheck::enclosure
