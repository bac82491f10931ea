#include "constants/constants.h"
#include "enclosure/enclosed_geometry.h"
#include "fixtures.h"
#include "program.h"

using namespace pinncheck;
using namespace pinncheck::testing;

/// Domains from the [geometry] table, judged by closed forms. BOOST_CHECK_CLOSE takes its tolerance in
/// percent.
BOOST_AUTO_TEST_SUITE(geometry_test)

/// Of the measure of a curved shape. Mappings of degree 9 follow circles and spheres far more closely than
/// this; a single straight face would miss it by orders of magnitude.
constexpr double curved_percent = 1e-7;
/// Of a figure that has little error but rounding.
constexpr double rounding_percent = 1e-9;
/// Of a figure that comes from an adaptive solve or quadrature, which stops at a tolerance.
constexpr double adaptive_percent = 1e-4;

/// The error in L2 falls with the order degree + 1. The meshes are too coarse to show quite all of that.
constexpr double min_rate(int degree) {
  return degree + 0.7;
}

/// `top` is what must precede all tables of the problem file.
forms::Formulation problem_on(const std::string& shapes, const std::string& problem,
                              const std::string& top = "") {
  return forms::load_formulation(
      io::parse_problem_file(top + "\n" + problem + "[geometry]\n" + shapes, "test.toml"));
}

std::string poisson() {
  return scalar_problem("-laplacian(u) = 1", {{"all", "u = 0"}}, "r = 0.25");
}

/// The integral of an expression.
double integral_over(const forms::Formulation& formulation, const mesh::CellsOrFaces& pieces,
                     const std::string& integrand = "1") {
  const Tape tape(Scope(formulation.problem.vocabulary).expression({integrand, ""}).entries);
  double sum = 0;
  for (const mesh::CellOrFace& piece : pieces) {
    const mesh::MappedPoints points = mesh::mapped_quadrature(formulation.coarse_mesh(), piece, gauss(9));
    const Table values = problem::evaluate(tape, points);
    for (int q = 0; q < points.size(); ++q)
      sum += points.JxW[q] * values[0][q];
  }
  return sum;
}

double part_measure(const forms::Formulation& formulation, const std::string& name) {
  const std::vector<int> input_faces = problem::faces_named({name, ""}, formulation.coarse_mesh().input);
  std::vector<mesh::Subface> faces = mesh::boundary_faces(formulation.coarse_mesh());
  std::erase_if(faces, [&](const mesh::Subface& face) {
    return !contains(input_faces, mesh::input_face_of(formulation.coarse_mesh(), face));
  });
  return integral_over(formulation, faces);
}

BOOST_AUTO_TEST_CASE(shapes_have_their_exact_sizes) {
  struct Case {
    std::string shapes;
    double volume = 0;
    std::string part;
    double area = 0;
  };
  const std::vector<Case> cases{
      {"a = 'interval(0, 3)'\nb = 'interval(1, 1 + r)'\ndomain = 'a - b'", 2.75, "a.right", 1},
      {"plate = 'rectangle([-1, -1], [1, 1])'\nhole = 'disk([0.7, 0], r)'\ndomain = 'plate - hole'",
       4 - pi / 16, "hole", pi / 2},
      {"a = 'rectangle([0, 0], [2e-6, 2e-6])'\ndomain = 'a & disk([0, 0], 1e-6)'", pi / 4 * 1e-12, "a.left",
       1e-6},
      {"a = 'rectangle([0, 0], [2, 1])'\ndomain = 'a + disk([2, 0.5], 0.5)'", 2 + pi / 8, "a", 5},
      {"domain = 'polygon([[0, 0], [0, 3], [4, 0]])'", 6, "domain", 12},
      {"domain = 'ball([1, 2, 3], 2)'", 32 * pi / 3, "all", 16 * pi},
      {"a = 'box([0, 0, 0], [1, 1, 1])'\nb = 'ball([0.5, 0.5, 1.1], 0.3)'\ndomain = 'a - b'",
       1 - pi * 0.04 * 0.7 / 3, "a.front", 1 - 0.08 * pi}};
  for (const auto& [shapes, volume, part, area] : cases)
    BOOST_TEST_CONTEXT(shapes) {
      const forms::Formulation formulation = problem_on(shapes, poisson());
      BOOST_CHECK_CLOSE(integral_over(formulation, mesh::all_coarse_cells(formulation.coarse_mesh())), volume,
                        curved_percent);
      BOOST_CHECK_CLOSE(part_measure(formulation, part), area, curved_percent);
    }
  const forms::Formulation inclusion =
      problem_on("domain = 'rectangle([0, 0], [1, 1])'\ncore = 'disk([0.5, 0.5], r)'", poisson());
  BOOST_CHECK_CLOSE(
      integral_over(inclusion, mesh::all_coarse_cells(inclusion.problem.coarse_mesh), "region('core')"),
      pi / 16, rounding_percent);
}

BOOST_AUTO_TEST_CASE(proofs_reach_the_circle_where_a_sphere_meets_another_surface) {
  // A cap of the unit ball, and a lens of two. Both have a rim of radius 0.28, around the z axis.
  constexpr double height = 0.04;
  const double cap_volume = pi * height * height * (3 - height) / 3;
  const std::vector<std::pair<std::string, double>> cases{{"box([-1, -1, 0.96], [1, 1, 2])", cap_volume},
                                                          {"ball([0, 0, 1.92], 1)", 2 * cap_volume}};
  for (const auto& [second, volume] : cases) {
    mesh::CoarseMesh coarse_mesh =
        problem_on(fmt::format("domain = 'ball([0, 0, 0], 1) & {}'", second), poisson()).coarse_mesh();
    const Interval enclosed = enclosure::volume_of(coarse_mesh);
    BOOST_TEST(enclosed.contains(volume));
    BOOST_TEST(enclosed.radius() < 0.01 * volume);
    // Moved along x, the mappings miss the rim by this much, but the spheres by only 0.28 times as much.
    constexpr double miss = 1e-6;
    for (mesh::CoarseCell& cell : coarse_mesh.cells)
      cell.mapping.coefficients[0][0] += miss;
    const double bound = enclosure::mapping_error_of(coarse_mesh).position;
    BOOST_TEST(bound >= miss);
    BOOST_TEST(std::isfinite(bound));
  }
}

BOOST_AUTO_TEST_CASE(a_disk_and_a_ball_converge_at_full_order) {
  const std::string text = scalar_problem("-laplacian(u) + u = -laplacian(s) + s", {}, "s = 'sin(2*x + y)'") +
                           "[[boundary]]\nwhere = 'x > 0'\nconditions = ['u = s']\n[[boundary]]\nwhere = 'x "
                           "<= 0'\nconditions = ['dot(grad(u - s), n) = 0']\n";
  BOOST_TEST(convergence_rate(problem_on("domain = 'disk([0, 0], 1)'", text), {"s"}, 4) > min_rate(4));
  BOOST_TEST(convergence_rate(problem_on("domain = 'ball([0, 0, 0], 1)'", text), {"s"}, 2) > min_rate(2));
}

BOOST_AUTO_TEST_CASE(the_disk_is_no_polygon) {
  const forms::Formulation formulation = problem_on("domain = 'disk([0, 0], 1)'", poisson());
  const Verification verification = verification_of(formulation, {"(1 - x^2 - y^2)/4 + 1e-7"});
  check_error(error_in(verification, Norm::l2), 1e-7 * std::sqrt(pi));
  BOOST_TEST(error_in(verification, Norm::h2).reason() == "");
  // The square of the first zero of the Bessel function J0. A proven bound should come within 5% of it.
  constexpr double eigenvalue = 5.783185963;
  const constants::Constants constants =
      constants::compute_constants(formulation, Norm::l2, {}, constants::Effort::all);
  BOOST_CHECK_CLOSE(constants.alpha.value().value, eigenvalue, adaptive_percent);
  BOOST_TEST((constants.alpha_lower.value() <= eigenvalue && *constants.alpha_lower > 5.5),
             *constants.alpha_lower);
  BOOST_TEST(!constants::compute_constants(
                  problem_on("domain = 'disk([0, 0], 1)'", scalar_problem("-laplacian(u) + u = 0", {})),
                  Norm::h1, {}, constants::Effort::all)
                  .alpha_lower);
}

BOOST_AUTO_TEST_CASE(periodic_parts_are_identified_and_measured) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a = 'interval(0, 1)'", ""},
      {"a = 'rectangle([0, 0], [1, 1])'", ", ['a.top', 'a.bottom']"},
      {"a = 'box([0, 0, 0], [1, 1, 1])'", ", ['a.back', 'a.front']"}};
  for (const auto& [shape, further_pairs] : cases) {
    const forms::Formulation formulation =
        problem_on(shape, scalar_problem("-laplacian(u) + u = (1 + 4*pi^2)*sin(2*pi*x + 1)", {}),
                   "periodic = [['a.left', 'a.right']" + further_pairs + "]");
    BOOST_TEST(convergence_rate(formulation, {"sin(2*pi*x + 1)"}, 2) > min_rate(2));
    if (formulation.dim() == 3)
      continue;
    const Verification verification = verification_of(formulation, {"sin(2*pi*x + 1) + 0.01*x^2"});
    check_error(error_in(verification, Norm::c0), 0.01);
    BOOST_CHECK_CLOSE(verification.residuals.value().boundary.l2.value(), std::hypot(0.01, 0.02),
                      adaptive_percent);
  }
}

BOOST_AUTO_TEST_CASE(checks_are_measured_and_not_imposed) {
  const Verification verification =
      verification_of(problem_on("a = 'interval(0, 1)'", poisson() + "checks = ['u_xx = 2']\n"),
                      {"x*(1 - x)/2 + 1e-3*x*(1 - x)"});
  check_error(error_in(verification, Norm::c0), 2.5e-4);
  BOOST_CHECK_CLOSE(verification.residuals.value().boundary.max.value(), 3.002, rounding_percent);
}

BOOST_AUTO_TEST_CASE(a_window_keeps_away_from_a_corner) {
  const forms::Formulation formulation =
      problem_on("domain = 'rectangle([-1, -1], [1, 1]) - rectangle([0, 0], [1, 1])'",
                 scalar_problem("laplacian(u) = 0", {{"all", "u = s"}},
                                "s = '(x^2 + y^2)^(1/3)*cos(2*atan2(x - y, -x - y)/3)'"));
  const Expr window = Scope(formulation.problem.vocabulary).expression({"x^2 + y^2 > 0.04", ""}).entries[0];
  const Verification verification =
      verification_of_ansatz(formulation, formulas(formulation, {"s + 0.01"}), window);
  check_error(error_in(verification, Norm::l2), 0.01 * std::sqrt(3 - 0.03 * pi));
  // Second derivatives are promised with twice the uncertainty.
  check_error(error_in(verification, Norm::h2), 0.01 * std::sqrt(3 - 0.03 * pi), 0.025);
}

BOOST_AUTO_TEST_CASE(bad_shapes_are_refused) {
  const std::string disk = "a = 'disk([0, 0], 1)'\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a = 'disk([0, 0], -1)'", "positive radius"},
      {"a = 'rectangle([1, 1], [0, 0])'", "lower corner first"},
      {"a = 'circle([0, 0], 1)'", "no shape"},
      {"a = 'polygon([[0, 0], [1, 1], [1, 0], [0, 1]])'", "cross itself"},
      {disk + "domain = 'a - a'", "empty"},
      {disk + "domain = 'a - ball([0, 0, 0], 1)'", "another dimension"},
      {disk + "domain = 'a - hoel'\nhole = 'a'", "Did you mean 'hole'"},
      {disk + "b = 'a'", "what the domain is"},
      {"domain = 'domain'", "cycle"},
      {disk + "domain = '2*a'", "joined only"}};
  for (const auto& entry : cases)
    check_mentions(message_of([&] { problem_on(entry.first, poisson()); }), {"test.toml:", entry.second});
  check_mentions(message_of([&] {
                   problem_on("a = 'rectangle([0, 0], [2, 1])'", poisson(),
                              "periodic = [['a.left', 'a.top']]");
                 }),
                 {"not shifted copies"});
}

BOOST_AUTO_TEST_CASE(init_writes_a_problem_that_runs_and_never_overwrites) {
  const TemporaryFolder folder;
  const std::string file = (folder.path() / "p.toml").string();
  BOOST_TEST(run_program("init " + file).status == 0);
  BOOST_TEST(run_program("init " + file).status == 2);
  BOOST_TEST(run_program("verify " + file + " examples/overfit/network.onnx").status == 0);
}

BOOST_AUTO_TEST_SUITE_END()
