// The check that a mesh from a file conforms: overlaps, hanging nodes, slits and pinches.

#include "fixtures.h"
#include "mesh/raw_mesh.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(conformity_test)

constexpr std::array cell_kinds{Cells::triangles, Cells::quadrilaterals, Cells::tetrahedra, Cells::hexahedra};

/// A rectangular block with `n` cells along each axis. In 2D its z is not used.
struct Block {
  Point lower;
  Point upper;
  int n = 1;
  /// Blocks of one family have their coincident nodes in common. Those of different families have duplicates.
  int family = 0;
};

mesh::RawMesh raw_mesh(Cells kind, const std::vector<Block>& blocks) {
  const std::map<Cells, int> gmsh_types{{Cells::lines, 1},
                                        {Cells::triangles, 2},
                                        {Cells::quadrilaterals, 3},
                                        {Cells::tetrahedra, 4},
                                        {Cells::hexahedra, 5}};
  mesh::RawMesh raw;
  std::map<std::pair<int, Point>, long long> numbers;
  for (const Block& block : blocks) {
    const mesh::Mesh unit_mesh = box_mesh(kind, block.n);
    for (const mesh::Cell& cell : unit_mesh.cells) {
      mesh::Element element{.type = gmsh_types.at(kind), .number = count(raw.elements)};
      for (const int node : cell.nodes) {
        Point x;
        for (int axis = 0; axis < unit_mesh.dim; ++axis)
          x[axis] = std::lerp(block.lower[axis], block.upper[axis], unit_mesh.nodes[node][axis]);
        element.nodes.push_back(numbers.try_emplace({block.family, x}, count(numbers)).first->second);
        raw.nodes[element.nodes.back()] = x;
      }
      // From lexicographic order to Gmsh's, which goes round each quadrilateral.
      if (kind == Cells::quadrilaterals || kind == Cells::hexahedra)
        for (int k = 2; k < count(element.nodes); k += 4)
          std::swap(element.nodes[k], element.nodes[k + 1]);
      raw.elements.push_back(element);
    }
  }
  return raw;
}

/// "refused" with the message, or "accepted" with the warnings.
std::string outcome(const mesh::RawMesh& raw) {
  try {
    return "accepted " + joined(mesh::connect(raw, "m", mesh::Origin::file).warnings);
  } catch (const InputError& error) {
    return std::string("refused ") + error.what();
  }
}

/// The outcome must hold all `words`; if there are none, the mesh must pass without a warning. That must be
/// so for each kind of cell, in any unit of length, rotated, and far from the origin.
void check_blocks(const std::vector<Block>& blocks, const std::vector<std::string>& words) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const Cells kind : cell_kinds)
    for (const double scale : {1e-9, 1.0, 1e9}) {
      mesh::RawMesh raw = raw_mesh(kind, blocks);
      const double angle = scale == 1 ? 0 : pi * uniform(random);
      const Point shift(1e4 * uniform(random), 1e4 * uniform(random), 0);
      for (auto& [number, x] : raw.nodes)
        x = scale * (shift + Point(std::cos(angle) * x[0] - std::sin(angle) * x[1],
                                   std::sin(angle) * x[0] + std::cos(angle) * x[1], x[2]));
      BOOST_TEST_CONTEXT("kind " << static_cast<int>(kind) << ", scale " << scale) {
        if (words.empty())
          BOOST_TEST(outcome(raw) == "accepted ");
        else
          check_mentions(outcome(raw), words);
      }
    }
}

const Block cube{{0, 0, 0}, {1, 1, 1}, 2};

BOOST_AUTO_TEST_CASE(sound_meshes_pass_without_a_warning) {
  // Two blocks that match, two with a real gap, and a very thin one beside a thick one.
  check_blocks({cube, {{1, 0, 0}, {3, 1, 1}, 2}}, {});
  check_blocks({cube, {{1.01, 0.3, 0}, {2, 1, 1}, 3}}, {});
  check_blocks({{{0, 0, 0}, {1, 1e-5, 1}, 2}, {{0, 1e-5, 0}, {1, 1, 1}, 2}}, {});
}

BOOST_AUTO_TEST_CASE(contacts_that_do_not_match_are_refused) {
  check_blocks({cube, {{1, 0, 0}, {2, 1, 1}, 4}}, {"refused", "hanging node"});
  check_blocks({cube, {{1, 0, 0}, {2, 1, 1}, 3, 1}}, {"refused", "hanging node"});
  check_blocks({cube, {{1 + 1e-7, 0.2, 0.2}, {2, 0.4, 0.4}, 1}}, {"refused", "hanging node"});
  // The two blocks are joined by a third and a fourth, so the mesh is one piece.
  check_blocks({{{0, 0, 0}, {1, 1, 1}},
                {{1, 0, 0}, {2, 0.5, 1}},
                {{1, 0.5, 0}, {2, 1, 1}},
                {{0, 1, 0}, {1, 2, 1}},
                {{1, 1, 0}, {2, 2, 1}}},
               {"refused", "hanging node"});
}

BOOST_AUTO_TEST_CASE(overlaps_are_refused) {
  check_blocks({cube, {{0.1, 0.1, 0.1}, {0.2, 0.2, 0.2}}}, {"refused", "overlap"});
  check_blocks({cube, {{0, 0, 0}, {1, 1, 1}, 2, 1}}, {"refused", "overlap"});
  check_blocks({cube, {{0.97, 0.97, 0}, {2, 2, 1}}}, {"refused", "overlap"});
  // A cross: neither bar has a node, or the middle of a face, in the other.
  check_blocks({{{0, 1, 0}, {9, 1.2, 1}}, {{1, 0, 0}, {1.2, 9, 1}}}, {"refused", "overlap"});
  check_mentions(outcome(raw_mesh(Cells::lines, {cube, {{0.8, 0, 0}, {2, 0, 0}}})), {"refused", "overlap"});
}

BOOST_AUTO_TEST_CASE(slits_are_kept_and_named) {
  // Gaps and overlaps such as the rounding of printed coordinates leaves.
  for (const double gap : {0.0, 3e-8, -3e-8, 1e-5, -1e-5})
    check_blocks({cube, {{1 + gap, 0, 0}, {2, 1, 1}, 2, 1}}, {"accepted", "two nodes", "slit"});
  check_blocks({cube, {{1, 0.9, 0}, {2, 2, 1}}}, {"accepted", "share no face"});
}

BOOST_AUTO_TEST_CASE(a_slit_may_have_sides_that_differ) {
  // A fan of triangles about node 0, open along the positive x axis. Node 6 halves the slit's lower side.
  mesh::RawMesh raw;
  raw.nodes = {{0, {0, 0, 0}},  {1, {1, 0, 0}}, {2, {0, 1, 0}},  {3, {-1, 0, 0}},
               {4, {0, -1, 0}}, {5, {1, 0, 0}}, {6, {0.5, 0, 0}}};
  raw.elements = {{2, {0, 1, 2}}, {2, {0, 2, 3}}, {2, {0, 3, 4}}, {2, {0, 4, 6}}, {2, {6, 4, 5}}};
  check_mentions(outcome(raw), {"accepted", "slit"});
  raw.elements.back().nodes.back() = 1;
  check_mentions(outcome(raw), {"refused", "hanging node"});
}

BOOST_AUTO_TEST_CASE(curved_cells_are_judged_by_their_true_shape) {
  // The upper cell's chord cuts the lower cell, but its curved edge clears it.
  mesh::RawMesh raw;
  raw.nodes = {{0, {-1, 0, 0}},   {1, {1, 0, 0}},   {2, {0, 2, 0}},     {3, {0, 0.3, 0}}, {4, {0.5, 1, 0}},
               {5, {-0.5, 1, 0}}, {6, {0, 0.2, 0}}, {7, {-0.5, -1, 0}}, {8, {0.5, -1, 0}}};
  raw.elements = {{9, {0, 1, 2, 3, 4, 5}}, {2, {6, 7, 8}}};
  BOOST_TEST(outcome(raw) == "accepted ");
  raw.nodes[3][1] = 0.1;
  check_mentions(outcome(raw), {"refused", "overlap"});
  raw.elements.back().nodes = {0, 1, 7};
  check_mentions(outcome(raw), {"refused", "middle nodes"});
}

BOOST_AUTO_TEST_CASE(nothing_passes_through_a_point) {
  const mesh::Mesh mesh =
      mesh::connect(raw_mesh(Cells::triangles, {cube, {{1, 1, 0}, {2, 2, 0}, 2}}), "m", mesh::Origin::file);
  BOOST_TEST(mentions(mesh.warnings, "not joined"));
  // Each square has a constant of its own, which no function that is continuous at (1, 1) could take.
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) + u = if(x < 1, 1, 2)", {}), mesh);
  const fem::Solution solution =
      fem::solve_on(formulation, fem::Triangulation(formulation.coarse_mesh(), formulation.form.blocks), 2);
  // The solution lies in the finite element space, so only the linear solver's error is left.
  BOOST_TEST(l2_distance(formulation, solution.fields, formulas(formulation, {"if(x < 1, 1, 2)"})) < 1e-10);
}

BOOST_AUTO_TEST_CASE(an_edge_that_cannot_be_separated_is_named) {
  // Two cubes touch along an edge, between a floor and a ceiling.
  const std::vector<Block> blocks{
      {{0, 0, -2}, {2, 2, 0}, 2}, {{0, 0, 1}, {2, 2, 3}, 2}, {{0, 0, 0}, {1, 1, 1}}, {{1, 1, 0}, {2, 2, 1}}};
  check_mentions(outcome(raw_mesh(Cells::hexahedra, blocks)), {"accepted", "along the edge", "(1, 1, 0)"});
}

BOOST_AUTO_TEST_CASE(faces_that_bound_no_cell_are_named) {
  mesh::RawMesh raw = raw_mesh(Cells::quadrilaterals, {cube});
  raw.nodes[99] = {5, 5, 0};
  raw.elements.push_back({1, {0, 99}, {4}, 77});
  check_mentions(outcome(raw), {"accepted", "1 line", "element 77"});
}

BOOST_AUTO_TEST_SUITE_END()
