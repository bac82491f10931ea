#include "problem/face_selection.h"

#include "mesh/bounding_box.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

std::string describe_centre(const mesh::Face& face, const mesh::Mesh& mesh) {
  return describe(mesh::centroid(mesh, face.nodes), mesh.dim);
}

/// The ids of the parts that have this name, or else of the one that has it as its id.
std::vector<int> part_ids_named(const std::string& text, const mesh::Mesh& mesh) {
  std::vector<int> by_name;
  std::vector<int> by_id;
  for (const auto& [id, name] : mesh.parts) {
    if (text == name)
      by_name.push_back(id);
    if (text == std::to_string(id))
      by_id.push_back(id);
  }
  return by_name.empty() ? by_id : by_name;
}

[[noreturn]] void refuse_unknown_part(const SourceText& unknown, const mesh::Mesh& mesh) {
  std::vector<std::string> names{"all"};
  std::vector<std::string> listing;
  for (const auto& [id, name] : mesh.parts) {
    names.push_back(name);
    listing.push_back(name.empty() ? std::to_string(id) : fmt::format("{} ({})", name, id));
  }
  throw InputError(fmt::format("{}: {} has no boundary part '{}'.{} {}", unknown.place, mesh.source,
                               unknown.text, suggestion(unknown.text, names),
                               listing.empty() ? "It has none: use \"all\" or 'where'."
                                               : "Its parts are: " + joined(listing) + ", and \"all\"."));
}

/// The centre of the input face that a face of a coarse cell lies in. Comparisons are decided right there.
mesh::MappedPoints input_face_centre(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  // In a cell that was split, that centre is the last vertex of each piece of the face.
  const bool is_split = coarse_mesh.cells.size() > coarse_mesh.input.cells.size();
  const Point unit_point = mesh::grid_point(mesh::grid_on(face, coarse_mesh.dim(), {is_split ? 1 : 0.5}), 0);
  mesh::MappedPoints centre = mesh::mapped_point(coarse_mesh, face, unit_point);
  const mesh::Mesh& input = coarse_mesh.input;
  if (!coarse_mesh.cells[face.cell.coarse_cell].is_curved())
    centre.x = {mesh::centroid(input, input.faces[mesh::input_face_of(coarse_mesh, face)].nodes)};
  centre.inside = centre.x;
  return centre;
}

/// Whether interval arithmetic proves that `where` has one value on the face. It is tried on straight cells
/// only, where the face lies in the bounding box of its vertices.
bool is_proven_constant(const mesh::CoarseMesh& coarse_mesh, const Tape& where, const mesh::Subface& face) {
  if (coarse_mesh.cells[face.cell.coarse_cell].is_curved())
    return false;
  const mesh::MappedPoints vertices = mesh::mapped_quadrature(coarse_mesh, face, uniform(2));
  const Interval value =
      enclose(where, bounding_box(vertices.x), bounding_box(vertices.normal), *vertices.regions)[0];
  return !value.contains(0) || value.magnitude() == 0;
}

/// Measures how the selected faces differ from the set on which `where` holds, in 2D or 3D.
class SelectionError {
public:
  SelectionError(const mesh::CoarseMesh& coarse_mesh, const Tape& where)
      : coarse_mesh_(coarse_mesh), where_(where),
        edge_margin_(relative_edge_margin * mesh::diameter(coarse_mesh.input)) {}

  /// `pieces` are the faces of coarse cells that make up one input face.
  void add_face(const std::vector<mesh::Subface>& pieces, bool is_selected) {
    if (std::ranges::all_of(pieces, [&](const mesh::Subface& piece) {
          return is_proven_constant(coarse_mesh_, where_, piece);
        }))
      return;
    std::vector<Point> agreeing{input_face_centre(coarse_mesh_, pieces[0]).x[0]};
    std::vector<Point> disagreeing;
    double& wrong_measure = is_selected ? wrongly_selected_ : wrongly_omitted_;
    for (const mesh::Subface& piece : pieces) {
      const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh_, piece, fine_quadrature(piece));
      const Table holds = evaluate(where_, points);
      for (int q = 0; q < points.size(); ++q) {
        if ((holds[0][q] != 0) == is_selected) {
          agreeing.push_back(points.x[q]);
        } else {
          disagreeing.push_back(points.x[q]);
          wrong_measure += points.JxW[q];
        }
      }
    }
    if (!disagreeing.empty())
      ++n_cut_faces_;
    for (const Point& x : disagreeing) {
      double distance = HUGE_VAL;
      for (const Point& y : agreeing)
        distance = std::min(distance, length(x - y));
      if (distance > max_distance_) {
        max_distance_ = distance;
        farthest_point_ = x;
      }
    }
  }

  [[nodiscard]] bool is_zero() const { return n_cut_faces_ == 0; }

  [[nodiscard]] std::string warning(const SourceText& where, const std::set<int>& selected) const {
    const mesh::Mesh& input = coarse_mesh_.input;
    std::vector<Point> nodes;
    for (const int face : selected)
      append(nodes, mesh::positions_of(input, input.faces[face].nodes));
    const mesh::BoundingBox bounds = mesh::bounding_box_of(nodes);
    const int dim = input.dim;
    return fmt::format(
        "{}: where = \"{}\" changes inside {} of the mesh, and each face is taken or left out whole, by the "
        "test at its centre. The conditions hold on {}, which reach from {} to {}. That includes {} of "
        "{:.2g} on which the test fails, and leaves out {:.2g} on which it holds. The edge of the selection "
        "is up to {:.2g} off its true place, near {}. All figures are for these faces, and no uncertainty "
        "covers the difference. Give a mesh with {} where the test changes.",
        where.place, where.text, counted(n_cut_faces_, "face"), counted(count(selected), "face"),
        describe(bounds.lower, dim), describe(bounds.upper, dim), dim == 2 ? "a length" : "an area",
        wrongly_selected_, wrongly_omitted_, max_distance_, describe(farthest_point_, dim),
        dim == 2 ? "a node" : "edges");
  }

private:
  /// A composite midpoint quadrature that keeps `edge_margin_` from the edges of the piece.
  [[nodiscard]] Quadrature fine_quadrature(const mesh::Subface& piece) const {
    // Some 500 points on a piece in either dimension: the warning prints two digits.
    const int n_points = coarse_mesh_.dim() == 2 ? 500 : 24;
    // Even a tiny piece keeps its middle half.
    const double margin = std::min(0.25, edge_margin_ / mesh::longest_edge(coarse_mesh_, piece));
    Quadrature quadrature{.nodes = {}, .weights = std::vector(n_points, 1.0 / n_points)};
    for (int k = 0; k < n_points; ++k)
      quadrature.nodes.push_back(std::clamp((k + 0.5) / n_points, margin, 1 - margin));
    return quadrature;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const Tape& where_;
  double edge_margin_;
  /// The input faces on which `where` has both values.
  int n_cut_faces_ = 0;
  /// The length or area that is selected although `where` fails, and that is omitted although it holds.
  double wrongly_selected_ = 0;
  double wrongly_omitted_ = 0;
  /// The farthest that a wrongly treated point lies from the rightly treated points of its face.
  double max_distance_ = 0;
  Point farthest_point_;
};

} // namespace

std::vector<int> faces_named(const SourceText& name, const mesh::Mesh& mesh) {
  const std::vector<int> ids = part_ids_named(name.text, mesh);
  const bool means_all = ids.empty();
  if (means_all && name.text != "all")
    refuse_unknown_part(name, mesh);
  std::vector<int> faces;
  for (int index = 0; index < count(mesh.faces); ++index) {
    const mesh::Face& face = mesh.faces[index];
    const bool is_in_part = std::ranges::find_first_of(ids, face.groups) != ids.end();
    if (is_in_part && face.is_periodic)
      throw InputError(
          fmt::format("{}: part '{}' is periodic at {}. In 'on', name each side by itself in place of this "
                      "part. A periodic side takes a condition only as a whole, without 'where'.",
                      name.place, name.text, describe_centre(face, mesh)));
    if (is_in_part && !face.on_boundary())
      throw InputError(
          fmt::format("{}: part '{}' lies inside the domain, at {}. Conditions hold on the boundary "
                      "only: leave this part out, or narrow the group in the mesh.",
                      name.place, name.text, describe_centre(face, mesh)));
    if (is_in_part || (means_all && face.on_boundary()))
      faces.push_back(index);
  }
  return faces;
}

std::optional<PeriodicPart> periodic_part_named(const SourceText& name, const mesh::Mesh& mesh) {
  const std::vector<int> ids = part_ids_named(name.text, mesh);
  std::set<std::vector<int>> named;
  for (const mesh::Face& face : mesh.faces)
    if (std::ranges::find_first_of(ids, face.groups) != ids.end())
      named.insert(face.nodes);
  for (int period = 0; period < count(mesh.periods); ++period) {
    std::set<std::vector<int>> first;
    std::set<std::vector<int>> second;
    for (const int face : mesh.periods[period].faces) {
      first.insert(mesh.faces[face].nodes);
      second.insert(mesh.periods[period].shifted(mesh.faces[face].nodes));
    }
    if (named == first || named == second)
      return PeriodicPart{period, named == first, mesh::centroid(mesh, *named.begin())};
  }
  return std::nullopt;
}

std::set<int> faces_on(const BoundaryEntry& entry, const mesh::Mesh& mesh) {
  const std::vector<SourceText> all{{.text = "all", .place = entry.place}};
  std::set<int> faces;
  for (const SourceText& name : entry.on.empty() ? all : entry.on)
    for (const int face : faces_named(name, mesh))
      faces.insert(face);
  return faces;
}

std::set<int> select_faces(const BoundaryEntry& entry, const mesh::CoarseMesh& coarse_mesh, Scope& scope,
                           std::vector<std::string>& warnings) {
  std::set<int> named = faces_on(entry, coarse_mesh.input);
  if (!entry.where)
    return named;
  const Tensor test = scope.expression(*entry.where);
  if (any_has(test.entries, uses::time))
    fail_in(*entry.where, "'where' cannot depend on the time. Let the values in the condition depend on it.");
  if (test.rank() != 0 || test.entries[0].has(uses::field))
    fail_in(*entry.where, "'where' must be one comparison of coordinates, as in \"x > 1 - 1e-9\".");
  const Tape where({with_positions(test.entries[0], Symbol::Kind::on_boundary)});

  std::map<int, std::vector<mesh::Subface>> pieces_by_face;
  for (const mesh::Subface& piece : mesh::boundary_faces(coarse_mesh))
    pieces_by_face[mesh::input_face_of(coarse_mesh, piece)].push_back(piece);
  std::set<int> selected;
  SelectionError error(coarse_mesh, where);
  for (const int face : named) {
    const std::vector<mesh::Subface>& pieces = pieces_by_face.at(face);
    const bool is_selected = evaluate(where, input_face_centre(coarse_mesh, pieces[0]))[0][0] != 0;
    if (is_selected)
      selected.insert(face);
    if (coarse_mesh.dim() > 1)
      error.add_face(pieces, is_selected);
  }
  if (selected.empty())
    fail_in(*entry.where,
            "this selects no face of the boundary. It is tested at the centres of faces: allow for "
            "rounding, as in \"x > 1 - 1e-9\". A condition at a single point goes in a [[point]] table.");
  if (!error.is_zero())
    warnings.push_back(error.warning(*entry.where, selected));
  return selected;
}

std::string describe_faces(const std::vector<int>& faces, const mesh::Mesh& mesh) {
  // By part: the number of its faces, and of those among `faces`.
  std::map<int, int> n_faces;
  std::map<int, int> n_listed;
  for (const mesh::Face& face : mesh.faces)
    for (const int id : face.groups)
      ++n_faces[id];
  for (const int face : faces)
    for (const int id : mesh.faces[face].groups)
      ++n_listed[id];
  // A face in several parts goes by the smallest, which says most about where it is.
  std::set<std::string> names;
  for (const int face : faces) {
    if (mesh.faces[face].groups.empty())
      continue;
    const int id = std::ranges::min(mesh.faces[face].groups, {}, [&](int part) { return n_faces[part]; });
    const std::string name = mesh.parts.at(id).empty() ? std::to_string(id) : mesh.parts.at(id);
    names.insert(n_listed[id] < n_faces[id] ? "some of " + name : name);
  }
  std::vector<std::string> words(names.begin(), names.end());
  const auto unnamed = std::ranges::find_if(faces, [&](int face) { return mesh.faces[face].groups.empty(); });
  if (unnamed != faces.end())
    words.push_back("faces such as the one at " + describe_centre(mesh.faces[*unnamed], mesh));
  return joined(words);
}

} // namespace pinncheck::problem
