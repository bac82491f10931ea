// Three operations are swept over the mesh in turn: a vertex is collapsed into a neighbour, an edge is
// flipped, and a vertex is moved to the middle of its neighbours. Each replaces the cells about a vertex or
// an edge, its *star*, by cells that share one apex. If those are all positively oriented, they fill the star
// exactly once.
//
// The outlines, which are the boundary, the interfaces and the faces in parts, are a second complex that gets
// the same operation. They keep their shape if the apex lies in the plane of each of their faces at the
// vertex or edge. A *ridge* is where they fold, branch, end or change their parts: an edge in 3D, and a
// vertex in 2D. So a vertex within a flat outline may go along it, one on a straight ridge may go along that,
// and a corner stays.

#include "mesh/decimation.h"

#include "mesh/cell_shape.h"
#include "mesh/curved_entities.h"
#include "mesh/remeshed.h"
#include "mesh/simplicial_complex.h"
#include "support/containers.h"
#include "support/progress.h"

#include <algorithm>
#include <numbers>

namespace pinncheck::mesh {
namespace {

/// In 2D and in 3D, at least so many edges span the domain's diameter. Empirical: on larger cells the highest
/// degree does not resolve ordinary solutions.
constexpr std::array edges_per_diameter{4.0, 2.0};

/// Empirical values of `quality`, in 2D and in 3D. Worse cells slow down the convergence in the degree, and
/// multigrid; higher demands leave more cells. The first is that of a triangle with the angles 18, 81 and 81
/// degrees, or 26, 26 and 128. The six tetrahedra of a cube have 0.66.
constexpr std::array min_quality{0.52, 0.36};
/// Flips are not tried among cells that are all better than this.
constexpr std::array good_quality{0.75, 0.5};
/// A cell that is worse may be inverted for all that rounding can tell.
constexpr double flat_quality = 1e-9;
/// Relative. An operation that gains less is left out, so that none can be undone by the next.
constexpr double min_gain = 0.01;
/// Sweeps end once so many in a row have each removed less than this fraction of the vertices.
constexpr int max_idle_sweeps = 3;
constexpr double min_removed_fraction = 0.005;

/// The nodes of some simplices but those of `centre`, each once.
std::vector<int> link_of(const Star& star, const SimplexNodes& centre) {
  std::vector<int> nodes;
  for (const LabelledSimplex& simplex : star)
    for (const int node : simplex.nodes)
      if (!contains(centre, node) && !contains(nodes, node))
        nodes.push_back(node);
  return nodes;
}

/// How well shaped some cells are.
struct Shape {
  /// The least quality.
  double worst = 1;
  /// How far they fall short of `min_quality`, together. Unlike the least quality, it does not let one sliver
  /// excuse others.
  double deficit = 0;
};

class Decimator {
public:
  explicit Decimator(const Mesh& mesh)
      : original_(mesh), dim_(mesh.dim), max_edge_(diameter(mesh) / edges_per_diameter.at(dim_ - 2)),
        tolerance_(flatness_tolerance(mesh)), nodes_(mesh.nodes), is_fixed_(mesh.nodes.size()),
        cells_(count(mesh.nodes)), outlines_(count(mesh.nodes)) {
    for (const Face& face : mesh.faces) {
      if (is_outline(mesh, face))
        outlines_.add({{face.nodes.begin(), face.nodes.end()}, label_of(face.groups)});
      if (face.is_periodic)
        fix(face.nodes);
    }
    for (int cell = 0; cell < count(mesh.cells); ++cell)
      add_cell(cell);
  }

  Mesh run() {
    int n_left = count(nodes_);
    int n_idle_sweeps = 0;
    while (true) {
      throw_if_stop_requested();
      const int n_removed = collapse_vertices();
      flip_edges();
      move_vertices();
      n_left -= n_removed;
      n_idle_sweeps = n_removed <= min_removed_fraction * n_left ? n_idle_sweeps + 1 : 0;
      if (n_idle_sweeps == max_idle_sweeps)
        return result();
    }
  }

private:
  // ---- The way in and out.

  int label_of(const std::vector<int>& groups) {
    const auto [entry, is_new] = label_by_groups_.try_emplace(groups, count(groups_by_label_));
    if (is_new)
      groups_by_label_.push_back(groups);
    return entry->second;
  }

  void fix(const std::vector<int>& nodes) {
    for (const int node : nodes)
      is_fixed_[node] = true;
  }

  void add_cell(int index) {
    const Cell& cell = original_.cells[index];
    const std::vector<int>& nodes = cell.nodes;
    const auto add_simplex = [&](SimplexNodes corners) {
      if (straight_determinant(corners) < 0)
        std::swap(corners[0], corners[1]);
      cells_.add({corners, label_of(cell.groups)});
    };
    const std::vector<std::vector<int>> curved = curved_entities_of(cell);
    const bool is_curved_within = std::ranges::any_of(curved, [&](const std::vector<int>& entity) {
      return !is_simplex(cell, dim_) || outlines_.star({entity.begin(), entity.end()}).empty();
    });
    if (is_curved_within) {
      kept_cells_.push_back(cell);
      fix(nodes);
    } else if (is_simplex(cell, dim_)) {
      curved_entities_.add(original_, index);
      for (const std::vector<int>& entity : curved)
        fix(entity);
      add_simplex({nodes.begin(), nodes.end()});
    } else {
      add_simplex({nodes[0], nodes[1], nodes[3]});
      add_simplex({nodes[0], nodes[3], nodes[2]});
    }
  }

  [[nodiscard]] Mesh result() const {
    std::vector<Cell> cells = kept_cells_;
    for (const LabelledSimplex& cell : cells_.all())
      curved_entities_.bend(cells.emplace_back(
          Cell{.nodes = {cell.nodes.begin(), cell.nodes.end()}, .groups = groups_by_label_[cell.label]}));
    return remeshed(original_, nodes_, std::move(cells), [&](const std::vector<int>& face) {
      const Star outline = outlines_.star({face.begin(), face.end()});
      return outline.empty() ? std::vector<int>() : groups_by_label_[outline[0].label];
    });
  }

  // ---- The shapes of cells.

  /// Of the edges from one corner, with the sign of the cell's orientation.
  template <class Edge>
  [[nodiscard]] double determinant_at(const SimplexNodes& cell, int corner, const Edge& edge) const {
    const auto to = [&](int k) { return edge(cell[corner], cell[(corner + k) % (dim_ + 1)]); };
    if (dim_ == 2)
      return cross(to(1), to(2))[2];
    // Each rotation of four corners changes the orientation.
    return (corner % 2 == 0 ? 1 : -1) * dot(cross(to(1), to(2)), to(3));
  }

  [[nodiscard]] double straight_determinant(const SimplexNodes& cell) const {
    return determinant_at(cell, 0, [&](int from, int to) { return nodes_[to] - nodes_[from]; });
  }

  /// The least Jacobian determinant at a corner, over that of a regular simplex whose edges have the same
  /// mean square.
  [[nodiscard]] double quality(const SimplexNodes& cell) const {
    double squares = 0;
    for (int i = 0; i < dim_; ++i)
      for (int j = i + 1; j <= dim_; ++j) {
        const Point edge = nodes_[cell[j]] - nodes_[cell[i]];
        squares += dot(edge, edge);
      }
    const double scale = dim_ == 2 ? 2 * std::numbers::sqrt3 / squares
                                   : 12 * std::numbers::sqrt3 / (squares * std::sqrt(squares));
    const double if_straight = scale * straight_determinant(cell);
    const auto tangent = [&](int from, int to) {
      const Point chord = nodes_[to] - nodes_[from];
      return is_fixed_[to] ? curved_entities_.tangent(from, to).value_or(chord) : chord;
    };
    double least = if_straight;
    for (int corner = 0; corner <= dim_; ++corner)
      if (is_fixed_[cell[corner]])
        least = std::min(least, scale * determinant_at(cell, corner, tangent));
    // A cell that only its curvature folds gets a small positive value, which still tells how to mend it.
    constexpr double barely_unfolded = 0.02;
    if (least < barely_unfolded && if_straight > flat_quality)
      return std::min(if_straight, barely_unfolded / (2 - least / barely_unfolded));
    return least;
  }

  [[nodiscard]] Shape shape_of(const Star& cells) const {
    Shape shape;
    for (const LabelledSimplex& cell : cells) {
      const double value = quality(cell.nodes);
      if (!(value > flat_quality))
        return {.worst = 0, .deficit = HUGE_VAL};
      shape.worst = std::min(shape.worst, value);
      shape.deficit += std::max(0.0, min_quality.at(dim_ - 2) / value - 1);
    }
    return shape;
  }

  [[nodiscard]] static bool is_better(const Shape& shape, const Shape& before) {
    return shape.deficit <= before.deficit && shape.worst > (1 + min_gain) * before.worst;
  }

  [[nodiscard]] double distance(int a, int b) const { return length(nodes_[a] - nodes_[b]); }

  [[nodiscard]] bool has_short_edges(int apex, const std::vector<int>& link) const {
    return std::ranges::all_of(link, [&](int node) { return distance(apex, node) <= max_edge_; });
  }

  // ---- What the outlines allow.

  /// Whether `faces`, which are all of the outlines at this edge in 3D or this vertex in 2D, make it a ridge.
  [[nodiscard]] bool is_ridge(const SimplexNodes& hinge, const Star& faces) const {
    if (faces.size() != 2 || faces[0].label != faces[1].label)
      return true;
    const std::vector<int> tips = link_of(faces, hinge);
    const Point& origin = nodes_[hinge[0]];
    const Point axis = dim_ == 2 ? Point(0, 0, 1) : unit(nodes_[hinge[1]] - origin);
    // The two faces as arms at right angles to the hinge. Their cross product over their distance is how far
    // the hinge lies from the straight line between their tips.
    const Point first = cross(axis, nodes_[tips[0]] - origin);
    const Point second = cross(axis, nodes_[tips[1]] - origin);
    return !is_straight(first, second);
  }

  /// Whether the origin lies on the segment between two points.
  [[nodiscard]] bool is_straight(const Point& first, const Point& second) const {
    return dot(first, second) < 0 && length(cross(first, second)) <= tolerance_ * length(first - second);
  }

  /// The neighbours towards which a vertex may go, or the nodes that may become the apex of a flipped edge.
  [[nodiscard]] std::vector<int> free_directions(const SimplexNodes& centre, const Star& cells) const {
    if (std::ranges::all_of(centre, [&](int node) { return is_fixed_[node]; }))
      return {};
    const Star faces = outlines_.star(centre);
    if (faces.empty())
      return link_of(cells, centre);
    std::vector<int> link = link_of(faces, centre);
    if (count(centre) == dim_)
      return {};
    if (count(centre) == dim_ - 1)
      return is_ridge(centre, faces) ? std::vector<int>() : link;

    // A vertex in 3D.
    const int vertex = centre[0];
    std::vector<int> ridge_ends = link;
    std::erase_if(ridge_ends, [&](int end) {
      return !is_ridge({vertex, end}, outlines_.star({vertex, end}));
    });
    if (ridge_ends.empty())
      return link;
    const auto arm = [&](int k) { return nodes_[ridge_ends[k]] - nodes_[vertex]; };
    return ridge_ends.size() == 2 && is_straight(arm(0), arm(1)) ? ridge_ends : std::vector<int>();
  }

  // ---- The sweeps.

  void reconnect(const SimplexNodes& centre, int apex) {
    cells_.reconnect(centre, apex);
    outlines_.reconnect(centre, apex);
  }

  /// Short edges go first, and the neighbours of a vertex that has gone wait for the next sweep. So cells
  /// grow evenly. Returns how many have gone.
  int collapse_vertices() {
    std::vector<std::pair<double, int>> by_shortest_edge;
    for (int vertex = 0; vertex < count(nodes_); ++vertex) {
      double shortest = HUGE_VAL;
      for (const int neighbour : link_of(cells_.star({vertex}), {vertex}))
        shortest = std::min(shortest, distance(vertex, neighbour));
      if (std::isfinite(shortest))
        by_shortest_edge.emplace_back(shortest, vertex);
    }
    std::ranges::sort(by_shortest_edge);

    std::vector<bool> waits(nodes_.size());
    int n_removed = 0;
    for (const auto& [shortest, vertex] : by_shortest_edge) {
      if (waits[vertex])
        continue;
      const Star star = cells_.star({vertex});
      const std::vector<int> link = link_of(star, {vertex});
      const double deficit = shape_of(star).deficit;
      std::optional<int> best;
      double best_quality = 0;
      for (const int apex : free_directions({vertex}, star)) {
        if (!has_short_edges(apex, link))
          continue;
        const Shape shape = shape_of(reconnected(star, {vertex}, apex));
        if (shape.deficit <= deficit && shape.worst > best_quality) {
          best = apex;
          best_quality = shape.worst;
        }
      }
      if (!best)
        continue;
      reconnect({vertex}, *best);
      ++n_removed;
      for (const int neighbour : link)
        waits[neighbour] = true;
    }
    return n_removed;
  }

  /// Returns whether it has flipped the edge.
  bool try_flip(const SimplexNodes& edge) {
    const Star star = cells_.star(edge);
    const std::vector<int> link = link_of(star, edge);
    Shape best_shape = shape_of(star);
    std::optional<int> best;
    for (const int apex : free_directions(edge, star)) {
      const Star flipped = reconnected(star, edge, apex);
      const Shape shape = shape_of(flipped);
      if (!flipped.empty() && is_better(shape, best_shape) && has_short_edges(apex, link)) {
        best = apex;
        best_shape = shape;
      }
    }
    if (best)
      reconnect(edge, *best);
    return best.has_value();
  }

  void flip_an_edge_of(const SimplexNodes& cell) {
    for (int i = 0; i < dim_; ++i)
      for (int j = i + 1; j <= dim_; ++j)
        if (try_flip({cell[i], cell[j]}))
          return;
  }

  void flip_edges() {
    for (const LabelledSimplex& cell : cells_.all())
      if (quality(cell.nodes) < good_quality.at(dim_ - 2) && !cells_.star(cell.nodes).empty())
        flip_an_edge_of(cell.nodes);
  }

  void move_vertices() {
    for (int vertex = 0; vertex < count(nodes_); ++vertex) {
      const Star star = cells_.star({vertex});
      const std::vector<int> directions = free_directions({vertex}, star);
      if (directions.empty())
        continue;
      const Shape before = shape_of(star);
      const Point start = nodes_[vertex];
      // As a sum of differences, it keeps exactly each coordinate that they all share.
      Point step;
      for (const int neighbour : directions)
        step = step + (1.0 / count(directions)) * (nodes_[neighbour] - start);
      const auto improves = [&](double fraction) {
        nodes_[vertex] = start + fraction * step;
        return is_better(shape_of(star), before);
      };
      if (!improves(1) && !improves(0.5))
        nodes_[vertex] = start;
    }
  }

  const Mesh& original_;
  int dim_;
  double max_edge_;
  double tolerance_;
  std::vector<Point> nodes_;
  /// The nodes of curved edges, of kept cells and of periodic faces. No edge between two of them is flipped.
  std::vector<bool> is_fixed_;
  /// Curved quadrilaterals, and cells that are curved other than in an outline.
  std::vector<Cell> kept_cells_;
  CurvedEntities curved_entities_;
  /// The other cells, positively oriented. Their labels stand for regions, and those of the outlines for
  /// parts.
  SimplicialComplex cells_;
  SimplicialComplex outlines_;
  std::map<std::vector<int>, int> label_by_groups_;
  std::vector<std::vector<int>> groups_by_label_;
};

} // namespace

std::optional<Mesh> decimated(const Mesh& mesh) {
  const auto is_tetrahedron = [](const Cell& cell) { return is_simplex(cell, 3); };
  if (mesh.dim == 1 || (mesh.dim == 3 && !std::ranges::all_of(mesh.cells, is_tetrahedron)))
    return std::nullopt;
  return Decimator(mesh).run();
}

} // namespace pinncheck::mesh
