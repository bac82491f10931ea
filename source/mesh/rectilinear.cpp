// The planes in which the outlines lie, and those through the borders of the parts, cut space into *blocks*.
// Each block lies in one region or outside the domain, and each of its sides in one set of parts. So the face
// of the mesh that covers the centre of a side tells all about that side, and the two blocks beside it.

#include "mesh/rectilinear.h"

#include "mesh/bounding_box.h"
#include "mesh/cell_shape.h"
#include "mesh/pinches.h"
#include "mesh/remeshed.h"
#include "support/containers.h"

#include <algorithm>
#include <bit>

namespace pinncheck::mesh {
namespace {

/// Cells are halved along all axes at once, so a flat one stays flat, and resolves a corner badly. Empirical.
constexpr double max_aspect_ratio = 4;

/// The position of a block, a cell or a node along each axis.
using Index = std::array<int, 3>;
/// For each axis, some coordinates in rising order.
using Planes = std::array<std::vector<double>, 3>;
/// The groups of a cell, or nothing for the outside of the domain.
using Region = std::optional<std::vector<int>>;

/// What a face of an outline says.
struct Side {
  int axis = 0;
  std::vector<int> groups = {};
  /// Towards lower and higher coordinates.
  Region below = {};
  Region above = {};

  bool operator==(const Side&) const = default;
};

struct OutlineFace {
  Side side;
  std::vector<Point> corners = {};
  /// The nodes of each piece of its own boundary: an edge in 3D, and a node in 2D. In 1D, its one node.
  std::vector<std::vector<int>> borders = {};
};

std::vector<std::vector<int>> borders_of(const Mesh& mesh, const Face& face) {
  std::vector<std::vector<int>> borders;
  if (mesh.dim < 3) {
    for (const int node : face.nodes)
      borders.push_back({node});
    return borders;
  }
  const Cell& cell = mesh.cells[face.cells[0]];
  const Corners own = corners_at(cell, face.nodes);
  for (const Corners other : faces_of(cell, mesh.dim))
    if (std::popcount(own & other) == 2)
      borders.push_back(nodes_at(cell, own & other));
  return borders;
}

/// The axes along which all these points have one coordinate.
std::vector<int> constant_axes(const std::vector<Point>& points, int dim, double tolerance) {
  const BoundingBox bounds = bounding_box_of(points);
  std::vector<int> axes;
  for (int axis = 0; axis < dim; ++axis)
    if (bounds.upper[axis] - bounds.lower[axis] <= tolerance)
      axes.push_back(axis);
  return axes;
}

/// Nothing if one is oblique.
std::optional<std::vector<OutlineFace>> outline_faces(const Mesh& mesh, double tolerance) {
  std::vector<OutlineFace> faces;
  for (const Face& face : mesh.faces) {
    if (!is_outline(mesh, face))
      continue;
    const std::vector<Point> corners = positions_of(mesh, face.nodes);
    const std::vector<int> axes = constant_axes(corners, mesh.dim, tolerance);
    if (axes.size() != 1)
      return std::nullopt;
    Side side{.axis = axes[0], .groups = face.groups};
    for (const int cell : face.cells) {
      const bool is_below = centroid(mesh, mesh.cells[cell].nodes)[side.axis] < corners[0][side.axis];
      (is_below ? side.below : side.above) = mesh.cells[cell].groups;
    }
    faces.push_back({.side = side, .corners = corners, .borders = borders_of(mesh, face)});
  }
  return faces;
}

/// The planes through each border at which an outline ends, turns or changes. Nothing if one is oblique.
std::optional<Planes> block_planes(const Mesh& mesh, const std::vector<OutlineFace>& faces,
                                   double tolerance) {
  std::map<std::vector<int>, std::vector<const Side*>> sides_at_border;
  for (const OutlineFace& face : faces)
    for (const std::vector<int>& border : face.borders)
      sides_at_border[border].push_back(&face.side);

  Planes planes;
  for (const auto& [border, sides] : sides_at_border) {
    if (sides.size() == 2 && *sides[0] == *sides[1])
      continue;
    const std::vector<int> axes = constant_axes(positions_of(mesh, border), mesh.dim, tolerance);
    if (count(axes) < std::min(mesh.dim, 2))
      return std::nullopt;
    for (const int axis : axes)
      planes[axis].push_back(mesh.nodes[border[0]][axis]);
  }
  for (std::vector<double>& coordinates : planes) {
    std::ranges::sort(coordinates);
    const auto is_same = [&](double a, double b) { return b - a <= tolerance; };
    coordinates.erase(std::unique(coordinates.begin(), coordinates.end(), is_same), coordinates.end());
  }
  return planes;
}

/// Calls `visit` for each index from `first` up to before `end`, along the first `dim` axes.
template <class Visit>
void for_each_index(int dim, const Index& first, Index end, const Visit& visit) {
  for (int axis = dim; axis < 3; ++axis)
    end[axis] = first[axis] + 1;
  for (int k = first[2]; k < end[2]; ++k)
    for (int j = first[1]; j < end[1]; ++j)
      for (int i = first[0]; i < end[0]; ++i)
        visit(Index{i, j, k});
}

/// The number of intervals between the planes, along each axis.
Index n_intervals(const Planes& planes) {
  return {count(planes[0]) - 1, count(planes[1]) - 1, count(planes[2]) - 1};
}

/// Whether a convex face holds `x`, which lies in its plane and in its bounding box.
bool covers(const Mesh& mesh, const OutlineFace& face, const Point& x, double tolerance) {
  if (mesh.dim < 3)
    return true;
  Point normal;
  normal[face.side.axis] = 1;
  Point middle;
  for (const Point& corner : face.corners)
    middle = middle + (1.0 / count(face.corners)) * corner;
  return std::ranges::all_of(face.borders, [&](const std::vector<int>& edge) {
    const Point& start = mesh.nodes[edge[0]];
    const Point across = unit(cross(normal, mesh.nodes[edge[1]] - start));
    return std::copysign(1.0, dot(across, middle - start)) * dot(across, x - start) >= -tolerance;
  });
}

class Blocks {
public:
  Blocks(const Mesh& mesh, Planes planes) : mesh_(mesh), planes_(std::move(planes)) {}

  /// Gives its side to each side of a block whose centre it covers. Returns false if one has another already,
  /// as on a slit.
  bool add(const OutlineFace& face, double tolerance) {
    const int normal_axis = face.side.axis;
    const BoundingBox bounds = bounding_box_of(face.corners).widened(tolerance);
    Index first{};
    Index end{};
    for (int axis = 0; axis < mesh_.dim; ++axis) {
      const std::vector<double>& planes = planes_[axis];
      const int next =
          static_cast<int>(std::ranges::lower_bound(planes, bounds.lower[axis]) - planes.begin());
      const int last =
          static_cast<int>(std::ranges::upper_bound(planes, bounds.upper[axis]) - planes.begin());
      first[axis] = axis == normal_axis ? next : std::max(0, next - 1);
      end[axis] = axis == normal_axis ? last : std::min(last, count(planes) - 1);
    }
    bool is_consistent = true;
    for_each_index(mesh_.dim, first, end, [&](const Index& block) {
      Point centre;
      for (int axis = 0; axis < mesh_.dim; ++axis)
        centre[axis] =
            (planes_[axis][block[axis]] + planes_[axis][block[axis] + (axis == normal_axis ? 0 : 1)]) / 2;
      if (bounds.holds(centre) && covers(mesh_, face, centre, tolerance) &&
          lower_sides_[normal_axis].try_emplace(block, face.side).first->second != face.side)
        is_consistent = false;
    });
    return is_consistent;
  }

  /// The side of a block towards lower coordinates, if that lies in an outline.
  [[nodiscard]] const Side* lower_side(int axis, const Index& block) const {
    const auto found = lower_sides_[axis].find(block);
    return found == lower_sides_[axis].end() ? nullptr : &found->second;
  }

  /// That above the nearest outline below it, along any one axis.
  [[nodiscard]] Region region(Index block, int axis = 0) const {
    for (; block[axis] >= 0; --block[axis])
      if (const Side* side = lower_side(axis, block))
        return side->above;
    return std::nullopt;
  }

  /// Whether all outlines agree on the regions. They do unless cells overlap, or rounding has misled.
  [[nodiscard]] bool is_consistent() const {
    bool agrees = true;
    for (int axis = 0; axis < mesh_.dim; ++axis) {
      for_each_index(mesh_.dim, {}, n_intervals(planes_),
                     [&](const Index& block) { agrees = agrees && region(block, axis) == region(block); });
      for (const auto& [block, side] : lower_sides_[axis]) {
        Index below = block;
        --below[axis];
        agrees = agrees && side.below == region(below, axis);
      }
    }
    return agrees;
  }

private:
  const Mesh& mesh_;
  Planes planes_;
  std::array<std::map<Index, Side>, 3> lower_sides_;
};

/// The planes of the cells, and how they lie among those of the blocks.
struct GridLines {
  Planes planes = {{{0}, {0}, {0}}};
  /// For each plane: the last plane of the blocks that is not beyond it.
  std::array<std::vector<int>, 3> blocks = {{{0}, {0}, {0}}};

  [[nodiscard]] Index block_of(const Index& index) const {
    return {blocks[0][index[0]], blocks[1][index[1]], blocks[2][index[2]]};
  }
  [[nodiscard]] bool starts_block(int axis, int plane) const {
    return plane == 0 || blocks[axis][plane] != blocks[axis][plane - 1];
  }
  [[nodiscard]] int node_at(const Index& index) const {
    return index[0] + count(planes[0]) * (index[1] + count(planes[1]) * index[2]);
  }
};

/// Nothing if the bounding box would have more than `max_cells` cells.
std::optional<GridLines> grid_lines(const Planes& block_planes, int dim, double cell_size, double max_cells) {
  for (const std::vector<double>& planes : block_planes)
    for (int k = 1; k < count(planes); ++k)
      cell_size = std::min(cell_size, max_aspect_ratio * (planes[k] - planes[k - 1]));

  GridLines lines;
  for (int axis = 0; axis < dim; ++axis) {
    const std::vector<double>& planes = block_planes[axis];
    // A period needs two cells across it.
    const double size = std::min(cell_size, (planes.back() - planes.front()) / 2);
    if ((planes.back() - planes.front()) / size > max_cells)
      return std::nullopt;
    lines.planes[axis].clear();
    lines.blocks[axis].clear();
    for (int block = 0; block + 1 < count(planes); ++block) {
      // Rounding must not add a cell where the width is a whole multiple of the size.
      constexpr double rounding_margin = 0.999;
      const double width = planes[block + 1] - planes[block];
      const int n_cells = static_cast<int>(std::ceil(rounding_margin * width / size));
      for (int k = 0; k < n_cells; ++k) {
        lines.planes[axis].push_back(planes[block] + width * k / n_cells);
        lines.blocks[axis].push_back(block);
      }
    }
    max_cells /= count(lines.planes[axis]);
    lines.planes[axis].push_back(planes.back());
    lines.blocks[axis].push_back(count(planes) - 1);
  }
  return max_cells >= 1 ? std::optional(lines) : std::nullopt;
}

Mesh make_grid(const Mesh& mesh, const Blocks& blocks, const GridLines& lines) {
  const Planes& planes = lines.planes;
  std::vector<Point> nodes;
  std::vector<Index> indices;
  for_each_index(3, {}, {count(planes[0]), count(planes[1]), count(planes[2])}, [&](const Index& index) {
    nodes.emplace_back(planes[0][index[0]], planes[1][index[1]], planes[2][index[2]]);
    indices.push_back(index);
  });

  std::vector<Cell> cells;
  for_each_index(mesh.dim, {}, n_intervals(planes), [&](const Index& index) {
    const Region region = blocks.region(lines.block_of(index));
    if (!region)
      return;
    Cell& cell = cells.emplace_back(Cell{.nodes = {}, .groups = *region});
    for_each_index(mesh.dim, index, {index[0] + 2, index[1] + 2, index[2] + 2},
                   [&](const Index& corner) { cell.nodes.push_back(lines.node_at(corner)); });
  });

  return remeshed(mesh, nodes, std::move(cells), [&](const std::vector<int>& face) {
    const Index& lowest = indices[face.front()];
    const Index& highest = indices[face.back()];
    int axis = 0;
    while (lowest[axis] != highest[axis])
      ++axis;
    const Side* side =
        lines.starts_block(axis, lowest[axis]) ? blocks.lower_side(axis, lines.block_of(lowest)) : nullptr;
    return side == nullptr ? std::vector<int>() : side->groups;
  });
}

} // namespace

std::optional<Mesh> rectilinear_grid(const Mesh& mesh, double cell_size, double max_cells) {
  // Of the cells of its bounding box, a domain may fill few.
  constexpr double max_box_excess = 8;
  if (has_curved_cells(mesh))
    return std::nullopt;
  const double tolerance = flatness_tolerance(mesh);
  const std::optional<std::vector<OutlineFace>> faces = outline_faces(mesh, tolerance);
  if (!faces)
    return std::nullopt;
  const std::optional<Planes> planes = block_planes(mesh, *faces, tolerance);
  if (!planes)
    return std::nullopt;
  const std::optional<GridLines> lines = grid_lines(*planes, mesh.dim, cell_size, max_box_excess * max_cells);
  if (!lines)
    return std::nullopt;

  Blocks blocks(mesh, *planes);
  for (const OutlineFace& face : *faces)
    if (!blocks.add(face, tolerance))
      return std::nullopt;
  if (!blocks.is_consistent())
    return std::nullopt;

  Mesh grid = make_grid(mesh, blocks, *lines);
  separate_pinches(grid);
  const bool has_pinches = grid.warnings.size() > mesh.warnings.size();
  if (has_pinches || count(grid.cells) > max_cells)
    return std::nullopt;
  return grid;
}

} // namespace pinncheck::mesh
