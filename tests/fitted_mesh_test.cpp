// Meshes that follow the jumps in a problem's data, and what is reported where they cannot.

#include "enclosure/simplices.h"
#include "measure/cut_cells.h"
#include "proof/certificate.h"
#include "proof/common/scalar_model.h"
#include "proof/inequalities/coercivity_bound.h"
#include "shapes.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(fitted_mesh_test)

constexpr auto square = "rectangle([0, 0], [1, 1])";
constexpr auto cube = "box([0, 0, 0], [1, 1, 1])";

forms::Formulation with_material(const std::string& shape, const std::string& test) {
  return on_shape(shape, scalar_problem("-div(if(" + test + ", 10, 1)*grad(u)) = 1", {{"all", "u = 0"}}));
}

/// The subset of a shape, or of its boundary, on which a test holds.
struct Subset {
  std::string shape;
  std::string test;
  /// Its length, area or volume.
  double measure = 0;
};

/// An interface that is followed exactly becomes a region. One that is followed by polynomials stays a
/// comparison.
enum class Fit { exact, polynomial };

/// Relative. The quadrature error on curved cells, and the rounding of a shape far from the origin.
constexpr double exact_fit_tolerance = 1e-9;
/// Relative. What the fit of curved faces promises, in units of a cell's edge.
constexpr double polynomial_fit_tolerance = 1e-6;
/// Relative. The rounding in a sum over straight cells.
constexpr double rounding_tolerance = 1e-12;
/// Where cells stay cut, `verify` gives a figure only if its uncertainty is at most this fraction of it.
constexpr double cut_cell_uncertainty = 0.5;

/// Gauss quadrature integrates a step function exactly only on cells that follow it.
void check_followed(const Subset& inclusion, Fit fit) {
  const double tolerance = fit == Fit::exact ? exact_fit_tolerance : polynomial_fit_tolerance;
  BOOST_TEST_CONTEXT(inclusion.test) {
    const forms::Formulation formulation = with_material(inclusion.shape, inclusion.test);
    const std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(formulation.coarse_mesh());
    BOOST_TEST(joined(formulation.warnings) == "");
    BOOST_TEST(integral_of(formulation, inclusion.test, cells) == inclusion.measure,
               boost::test_tools::tolerance(tolerance));
    BOOST_TEST(measure::find_cuts(formulation, cells).cells.empty());
    BOOST_TEST(any_has(formulation.problem.residuals(), uses::branch) == (fit == Fit::polynomial));
  }
}

BOOST_AUTO_TEST_CASE(straight_and_circular_jumps_are_followed_exactly) {
  const std::vector<Subset> inclusions{
      {"interval(0, 2)", "x^3 - x > 0.528", 0.8},
      {"interval(0, 1)", "sin(9*pi*x) > 0", 5.0 / 9},
      {square, "y > 0.37", 0.63},
      {square, "x > 0.3 and x < 0.301", 0.001},
      {square, "abs(x - 0.3) < 1e-5", 2e-5},
      {square, "(x - 0.3)^2 <= 0.01", 0.2},
      {square, "y < 0.2 + x/2", 0.45},
      {square, "max(abs(x - 0.4), abs(y - 0.55)) < 0.01", 4e-4},
      {square, "abs(x - 0.5) + abs(y - 0.5) < 0.3", 0.18},
      {square, "sin(3*pi*x)*sin(3*pi*y) > 0", 5.0 / 9},
      {square, "(x - 0.4)^2 + (y - 0.5)^2 < 0.04", 0.04 * pi},
      {square, "sqrt(x*x + y*y) < 0.7", 0.49 * pi / 4},
      {square, "exp(-((x - 0.7)^2 + (y - 0.2)^2)/1e-4) > exp(-1)", 1e-4 * pi},
      {"disk([0, 0], 1)", "x^2 + y^2 < 0.25 and y > 0", pi / 8},
      {"disk([0, 0], 1)", "abs(atan2(y, x)) < 1", 1},
      {"rectangle([0, 0], [3e-9, 1e-9])", "x < 1.1e-9", 1.1e-18},
      {"rectangle([5000, 7000], [5001, 7001])", "x + y < 12000.5", 0.125},
      {cube, "z > 0.37", 0.63},
      {cube, "x > 0.2 and x < 0.6 and y > 0.3 and y < 0.5 and z > 0.7", 0.024},
      {cube, "(x - 0.5)^2 + (y - 0.5)^2 + (z - 0.5)^2 < 0.09", 0.036 * pi}};
  for (const Subset& inclusion : inclusions)
    check_followed(inclusion, Fit::exact);
}

BOOST_AUTO_TEST_CASE(other_jumps_are_followed_to_a_tolerance) {
  const std::vector<Subset> inclusions{
      {square, "((x - 0.5)/0.3)^2 + ((y - 0.5)/0.15)^2 < 1", 0.045 * pi},
      {square, "y < 0.4 + 0.1*sin(2*pi*x)", 0.4},
      {square, "y < x^2 + 0.1 and x < 0.6", 0.132},
      {square, "x*y > 0.25", 0.75 - 0.25 * std::log(4)},
      {"rectangle([-1, -1], [1, 1])", "sqrt(x^2 + y^2) < 0.5 + 0.1*cos(5*atan2(y, x))", 0.255 * pi},
      {cube, "(x - 0.5)^2 + (z - 0.5)^2 < 0.09", 0.09 * pi},
      {cube, "z < 0.3 + 0.4*x^2", 0.3 + 0.4 / 3},
      {cube, "z < 0.3 + 0.4*x*y", 0.4},
      {cube, "((x - 0.5)/0.3)^2 + ((y - 0.5)/0.25)^2 + ((z - 0.5)/0.35)^2 < 1", 0.035 * pi}};
  for (const Subset& inclusion : inclusions)
    check_followed(inclusion, Fit::polynomial);
}

BOOST_AUTO_TEST_CASE(random_half_planes_and_disks_are_followed) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(0.25, 0.75);
  for (int trial = 0; trial < 5; ++trial) {
    const double a = uniform(random);
    const double b = uniform(random);
    const double radius = uniform(random) / 4;
    check_followed({square, fmt::format("y < {} + {}*x", a, b - a), (a + b) / 2}, Fit::exact);
    check_followed(
        {square, fmt::format("(x - {})^2 + (y - {})^2 < {}^2", a, b, radius), pi * radius * radius},
        Fit::exact);
  }
}

BOOST_AUTO_TEST_CASE(an_interface_ends_where_nothing_changes_across_it) {
  // Beyond the small square, the line x = 0.3 would touch the hole.
  const forms::Formulation formulation = forms::load_formulation(io::parse_problem_file(
      scalar_problem("-laplacian(u) = (x < 0.3 and y < 0.1)", {{"all", "u = 0"}}) +
          "[geometry]\na = 'rectangle([0, 0], [1, 1])'\ndomain = 'a - disk([0.5, 0.5], 0.2)'",
      "test.toml"));
  BOOST_TEST(joined(formulation.warnings) == "");
  BOOST_TEST(!any_has(formulation.problem.residuals(), uses::branch));
}

BOOST_AUTO_TEST_CASE(periodic_parts_are_divided_alike) {
  const forms::Formulation formulation =
      on_shape(square, "periodic = [['s.left', 's.right']]\n" +
                           scalar_problem("-laplacian(u) = (y < 0.2 + x/3)",
                                          {{"s.top", "u = 0"}, {"s.bottom", "u = 0"}}));
  BOOST_TEST(joined(formulation.warnings) == "");
  BOOST_TEST(integral_of(formulation, "y < 0.2 + x/3", mesh::all_coarse_cells(formulation.coarse_mesh())) ==
                 0.2 + 1.0 / 6,
             boost::test_tools::tolerance(rounding_tolerance));
}

/// The length or area on which the first condition holds.
double measure_of_first_part(const forms::Formulation& formulation) {
  std::vector<mesh::Subface> faces = mesh::boundary_faces(formulation.coarse_mesh());
  std::erase_if(faces, [&](const mesh::Subface& face) {
    const int set = formulation.boundary.set_of(formulation.coarse_mesh(), face);
    return formulation.boundary.condition_sets[set].measured[0].first != 0;
  });
  return integral_of(formulation, "1", faces);
}

std::string heated_where(const std::string& test) {
  return scalar_problem("-laplacian(u) + u = 0", {}) + "[[boundary]]\nwhere = '" + test +
         "'\nconditions = ['u = 1']\n";
}

BOOST_AUTO_TEST_CASE(where_ends_where_its_test_changes) {
  const std::vector<Subset> parts{
      {square, "y > 1 - 1e-9 and x < 0.3", 0.3},
      {square, "y == 0 and abs(x - 0.315) < 0.005", 0.01},
      {square, "x + y < 0.25", 0.5},
      {square, "y < 1e-9 and x*exp(x) < 0.5*exp(0.5 - y)", 0.5},
      // These only allow for rounding, and mean one side of the square.
      {square, "x > 1 - 1e-9", 1},
      {square, "abs(x - 1) < 1e-5", 1},
      {square, "x > 0.9999", 1},
      // Beside the strip's width, this one does not.
      {"rectangle([0, 0], [100, 1])", "x > 99.95", 1.1},
      {"disk([0, 0], 2)", "abs(atan2(y, x) - 1) < 0.1", 0.4},
      {"disk([0, 0], 1)", "x^2 + y^2 > 1 - 1e-6 and y > 0.5", 2 * pi / 3},
      {cube, "z > 1 - 1e-9 and x < 0.3 and y > 0.55", 0.135},
      {cube, "z == 1 and (x - 0.5)^2 + (y - 0.5)^2 < 0.04", 0.04 * pi},
      {cube, "z == 1 and (x - 0.5)^2 + 2*(y - 0.5)^2 < 0.08", 0.08 * pi / std::sqrt(2)},
      {"ball([0, 0, 0], 1)", "z > 0.4", 1.2 * pi}};
  for (const Subset& part : parts)
    BOOST_TEST_CONTEXT(part.test) {
      const forms::Formulation formulation = on_shape(part.shape, heated_where(part.test));
      BOOST_TEST(measure_of_first_part(formulation) == part.measure,
                 boost::test_tools::tolerance(polynomial_fit_tolerance));
      BOOST_TEST(!mentions(formulation.warnings, "changes inside"), joined(formulation.warnings));
    }
}

BOOST_AUTO_TEST_CASE(where_on_a_given_mesh_says_what_it_took) {
  const forms::Formulation formulation =
      problem_of(heated_where("y < 1e-9 and x < 0.4"), box_mesh(Cells::triangles, 4));
  BOOST_TEST(measure_of_first_part(formulation) == 0.5, boost::test_tools::tolerance(rounding_tolerance));
  check_mentions(joined(formulation.warnings),
                 {"changes inside 1 face", "2 faces", "to (0.5, 0)", "length of 0.1 ", "up to 0.1 off"});
  BOOST_TEST(
      !mentions(problem_of(heated_where("y < 1e-9 and x < 0.5"), box_mesh(Cells::triangles, 4)).warnings,
                "changes inside"));
}

BOOST_AUTO_TEST_CASE(where_with_a_wide_tolerance_keeps_clear_of_other_conditions) {
  const forms::Formulation formulation =
      on_shape(square, heated_where("x > 0.99") + boundaries({{"s.top", "u = 0"}}));
  BOOST_TEST(measure_of_first_part(formulation) == 1, boost::test_tools::tolerance(rounding_tolerance));
  BOOST_TEST(mentions(formulation.warnings, "changes inside 2 faces"));
}

BOOST_AUTO_TEST_CASE(a_heater_on_a_part_of_one_side) {
  // By a cosine series, u = sum of g_m cos(m pi x) cosh(r (1 - y)) / (r sinh r), with r^2 = 1 + (m pi)^2.
  // The terms of its squared norm fall as m^-5. The cap on the argument of sinh only keeps that from
  // overflowing.
  double squared_norm = 0;
  for (int m = 0; m < 4000; ++m) {
    const double r = std::hypot(1, m * pi);
    const double g = m == 0 ? 0.3 : 2 * std::sin(0.3 * m * pi) / (m * pi);
    squared_norm += (m == 0 ? 1 : 0.5) * std::pow(g / r, 2) *
                    (std::pow(std::sinh(std::min(r, 300.0)), -2) + 1 / (r * std::tanh(r))) / 2;
  }
  const std::string equation = scalar_problem("-laplacian(u) + u = 0", {});
  for (const std::string& boundary :
       {std::string("[[boundary]]\non = 's.bottom'\nwhere = 'x < 0.3'\nconditions = ['u_y = -1']"),
        boundaries({{"s.bottom", "u_y = if(x < 0.3, -1, 0)"}})}) {
    const Verification verification = verification_of(on_shape(square, equation, boundary), {"0*x"});
    check_error(error_in(verification, Norm::l2), std::sqrt(squared_norm));
    check_mentions(error_in(verification, Norm::h2).reason(), {"flux on the boundary jumps at (0.3"});
  }
}

BOOST_AUTO_TEST_CASE(only_a_flux_that_jumps_along_the_boundary_rules_out_h2) {
  const auto jumps = [](const std::vector<std::pair<std::string, std::string>>& conditions, Cells cells) {
    const forms::Formulation formulation =
        problem_of(scalar_problem("-laplacian(u) + u = 0", conditions), box_mesh(cells, 2));
    return !measure::find_regularity(formulation).given_flux_discontinuities.empty();
  };
  for (const Cells cells : {Cells::triangles, Cells::hexahedra}) {
    BOOST_TEST(jumps({{"top", "u_y = if(x < 0.43, 1, 0)"}}, cells));
    BOOST_TEST(jumps({{"top", "dot(grad(u), n) = if(x < 0.5, 1, 0)"}}, cells));
    BOOST_TEST(!jumps({{"top", "u_y = 1"}, {"left", "u_x = 3"}}, cells));
    BOOST_TEST(!jumps({{"top", "u_y = abs(x - 0.5)"}}, cells));
    BOOST_TEST(!jumps({{"top", "u_y + if(x < 0.5, 1, 2)*u = if(x < 0.5, 1, 2)"}}, cells));
  }
}

BOOST_AUTO_TEST_CASE(a_step_inside_a_divergence_is_followed) {
  // The flux u_x + step is constant, so u is a hat of height 0.3 * 0.7.
  const forms::Formulation formulation =
      on_shape(square, scalar_problem("-div(grad(u) + [if(x > 0.3, 1, 0), 0]) = 0",
                                      {{"s.left", "u = 0"}, {"s.right", "u = 0"}}));
  const Verification verification = verification_of(formulation, {"0*x"});
  check_error(error_in(verification, Norm::c0), 0.21);
  check_error(error_in(verification, Norm::h1_semi), std::sqrt(0.21));
  BOOST_TEST(
      measure::find_cuts(formulation, mesh::all_coarse_cells(formulation.coarse_mesh())).cells.empty());
}

/// A film of conductivity `width` between x = 0.3 and 0.3 + `width`. `prefix` starts the names of the parts.
std::string film(double width, const std::string& prefix) {
  return scalar_problem("-div(k*grad(u)) = 0", {{prefix + "left", "u = 0"}, {prefix + "right", "u = 1"}},
                        fmt::format("k = 'if(x > 0.3 and x < 0.3 + {0}, {0}, 1)'", width));
}

/// The L2 distance of its solution from x. The film and the rest are resistances in series.
double film_error(double width) {
  const double outer_gradient = 1 / (2 - width);
  // The error is piecewise linear, with these values at the two faces of the film.
  const double before = 0.3 * (1 - outer_gradient);
  const double after = -(0.7 - width) * (1 - outer_gradient);
  return std::sqrt((0.3 * before * before + width * (before * before + before * after + after * after) +
                    (0.7 - width) * after * after) /
                   3);
}

BOOST_AUTO_TEST_CASE(a_thin_layer_is_not_short_circuited) {
  for (const double width : {1e-3, 1e-5})
    check_error(error_in(verification_of(on_shape(square, film(width, "s.")), {"x"}), Norm::l2),
                film_error(width));
}

BOOST_AUTO_TEST_CASE(a_film_too_thin_to_follow_gives_no_false_figure) {
  for (const double width : {3e-7, 1e-7, 1e-9}) {
    const Expected<NormError> error =
        error_in(verification_of(on_shape("interval(0, 1)", film(width, "s.")), {"x"}), Norm::l2);
    // Either outcome is honest, and each is checked.
    if (error.has_value())
      check_error(error, film_error(width), cut_cell_uncertainty);
    else
      check_mentions(error.reason(), {"inside a cell"});
  }
}

enum class RingGivenBy { comparisons, regions };

/// The unit disk with a source of 4, and a ring of conductivity `width` from r = 0.5 to 0.5 + `width`.
forms::Formulation insulated_core(double width, RingGivenBy given_by) {
  const bool by_names = given_by == RingGivenBy::regions;
  const std::string material = by_names ? "region('outer') and not region('inner')"
                                        : fmt::format("r2 > 0.25 and r2 < (0.5 + {})^2", width);
  std::string text = scalar_problem("-div(k*grad(u)) = 4", {{"all", "u = 0"}},
                                    fmt::format("r2 = 'x^2 + y^2'\nk = \"if({}, {}, 1)\"", material, width));
  text += "[geometry]\ndomain = 'disk([0, 0], 1)'\n";
  if (by_names)
    text += fmt::format("inner = 'disk([0, 0], 0.5)'\nouter = 'disk([0, 0], {})'\n", 0.5 + width);
  return forms::load_formulation(io::parse_problem_file(text, "test.toml"));
}

/// The flux is -2 r everywhere. So u exceeds 1 - r^2 by this much in the core, and not at all outside the
/// ring.
double rise_in_core(double width) {
  return (1 / width - 1) * (width + width * width);
}

BOOST_AUTO_TEST_CASE(a_thin_ring_is_followed) {
  for (const double width : {1e-2, 1e-4})
    for (const RingGivenBy given_by : {RingGivenBy::comparisons, RingGivenBy::regions}) {
      const Verification verification = verification_of(insulated_core(width, given_by), {"1 - r2"});
      check_error(error_in(verification, Norm::c0), rise_in_core(width));
      BOOST_TEST(!mentions(verification.warnings, "inside a cell"), joined(verification.warnings));
    }
}

BOOST_AUTO_TEST_CASE(the_proofs_hold_on_a_thin_ring) {
  constexpr double width = 0.01;
  const forms::Formulation formulation = insulated_core(width, RingGivenBy::comparisons);
  const proof::Certificate certificate =
      proof::certify_network(formulation, typed_formula(formulation, "1 - r2"), 1.5, 600);
  // The error has the gradient 2 r (1 / width - 1) in the ring, and none elsewhere.
  const double energy = (1 / width - 1) * std::sqrt(2 * pi * width * (std::pow(0.5 + width, 4) - 0.0625));
  BOOST_TEST((certificate.energy_error.lower <= energy && energy <= certificate.energy_error.upper));
  // A ratio of 1.5 between the bounds was asked for. This also fails if there is no upper bound.
  BOOST_TEST(certificate.energy_error.upper < 2 * energy);
}

BOOST_AUTO_TEST_CASE(a_layer_inside_cells_gives_no_figure) {
  const std::string dof_cap = "[discretization]\nmax_unknowns = 5000\n";
  for (const forms::Formulation& formulation :
       {problem_of(film(1e-3, "") + dof_cap, box_mesh(Cells::triangles, 4)),
        problem_of(film(1e-7, "") + dof_cap, box_mesh(Cells::quadrilaterals, 4)),
        on_shape(square, film(1e-9, "s."), dof_cap)}) {
    check_mentions(error_in(verification_of(formulation, {"x"}), Norm::l2).reason(), {"inside a cell"});
    std::vector<std::string> warnings;
    check_mentions(
        message_of<ComputationError>([&] { reference::solve_problem(formulation, 1e-3, warnings); }),
        {"inside a cell"});
  }
}

BOOST_AUTO_TEST_CASE(the_uncertainty_covers_a_jump_inside_cells) {
  const std::string dof_cap = "[discretization]\nmax_unknowns = 8000\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"-div(if(x > 0.37, 400, 1)*grad(u)) = 0", "(min(x, 0.37) + max(x - 0.37, 0)/400)/(0.37 + 0.63/400)"},
      {"-laplacian(u) = if(x > 0.37, 20, 0)", "x*(1 + 10*0.63^2) - 10*max(x - 0.37, 0)^2"}};
  for (const auto& [equation, solution] : cases) {
    const forms::Formulation formulation =
        problem_of(scalar_problem(equation, {{"left", "u = 0"}, {"right", "u = 1"}}) + dof_cap,
                   box_mesh(Cells::triangles, 2));
    const Verification verification = verification_of(formulation, {solution + " + y"});
    check_error(error_in(verification, Norm::l2), 1 / std::sqrt(3), cut_cell_uncertainty);
    check_error(error_in(verification, Norm::c0), 1, cut_cell_uncertainty);
  }
}

BOOST_AUTO_TEST_CASE(a_circular_inclusion_has_its_closed_form) {
  const std::string definitions = "r2 = 'x^2 + y^2'\nk = 'if(r2 < 0.16, 50, 1)'";
  const forms::Formulation formulation =
      on_shape("disk([0, 0], 1)", scalar_problem("-div(k*grad(u)) = 4", {{"all", "u = 0"}}, definitions));
  const problem::Ansatz network =
      typed_formula(formulation, "if(r2 >= 0.16, 1 - r2, 0.84 + (0.16 - r2)/50) + 0.01*(1 - r2)");
  const Verification verification = verification_of_ansatz(formulation, network);
  check_error(error_in(verification, Norm::l2), 0.01 * std::sqrt(pi / 3));
  check_error(error_in(verification, Norm::h1_semi), 0.01 * std::sqrt(2 * pi));
  check_error(error_in(verification, Norm::c0), 0.01);

  const proof::Certificate certificate = proof::certify_network(formulation, network, 1.02, 600);
  const double energy = 0.01 * std::sqrt(2 * pi * (1 + 49 * 0.16 * 0.16));
  BOOST_TEST((certificate.energy_error.lower <= energy && energy <= certificate.energy_error.upper));
  // A ratio of 1.02 between the bounds was asked for.
  BOOST_TEST(certificate.energy_error.upper < 1.05 * certificate.energy_error.lower);
  // The residual is 0.01 * 4 * k, and so 2 in the inclusion.
  BOOST_TEST((certificate.residual.lower <= 2 * (1 + rounding_tolerance) && 2 <= certificate.residual.upper &&
              certificate.residual.upper < 2.1));
}

BOOST_AUTO_TEST_CASE(coercivity_is_proven_with_a_circular_inclusion) {
  const std::string k = "if((x - 0.3)^2 + (y - 0.5)^2 < 0.04, 0.9, 1)";
  const forms::Formulation formulation =
      on_shape(square, scalar_problem("-div(" + k + "*grad(u)) = 1", {{"s.left", "u = 0"}}));
  // The smallest eigenvalue lies between 0.9 times that for k = 1, and the Rayleigh quotient of sin(pi x /
  // 2). The proof may lose a factor of 1.2.
  const double quotient = integral_of(formulation, k + "*(pi/2*cos(pi*x/2))^2",
                                      mesh::all_coarse_cells(formulation.coarse_mesh())) /
                          0.5;
  const double proven = proof::prove_least_eigenvalue(proof::scalar_model(formulation));
  BOOST_TEST((0.9 * pi * pi / 4 / 1.2 < proven && proven <= quotient), proven);
  BOOST_TEST(
      !enclosure::may_be_straightened(with_material("disk([0, 0], 1)", "x > 0").problem.coarse_mesh.input));
}

BOOST_AUTO_TEST_CASE(an_elliptic_inclusion_has_its_closed_form) {
  // The flux of this solution is minus the gradient of `level` in both materials.
  const std::string definitions = "level = '(x/0.6)^2 + (y/0.3)^2 - 1'\nk = 'if(level < 0, 20, 1)'";
  const forms::Formulation formulation =
      on_shape("rectangle([-1, -1], [1, 1])",
               scalar_problem("div(k*grad(u)) = laplacian(level)", {{"all", "u = level"}}, definitions));
  const Verification verification =
      verification_of_ansatz(formulation, typed_formula(formulation, "level/k + 0.01*x"));
  check_error(error_in(verification, Norm::l2), 0.01 * std::sqrt(4.0 / 3));
  check_error(error_in(verification, Norm::h1_semi), 0.02);
  check_error(error_in(verification, Norm::c0), 0.01);
  BOOST_TEST(!mentions(verification.warnings, "inside a cell"), joined(verification.warnings));
}

BOOST_AUTO_TEST_CASE(a_given_mesh_that_follows_a_test_gets_regions) {
  const auto is_region = [](const std::string& test) {
    const forms::Formulation formulation =
        problem_of(scalar_problem("-div(if(" + test + ", 10, 1)*grad(u)) = 1", {{"all", "u = 0"}}),
                   box_mesh(Cells::triangles, 4, 0.2));
    return !any_has(formulation.problem.residuals(), uses::branch);
  };
  BOOST_TEST(is_region("x < 0.5"));
  BOOST_TEST(!is_region("x < 0.5 + 1e-11"));
  BOOST_TEST(!is_region("x < 0.5 or abs(x - 0.8) < 1e-12"));
  BOOST_TEST(!is_region("x < 0.5 or (x - 0.8)^2 + (y - 0.3)^2 < 1e-10"));
}

BOOST_AUTO_TEST_CASE(a_material_that_the_mesh_may_lose_stays_a_test) {
  const std::vector<std::pair<std::string, std::string>> slivers{
      {square, "x > 0.3 and y > 0.3 and x + y < 0.6 + 6e-7"},
      {square, "(x - 0.5)^2 + (y - 0.5)^2 < 0.04 and y > 0.7 - 4e-7"},
      {square, "(x - 0.53)^2 + (y + 0.2 - 5e-8)^2 < 0.04"},
      {square, "(x - 0.3)^2 + (y - 0.5)^2 < 0.04 and (x - 0.6 + 1e-7)^2 + (y - 0.5)^2 < 0.01"},
      {square, "x + y < 1e-7"},
      {"disk([0, 0], 1)", "x + y > sqrt(2) - 1e-7"},
      {cube, "x > 0.3 and y > 0.3 and z > 0.3 and x + y + z < 0.9 + 6e-7"},
      {cube, "(x - 0.5)^2 + (y + 0.3)^2 + (z + 0.4)^2 < (0.5 + 1e-7)^2"},
      {square, "if(max(0, 1e-3 - abs(x - 0.37)), 1, 0) == 1"},
      {square, "if(max(0, 1e-4 - abs(x - 0.37)), y, -y) > 0"},
      {square, "abs(sqrt((x - 0.5)^2 + (y - 0.5)^2) - 1e-4) < 5e-12"},
      {square, "abs(sqrt(x^2 + (y + 6371000)^2) - 6371000.37) < 1e-8"},
      {square, "abs(1e6 + x + y - 1000000.77) < 4e-9"},
      {square, "atan2(0, abs(x - 0.37) - 1e-4) == pi"}};
  for (const auto& [shape, test] : slivers)
    BOOST_TEST(any_has(with_material(shape, test).problem.residuals(), uses::branch), test);
}

BOOST_AUTO_TEST_CASE(a_tiny_source_is_not_proven_away) {
  const forms::Formulation formulation =
      on_shape(square,
               scalar_problem("-laplacian(u) = if(x > 0.3 and y > 0.3 and x + y < 0.6 + 6e-7, 1e12, 0)",
                              {{"all", "u = 0"}}),
               "[discretization]\nmax_unknowns = 5000\n");
  // An infinite bound is honest here. What must not happen is a bound that overlooks the source.
  BOOST_TEST(proof::certify_network(formulation, typed_formula(formulation, "0*x"), 2, 1).residual.upper >=
             1e12);
  BOOST_TEST(
      !measure::find_cuts(formulation, mesh::all_coarse_cells(formulation.coarse_mesh())).cells.empty());
}

BOOST_AUTO_TEST_CASE(a_polygon_may_close_to_rounding) {
  const forms::Formulation formulation =
      on_shape("polygon([[1, 0], [0, 1], [1e-17, 1], [-1, 1.2e-16], [0, -1], [1, -2.4e-16]])",
               scalar_problem("-laplacian(u) = 1", {{"all", "u = 0"}}));
  BOOST_TEST(integral_of(formulation, "1", mesh::all_coarse_cells(formulation.coarse_mesh())) == 2,
             boost::test_tools::tolerance(rounding_tolerance));
}

BOOST_AUTO_TEST_SUITE_END()
