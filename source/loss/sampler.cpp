#include "loss/sampler.h"

#include "enclosure/enclosed_geometry.h"
#include "mesh/locate.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <boost/random/sobol.hpp>

#include <numbers>
#include <numeric>

// Random points come from rejection sampling. Cell k is chosen with a probability in proportion to a bound
// B_k on its Jacobian J, a point is drawn uniformly in its unit coordinates, and that is kept with the
// probability J / B_k. So kept points are distributed as J, which is uniform in measure. That needs
// J <= B_k everywhere, which is why B_k is proven and not sampled.

namespace pinncheck::loss {
namespace {

/// An upper bound on the element of volume or area.
double jacobian_bound(const enclosure::GeometryEncloser& encloser, const mesh::CellOrFace& on, int dim) {
  // On a strongly curved face the enclosure can fail, and is tried on its parts. This ends the recursion.
  constexpr double min_part_size = 0.01;
  const Interval jacobian = encloser(on).stretch.range();
  if (jacobian.is_finite() || on.cell.size < min_part_size)
    return jacobian.upper;
  double bound = 0;
  for (const mesh::CellOrFace& child : mesh::children(on, dim))
    bound = std::max(bound, jacobian_bound(encloser, child, dim));
  return bound;
}

double area_of(const mesh::CoarseMesh& coarse_mesh, const mesh::CellOrFace& face) {
  // Exact on a flat face with straight edges. On a curved one the element of area is smooth.
  constexpr int n_gauss_points = 5;
  const std::vector<double> weights = mesh::mapped_quadrature(coarse_mesh, face, gauss(n_gauss_points)).JxW;
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

/// The first index at which `cumulative` reaches this fraction of its last entry.
int index_at(const std::vector<double>& cumulative, double fraction) {
  return static_cast<int>(std::ranges::lower_bound(cumulative, fraction * cumulative.back()) -
                          cumulative.begin());
}

/// In the unit cube of up to three axes and the time.
using UnitPoint = std::array<double, 4>;

std::vector<UnitPoint> shifted_sobol_points(int n_points, int dim, Random& random) {
  boost::random::sobol sequence(dim);
  const UnitPoint shift{uniform_number(random), uniform_number(random), uniform_number(random),
                        dim > 3 ? uniform_number(random) : 0};
  std::vector<UnitPoint> points(n_points);
  for (int k = 0; k < n_points; ++k)
    for (int axis = 0; axis < dim; ++axis) {
      // Boost's sequence gives 64 bits, and leaves out the first point, which is the origin.
      const double unshifted = k == 0 ? 0 : std::ldexp(static_cast<double>(sequence()), -64);
      points[k][axis] = std::fmod(shift[axis] + unshifted, 1.0);
    }
  return points;
}

std::vector<UnitPoint> latin_hypercube(int n_points, int dim, Random& random) {
  std::vector<UnitPoint> points(n_points);
  std::vector<int> strata(n_points);
  std::iota(strata.begin(), strata.end(), 0);
  for (int axis = 0; axis < dim; ++axis) {
    // Fisher and Yates's shuffle. The result of std::shuffle differs between standard libraries.
    for (std::size_t k = strata.size(); k > 1; --k)
      std::swap(strata[k - 1], strata[random() % k]);
    for (int k = 0; k < n_points; ++k)
      points[k][axis] = (strata[k] + uniform_number(random)) / n_points;
  }
  return points;
}

/// The first `n_points` that fall into the domain, of a Latin or Sobol design on its bounding box. The design
/// is drawn again, larger, until there are enough. With time, each location holds its fraction of the span.
std::vector<mesh::Location> design_in_domain(const mesh::CoarseMesh& coarse_mesh, bool has_time, int n_points,
                                             Design design, Random& random) {
  // It gives up on a domain that fills less than about a thousandth of its bounding box, to limit the time.
  const double max_size = 1e3 * n_points + 1e5;
  // The next design aims at slightly more points than are needed, so that it is usually the last. But few
  // hits say little of the domain's volume, so the growth is limited.
  const double target = 1.01 * n_points + 2;
  constexpr double max_growth = 10;

  const int dim = coarse_mesh.dim();
  const mesh::BoundingBox bounds = mesh::domain_bounding_box(coarse_mesh);
  const auto unit_design = design == Design::sobol ? shifted_sobol_points : latin_hypercube;
  double size = n_points;
  while (size < max_size) {
    const std::vector<UnitPoint> unit_points =
        unit_design(static_cast<int>(size), has_time ? dim + 1 : dim, random);
    std::vector<Point> points(unit_points.size());
    for (int k = 0; k < count(points); ++k)
      for (int axis = 0; axis < dim; ++axis)
        points[k][axis] = std::lerp(bounds.lower[axis], bounds.upper[axis], unit_points[k][axis]);
    const std::vector<std::optional<mesh::Location>> locations = mesh::locate(coarse_mesh, points);
    std::vector<mesh::Location> inside;
    for (int k = 0; k < count(points); ++k)
      if (const std::optional<mesh::Location>& location = locations[k])
        inside.emplace_back(*location).time = unit_points[k][dim];
    if (count(inside) >= n_points) {
      inside.resize(n_points);
      return inside;
    }
    size = std::ceil(size * std::min(max_growth, target / count(inside)));
  }
  throw ComputationError(
      "the domain fills too little of its bounding box for Latin or Sobol points. Use random points.");
}

} // namespace

const std::vector<std::string>& design_names() {
  static const std::vector<std::string> names{"random", "latin", "sobol"};
  return names;
}

const std::string& name_of(Design design) {
  return design_names().at(static_cast<int>(design));
}

Random random_stream(unsigned long long seed, int stream) {
  std::seed_seq words{static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32U),
                      static_cast<unsigned>(stream)};
  return Random(words);
}

Sampler::Sampler(const mesh::CoarseMesh& coarse_mesh, mesh::CellsOrFaces support,
                 const std::optional<TimeSpan>& span)
    : coarse_mesh_(coarse_mesh), support_(std::move(support)), span_(span),
      jacobian_bounds_(support_.size()) {
  // A low order is cheap, and a loose bound only means more rejected points.
  constexpr int taylor_order = 3;
  // The points come from the stored mappings, so their distance from the exact ones does not count.
  const enclosure::GeometryEncloser encloser(coarse_mesh, taylor_order, enclosure::MappingError{});
  parallel::for_each(count(support_), [&](int k) {
    jacobian_bounds_[k] = jacobian_bound(encloser, support_[k], coarse_mesh.dim());
  });
  std::partial_sum(jacobian_bounds_.begin(), jacobian_bounds_.end(), std::back_inserter(cumulative_bounds_));
  double area = 0;
  for (const mesh::CellOrFace& on : support_)
    if (on.is_face()) {
      area += area_of(coarse_mesh, on);
      cumulative_areas_.push_back(area);
    }
}

std::optional<mesh::MappedPoints> Sampler::propose(int k, Random& random) const {
  const mesh::CellOrFace& on = support_[k];
  Point unit_point;
  for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
    unit_point[axis] = on.is_normal_to(axis) ? on.face->coordinate() : uniform_number(random);
  // On a whole coarse cell or face, the JxW of a single point is the Jacobian itself.
  mesh::MappedPoints point = mesh::mapped_point(coarse_mesh_, on, unit_point);
  if (uniform_number(random) * jacobian_bounds_[k] < point.JxW[0])
    return point;
  return std::nullopt;
}

mesh::MappedPoints Sampler::with_time(mesh::MappedPoints point, double fraction) const {
  if (span_)
    point.times = {span_->at(fraction)};
  return point;
}

/// Each of `n_points` strata of equal area gets one point. A rejected point is drawn again on the same face,
/// so the bounds on the Jacobians have no say in the choice of the face. Times advance by the golden ratio,
/// so any run of strata has them spread evenly.
void Sampler::draw_stratified_on_faces(int n_points, Random& random, const PointConsumer& consume) const {
  const double shift = lasts() ? uniform_number(random) : 0;
  for (int stratum = 0; stratum < n_points; ++stratum) {
    const int face = index_at(cumulative_areas_, (stratum + uniform_number(random)) / n_points);
    std::optional<mesh::MappedPoints> point;
    while (!point)
      point = propose(face, random);
    consume(with_time(*point, std::fmod(shift + stratum * std::numbers::phi, 1.0)));
  }
}

void Sampler::draw(int n_points, Design design, Random& random, const PointConsumer& consume) const {
  if (support_.empty())
    return;
  if (design == Design::random) {
    int n_accepted = 0;
    while (n_accepted < n_points) {
      const int k = index_at(cumulative_bounds_, uniform_number(random));
      if (const std::optional<mesh::MappedPoints> point = propose(k, random)) {
        consume(with_time(*point, lasts() ? uniform_number(random) : 0));
        ++n_accepted;
      }
    }
  } else if (support_[0].is_face()) {
    draw_stratified_on_faces(n_points, random, consume);
  } else {
    for (const mesh::Location& location : design_in_domain(coarse_mesh_, lasts(), n_points, design, random))
      consume(with_time(mesh::mapped_point(coarse_mesh_, mesh::Subcell{location.coarse_cell}, location.unit),
                        location.time.value()));
  }
}

} // namespace pinncheck::loss
