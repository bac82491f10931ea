#include "mesh/conformity.h"

#include "mesh/cell_geometry.h"
#include "mesh/cell_shape.h"
#include "mesh/search_tree.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

#include <numeric>

namespace pinncheck::mesh {
namespace {

using DisjointSets = boost::disjoint_sets_with_storage<>;

/// Relative to a cell's thickness: a gap that nobody models on purpose. Faces this near are in contact.
constexpr double contact_gap = 1e-4;
/// A gap or an overlap within `six_digit_rounding` is put down to rounding. These clamp that tolerance,
/// relative to a cell's thickness. Both are empirical: smaller ones refuse sound meshes, and larger ones
/// overlook real overlaps.
constexpr double min_rounding_gap = 1e-3;
constexpr double max_rounding_gap = 1e-2;

/// A face with one cell.
struct OuterFace {
  /// In rising order.
  std::vector<int> nodes;
  int cell = 0;
  Corners corners = 0;
};

/// An outer face that lies, all over, against cells that have no face to match it.
struct Contact {
  OuterFace face;
  /// One of those cells.
  int touched_cell = 0;
};

std::vector<int> sorted(std::vector<int> indices) {
  std::ranges::sort(indices);
  return indices;
}

std::vector<BoundingBox> cell_bounds(const Mesh& mesh) {
  std::vector<BoundingBox> bounds;
  for (const Cell& cell : mesh.cells)
    bounds.push_back(bounding_box_of(positions_of(mesh, cell.nodes)).widened(node_offset_bound(cell)));
  return bounds;
}

/// Only outer faces are examined: a face at which cells touch without sharing it is one, and so are those
/// that bound an overlap.
class ConformityCheck {
public:
  explicit ConformityCheck(const Mesh& mesh)
      : mesh_(mesh), diameter_(diameter(mesh)), cell_tree_(cell_bounds(mesh)), planes_(mesh.cells.size()),
        representative_(mesh.nodes.size()), is_duplicate_(mesh.nodes.size()) {
    std::iota(representative_.begin(), representative_.end(), 0);
    for (int cell = 0; cell < count(mesh.cells); ++cell)
      thickness_.push_back(thickness(mesh, cell));
    // A flat cell is refused with the coarse mesh, by a better message.
    for (const Face& face : mesh.faces)
      if (face.cells.size() == 1 && thickness_[face.cells[0]] > 0)
        outer_faces_.push_back(
            {face.nodes, face.cells[0], corners_at(mesh.cells[face.cells[0]], face.nodes)});
  }

  /// Throws for a defect. Gives the first thing that it found worth a warning.
  std::optional<std::string> run() {
    for (const OuterFace& face : outer_faces_)
      check_overlap(face);
    find_duplicate_nodes();
    std::map<std::vector<int>, int> n_coincident_faces;
    for (const OuterFace& face : outer_faces_)
      ++n_coincident_faces[merged_nodes(face)];
    // Two faces that coincide node for node are a slit, which has its warning already.
    std::vector<Contact> contacts;
    for (const OuterFace& face : outer_faces_) {
      if (n_coincident_faces[merged_nodes(face)] > 1)
        continue;
      if (const std::optional<int> touched = find_contact(face))
        contacts.push_back({face, *touched});
    }
    check_contacts(contacts);
    return warning_;
  }

private:
  /// The distance within which two things at this cell count as coincident.
  [[nodiscard]] double tolerance_at(int cell) const {
    return std::clamp(six_digit_rounding * diameter_, min_rounding_gap * thickness_[cell],
                      max_rounding_gap * thickness_[cell]);
  }

  /// Whether `other` contains the point `x` and has no face in common with `cell`. If two neighbours overlap,
  /// one is folded, and that is refused with the coarse mesh.
  [[nodiscard]] bool is_in_unconnected_cell(const Point& x, int cell, int other) const {
    const Cell& shape = mesh_.cells[cell];
    return cell_contains(mesh_, other, x) &&
           !contains(faces_of(shape, mesh_.dim), corners_at(shape, mesh_.cells[other].nodes));
  }

  /// The cells but `cell` whose bounding boxes meet `bounds`. They are sorted, so that a message does not
  /// depend on the layout of the tree.
  [[nodiscard]] std::vector<int> other_cells_near(int cell, const BoundingBox& bounds) const {
    std::vector<int> cells = sorted(cell_tree_.intersecting(bounds));
    std::erase(cells, cell);
    return cells;
  }

  const std::vector<Plane>& planes_of(int cell) {
    if (planes_[cell].empty())
      planes_[cell] = face_planes(mesh_, cell);
    return planes_[cell];
  }

  /// A part of space that is covered twice is bounded by outer faces. So each outer face is moved a little
  /// into its cell, and the segments between its corners must then meet no other cell.
  void check_overlap(const OuterFace& face) {
    // The corners move towards the centroid, which lies a quarter of the thickness or more from each face.
    // This factor thus puts them at least twice the tolerance deep.
    constexpr double depth_factor = 8;
    const double fraction = depth_factor * tolerance_at(face.cell) / thickness_[face.cell];
    const Cell& cell = mesh_.cells[face.cell];
    const Point centre = reference_centroid(cell, mesh_.dim, all_corners(cell));
    std::vector<Point> references = reference_corners(cell, mesh_.dim, face.corners);
    std::vector<Point> points;
    for (Point& reference : references) {
      reference = reference + fraction * (centre - reference);
      points.push_back(position(mesh_, face.cell, reference));
    }
    // In 1D the face is one point. It is paired with itself, as a segment of no length.
    const int first_partner = mesh_.dim == 1 ? 0 : 1;
    for (const int other :
         other_cells_near(face.cell, bounding_box_of(points).widened(node_offset_bound(cell))))
      for (int i = 0; i < count(points); ++i)
        for (int j = i + first_partner; j < count(points); ++j)
          // The planes only propose a point. The true mappings of both cells decide.
          if (const std::optional<double> t = clipped_midpoint(planes_of(other), points[i], points[j]))
            refuse_if_inside(face.cell, references[i] + *t * (references[j] - references[i]), other);
  }

  void refuse_if_inside(int cell, const Point& reference, int other) const {
    const Point x = position(mesh_, cell, reference);
    if (is_in_unconnected_cell(x, cell, other))
      throw InputError(fmt::format(
          "{}: elements {} and {} overlap at {}. Parts that were meshed apart must be cut to fit and share "
          "their nodes (in Gmsh: BooleanFragments); or else a cell near there is folded. Mesh again.",
          mesh_.source, mesh_.cells[cell].number, mesh_.cells[other].number, describe(x, mesh_.dim)));
  }

  /// For each node of an outer face: the smallest tolerance of its cells.
  [[nodiscard]] std::map<int, double> outer_node_tolerances() const {
    std::map<int, double> tolerances;
    for (const OuterFace& face : outer_faces_)
      for (const int node : face.nodes)
        tolerances[node] = HUGE_VAL;
    for (int cell = 0; cell < count(mesh_.cells); ++cell)
      for (const int node : mesh_.cells[cell].nodes)
        if (thickness_[cell] > 0 && tolerances.contains(node))
          tolerances[node] = std::min(tolerances[node], tolerance_at(cell));
    return tolerances;
  }

  /// Gives outer nodes that coincide the same representative.
  void find_duplicate_nodes() {
    const std::map<int, double> tolerances = outer_node_tolerances();
    std::vector<int> nodes;
    std::vector<BoundingBox> bounds;
    for (const auto& [node, tolerance] : tolerances) {
      nodes.push_back(node);
      bounds.push_back({mesh_.nodes[node], mesh_.nodes[node]});
    }
    const SearchTree node_tree(bounds);
    for (int k = 0; k < count(nodes); ++k) {
      const int node = nodes[k];
      if (is_duplicate_[node])
        continue;
      for (const int nearby : sorted(node_tree.intersecting(bounds[k].widened(tolerances.at(node))))) {
        const int other = nodes[nearby];
        const double gap = length(mesh_.nodes[other] - mesh_.nodes[node]);
        if (other != node && !is_duplicate_[other] &&
            gap <= std::min(tolerances.at(node), tolerances.at(other)))
          mark_duplicates(node, other, gap);
      }
    }
  }

  void mark_duplicates(int node, int other, double gap) {
    representative_[other] = node;
    is_duplicate_[node] = true;
    is_duplicate_[other] = true;
    if (!warning_)
      warning_ = fmt::format("two nodes lie at {}{}, so the domain has a slit there. If none is meant, merge "
                             "the nodes (in Gmsh: Coherence, or BooleanFragments).",
                             describe(mesh_.nodes[node], mesh_.dim),
                             gap > 0 ? fmt::format(", only {:.1e} apart", gap) : "");
  }

  /// The face's nodes if duplicates were merged: the same list for the two sides of a slit.
  [[nodiscard]] std::vector<int> merged_nodes(const OuterFace& face) const {
    std::vector<int> nodes;
    for (const int node : face.nodes)
      nodes.push_back(representative_[node]);
    return sorted(std::move(nodes));
  }

  /// The unconnected cell, if any, that lies `distance` along the normal from a point of an outer face.
  [[nodiscard]] std::optional<int> cell_beyond(const OuterFace& face, const Point& reference,
                                               double distance) const {
    const Point x = position(mesh_, face.cell, reference) +
                    distance * outward_normal(mesh_, face.cell, face.corners, reference);
    if (!std::isfinite(length(x)))
      return std::nullopt;
    for (const int other : other_cells_near(face.cell, {x, x}))
      if (is_in_unconnected_cell(x, face.cell, other))
        return other;
    return std::nullopt;
  }

  /// Looks for cells just outside the face, at its centroid and near each corner, and warns of any. If the
  /// face is in contact at all those points, gives the cell at its centroid.
  std::optional<int> find_contact(const OuterFace& face) {
    // The points keep off the corners, where the next outer face is near, by this fraction of the way to the
    // centroid.
    constexpr double corner_margin = 0.1;
    const Cell& cell = mesh_.cells[face.cell];
    const Point centre = reference_centroid(cell, mesh_.dim, face.corners);
    std::vector<Point> references{centre};
    for (const Point& corner : reference_corners(cell, mesh_.dim, face.corners))
      references.push_back(corner + corner_margin * (centre - corner));
    std::vector<int> touched_cells;
    for (const Point& reference : references) {
      const std::optional<int> nearby = cell_beyond(face, reference, tolerance_at(face.cell));
      if (!nearby)
        continue;
      if (!warning_)
        warning_ = fmt::format("elements {} and {} touch, or nearly so, at {}, but share no face there. So a "
                               "boundary lies between them, like a wall. If none is meant, make them share "
                               "their nodes (in Gmsh: BooleanFragments).",
                               cell.number, mesh_.cells[*nearby].number,
                               describe(position(mesh_, face.cell, reference), mesh_.dim));
      if (const std::optional<int> touched =
              cell_beyond(face, reference, contact_gap * thickness_[face.cell]))
        touched_cells.push_back(*touched);
    }
    if (touched_cells.size() < references.size())
      return std::nullopt;
    return touched_cells[0];
  }

  /// Refuses a contact unless it belongs to a slit whose two sides were meshed differently. Two signs tell
  /// such a slit from a join that was meant to be closed: it lies within one connected component of the mesh,
  /// and its contact surface has a pair of duplicate nodes, at least at its mouth.
  void check_contacts(const std::vector<Contact>& contacts) const {
    DisjointSets components(mesh_.cells.size());
    for (const Face& face : mesh_.faces)
      components.union_set(face.cells.front(), face.cells.back());
    DisjointSets surfaces(mesh_.nodes.size());
    for (const Contact& contact : contacts)
      for (const int node : contact.face.nodes)
        surfaces.union_set(node, contact.face.nodes[0]);
    std::set<int> surfaces_with_duplicates;
    for (int node = 0; node < count(mesh_.nodes); ++node)
      if (is_duplicate_[node])
        surfaces_with_duplicates.insert(surfaces.find_set(node));
    for (const auto& [face, touched_cell] : contacts) {
      const bool is_slit = surfaces_with_duplicates.contains(surfaces.find_set(face.nodes[0])) &&
                           components.find_set(face.cell) == components.find_set(touched_cell);
      if (is_slit)
        continue;
      const Cell& cell = mesh_.cells[face.cell];
      const Point x = position(mesh_, face.cell, reference_centroid(cell, mesh_.dim, face.corners));
      throw InputError(fmt::format(
          "{}: elements {} and {} touch at {}, but their faces do not match, as at a hanging node. The "
          "contact would be taken for a boundary. Mesh so that neighbours share whole faces and their nodes "
          "(in Gmsh: BooleanFragments). If a slit is meant, mesh its two sides alike.",
          mesh_.source, cell.number, mesh_.cells[touched_cell].number, describe(x, mesh_.dim)));
    }
  }

  const Mesh& mesh_;
  double diameter_;
  SearchTree cell_tree_;
  std::vector<OuterFace> outer_faces_;
  // By cell. The planes are computed when first needed.
  std::vector<double> thickness_;
  std::vector<std::vector<Plane>> planes_;
  // By node.
  std::vector<int> representative_;
  std::vector<bool> is_duplicate_;
  std::optional<std::string> warning_;
};

/// Two cells with a face in common must curve it alike, or they leave a gap or overlap there. It compares
/// where they put the face's centroid, relative to the distance of that from a corner.
void check_curved_faces(const Mesh& mesh) {
  if (mesh.dim == 1)
    return;
  for (const Face& face : mesh.faces) {
    const Cell& first = mesh.cells[face.cells.front()];
    const Cell& second = mesh.cells[face.cells.back()];
    if (face.cells.size() == 1 || (first.node_offsets.empty() && second.node_offsets.empty()))
      continue;
    const auto centre_in = [&](int index) {
      const Cell& cell = mesh.cells[index];
      return position(mesh, index, reference_centroid(cell, mesh.dim, corners_at(cell, face.nodes)));
    };
    const Point centre = centre_in(face.cells[0]);
    const double gap = length(centre - centre_in(face.cells[1]));
    if (gap > max_rounding_gap * length(mesh.nodes[face.nodes.back()] - centre))
      throw InputError(
          fmt::format("{}: elements {} and {} share a face near {}, but not its middle nodes, so "
                      "they overlap or leave a gap. Mesh with one order throughout.",
                      mesh.source, first.number, second.number, describe(centre, mesh.dim)));
  }
}

} // namespace

void check_conformity(Mesh& mesh) {
  check_curved_faces(mesh);
  if (const std::optional<std::string> warning = ConformityCheck(mesh).run())
    mesh.warnings.push_back(mesh.source + ": " + *warning);
}

} // namespace pinncheck::mesh
