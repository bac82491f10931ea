#include "mesh/conformity.h"

#include "mesh/cell_region.h"
#include "mesh/cell_shape.h"
#include "support/containers.h"
#include "support/errors.h"

#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>
#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

#include <numeric>

namespace pinncheck::mesh {
namespace {

namespace geometry = boost::geometry;
using Corner = geometry::model::point<double, 3, geometry::cs::cartesian>;
using Bounds = geometry::model::box<Corner>;
using Entry = std::pair<Bounds, int>;
using Tree = geometry::index::rtree<Entry, geometry::index::linear<16>>;
using Sets = boost::disjoint_sets_with_storage<>;

/// Of a cell's thickness: a gap that nobody models on purpose. Faces this near are in contact.
constexpr double contact_gap = 1e-4;
/// Of a cell's thickness: a gap or an overlap that the rounding of printed coordinates may well explain.
constexpr double near_gap = 1e-3;
/// Among small cells rounding counts for more: six digits of the mesh's size, up to a hundredth of the cell.
constexpr double printed_rounding = 2e-6;
constexpr double widest_gap = 1e-2;
/// Probes of a face stay this fraction away from its corners, where the next face of the boundary is near.
constexpr double corner_margin = 0.1;

Bounds bounds_of(const std::vector<Point>& points, double margin) {
  Point lower = points[0];
  Point upper = points[0];
  for (const Point& x : points)
    for (int axis = 0; axis < 3; ++axis) {
      lower[axis] = std::min(lower[axis], x[axis]);
      upper[axis] = std::max(upper[axis], x[axis]);
    }
  return {{lower[0] - margin, lower[1] - margin, lower[2] - margin},
          {upper[0] + margin, upper[1] + margin, upper[2] + margin}};
}

std::vector<int> near_to(const Tree& tree, const Bounds& bounds) {
  std::vector<Entry> entries;
  tree.query(geometry::index::intersects(bounds), std::back_inserter(entries));
  std::vector<int> indices;
  for (const Entry& entry : entries)
    indices.push_back(entry.second);
  std::sort(indices.begin(), indices.end());
  return indices;
}

/// The cell's corners that are among `nodes`.
Corners corners_among(const Cell& cell, const std::vector<int>& nodes) {
  Corners corners = 0;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    if (contains(nodes, cell.nodes[corner]))
      corners |= 1U << corner;
  return corners;
}

/// A face with one cell.
struct OuterFace {
  int face = 0;
  int cell = 0;
  Corners corners = 0;
  /// Its corners in the reference cell.
  std::vector<Point> reference = {};
};

/// A face that lies, all over, against cells that have no face to match it.
struct Contact {
  OuterFace outer;
  std::vector<int> cells;
};

class Checker {
public:
  explicit Checker(Mesh& mesh)
      : mesh_(mesh), size_(diameter(mesh)), twin_of_(mesh.nodes.size()), is_doubled_(mesh.nodes.size()),
        planes_(mesh.cells.size()), pieces_(mesh.cells.size()) {
    std::vector<Entry> entries;
    for (int cell = 0; cell < count(mesh.cells); ++cell) {
      thickness_.push_back(thickness(mesh, cell));
      entries.emplace_back(bounds_of(points_of(mesh.cells[cell].nodes), node_offset_bound(mesh.cells[cell])),
                           cell);
    }
    cells_ = Tree(entries);
    for (int face = 0; face < count(mesh.faces); ++face) {
      pieces_.union_set(mesh.faces[face].cells.front(), mesh.faces[face].cells.back());
      // A flat cell is refused later, with a better message.
      if (mesh.faces[face].cells.size() == 1 && thickness_[mesh.faces[face].cells[0]] > 0)
        outer_.push_back(outer_face(face));
    }
  }

  void run() {
    for (const OuterFace& outer : outer_)
      check_overlap(outer);
    find_twins();
    std::map<std::vector<int>, int> copies;
    for (const OuterFace& outer : outer_)
      ++copies[place_of(outer)];
    std::vector<Contact> contacts;
    for (const OuterFace& outer : outer_)
      if (copies[place_of(outer)] == 1)
        probe_outside(outer, contacts);
    check_contacts(contacts);
    if (!warning_.empty())
      mesh_.warnings.push_back(mesh_.source + ": " + warning_);
  }

private:
  [[nodiscard]] std::vector<Point> points_of(const std::vector<int>& nodes) const {
    std::vector<Point> points;
    for (const int node : nodes)
      points.push_back(mesh_.nodes[node]);
    return points;
  }

  [[nodiscard]] OuterFace outer_face(int face) const {
    OuterFace outer{face, mesh_.faces[face].cells[0]};
    const Cell& cell = mesh_.cells[outer.cell];
    outer.corners = corners_among(cell, mesh_.faces[face].nodes);
    for (int corner = 0; corner < count(cell.nodes); ++corner)
      if ((outer.corners & 1U << corner) != 0)
        outer.reference.push_back(reference_middle(cell, mesh_.dim, 1U << corner));
    return outer;
  }

  /// The distance within which things at this cell are taken to be in one place.
  [[nodiscard]] double reach(int cell) const {
    return std::clamp(printed_rounding * size_, near_gap * thickness_[cell], widest_gap * thickness_[cell]);
  }

  /// Whether two cells have a face in common. If they overlap too, one is folded, which is refused later.
  [[nodiscard]] bool are_neighbours(int a, int b) const {
    const Cell& cell = mesh_.cells[a];
    return contains(faces_of(cell, mesh_.dim), corners_among(cell, mesh_.cells[b].nodes));
  }

  const std::vector<Plane>& planes_of(int cell) {
    if (planes_[cell].empty())
      planes_[cell] = face_planes(mesh_, cell);
    return planes_[cell];
  }

  /// A part of space that is covered twice is bounded by outer faces. So each outer face is moved a little
  /// into its own cell, and the lines between its corners must then meet no other cell.
  void check_overlap(const OuterFace& outer) {
    const Cell& cell = mesh_.cells[outer.cell];
    const Point centre = reference_middle(cell, mesh_.dim, (1U << cell.nodes.size()) - 1);
    // The centre lies a quarter of the thickness or more from each face, so the depth is twice the reach.
    const double shrinkage = 8 * reach(outer.cell) / thickness_[outer.cell];
    std::vector<Point> reference;
    std::vector<Point> points;
    for (const Point& corner : outer.reference) {
      reference.push_back(corner + shrinkage * (centre - corner));
      points.push_back(position(mesh_, outer.cell, reference.back()));
    }
    for (const int other : near_to(cells_, bounds_of(points, node_offset_bound(cell)))) {
      if (other == outer.cell)
        continue;
      for (int a = 0; a < count(points); ++a)
        for (int b = mesh_.dim == 1 ? a : a + 1; b < count(points); ++b) {
          // The planes only propose a point. The cell's true map decides.
          const std::optional<double> t = crossing(planes_of(other), points[a], points[b]);
          if (t)
            refuse_if_inside(outer.cell, other, reference[a] + *t * (reference[b] - reference[a]));
        }
    }
  }

  void refuse_if_inside(int cell, int other, const Point& reference) const {
    const Point x = position(mesh_, cell, reference);
    if (holds(mesh_, other, x) && !are_neighbours(cell, other))
      throw InputError(fmt::format(
          "{}: elements {} and {} overlap at {}. Parts that were meshed apart must be cut to fit and share "
          "their nodes (in Gmsh: BooleanFragments); or else a cell near there is folded. Mesh again.",
          mesh_.source, mesh_.cells[cell].number, mesh_.cells[other].number, describe(x, mesh_.dim)));
  }

  /// Gives the nodes of the boundary that lie in one place the same `twin_of_`.
  void find_twins() {
    std::map<int, double> reaches;
    for (const OuterFace& outer : outer_)
      for (const int node : mesh_.faces[outer.face].nodes)
        reaches[node] = HUGE_VAL;
    for (int cell = 0; cell < count(mesh_.cells); ++cell)
      for (const int node : mesh_.cells[cell].nodes)
        if (const auto found = reaches.find(node); found != reaches.end() && thickness_[cell] > 0)
          found->second = std::min(found->second, reach(cell));
    std::vector<Entry> entries;
    for (const auto& [node, distance] : reaches)
      entries.emplace_back(bounds_of({mesh_.nodes[node]}, 0), node);
    const Tree nodes(entries);
    std::iota(twin_of_.begin(), twin_of_.end(), 0);
    for (const auto& [node, distance] : reaches) {
      if (is_doubled_[node])
        continue;
      for (const int other : near_to(nodes, bounds_of({mesh_.nodes[node]}, distance))) {
        const double gap = length(mesh_.nodes[other] - mesh_.nodes[node]);
        if (other == node || is_doubled_[other] || gap > std::min(distance, reaches.at(other)))
          continue;
        twin_of_[other] = node;
        is_doubled_[node] = true;
        is_doubled_[other] = true;
        if (warning_.empty())
          warning_ = fmt::format(
              "two nodes lie at {}{}, so the domain has a slit there. If none is meant, merge "
              "the nodes (in Gmsh: Coherence, or BooleanFragments).",
              describe(mesh_.nodes[node], mesh_.dim), gap > 0 ? fmt::format(", only {:.1e} apart", gap) : "");
      }
    }
  }

  /// The same for the two sides of a slit.
  [[nodiscard]] std::vector<int> place_of(const OuterFace& outer) const {
    std::vector<int> nodes;
    for (const int node : mesh_.faces[outer.face].nodes)
      nodes.push_back(twin_of_[node]);
    std::sort(nodes.begin(), nodes.end());
    return nodes;
  }

  /// The cell that lies a distance beyond a point of an outer face.
  [[nodiscard]] std::optional<int> cell_beyond(const OuterFace& outer, const Point& reference,
                                               double distance) const {
    const Point x = position(mesh_, outer.cell, reference) +
                    distance * outward_normal(mesh_, outer.cell, outer.corners, reference);
    if (!std::isfinite(length(x)))
      return std::nullopt;
    for (const int other : near_to(cells_, bounds_of({x}, 0)))
      if (other != outer.cell && holds(mesh_, other, x) && !are_neighbours(outer.cell, other))
        return other;
    return std::nullopt;
  }

  void probe_outside(const OuterFace& outer, std::vector<Contact>& contacts) {
    const Point middle = reference_middle(mesh_.cells[outer.cell], mesh_.dim, outer.corners);
    std::vector<Point> probes{middle};
    for (const Point& corner : outer.reference)
      probes.push_back(corner + corner_margin * (middle - corner));
    Contact contact{outer, {}};
    for (const Point& probe : probes) {
      const std::optional<int> near = cell_beyond(outer, probe, reach(outer.cell));
      if (!near)
        continue;
      if (warning_.empty())
        warning_ = fmt::format("elements {} and {} touch, or nearly so, at {}, but share no face there. So a "
                               "wall lies between them. If none is meant, make them share their nodes (in "
                               "Gmsh: BooleanFragments).",
                               mesh_.cells[outer.cell].number, mesh_.cells[*near].number,
                               describe(position(mesh_, outer.cell, probe), mesh_.dim));
      if (const auto touched = cell_beyond(outer, probe, contact_gap * thickness_[outer.cell]))
        contact.cells.push_back(*touched);
    }
    if (contact.cells.size() == probes.size())
      contacts.push_back(contact);
  }

  /// A slit whose sides were meshed differently has contacts too. It is told from a seam that was meant to be
  /// closed by two signs: it lies within one piece, and it has a pair of twin nodes, at least at its mouth.
  void check_contacts(const std::vector<Contact>& contacts) {
    Sets seams(mesh_.nodes.size());
    for (const Contact& contact : contacts)
      for (const int node : mesh_.faces[contact.outer.face].nodes)
        seams.union_set(node, mesh_.faces[contact.outer.face].nodes[0]);
    std::set<int> slits;
    for (int node = 0; node < count(mesh_.nodes); ++node)
      if (is_doubled_[node])
        slits.insert(seams.find_set(node));
    for (const auto& [outer, cells] : contacts) {
      const bool is_slit = slits.contains(seams.find_set(mesh_.faces[outer.face].nodes[0])) &&
                           pieces_.find_set(outer.cell) == pieces_.find_set(cells[0]);
      const Point middle = reference_middle(mesh_.cells[outer.cell], mesh_.dim, outer.corners);
      if (!is_slit)
        throw InputError(fmt::format(
            "{}: elements {} and {} touch at {}, but their faces do not match, as at a hanging node. The "
            "seam would pass for a wall. Mesh so that neighbours share whole faces and their nodes (in Gmsh: "
            "BooleanFragments). If a slit is meant, mesh its two sides alike.",
            mesh_.source, mesh_.cells[outer.cell].number, mesh_.cells[cells[0]].number,
            describe(position(mesh_, outer.cell, middle), mesh_.dim)));
    }
  }

  Mesh& mesh_;
  double size_;
  std::vector<int> twin_of_;
  std::vector<bool> is_doubled_;
  /// By cell, found when first needed.
  std::vector<std::vector<Plane>> planes_;
  Sets pieces_;
  std::vector<double> thickness_;
  Tree cells_;
  std::vector<OuterFace> outer_;
  /// The first is enough.
  std::string warning_;
};

/// Two cells with a face in common must bend it alike, or they leave a gap or overlap there.
void check_curved_faces(const Mesh& mesh) {
  for (const Face& face : mesh.faces) {
    const std::array cells{face.cells.front(), face.cells.back()};
    if (cells[0] == cells[1] ||
        (mesh.cells[cells[0]].node_offsets.empty() && mesh.cells[cells[1]].node_offsets.empty()))
      continue;
    std::array<Point, 2> middles;
    for (int k = 0; k < 2; ++k) {
      const Cell& cell = mesh.cells[cells[k]];
      middles[k] =
          position(mesh, cells[k], reference_middle(cell, mesh.dim, corners_among(cell, face.nodes)));
    }
    if (length(middles[0] - middles[1]) > widest_gap * length(mesh.nodes[face.nodes.back()] - middles[0]) &&
        mesh.dim > 1)
      throw InputError(
          fmt::format("{}: elements {} and {} share a face near {}, but not its middle nodes, so "
                      "they overlap or leave a gap. Mesh with one order throughout.",
                      mesh.source, mesh.cells[cells[0]].number, mesh.cells[cells[1]].number,
                      describe(middles[0], mesh.dim)));
  }
}

} // namespace

void check_conformity(Mesh& mesh) {
  check_curved_faces(mesh);
  Checker(mesh).run();
}

} // namespace pinncheck::mesh
