#include "loss/sampler.h"

#include "enclosure/enclosed_geometry.h"
#include "mesh/locate.h"
#include "problem/enclose.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"
#include <boost/random/sobol.hpp>
#include <numeric>

namespace pinncheck::loss {
namespace {

template <class Item>
void shuffle(std::vector<Item>& items, Random& random) {
  for (std::size_t k = items.size(); k > 1; --k)
    std::swap(items[k - 1], items[random() % k]);
}

/// In the unit box. Sobol's points get a random shift, so that each draw differs.
std::vector<Point> design_points(int size, int dim, Design design, Random& random) {
  std::vector<Point> points(size);
  if (design == Design::sobol) {
    boost::random::sobol sequence(dim);
    const Point shift{uniform_number(random), uniform_number(random), uniform_number(random)};
    for (int k = 0; k < size * dim; ++k)
      points[k / dim][k % dim] =
          std::fmod(shift[k % dim] + (k < dim ? 0 : std::ldexp(static_cast<double>(sequence()), -64)), 1.0);
    return points;
  }
  std::vector<int> strata(size);
  std::iota(strata.begin(), strata.end(), 0);
  for (int axis = 0; axis < dim; ++axis) {
    shuffle(strata, random);
    for (int k = 0; k < size; ++k)
      points[k][axis] = (strata[k] + uniform_number(random)) / size;
  }
  return points;
}

} // namespace

const std::vector<std::string>& design_names() {
  static const std::vector<std::string> names{"random", "latin", "sobol"};
  return names;
}

Random random_stream(unsigned long long seed, int stream) {
  std::seed_seq words{static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32U),
                      static_cast<unsigned>(stream)};
  return Random(words);
}

Sampler::Sampler(const mesh::CoarseMesh& coarse_mesh, mesh::CellsOrFaces patches)
    : coarse_mesh_(coarse_mesh), patches_(std::move(patches)), ceilings_(patches_.size()) {
  const enclosure::GeometryEncloser encloser(coarse_mesh, 3);
  const std::function<double(const mesh::CellOrFace&)> ceiling = [&](const mesh::CellOrFace& patch) {
    const Interval stretch = encloser(patch).stretch.range();
    double most = 0;
    if (stretch.is_finite() || patch.cell.size < 0.01)
      return stretch.upper;
    for (const mesh::CellOrFace& part : mesh::children(patch, coarse_mesh.dim()))
      most = std::max(most, ceiling(part));
    return most;
  };
  parallel::for_each(count(patches_), [&](int k) { ceilings_[k] = ceiling(patches_[k]); });
  std::partial_sum(ceilings_.begin(), ceilings_.end(), std::back_inserter(sums_));
}

std::optional<mesh::MappedPoints> Sampler::propose(double place, Random& random) const {
  const auto k = std::lower_bound(sums_.begin(), sums_.end(), place * sums_.back()) - sums_.begin();
  const mesh::CellOrFace& patch = patches_[k];
  Point unit;
  for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
    unit[axis] = patch.is_normal_to(axis) ? patch.face->coordinate() : uniform_number(random);
  mesh::MappedPoints at = mesh::mapped_point(coarse_mesh_, patch, unit);
  return uniform_number(random) * ceilings_[k] < at.JxW[0] ? std::optional(std::move(at)) : std::nullopt;
}

void Sampler::fill_box(int points, Design design, Random& random,
                       const std::function<void(const mesh::MappedPoints&)>& take) const {
  problem::IntervalPoint box = problem::bounding_box(coarse_mesh_.input.nodes);
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh_))
    for (const Point& x : coarse_mesh_.cells[side.cell.coarse_cell].mapping.degree > 1
                              ? mesh::mapped_quadrature(coarse_mesh_, side, uniform(5)).x
                              : std::vector<Point>{})
      box = {hull(box[0], x[0]), hull(box[1], x[1]), hull(box[2], x[2])};
  for (double size = points; size < 1e3 * points + 1e5;) {
    std::vector<Point> all = design_points(static_cast<int>(size), coarse_mesh_.dim(), design, random);
    for (Point& x : all)
      for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
        x[axis] = std::lerp(box[axis].lower, box[axis].upper, x[axis]);
    std::vector<std::optional<mesh::Location>> places = mesh::locate(coarse_mesh_, all);
    std::erase(places, std::nullopt);
    if (count(places) >= points) {
      for (int k = 0; k < points; ++k)
        take(mesh::mapped_point(coarse_mesh_, mesh::Subcell{places[k].value().coarse_cell},
                                places[k].value().unit));
      return;
    }
    size = std::ceil(size * std::min(10.0, (1.01 * points + 2) / count(places)));
  }
  throw ComputationError(
      "the domain fills too little of the box round it for this design. Use random points.");
}

void Sampler::draw(int points, Design design, Random& random,
                   const std::function<void(const mesh::MappedPoints&)>& take) const {
  if (patches_.empty())
    return;
  if (design != Design::random && !patches_[0].is_face())
    return fill_box(points, design, random, take);
  for (int k = 0; k < points;) {
    const double place = uniform_number(random);
    if (const auto at = propose(design == Design::random ? place : (k + place) / points, random)) {
      take(*at);
      ++k;
    }
  }
}

} // namespace pinncheck::loss
