// A fine mesh is replaced by a lean one, which must pose the same problem.

#include "mesh/coarsening.h"
#include "mesh/raw_mesh.h"
#include "shapes.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(lean_mesh_test)

/// In percent. Sums over some thousands of cells lose a few digits.
constexpr double rounding = 1e-9;

forms::Formulation lean_problem(const std::string& text, mesh::Mesh mesh) {
  return forms::formulate_on(io::parse_problem_file(text, "test.toml"), std::move(mesh));
}

int n_cells(const forms::Formulation& formulation) {
  return count(formulation.coarse_mesh().input.cells);
}

double domain_integral(const forms::Formulation& formulation, const std::string& text) {
  const std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(formulation.coarse_mesh());
  return integral_of(formulation, text, {cells.begin(), cells.end()});
}

double boundary_integral(const forms::Formulation& formulation, const std::string& text) {
  const std::vector<mesh::Subface> faces = mesh::boundary_faces(formulation.coarse_mesh());
  return integral_of(formulation, text, {faces.begin(), faces.end()});
}

/// The length of a segment, or the area of a triangle or a rectangle, summed over the faces of a part.
double size_of_part(const mesh::Mesh& mesh, int part) {
  double size = 0;
  for (const mesh::Face& face : mesh.faces) {
    if (!contains(face.groups, part))
      continue;
    const std::vector<Point> p = mesh::positions_of(mesh, face.nodes);
    const double spanned = mesh.dim == 2 ? length(p[1] - p[0]) : length(cross(p[1] - p[0], p[2] - p[0]));
    size += p.size() == 3 ? spanned / 2 : spanned;
  }
  return size;
}

/// No side is parallel to an axis afterwards, so no grid fits. Areas and volumes stay as they are.
mesh::Mesh rotated(mesh::Mesh mesh, double angle) {
  for (Point& x : mesh.nodes)
    for (int axis = 1; axis < mesh.dim; ++axis) {
      const double along_x = x[0];
      x[0] = std::cos(angle) * along_x - std::sin(angle) * x[axis];
      x[axis] = std::sin(angle) * along_x + std::cos(angle) * x[axis];
    }
  return mesh;
}

/// The mesh of the cells that pass a test of their centres, with their regions and no parts.
mesh::Mesh cells_where(const mesh::Mesh& mesh, const std::function<bool(const Point&)>& is_kept) {
  constexpr int gmsh_triangle = 2;
  constexpr int gmsh_tetrahedron = 4;
  mesh::RawMesh raw;
  raw.group_names = {{{mesh.dim, 1}, "soft"}, {{mesh.dim, 2}, "hard"}};
  for (int node = 0; node < count(mesh.nodes); ++node)
    raw.nodes[node] = {mesh.nodes[node][0], mesh.nodes[node][1], mesh.nodes[node][2]};
  for (const mesh::Cell& cell : mesh.cells)
    if (is_kept(mesh::centroid(mesh, cell.nodes)))
      raw.elements.push_back({.type = mesh.dim == 2 ? gmsh_triangle : gmsh_tetrahedron,
                              .nodes = {cell.nodes.begin(), cell.nodes.end()},
                              .groups = cell.groups});
  return mesh::connect(raw, "box");
}

const std::string reaction = scalar_problem("-laplacian(u) + u = 1", {{"all", "u = 0"}});

BOOST_AUTO_TEST_CASE(a_box_keeps_its_regions_and_parts) {
  for (const Cells cells : {Cells::triangles, Cells::mixed, Cells::tetrahedra})
    for (const double angle : {0.0, 0.4}) {
      const int dim = dimension_of(cells);
      const mesh::Mesh fine = rotated(box_mesh(cells, dim == 2 ? 40 : 10, 0.1), angle);
      const forms::Formulation lean = lean_problem(reaction, fine);
      BOOST_TEST(5 * n_cells(lean) < count(fine.cells));
      BOOST_CHECK_CLOSE(domain_integral(lean, "1"), 1.0, rounding);
      BOOST_CHECK_CLOSE(domain_integral(lean, "region('soft')"), 0.5, rounding);
      BOOST_CHECK_CLOSE(boundary_integral(lean, "1"), 2.0 * dim, rounding);
      for (int part = 1; part <= 2 * dim; ++part)
        BOOST_CHECK_CLOSE(size_of_part(lean.coarse_mesh().input, part), 1.0, rounding);
    }
}

/// Moments of the domain, of a region and of the boundary would show a corner that moved or a hole that
/// closed.
BOOST_AUTO_TEST_CASE(random_holes_and_notches_keep_their_moments) {
  std::mt19937 random(14);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (int trial = 0; trial < 12; ++trial) {
    const bool is_3d = trial % 3 == 0;
    const int n = is_3d ? 10 : 36;
    const auto random_corner = [&] {
      return Point(uniform(random), uniform(random), is_3d ? uniform(random) : 0);
    };
    const std::array corners{random_corner(), random_corner()};
    // Whole squares or cubes of the grid are cut out.
    const auto is_kept = [&](const Point& centre) {
      return std::ranges::none_of(corners, [&](const Point& corner) {
        const auto is_within = [&](int axis) {
          return std::abs(std::floor(n * centre[axis]) - n * corner[axis]) < n / 6.0;
        };
        return is_within(0) && is_within(1) && is_within(2);
      });
    };
    const mesh::Mesh whole = box_mesh(is_3d ? Cells::tetrahedra : Cells::triangles, n);
    const mesh::Mesh mesh = rotated(cells_where(whole, is_kept), trial % 2 == 0 ? 0 : uniform(random));
    const forms::Formulation fine = problem_of(reaction, mesh);
    const forms::Formulation lean = lean_problem(reaction, mesh);
    BOOST_TEST(2 * n_cells(lean) < n_cells(fine));
    for (const std::string moment : {"1", "(2 + x)^2*(3 + y)", "region('hard')*(2 + y)^2"}) {
      BOOST_CHECK_CLOSE(domain_integral(lean, moment), domain_integral(fine, moment), rounding);
      BOOST_CHECK_CLOSE(boundary_integral(lean, moment), boundary_integral(fine, moment), rounding);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_side_that_is_nearly_straight_keeps_its_kink) {
  constexpr int n = 20;
  constexpr double bulge = 1e-7;
  mesh::Mesh mesh = box_mesh(Cells::triangles, n);
  std::ranges::find(mesh.nodes, Point(0.25, 0, 0))->operator[](1) = -bulge;
  const forms::Formulation lean = lean_problem(reaction, mesh);
  BOOST_TEST(2 * n_cells(lean) < count(mesh.cells));
  // A triangle with the base 2 / n is added. Rounding is about 1e-6 of it.
  BOOST_CHECK_CLOSE(domain_integral(lean, "1") - 1, bulge / n, 1e-2);
}

/// With k = 1 left of x = 0.3 and 4 right of it, the flux is 1 / (0.3 + 0.7 / 4).
BOOST_AUTO_TEST_CASE(a_jump_in_the_data_that_the_mesh_follows_is_kept) {
  const std::string text =
      scalar_problem("div(if(x < 0.3, 1, 4)*grad(u)) = 0",
                     {{"left", "u = 0"}, {"right", "u = 1"}, {"top", "u_y = 0"}, {"bottom", "u_y = 0"}});
  const forms::Formulation lean = lean_problem(text, box_mesh(Cells::triangles, 40));
  BOOST_TEST(n_cells(lean) < 200);
  const double flux = 1 / (0.3 + 0.7 / 4);
  check_error(error_in(verification_of(lean, {"0"}), Norm::h1_semi), flux * std::sqrt(0.3 + 0.7 / 16), 1e-8);
}

BOOST_AUTO_TEST_CASE(so_is_a_front_that_is_written_without_a_comparison) {
  for (const std::string k : {"5.5 + 4.5*tanh((x - 0.425)/1e-9)", "5.5 + 9/pi*atan((x - 0.425)/1e-12)"}) {
    const std::string text =
        scalar_problem("div((" + k + ")*grad(u)) = 0",
                       {{"left", "u = 0"}, {"right", "u = 1"}, {"top", "u_y = 0"}, {"bottom", "u_y = 0"}});
    const forms::Formulation lean = lean_problem(text, box_mesh(Cells::triangles, 40));
    BOOST_TEST(n_cells(lean) < 200);
    BOOST_TEST(contains(lean.coarse_mesh().input.nodes, Point(0.425, 0, 0)));
  }
}

/// The network solves the problem without the narrow source. That is nearly a line load of the strength q at
/// x = a, whose response is a hat of the height h = q a (1 - a). The width w rounds its tip, which takes the
/// area q w^2 / 4 from it. So the squared norm is h^2 / 3 - h q w^2 / 2, up to 1e-10 of itself.
BOOST_AUTO_TEST_CASE(a_weak_narrow_source_shows_beside_a_strong_smooth_one) {
  const std::string text =
      scalar_problem("-u_xx = 4*pi^2*sin(2*pi*x) + exp(-((x - 0.71)/1e-4)^2)", {{"all", "u = 0"}});
  const double width = 1e-4;
  const double strength = width * std::sqrt(pi);
  const double height = strength * 0.71 * 0.29;
  check_error(
      error_in(verification_of(lean_problem(text, box_mesh(Cells::lines, 1000)), {"sin(2*pi*x)"}), Norm::l2),
      std::sqrt(height * height / 3 - height * strength * width * width / 2));
}

/// A Gaussian of the height h and any width w has the H1 seminorm h sqrt(pi) in 2D. Its Laplacian has the
/// maximum 4 h / w^2, and the L2 norm 2 h sqrt(pi) / w.
BOOST_AUTO_TEST_CASE(a_narrow_peak_of_the_network_is_found_by_every_search) {
  const std::string text = scalar_problem("laplacian(u) = 0", {{"all", "u = 1"}});
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(0.1, 0.9);
  // The finer mesh is to show a peak that the coarser one need not.
  for (const auto& [n, width] : {std::pair(6, 1.5e-3), std::pair(100, 1e-3)}) {
    const forms::Formulation lean = lean_problem(text, box_mesh(Cells::quadrilaterals, n));
    for (int trial = 0; trial < 6; ++trial) {
      const double x = uniform(random);
      const double y = uniform(random);
      // Beside the first term, the far tail of the peak is lost.
      const std::string network =
          fmt::format("1 + 1e-5*x^2 + 0.1*exp(-((x - {})^2 + (y - {})^2)/{}^2)", x, y, width);
      const Verification verification = verification_of(lean, {network});
      BOOST_CHECK_CLOSE(error_in(verification, Norm::c0)->value, 0.1, 0.1);
      BOOST_CHECK_CLOSE(error_in(verification, Norm::h1_semi)->value, 0.1 * std::sqrt(pi), 0.1);
      const ResidualNorms residual = verification.residuals.value_or(Residuals{}).interior;
      BOOST_CHECK_CLOSE(*residual.max, 0.4 / (width * width), 0.1);
      BOOST_CHECK_CLOSE(*residual.l2, 0.2 * std::sqrt(pi) / width, 0.1);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_where_selects_the_same_piece_of_the_boundary) {
  const std::string text =
      "equations = { u = '-laplacian(u) + u = 1' }\n"
      "[[boundary]]\nwhere = 'y < 1e-9 and x < 0.175'\nconditions = ['u = 0']\n"
      "[[boundary]]\nwhere = 'y > 1e-9 or x > 0.175'\nconditions = ['dot(grad(u), n) = 0']";
  const forms::Formulation lean = lean_problem(text, box_mesh(Cells::triangles, 40, 0.1));
  BOOST_TEST(n_cells(lean) < 200);
  const mesh::Mesh& mesh = lean.coarse_mesh().input;
  double selected_length = 0;
  for (int face = 0; face < count(mesh.faces); ++face) {
    const std::vector<Point> ends = mesh::positions_of(mesh, mesh.faces[face].nodes);
    if (contains(lean.problem.conditions.on_face[face], 0))
      selected_length += length(ends[1] - ends[0]);
  }
  BOOST_CHECK_CLOSE(selected_length, 0.175, rounding);
}

BOOST_AUTO_TEST_CASE(periodic_parts_still_match) {
  const std::string text =
      "periodic = [['left', 'right']]\n" + scalar_problem("-laplacian(u) = 5*pi^2*sin(2*pi*x + 1)*sin(pi*y)",
                                                          {{"top", "u = 0"}, {"bottom", "u = 0"}});
  const forms::Formulation lean = lean_problem(text, box_mesh(Cells::triangles, 40, 0.1));
  BOOST_TEST(n_cells(lean) < 200);
  check_error(error_in(verification_of(lean, {"0"}), Norm::l2), 0.5);
}

BOOST_AUTO_TEST_CASE(a_slit_stays_open) {
  constexpr int n = 40;
  // The cells above the slit from (0, 0.5) to (0.25, 0.5) get copies of its nodes, but for the tip.
  const mesh::Mesh whole = box_mesh(Cells::triangles, n);
  mesh::RawMesh raw;
  for (const mesh::Cell& cell : whole.cells) {
    raw.elements.push_back({.type = 2});
    for (const int node : cell.nodes) {
      const Point& x = whole.nodes[node];
      const bool is_copy = x[1] == 0.5 && x[0] < 0.25 && mesh::centroid(whole, cell.nodes)[1] > 0.5;
      raw.elements.back().nodes.push_back(is_copy ? count(whole.nodes) + node : node);
      raw.nodes[raw.elements.back().nodes.back()] = {x[0], x[1], 0};
    }
  }
  const forms::Formulation lean = lean_problem(reaction, mesh::connect(raw, "slit"));
  BOOST_TEST(n_cells(lean) < 200);
  BOOST_CHECK_CLOSE(boundary_integral(lean, "1"), 4 + 2 * 0.25, rounding);
}

BOOST_AUTO_TEST_CASE(circles_stay_circles) {
  std::string shape = "rectangle([0, 0], [5, 1])";
  for (int hole = 0; hole < 5; ++hole)
    shape += fmt::format(" - disk([{}, 0.5], 0.05)", hole + 0.5);
  const forms::Formulation lean = on_shape(shape, reaction);
  // The quadrature is not exact on curved cells.
  BOOST_CHECK_CLOSE(domain_integral(lean, "1"), 5 - 5 * pi * 0.05 * 0.05, 1e-7);
  BOOST_CHECK_CLOSE(boundary_integral(lean, "1"), 12 + 5 * 2 * pi * 0.05, 1e-7);
}

BOOST_AUTO_TEST_CASE(a_mesh_is_kept_on_request_or_if_it_has_layers) {
  mesh::Mesh mesh = box_mesh(Cells::triangles, 20);
  BOOST_TEST(n_cells(lean_problem(reaction + "[discretization]\nkeep_mesh = true", mesh)) == 800);
  BOOST_TEST(mesh::coarsened(mesh).has_value());
  for (Point& x : mesh.nodes)
    x[1] = std::pow(x[1], 4);
  BOOST_TEST(!mesh::coarsened(mesh).has_value());
}

BOOST_AUTO_TEST_SUITE_END()
