#include "fixtures.h"
#include "io/meshes/mesh_file.h"
#include "support/files.h"

using namespace pinncheck;
using namespace pinncheck::testing;

/// One small mesh in each format: whole, truncated, and replaced by a script.
BOOST_AUTO_TEST_SUITE(mesh_formats_test)

/// The unit square as two triangles in group 7, with its bottom edge in group 5; by file name.
std::map<std::string, std::string> squares() {
  const std::string vtk = "# vtk DataFile Version 5.1\ntitle\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 4 "
                          "float\n0 0 0 1 0 0 1 1 0 0 1 0\n";
  const std::string vtk_end = "CELL_TYPES 3\n5 5 3\nCELL_DATA 3\nSCALARS heat double\nLOOKUP_TABLE "
                              "default\n0.5 1 2\nFIELD f 1\nids 1 3 int\n7 7 5\n";
  const std::string xml =
      R"(<VTKFile type="UnstructuredGrid"><UnstructuredGrid><Piece><Points><DataArray type="Float32" format="ascii">0 0 0 1 0 0 1 1 0 0 1 0</DataArray></Points>
<Cells><DataArray type="Int32" Name="connectivity" format="ascii">0 1 2 0 2 3 0 1</DataArray><DataArray type="UInt8" Name="offsets" format="binary">AwAAAA==AwYI</DataArray>
<DataArray type="UInt8" Name="types" format="binary">AwAAAAUFAw==</DataArray></Cells><CellData><DataArray type="Int8" Name="id" format="appended" offset="0"/></CellData></Piece></UnstructuredGrid>
<AppendedData encoding="raw">_)";
  const std::string inp = "** comment\n*Node\n1, 0, 0\n2, 1., 0\n3, 1, 1\n4, 0, 1\n*Element, type=CPS3, "
                          "elset=7\n1, 1, 2,\n3\n2, 1, 3, 4\n";
  return {{"old.vtk", vtk + "CELLS 3 11\n3 0 1 2\n3 0 2 3\n2 0 1\n" + vtk_end},
          {"NEW.VTK",
           vtk + "CELLS 4 8\nOFFSETS vtktypeint64\n0 3 6 8\nCONNECTIVITY vtktypeint64\n0 1 2 0 2 3 0 1\n" +
               vtk_end},
          {"a.vtu", xml + std::string("\3\0\0\0\7\7\5", 7) + "</AppendedData></VTKFile>"},
          {"nodes.inp", inp + "*Nset, nset=5, generate\n1, 2, 1\n"},
          {"surface.inp", inp + "*Elset, elset=first\n1\n*Surface, type=ELEMENT, name=5\nfirst, S1\n"},
          {"a.mesh", "MeshVersionFormatted 2\nDimension 3\nVertices\n4\n0 0 0 0\n1 0 0 0\n1 1 0 0\n0 1 0 "
                     "0\nEdges\n1\n1 2 5\nTriangles\n2\n1 2 3 7\n1 3 4 7\nEnd\n"}};
}

BOOST_AUTO_TEST_CASE(each_format_gives_its_cells_and_groups) {
  TemporaryFolder folder;
  for (const auto& [name, text] : squares())
    BOOST_TEST_CONTEXT(name) {
      const forms::Formulation formulation =
          problem_of(scalar_problem("-laplacian(u) = region(7)", {{"5", "u = 0"}}),
                     io::read_mesh(folder.store(name, text)));
      BOOST_TEST(formulation.coarse_mesh().input.cells.size() == 2);
      const auto solution = fem::solve_on(
          formulation, fem::Triangulation(formulation.coarse_mesh(), formulation.form.blocks), 2);
      // The exact solution is in the space of degree 2, so only the solver's rounding is left.
      constexpr double rounding = 1e-12;
      BOOST_TEST(l2_distance(formulation, solution.fields, formulas(formulation, {"y - y^2/2"})) < rounding);
    }
}

BOOST_AUTO_TEST_CASE(a_truncated_file_is_refused_or_has_all_its_cells) {
  TemporaryFolder folder;
  // Short enough to end within every line.
  constexpr std::size_t stride = 7;
  for (const auto& [name, text] : squares()) {
    // Abaqus announces no counts and has no end mark, so a file that ends after an element is valid.
    if (name.ends_with(".inp"))
      continue;
    int n_refused = 0;
    for (std::size_t size = 0; size < text.size(); size += stride) {
      try {
        const mesh::Mesh mesh = io::read_mesh(folder.store(name, text.substr(0, size)));
        BOOST_TEST(mesh.cells.size() == 2, name << " truncated at " << size);
      } catch (const InputError& error) {
        check_mentions(error.what(), {name});
        ++n_refused;
      }
    }
    BOOST_TEST(n_refused > 0, name);
  }
}

BOOST_AUTO_TEST_CASE(second_order_nodes_keep_their_places) {
  // In VTK's order the last node of this tetrahedron is the middle of edge 2-3. It alone is moved.
  TemporaryFolder folder;
  const mesh::Mesh mesh = io::read_mesh(
      folder.store("t.vtk", "# vtk DataFile Version 2.0\n\nASCII\nDATASET "
                            "UNSTRUCTURED_GRID\nPOINTS 10 double\n0 0 0 1 0 0 0 1 0 0 0 1\n"
                            ".5 0 0 .5 .5 0 0 .5 0 0 0 .5 .5 0 .5 0 .6 .6\nCELLS 1 11\n10 0 1 2 3 "
                            "4 5 6 7 8 9\nCELL_TYPES 1\n24\n"));
  BOOST_TEST(mesh.cells.at(0).node_offsets.size() == 1);
  BOOST_TEST(mesh.cells.at(0).node_offsets.at(0).corners == 0b1100U);
}

BOOST_AUTO_TEST_CASE(no_format_runs_a_script) {
  TemporaryFolder folder;
  const auto trace = folder.path() / "trace";
  const std::string script = fmt::format("Printf(\"ran\") > \"{}\";\n", trace.string());
  for (const std::string name : {"m.msh", "m.geo", "m.unv", "m.mesh", "m.vtk", "m.vtu", "m.inp", "m.xdmf"})
    for (const std::string& text :
         {script, "-1\n" + script + "-1\n", "MeshVersionFormatted = 1;\n" + script + "End = 1;\n"})
      check_mentions(message_of([&] { io::read_mesh(folder.store(name, text)); }), {name});
  BOOST_TEST(!std::filesystem::exists(trace));
}

BOOST_AUTO_TEST_SUITE_END()
