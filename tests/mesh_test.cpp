#include "fixtures.h"
#include "io/meshes/mesh_file.h"
#include "mesh/locate.h"
#include "support/files.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(mesh_test)

double volume(const mesh::CoarseMesh& coarse_mesh) {
  double sum = 0;
  for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh))
    for (const double weight : mesh::mapped_quadrature(coarse_mesh, box, gauss(4)).JxW)
      sum += weight;
  return sum;
}

/// The volume again, by the divergence theorem.
double enclosed(const mesh::CoarseMesh& coarse_mesh) {
  double sum = 0;
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh)) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, side, gauss(4));
    for (int q = 0; q < at.size(); ++q)
      sum += at.JxW[q] * dot(at.x[q], at.normal[q]) / coarse_mesh.dim();
  }
  return sum;
}

BOOST_AUTO_TEST_CASE(boxes_fill_the_domain) {
  std::vector<std::tuple<mesh::Mesh, double, double>> cases;
  for (const Cells cells : {Cells::lines, Cells::triangles, Cells::quadrilaterals, Cells::mixed,
                            Cells::tetrahedra, Cells::hexahedra})
    cases.emplace_back(box_mesh(cells, 3, 0.15), 1, 1e-13);
  for (const auto& [name, size] : std::map<std::string, double>{
           {"interval", 1}, {"square", 1}, {"lshape", 3}, {"notched", 1.94}, {"cube", 1}, {"fichera", 7}})
    cases.emplace_back(stored_mesh(name), size, 1e-11);
  cases.emplace_back(stored_mesh("disk"), pi, 1e-4);
  for (const auto& [mesh, size, tolerance] : cases) {
    const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(mesh);
    BOOST_TEST(std::abs(volume(coarse_mesh) - size) < tolerance, mesh.source);
    BOOST_TEST(std::abs(enclosed(coarse_mesh) - size) < tolerance, mesh.source);
  }
}

BOOST_AUTO_TEST_CASE(points_are_located) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(stored_mesh("lshape"));
  const std::vector<Point> points{{-0.3, 0.77, 0}, {0, 0, 0}, {1, -1, 0}, {0.01, 0.01, 0}};
  const auto places = mesh::locate(coarse_mesh, points);
  for (int i = 0; i < 3; ++i)
    BOOST_TEST(length(mesh::mapped_point(coarse_mesh, mesh::Subcell{places[i].value().coarse_cell},
                                         places[i].value().unit)
                          .x[0] -
                      points[i]) < 1e-12);
  BOOST_TEST(!places[3]);
}

std::string msh(const std::vector<std::string>& elements, const std::string& last_node = "0 1 0") {
  return fmt::format("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n2\n1 5 \"wall\"\n2 7 "
                     "\"steel\"\n$EndPhysicalNames\n$Nodes\n4\n"
                     "10 0 0 0\n3 1 0 0\n25 1 1 0\n8 {}\n$EndNodes\n$Elements\n{}\n{}\n$EndElements\n",
                     last_node, elements.size(), joined(elements, "\n"));
}

BOOST_AUTO_TEST_CASE(groups_belong_to_elements) {
  TemporaryFolder folder;
  folder.store("m.msh.opt", "Exit;\n");
  // One entity for all, as converters write it, and one cell in two groups.
  const mesh::Mesh mesh =
      io::read_mesh(folder.store("m.msh", msh({"1 2 2 7 1 10 3 25", "2 2 2 9 1 10 8 25", "3 2 2 7 1 10 8 25",
                                               "4 1 2 5 1 10 3", "5 1 2 6 1 3 25"})));
  BOOST_TEST(mesh.cells.size() == 2);
  BOOST_TEST(mesh.cells[0].groups.size() + mesh.cells[1].groups.size() == 3);
  BOOST_TEST(mesh.regions.at(7) == "steel");
  BOOST_TEST(problem::faces_named({"wall", ""}, mesh).size() == 1);
  BOOST_TEST(problem::faces_named({"6", ""}, mesh).size() == 1);
}

BOOST_AUTO_TEST_CASE(bad_meshes_are_refused) {
  TemporaryFolder folder;
  const std::vector<std::string> two{"1 2 2 7 1 10 3 25", "2 2 2 7 1 10 25 8"};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"Exit;\n", "not a Gmsh mesh"},
      {msh(two).substr(0, 170), "truncated"},
      {msh(two, "0.5 0.5 0"), "element 2"},
      {msh(two, "0.9 0.1 0"), "folded"},
      {msh(two, "0 1 1"), "plane z = 0"},
      {msh({"1 2 2 7 1 10 3 9999"}), "9999"},
      {msh({"1 1 2 5 1 10 3", "2 1 2 5 1 3 25"}), "physical surface"},
      {msh({"1 3 2 7 1 10 3 25 8"}, "0.8 0.2 0"), "degenerate"}};
  for (const auto& entry : cases)
    check_mentions(
        message_of([&] { mesh::make_coarse_mesh(io::read_mesh(folder.store("m.msh", entry.first))); }),
        {"m.msh", entry.second});
}

BOOST_AUTO_TEST_SUITE_END()
