#include "problem/face_selection.h"

#include "mesh/interface.h"
#include "problem/conditions.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

/// Relative to the domain: a test that changes this close to the edge of a face is taken to change on it.
/// That covers the room that tests leave for rounding, up to the 1e-5 of `isclose`.
constexpr double room_for_rounding = 2e-5;

/// The geometry at the centre of the face that a side lies in.
mesh::MappedPoints face_centre(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& side) {
  // Of a cell that was split, the face's centre is the far vertex of each of its sides.
  const bool is_split = coarse_mesh.cells.size() > coarse_mesh.input.cells.size();
  mesh::MappedPoints at = mesh::mapped_point(
      coarse_mesh, side, mesh::grid_point(mesh::grid_on(side, coarse_mesh.dim(), {is_split ? 1 : 0.5}), 0));
  if (coarse_mesh.cells[side.cell.coarse_cell].mapping.degree == 1)
    at.x = {middle_of(coarse_mesh.input.faces[mesh::input_face_of(coarse_mesh, side)], coarse_mesh.input)};
  at.inside = at.x;
  return at;
}

/// The midpoint rule with many points, which keeps `margin` from the ends.
Quadrature fine_rule(int dim, double margin) {
  const int points = dim == 2 ? 500 : 24;
  Quadrature rule{{}, std::vector(points, 1.0 / points)};
  for (int k = 0; k < points; ++k)
    rule.nodes.push_back(std::clamp((k + 0.5) / points, margin, 1 - margin));
  return rule;
}

/// How the faces that were taken differ from the set on which the test holds.
struct Mismatch {
  std::set<int> faces;
  /// The length or area that is taken although the test fails, and that is left although it holds.
  double too_much = 0;
  double too_little = 0;
  /// The farthest that a wrongly treated point lies from one of its face that is rightly treated.
  double distance = 0;
  Point at = {};
};

class MismatchFinder {
public:
  MismatchFinder(const mesh::CoarseMesh& coarse_mesh, const Tape& test)
      : coarse_mesh_(coarse_mesh), test_(test), room_(room_for_rounding * mesh::diameter(coarse_mesh.input)) {
  }

  void add_face(int face, const std::vector<mesh::Subface>& sides, bool is_taken) {
    if (std::all_of(sides.begin(), sides.end(), [&](const mesh::Subface& side) { return is_decided(side); }))
      return;
    std::vector<Point> right{face_centre(coarse_mesh_, sides[0]).x[0]};
    std::vector<Point> wrong;
    for (const mesh::Subface& side : sides) {
      const double margin = std::min(0.25, room_ / mesh::longest_edge(coarse_mesh_, side));
      const mesh::MappedPoints at =
          mesh::mapped_quadrature(coarse_mesh_, side, fine_rule(coarse_mesh_.dim(), margin));
      const Table holds = evaluate(test_, at);
      for (int q = 0; q < at.size(); ++q) {
        const bool is_right = (holds[0][q] != 0) == is_taken;
        (is_right ? right : wrong).push_back(at.x[q]);
        (is_taken ? result_.too_much : result_.too_little) += is_right ? 0 : at.JxW[q];
      }
    }
    for (const Point& x : wrong) {
      double nearest = HUGE_VAL;
      for (const Point& y : right)
        nearest = std::min(nearest, length(x - y));
      result_.faces.insert(face);
      if (nearest > result_.distance) {
        result_.distance = nearest;
        result_.at = x;
      }
    }
  }

  [[nodiscard]] const Mismatch& result() const { return result_; }

private:
  /// Whether interval arithmetic shows that the test has one value on a flat side.
  [[nodiscard]] bool is_decided(const mesh::Subface& side) const {
    if (coarse_mesh_.cells[side.cell.coarse_cell].mapping.degree > 1)
      return false;
    const mesh::MappedPoints corners = mesh::mapped_quadrature(coarse_mesh_, side, uniform(2));
    const Interval truth =
        enclose(test_, bounding_box(corners.x), bounding_box(corners.normal), *corners.regions)[0];
    return !truth.contains(0) || truth.magnitude() == 0;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const Tape& test_;
  double room_;
  Mismatch result_;
};

std::string describe_mismatch(const SourceText& where, const std::set<int>& taken, const Mismatch& mismatch,
                              const mesh::Mesh& mesh) {
  std::vector<Point> nodes;
  for (const int face : taken)
    for (const int node : mesh.faces[face].nodes)
      nodes.push_back(mesh.nodes[node]);
  const mesh::BoundingBox extent = mesh::bounding_box_of(nodes);
  return fmt::format("{}: where = \"{}\" changes inside {} of the mesh, and a face goes whole, by its "
                     "centre. The conditions hold on "
                     "{}, which reach from {} to {}. That takes {} of {:.2g} on which the test fails, and "
                     "leaves {:.2g} on which it "
                     "holds; it is up to {:.2g} off the test, near {}. All figures are for these faces, and "
                     "no uncertainty covers "
                     "the difference. Give a mesh with {} where the test changes.",
                     where.place, where.text, counted(count(mismatch.faces), "face"),
                     counted(count(taken), "face"), describe(extent.lower, mesh.dim),
                     describe(extent.upper, mesh.dim), mesh.dim == 2 ? "a length" : "an area",
                     mismatch.too_much, mismatch.too_little, mismatch.distance,
                     describe(mismatch.at, mesh.dim), mesh.dim == 2 ? "a node" : "edges");
}

} // namespace

Point middle_of(const mesh::Face& face, const mesh::Mesh& mesh) {
  Point offset;
  for (const int node : face.nodes)
    offset = offset + (mesh.nodes[node] - mesh.nodes[face.nodes[0]]);
  return mesh.nodes[face.nodes[0]] + (1.0 / count(face.nodes)) * offset;
}

std::set<int> faces_on(const BoundaryEntry& entry, const mesh::Mesh& mesh) {
  std::set<int> faces;
  for (const SourceText& name : entry.on.empty() ? std::vector{SourceText{"all", entry.place}} : entry.on)
    for (const int face : faces_named(name, mesh))
      faces.insert(face);
  return faces;
}

std::set<int> select_faces(const BoundaryEntry& entry, const mesh::CoarseMesh& coarse_mesh, Scope& scope,
                           std::vector<std::string>& warnings) {
  std::set<int> named = faces_on(entry, coarse_mesh.input);
  if (!entry.where)
    return named;
  const Tensor typed = scope.expression(*entry.where);
  if (typed.rank() != 0 || typed.entries[0].has(uses::field))
    fail_in(*entry.where, "'where' must be one comparison of coordinates, as in \"x > 1 - 1e-9\".");
  const Tape test({with_positions(typed.entries[0], Symbol::Kind::on_boundary)});

  std::map<int, std::vector<mesh::Subface>> sides;
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh))
    sides[mesh::input_face_of(coarse_mesh, side)].push_back(side);
  std::set<int> taken;
  MismatchFinder finder(coarse_mesh, test);
  for (const int face : named) {
    if (evaluate(test, face_centre(coarse_mesh, sides.at(face)[0]))[0][0] != 0)
      taken.insert(face);
    if (coarse_mesh.dim() > 1)
      finder.add_face(face, sides.at(face), taken.contains(face));
  }
  if (taken.empty())
    fail_in(*entry.where,
            "this selects no face of the boundary. It is tested at the centres of faces: allow for "
            "rounding, as in \"x > 1 - 1e-9\". A condition at a single point is not supported; a "
            "pressure needs none.");
  if (!finder.result().faces.empty())
    warnings.push_back(describe_mismatch(*entry.where, taken, finder.result(), coarse_mesh.input));
  return taken;
}

} // namespace pinncheck::problem
