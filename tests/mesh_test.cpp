// Coarse meshes and their mappings: volumes, point location, physical derivatives, and meshes that are
// refused.

#include "expression/calculus.h"
#include "expression/steps.h"
#include "fixtures.h"
#include "io/meshes/mesh_file.h"
#include "mesh/cell_shape.h"
#include "mesh/element_types.h"
#include "mesh/locate.h"
#include "mesh/periodic.h"
#include "mesh/raw_mesh.h"
#include "support/files.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(mesh_test)

/// Four Gauss points integrate the Jacobian of a second-order cell exactly.
double measure_of(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& entities) {
  double sum = 0;
  for (const mesh::CellOrFace& entity : entities)
    for (const double weight : mesh::mapped_quadrature(coarse_mesh, entity, gauss(4)).JxW)
      sum += weight;
  return sum;
}

/// The volume by the divergence theorem: the integral of x . n / dim over the boundary.
double enclosed_volume(const mesh::CoarseMesh& coarse_mesh) {
  double sum = 0;
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh)) {
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, face, gauss(4));
    for (int q = 0; q < points.size(); ++q)
      sum += points.JxW[q] * dot(points.x[q], points.normal[q]) / coarse_mesh.dim();
  }
  return sum;
}

void check_volume(const mesh::Mesh& input, double volume, double tolerance) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(input);
  BOOST_TEST(std::abs(measure_of(coarse_mesh, mesh::all_coarse_cells(coarse_mesh)) - volume) < tolerance,
             input.source);
  BOOST_TEST(std::abs(enclosed_volume(coarse_mesh) - volume) < tolerance, input.source);
}

BOOST_AUTO_TEST_CASE(coarse_cells_fill_the_domain) {
  // The rounding of a long sum.
  for (const Cells cells : {Cells::lines, Cells::triangles, Cells::quadrilaterals, Cells::mixed,
                            Cells::tetrahedra, Cells::hexahedra})
    check_volume(box_mesh(cells, 3, 0.15), 1, 1e-13);
  // The rounding that the mesh generator left in the nodes.
  for (const auto& [name, volume] : std::map<std::string, double>{
           {"interval", 1}, {"square", 1}, {"lshape", 3}, {"notched", 1.94}, {"cube", 1}, {"fichera", 7}})
    check_volume(stored_mesh(name), volume, 1e-11);
  // The edges are parabolas, and no arcs.
  check_volume(stored_mesh("disk"), pi, 1e-4);
}

BOOST_AUTO_TEST_CASE(points_are_located) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(stored_mesh("lshape"));
  // In the interior, at the re-entrant corner and at a convex one. Newton's method ends at rounding.
  for (const Point& x : {Point(-0.3, 0.77, 0), Point(0, 0, 0), Point(1, -1, 0)}) {
    const mesh::Location location = mesh::locate(coarse_mesh, {x}).at(0).value();
    const Point image =
        mesh::mapped_point(coarse_mesh, mesh::Subcell{location.coarse_cell}, location.unit).x[0];
    BOOST_TEST(length(image - x) < 1e-12);
  }
  BOOST_TEST(!mesh::locate(coarse_mesh, {Point(0.01, 0.01, 0)}).at(0));
}

/// One line, quadrilateral or hexahedron of order 1 or 2, with its nodes where `mapping` puts them.
mesh::CoarseMesh single_cell(const Exprs& mapping, int order) {
  const int dim = count(mapping);
  const std::array gmsh_types = order == 1 ? std::array{1, 3, 5} : std::array{8, 10, 12};
  const mesh::Cell reference_cell{.nodes = std::vector<int>(1 << dim)};
  mesh::RawMesh raw;
  mesh::Element element{.type = gmsh_types.at(dim - 1)};
  for (const mesh::Corners corners : mesh::element_type(element.type)->nodes) {
    element.nodes.push_back(count(element.nodes));
    std::ranges::copy(values_at(Tape(mapping), mesh::reference_centroid(reference_cell, dim, corners)),
                      raw.nodes[element.nodes.back()].begin());
  }
  raw.elements = {element};
  return mesh::make_coarse_mesh(mesh::connect(raw, "cell"));
}

/// A mapping of degree `order` in each of the variables `t`. Its terms couple all of them, up to the highest
/// degree.
Exprs distorted_mapping(const Exprs& t, int order) {
  Exprs mapping;
  for (int i = 0; i < count(t); ++i) {
    Expr product = 0.1 + 0.05 * i;
    for (int axis = 0; axis < count(t); ++axis) {
      const double curvature = order == 1 ? 0 : 0.4 - 0.3 * ((i + axis) % 3);
      product = product * (0.3 + t[axis] + curvature * t[axis] * t[axis]);
    }
    mapping.push_back((1 + 0.5 * i) * t[i] + 0.2 * t[(i + 1) % count(t)] + product);
  }
  return mapping;
}

/// Each derivative of exp(k . x) multiplies it by a component of k. Its derivatives by the subcell's
/// coordinates come from symbolic differentiation of the composition, which has no code in common with
/// `to_physical`.
void check_physical_derivatives(int dim, int mapping_order, int order, std::optional<mesh::LocalFace> face) {
  const std::array wave_vectors{Point(0.7, -1.3, 0.4), Point(-0.5, 0.6, 1.1)};
  mesh::Subcell subcell{.size = 0.25};
  Exprs unit_coordinates;
  Exprs on_subcell;
  for (int axis = 0; axis < dim; ++axis) {
    subcell.lower[axis] = 0.25 * (axis + 1);
    unit_coordinates.push_back(coordinate(axis));
    on_subcell.push_back(subcell.lower[axis] + subcell.size * coordinate(axis));
  }
  const mesh::CoarseMesh coarse_mesh =
      single_cell(distorted_mapping(unit_coordinates, mapping_order), mapping_order);
  BOOST_TEST_REQUIRE(coarse_mesh.cells.at(0).mapping.degree == mapping_order);
  const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, {subcell, face}, gauss(2), order);
  BOOST_TEST_REQUIRE(points.size() == 1 << (face ? dim - 1 : dim));

  Exprs functions;
  for (const Point& k : wave_vectors)
    functions.push_back(
        call(Op::exp, dot(Exprs(k.begin(), k.begin() + dim), distorted_mapping(on_subcell, mapping_order))));
  const Tape tape(with_partials(functions, dim, order));
  const Grid grid = mesh::relative_to(subcell, dim, points.grid);
  Jets jets = Jets::zero(dim, order, count(functions), points.size());
  for (int q = 0; q < points.size(); ++q) {
    const std::vector<double> values = values_at(tape, mesh::grid_point(grid, q));
    for (int row = 0; row < count(values); ++row)
      jets.table[row][q] = values[row];
  }

  const Jets physical = mesh::to_physical(jets, points, subcell.size);
  for (int function = 0; function < count(functions); ++function)
    for (const Partial& partial : partials_up_to(dim, order))
      for (int q = 0; q < points.size(); ++q) {
        const Point& k = wave_vectors[function];
        double expected = std::exp(dot(k, points.x[q]));
        for (const int axis : partial)
          expected *= k[axis];
        // Rounding only: the terms that cancel are some hundred times the result.
        BOOST_TEST(physical.row(function, partial_position(dim, partial))[q] == expected,
                   boost::test_tools::tolerance(1e-10));
      }
}

BOOST_AUTO_TEST_CASE(physical_derivatives_reach_order_four) {
  for (const int dim : {1, 2, 3})
    for (const int mapping_order : {1, 2})
      for (const int order : {2, 3, 4})
        BOOST_TEST_CONTEXT(dim << "D, mapping of degree " << mapping_order << ", order " << order) {
          check_physical_derivatives(dim, mapping_order, order, std::nullopt);
          check_physical_derivatives(dim, mapping_order, order, mesh::LocalFace{2 * dim - 1});
        }
}

BOOST_AUTO_TEST_CASE(too_few_derivatives_of_the_mapping_are_noticed) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::quadrilaterals, 1));
  const auto convert = [&](int order, const mesh::MappedPoints& points) {
    return mesh::to_physical(Jets::zero(2, order, 1, 1), points, 1);
  };
  const mesh::Subcell cell;
  BOOST_CHECK_THROW(convert(3, mesh::mapped_point(coarse_mesh, cell, {})), std::logic_error);
  BOOST_CHECK_THROW(convert(4, mesh::mapped_point(coarse_mesh, cell, {}, 3)), std::logic_error);
  BOOST_CHECK_NO_THROW(convert(4, mesh::mapped_point(coarse_mesh, cell, {}, 4)));
}

BOOST_AUTO_TEST_CASE(a_face_that_does_not_exist_is_noticed) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::quadrilaterals, 1));
  for (const int number : {-1, 4, 6}) {
    const mesh::Subface face{{}, {number}};
    BOOST_CHECK_THROW(mesh::mapped_quadrature(coarse_mesh, face, gauss(1)), std::logic_error);
    BOOST_CHECK_THROW(mesh::mapped_point(coarse_mesh, face, {}), std::logic_error);
  }
}

BOOST_AUTO_TEST_CASE(periodic_faces_cover_the_first_part) {
  mesh::Mesh input = box_mesh(Cells::triangles, 3);
  mesh::add_period(input, problem::faces_named({"left", ""}, input),
                   problem::faces_named({"right", ""}, input), "", "");
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(input);
  const std::vector<mesh::Subface> faces = mesh::periodic_faces(coarse_mesh, coarse_mesh.input.periods.at(0));
  BOOST_TEST(measure_of(coarse_mesh, faces) == 1, boost::test_tools::tolerance(1e-14));
  for (const mesh::Subface& face : faces)
    BOOST_TEST(mesh::mapped_quadrature(coarse_mesh, face, gauss(1)).x[0][0] == 0);
}

BOOST_AUTO_TEST_CASE(the_bounding_box_follows_a_curved_face) {
  // The unit square with a parabola on top, which rises to 1.25 in its middle.
  const Expr x = coordinate(0);
  const mesh::BoundingBox bounds =
      mesh::domain_bounding_box(single_cell({x, coordinate(1) * (1.0 + x * (1.0 - x))}, 2));
  BOOST_TEST(length(bounds.lower) < 1e-14);
  BOOST_TEST(length(bounds.upper - Point(1, 1.25, 0)) < 1e-14);
}

/// A Gmsh file with these elements. Its nodes 10, 3, 25 and 8 go round the unit square, unless the last is
/// moved.
std::string msh(const std::vector<std::string>& elements, const std::string& last_node = "0 1 0") {
  return fmt::format("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n2\n1 5 \"wall\"\n2 7 "
                     "\"steel\"\n$EndPhysicalNames\n$Nodes\n4\n"
                     "10 0 0 0\n3 1 0 0\n25 1 1 0\n8 {}\n$EndNodes\n$Elements\n{}\n{}\n$EndElements\n",
                     last_node, elements.size(), joined(elements, "\n"));
}

BOOST_AUTO_TEST_CASE(groups_belong_to_elements) {
  TemporaryFolder folder;
  // Gmsh would run this script if it opened the mesh where it lies.
  folder.store("m.msh.opt", "Exit;\n");
  // One entity for all, as converters write it, and one cell in two groups.
  const mesh::Mesh mesh =
      io::read_mesh(folder.store("m.msh", msh({"1 2 2 7 1 10 3 25", "2 2 2 9 1 10 8 25", "3 2 2 7 1 10 8 25",
                                               "4 1 2 5 1 10 3", "5 1 2 6 1 3 25"})));
  BOOST_TEST_REQUIRE(mesh.cells.size() == 2);
  BOOST_TEST(mesh.cells[0].groups.size() + mesh.cells[1].groups.size() == 3);
  BOOST_TEST(mesh.regions.at(7) == "steel");
  BOOST_TEST(problem::faces_named({"wall", ""}, mesh).size() == 1);
  BOOST_TEST(problem::faces_named({"6", ""}, mesh).size() == 1);
}

BOOST_AUTO_TEST_CASE(bad_meshes_are_refused) {
  TemporaryFolder folder;
  const auto check_refused = [&](const std::string& text, const std::string& words) {
    check_mentions(message_of([&] { mesh::make_coarse_mesh(io::read_mesh(folder.store("m.msh", text))); }),
                   {"m.msh", words});
  };
  const std::vector<std::string> two_triangles{"1 2 2 7 1 10 3 25", "2 2 2 7 1 10 25 8"};
  check_refused("", "empty");
  check_refused("Exit;\n", "not a Gmsh mesh");
  check_refused(msh(two_triangles).substr(0, 170), "truncated");
  check_refused(msh(two_triangles, "0.5 0.5 0"), "element 2");
  check_refused(msh(two_triangles, "0.9 0.1 0"), "folded");
  check_refused(msh(two_triangles, "0 1 1"), "plane z = 0");
  check_refused(msh({"1 2 2 7 1 10 3 9999"}), "9999");
  check_refused(msh({"1 1 2 5 1 10 3", "2 1 2 5 1 3 25"}), "physical surface");
  check_refused(msh({"1 3 2 7 1 10 3 25 8"}, "0.8 0.2 0"), "degenerate");
}

BOOST_AUTO_TEST_SUITE_END()
