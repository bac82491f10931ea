#include "fixtures.h"
#include "io/meshes/mesh_file.h"
#include "mesh/interface.h"
#include "mesh/mapped_points.h"
#include "support/files.h"

#include <boost/algorithm/string/replace.hpp>

using namespace pinncheck;
using namespace pinncheck::testing;

/// What each format says of coordinates, kinds of cells and groups, judged by closed forms of volumes and
/// positions.
BOOST_AUTO_TEST_SUITE(mesh_groups_test)

/// The quadrature is exact for these cells. So a volume of about 1 is off only by the rounding of a sum of
/// some hundred terms, and for the stored hexahedra by that of their printed coordinates too.
constexpr double rounding = 1e-13;
constexpr double printed_rounding = 1e-12;

std::filesystem::path stored(const std::string& name) {
  return PROJECT_FOLDER "/tests/data/meshes/" + name;
}

mesh::Mesh mesh_from(const std::string& name, const std::string& text) {
  TemporaryFolder folder;
  return io::read_mesh(folder.store(name, text));
}

std::string refusal(const std::string& name, const std::string& text) {
  return message_of([&] { mesh_from(name, text); });
}

std::string replaced(const std::string& text, const std::string& from, const std::string& to) {
  BOOST_TEST_REQUIRE(text.find(from) != std::string::npos);
  return boost::replace_first_copy(text, from, to);
}

/// A stored file with one change.
std::string edited(const std::string& name, const std::string& from, const std::string& to) {
  return replaced(read_file(stored(name), "test"), from, to);
}

double volume(const mesh::Mesh& mesh) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(mesh);
  double sum = 0;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh))
    for (const double weight : mesh::mapped_quadrature(coarse_mesh, cell, gauss(4)).JxW)
      sum += weight;
  return sum;
}

const std::string no_members = "(no members)";

/// The opposite corners of the bounding box of the cells or faces in a group, given by its name or number.
template <class Item>
std::string bounds_of(const mesh::Mesh& mesh, const std::vector<Item>& items,
                      const std::map<int, std::string>& groups, const std::string& name) {
  std::vector<Point> points;
  for (const auto& [id, group_name] : groups)
    for (const Item& item : items)
      if ((group_name == name || std::to_string(id) == name) && contains(item.groups, id))
        for (const int node : item.nodes)
          points.push_back(mesh.nodes[node] + Point()); // The sum turns -0 into 0.
  if (points.empty())
    return no_members;
  const mesh::BoundingBox bounds = mesh::bounding_box_of(points);
  return describe(bounds.lower, mesh.dim) + describe(bounds.upper, mesh.dim);
}

std::string part(const mesh::Mesh& mesh, const std::string& name) {
  return bounds_of(mesh, mesh.faces, mesh.parts, name);
}

std::string region(const mesh::Mesh& mesh, const std::string& name) {
  return bounds_of(mesh, mesh.cells, mesh.regions, name);
}

const std::string left = "(0, 0)(0, 1)";
const std::string right = "(1, 0)(1, 1)";

BOOST_AUTO_TEST_CASE(curved_hexahedra_keep_their_shape) {
  // The integral of 1 + x^2 over the unit square.
  for (const std::string name : {"hex20", "hex27"})
    for (const std::string ending : {".unv", ".mesh", ".inp", ".xdmf"}) {
      const mesh::Mesh mesh = io::read_mesh(stored(name + ending));
      BOOST_TEST(std::abs(volume(mesh) - 4.0 / 3) < printed_rounding, name + ending);
      BOOST_TEST(mesh.warnings.empty());
      BOOST_TEST_REQUIRE(!mesh.parts.empty());
      BOOST_TEST(part(mesh, std::to_string(mesh.parts.begin()->first)) == "(0, 0, 0)(1, 1, 0)");
    }
  BOOST_TEST(std::abs(volume(mesh_from("m.mesh", edited("hex27.mesh", "Hexahedra", "HexahedraQ2"))) -
                      4.0 / 3) < printed_rounding);
}

BOOST_AUTO_TEST_CASE(partitions_change_no_group) {
  for (const std::string name : {"parted_msh22.msh", "parted_msh41.msh"}) {
    const mesh::Mesh mesh = io::read_mesh(stored(name));
    BOOST_TEST(part(mesh, "left") == left);
    BOOST_TEST(region(mesh, "square") == "(0, 0)(1, 1)");
    BOOST_TEST(mesh.parts.size() == 4);
  }
}

BOOST_AUTO_TEST_CASE(universal_files_give_their_groups) {
  const mesh::Mesh mesh = io::read_mesh(stored("salome.unv"));
  BOOST_TEST(part(mesh, "cold") == left);
  BOOST_TEST(part(mesh, "1") == left);
  BOOST_TEST(part(mesh, "hot") == right);
  BOOST_TEST(region(mesh, "steel") == "(0.5, 0)(1, 1)");
  const std::string text = read_file(stored("salome.unv"), "test");
  BOOST_TEST(
      part(mesh_from("m.unv", text + "    -1\n  2417\n9 0 0 0 0 0 0 3\nthe top\n7 5 7 6 7 9\n    -1\n"),
           "the top") == "(0, 1)(1, 1)");
  check_mentions(refusal("m.unv", text + "    -1\n  2412\n20 119 1 1 7 5\n1 2 3 4 5\n    -1\n"),
                 {"element 20", "descriptor 119"});
  check_mentions(refusal("m.unv", text.substr(0, text.size() - 20)), {"truncated"});
}

BOOST_AUTO_TEST_CASE(medit_files_lose_no_cells) {
  // The parabola under the triangle adds 2/3 * 1 * 0.15.
  const std::string head = "# comment\nMeshVersionFormatted 2\nDimension 2\nVertices 6\n0 0 4\n1 0 4\n0 1 4\n"
                           ".5 -.15 0\n.5 .5 0\n0 .5 0\nCorners 1 1\nEdgesP2 1\n1 3 6 8\n";
  for (const std::string cells :
       {"TrianglesP2 1\n1 2 3 4 5 6 7\n",
        "TrianglesP2Ordering 6\n2 0 0 1 1 0 0 2 0 1 0 1 0 1 1 0 0 2\nTrianglesP2 1\n1 4 2 6 5 3 7\n"}) {
    const mesh::Mesh mesh = mesh_from("m.mesh", head + cells + "End\n");
    BOOST_TEST(std::abs(volume(mesh) - 0.6) < rounding);
    BOOST_TEST(part(mesh, "8") == left);
    BOOST_TEST(mesh.warnings.empty());
  }
  const std::string plain = head + "Triangles 1\n1 2 3 0\n";
  check_mentions(refusal("m.mesh", plain + "Pyramids 1\n1 2 3 4 5 0\nEnd"), {"m.mesh:16", "pyramids"});
  check_mentions(refusal("m.mesh", plain + "1 2\nEnd"), {"m.mesh:14", "triangles"});
  BOOST_TEST(mentions(mesh_from("m.mesh", plain + "Novelties 1 1\nEnd").warnings, "novelties"));
}

BOOST_AUTO_TEST_CASE(abaqus_names_and_numbers_have_scopes) {
  const mesh::Mesh mesh = io::read_mesh(stored("assembly.inp"));
  BOOST_TEST(part(mesh, "Set-1") == left);
  BOOST_TEST(part(mesh, "Part-1-1.Set-1") == right);
  BOOST_TEST(mentions(mesh.warnings, "Part-1-1.Set-1"));
  const mesh::Mesh extended = mesh_from("m.inp", edited("assembly.inp", "*End Assembly", R"(*Node
1, -3, -3
*Nset, nset=RP
1, Part-1-1.4
*Element, type=MASS, elset=Weight
1, 1
*Elset, elset=Edge,
 instance=Part-1-1, gen
2, 4, 2
*Nset, nset=Edge
part-1-1.set-1
*Nset, nset=Half, elset=EDGE
*Surface, name=Skin
edge,
*Surface, type=NODE, name=Cloud
SET-1, 1.
*End Assembly)"));
  BOOST_TEST(std::abs(volume(extended) - 1) < rounding);
  BOOST_TEST(part(extended, "RP") == no_members);
  BOOST_TEST(region(extended, "Weight") == no_members);
  BOOST_TEST(part(extended, "Edge") == right);
  BOOST_TEST(part(extended, "Cloud") == left);
  for (const std::string& half : {region(extended, "Edge"), part(extended, "Half"), part(extended, "Skin")})
    BOOST_TEST(half == "(0.5, 0)(1, 1)");
  BOOST_TEST(mentions(extended.warnings, "MASS"));
}

BOOST_AUTO_TEST_CASE(abaqus_nodes_are_placed) {
  const std::string cell = "*Element, type=S3R, elset=c\n1, 1, 2, 3\n";
  const std::map<std::string, std::string> cases{
      {"*Node\n1\n2, 2\n3, , 1\n", "(0, 0)(2, 1)"},
      {"*NODE, SYSTEM=C\n1, 1, 0\n2, 2, 90\n3, 3, 180\n", "(-3, 0)(1, 2)"},
      {"*System\n1, 1, 0, 1, 2, 0\n*Node\n1, 0, 0\n2, 2, 0\n3, 0, 1\n", "(0, 1)(1, 3)"},
      {"*System\n0, 0, 0, 1, 0, 0\n0, 0, -1\n*Node, system=S\n1, 0\n2, 2, 0, 0\n3, 1, 0, 90\n",
       "(0, 0)(2, 1)"}};
  for (const auto& [nodes, corners] : cases)
    BOOST_TEST(region(mesh_from("m.inp", nodes + cell), "c") == corners);
  // The right edge is translated to x = 3, and then rotated by a right angle about the origin.
  const mesh::Mesh moved = mesh_from(
      "m.inp", edited("assembly.inp", "*End Instance", "2, 0, 0\n0, 0, 0, 0, 0, 1, 90\n*End Instance"));
  BOOST_TEST(part(moved, "Part-1-1.Set-1") == "(-1, 3)(0, 3)");
}

BOOST_AUTO_TEST_CASE(abaqus_lines_of_blank_fields_are_passed_over) {
  const mesh::Mesh mesh =
      mesh_from("m.inp", "*Node\n1, 0, 0\n2, 1, 0\n3, 0, 1\n*Element, type=CPS3\n1, 1, 2, 3\n"
                         "*Surface, name=s\n,\r,\n1, S3\n");
  BOOST_TEST(part(mesh, "s") == left);
}

BOOST_AUTO_TEST_CASE(abaqus_keywords_that_change_the_mesh_are_not_ignored) {
  const std::string text = read_file(stored("assembly.inp"), "test");
  for (const std::string keyword : {"*NMAP, type=scale", "*Elcopy", "*Include, input=a.inp", "*Imperfection",
                                    "*Element, type=CINPE4", "*Element, type=C3D6", "*Node, input=b.inp"})
    check_mentions(refusal("m.inp", keyword + "\n" + text), {"m.inp:1", "not supported"});
  check_mentions(refusal("m.inp", text + "*Instance, name=B, part=Part-1\n*End Instance\n"),
                 {"more than one"});
  BOOST_TEST(mentions(mesh_from("m.inp", text + "*Tie, name=t\na, b\n").warnings, "*tie is not applied"));
}

BOOST_AUTO_TEST_CASE(xdmf_gives_its_tags) {
  const mesh::Mesh mesh = io::read_mesh(stored("square.xdmf"));
  BOOST_TEST(mesh.cells.size() == 8);
  BOOST_TEST(part(mesh, "3") == left);
  BOOST_TEST(part(mesh, "4") == right);
  BOOST_TEST(region(mesh, "2") == "(0.5, 0)(1, 1)");
  check_mentions(refusal("m.xdmf", read_file(stored("square.xdmf"), "test")),
                 {"square.h5", "cannot be opened"});
  check_mentions(refusal("m.xdmf", edited("square.xdmf", "square.h5:/Mesh/mesh/g", "../square.h5:/")),
                 {"outside"});
}

BOOST_AUTO_TEST_CASE(xdmf_grids_share_one_geometry) {
  const auto tags = [](const std::string& name, const std::string& nodes) {
    return fmt::format(R"(<Grid><Geometry Reference="XML">/Xdmf/Domain/Grid/Geometry</Geometry>
<Topology Type="PolyLine" BaseOffset="1"><DataItem>{}</DataItem></Topology>
<Attribute Name="{}" Center="Cell"><DataItem>5</DataItem></Attribute></Grid>)",
                       nodes, name);
  };
  const std::string head = R"x(<Xdmf><Domain><Grid>
<Geometry GeometryType="X_Y"><DataItem>0 1 1 0</DataItem><DataItem>0 0 1 1</DataItem></Geometry>
<Topology TopologyType="Mixed"><DataItem Dimensions="9">4 0 1 2 3 3 0 2 3</DataItem></Topology></Grid>
<Grid GridType="Collection" CollectionType="Temporal"><Grid>
<xi:include xpointer="xpointer(/Xdmf/Domain/Grid[1]/*[self::Topology or self::Geometry])"/>
<Attribute Name="u" Center="Cell"><DataItem>1 2</DataItem></Attribute></Grid></Grid>)x";
  const std::string text = head + tags("walls", "1 4") + tags("ports", "2 3") + "</Domain></Xdmf>";
  const mesh::Mesh mesh = mesh_from("m.xdmf", text);
  BOOST_TEST(std::abs(volume(mesh) - 1) < rounding);
  BOOST_TEST(mesh.regions.empty());
  BOOST_TEST(part(mesh, "5") == left);
  BOOST_TEST(part(mesh, "ports:5") == right);
  check_mentions(refusal("m.xdmf", replaced(text, "\"9\"", "\"12\"")), {"Dimensions"});
  check_mentions(refusal("m.xdmf", replaced(text, ">4 0", ">8 0")), {"type 8", "not supported"});
  check_mentions(refusal("m.xdmf", replaced(text, R"( Reference="XML">/Xdmf/Domain/Grid/Geometry)",
                                            "><DataItem>0 0 0</DataItem>")),
                 {"several meshes"});
}

BOOST_AUTO_TEST_SUITE_END()
