// Seeded property tests: the units of a problem, and the origin of its coordinates, change no relative figure
// and no verdict.

#include "constants/constants.h"
#include "fixtures.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(units_test)

/// The problems below are written in X = (x - x0) / L and Y = (y - x0) / L, for fields of the sizes U and P.
/// Their equations are multiplied by E and F.
struct Units {
  double length = 1;
  double origin = 0;
  std::array<double, 2> fields = {1, 1};
  std::array<double, 2> equations = {1, 1};

  [[nodiscard]] std::string definitions() const {
    return fmt::format("L = {:.17e}\nx0 = {:.17e}\nU = {:.17e}\nP = {:.17e}\nE = {:.17e}\nF = {:.17e}\n",
                       length, origin, fields[0], fields[1], equations[0], equations[1]);
  }
};

/// Each factor lies between 1e-9 and 1e9, and is at an end of that range every other time. The origin is up
/// to 1e4 lengths away, which costs four of a coordinate's digits.
Units random_units(std::mt19937& random) {
  const auto factor = [&] {
    return std::pow(10, std::clamp(std::uniform_real_distribution(-18.0, 18.0)(random), -9.0, 9.0));
  };
  Units units{factor(), 0, {factor(), factor()}, {factor(), factor()}};
  units.origin = units.length * std::pow(std::uniform_real_distribution(-1.0, 1.0)(random), 3) * 1e4;
  return units;
}

/// A problem without units.
struct Model {
  std::string shape;
  /// The keys above the tables.
  std::string equations;
  std::vector<std::pair<std::string, std::string>> conditions;
  /// Stands in for a network.
  std::vector<std::string> formulas = {};
};

constexpr auto line = "interval(x0, x0 + L)";
constexpr auto square = "rectangle([x0, x0], [x0 + L, x0 + L])";
constexpr auto disk = "disk([x0, x0], L)";
constexpr auto corner =
    "polygon([[x0, x0], [x0 + L, x0], [x0 + L, x0 + L], [x0 - L, x0 + L], [x0 - L, x0 - L], "
    "[x0, x0 - L]])";

forms::Formulation in_units(const Model& model, const Units& units) {
  const std::string coordinates = model.shape == line ? "" : "Y = '(y - x0)/L'\n";
  return forms::load_formulation(io::parse_problem_file(
      fmt::format("{}\n[geometry]\ns = '{}'\n[define]\n{}X = '(x - x0)/L'\n{}{}", model.equations,
                  model.shape, units.definitions(), coordinates, boundaries(model.conditions)),
      "test.toml"));
}

std::string scalar(const std::string& left, const std::string& right = "0") {
  return fmt::format("equations = {{ u = 'E*({}) = E*({})' }}", left, right);
}

/// Calls `check` with the model in `trials` sets of units.
template <class Check>
void in_random_units(const Model& model, int trials, std::mt19937& random, const Check& check) {
  for (int trial = 0; trial < trials; ++trial) {
    const Units units = random_units(random);
    BOOST_TEST_CONTEXT(model.equations << "\n" << units.definitions()) {
      try {
        check(in_units(model, units), units);
      } catch (const std::runtime_error& error) {
        BOOST_ERROR(error.what());
      }
    }
  }
}

void check_same_errors(const Verification& found, const Verification& plain) {
  for (int field = 0; field < count(plain.errors); ++field) {
    // The other norms add terms of unlike units.
    for (const Norm norm : {Norm::l2, Norm::h1_semi, Norm::c0}) {
      const Expected<NormError> error = error_in(found, norm, field);
      const Expected<NormError> other = error_in(plain, norm, field);
      const std::string& name = reference::name_of(norm);
      BOOST_TEST((error && error->relative) == (other && other->relative), name << ": " << error.reason());
      if (!error || !other || !error->relative || !other->relative)
        continue;
      // Each is promised to 1%.
      BOOST_CHECK_CLOSE(*error->relative, *other->relative, 1);
      BOOST_TEST(error->uncertainty <= 0.0125 * error->value,
                 name << " is uncertain by " << error->uncertainty / error->value);
    }
    BOOST_TEST(error_in(found, Norm::h2, field).has_value() == error_in(plain, Norm::h2, field).has_value());
  }
  // On a tiny domain h2 is all second derivatives, and those of a linear pressure are rounding.
  const auto is_not_about_h2 = [](const std::string& warning) { return !mentions({warning}, "h2"); };
  BOOST_TEST(std::count_if(found.warnings.begin(), found.warnings.end(), is_not_about_h2) ==
                 std::count_if(plain.warnings.begin(), plain.warnings.end(), is_not_about_h2),
             joined(found.warnings));
}

BOOST_AUTO_TEST_CASE(errors_have_no_units) {
  const std::string flow =
      "fields = { v = 'vector', p = 'scalar' }\nequations = { p = 'F*L/U*div(v) = 0', v = ";
  const std::vector<std::pair<std::string, std::string>> channel{
      {"s.top", "v = 0"}, {"s.bottom", "v = 0"}, {"s.left", "v = [U*Y*(1 - Y), 0]"}, {"s.right", "p = 0"}};
  const std::vector<std::string> near_poiseuille{"U*[Y*(1 - Y) + 0.01*X, 0.01*Y^2]", "P*(2 - 2*X + 0.03*Y)"};
  const std::vector<Model> models{
      {line,
       scalar("-L^2*u_xx + 30*L*u_x", "U"),
       {{"s.left", "u = 0"}, {"s.right", "L*u_x + 2*u = U"}},
       {"U*X/30"}},
      {line, scalar("-L^2*u_xx/U", "2*exp(u/U)"), {{"all", "u = 0"}}, {"1.3*U*X*(1 - X)"}},
      {line, scalar("-L^2*div(if(X < 0.3, 10, 1)*grad(u))", "U"), {{"all", "u = 0"}}, {"U*X*(1 - X)/5"}},
      {line,
       "fields = { u = 'scalar', w = 'scalar' }\n"
       "equations = { u = 'E*(-L^2*u_xx/U + 3*w/P) = E', w = 'F*(-L^2*w_xx/P - (L*u_x/U)^2) = 0' }",
       {{"all", "u = 0"}, {"all", "w = 0"}},
       {"U*X*(1 - X)/2", "P*X*(1 - X)/50"}},
      {square, scalar("-L^2*laplacian(u)", "U*cos(pi*X)"), {}, {"U*(1.01*cos(pi*X)/pi^2 + 5)"}},
      {disk, scalar("-L^2*laplacian(u)", "4*U"), {{"all", "u = 0"}}, {"U*(1 - X^2 - Y^2 + 0.01*X)"}},
      {corner, scalar("-L^2*laplacian(u)", "U"), {{"all", "u = 0"}}, {"U*(1 - X^2)*(1 - Y^2)/10"}},
      {square, flow + "'E*(-L^2/U*laplacian(v) + L/P*grad(p)) = 0' }", channel, near_poiseuille},
      {square, flow + "'E*(-L^2/U*laplacian(v) + 20*L/U^2*dot(grad(v), v) + L/P*grad(p)) = 0' }", channel,
       near_poiseuille},
      {square,
       "fields = { v = 'vector' }\nequations = { v = 'E*(L^2*curl(curl(v)) - v) = E*U*(pi^2 - 1)*[sin(pi*Y), "
       "0]' }",
       {{"all", "cross(n, v) = 0"}},
       {"U*[sin(pi*Y), 0.01*X^2]"}}};
  std::mt19937 random(1);
  for (const Model& model : models) {
    const Verification plain = verification_of(in_units(model, {}), model.formulas);
    BOOST_TEST(error_in(plain, Norm::l2)->relative.has_value());
    in_random_units(model, model.shape == line ? 6 : 2, random,
                    [&](const forms::Formulation& formulation, const Units&) {
                      check_same_errors(verification_of(formulation, model.formulas), plain);
                    });
  }
}

BOOST_AUTO_TEST_CASE(a_singular_problem_is_singular_in_any_units) {
  std::mt19937 random(2);
  for (const Model& model : {Model{line, scalar("-L^2*u_xx - 4*pi^2*u", "U"), {{"all", "u = 0"}}},
                             Model{square, scalar("-L^2*laplacian(u)", "U"), {}}})
    in_random_units(model, 3, random, [](const forms::Formulation& formulation, const Units&) {
      check_mentions(message_of<ComputationError>([&] { verification_of(formulation, {"U*X"}); }),
                     {"singular"});
    });
}

BOOST_AUTO_TEST_CASE(stokes_flow_in_the_mantle) {
  // Poiseuille's flow, 500 km deep, at 3 cm a year, with a viscosity of 1e21 Pa s.
  const forms::Formulation formulation = forms::load_formulation(io::parse_problem_file(
      "fields = { v = 'vector', p = 'scalar' }\n"
      "equations = { v = '-1e21*laplacian(v) + grad(p) = 0', p = 'div(v) = 0' }\n"
      "[geometry]\ns = 'rectangle([0, 0], [2e6, 5e5])'\n[define]\nprofile = '4e-9*y*(5e5 - y)/5e5^2'\n" +
          boundaries({{"s.top", "v = 0"},
                      {"s.bottom", "v = 0"},
                      {"s.left", "v = [profile, 0]"},
                      {"s.right", "p = 0"}}),
      "test.toml"));
  const Verification verification = verification_of(formulation, {"[1.01*profile, 0]", "1.02*32*(2e6 - x)"});
  check_error(error_in(verification, Norm::l2), 1e-11 * std::sqrt(1e12 * 8 / 15));
  check_error(error_in(verification, Norm::c0), 1e-11);
  check_error(error_in(verification, Norm::l2, 1), 0.02 * 32 * 2e6 * std::sqrt(1e12 / 3));
  check_error(error_in(verification, Norm::c0, 1), 0.02 * 32 * 2e6);
}

BOOST_AUTO_TEST_CASE(the_tolerance_of_solve_holds_for_a_small_field_too) {
  const forms::Formulation formulation =
      problem_of("fields = { u = 'scalar', w = 'scalar' }\nequations = { u = '-u_xx = "
                 "1e9', w = '-w_xx = 1e-9*(40*pi)^2*sin(40*pi*x)' }\n" +
                     boundaries({{"all", "u = 0"}, {"all", "w = 0"}}),
                 box_mesh(Cells::lines, 4));
  std::vector<std::string> warnings;
  const fem::PiecewisePolynomial fields =
      reference::solve_problem(formulation, 1e-6, warnings).solution.fields;
  BOOST_TEST(l2_distance(formulation, fields, formulas(formulation, {"0*x", "1e-9*sin(40*pi*x)"}), 1) <
             1e-6 * 1e-9 / std::sqrt(2));
}

BOOST_AUTO_TEST_CASE(a_thin_strip_is_not_refined_into_rounding) {
  for (const double width : {1e-3, 1e-4, 1e-5}) {
    const forms::Formulation formulation = forms::load_formulation(io::parse_problem_file(
        scalar_problem("-laplacian(u) = pi^2*sin(pi*x)", {{"s.left", "u = 0"}, {"s.right", "u = 0"}}) +
            fmt::format("[geometry]\ns = 'rectangle([0, 0], [1, {}])'", width),
        "test.toml"));
    const Verification verification = verification_of(formulation, {"1.001*sin(pi*x)"});
    check_error(error_in(verification, Norm::l2), 1e-3 * std::sqrt(width / 2));
    check_error(error_in(verification, Norm::c0), 1e-3);
  }
}

/// An operator with its constants in h1_semi on the unit domain, from closed forms.
struct Operator {
  Model model;
  double alpha = 0;
  double continuity = 0;
  double inf_sup = 0;
  double poincare = 0;
};

void check_constant(const Expected<Estimate>& found, double unit, double exact) {
  BOOST_REQUIRE(found.has_value());
  BOOST_TEST(std::abs(found->value / unit - exact) <= found->uncertainty / unit + 1e-7,
             found->value / unit << " for " << exact);
  BOOST_TEST(found->uncertainty / unit <= 0.02 * std::abs(exact) + 1e-6);
}

BOOST_AUTO_TEST_CASE(constants_have_no_units) {
  const std::vector<std::pair<std::string, std::string>> clamped{{"all", "u = 0"}};
  // The quotients of -laplacian - k^2 are 1 - k^2 / lambda, over the Laplacian's eigenvalues lambda.
  const double lambda = pi * pi;
  const std::vector<Operator> operators{
      {{line, scalar("-L^2*div((1 + X)*grad(u))"), clamped}, 1, 2, 1, 1 / pi},
      {{line, scalar("-L^2*u_xx - 9.8*u"), clamped}, 1 - 9.8 / lambda, 1, 1 - 9.8 / lambda, 1 / pi},
      {{line, scalar("-L^2*u_xx - 50*u"), clamped},
       1 - 50 / lambda,
       50 / lambda - 1,
       50 / lambda / 4 - 1,
       1 / pi},
      {{line, scalar("-L^2*u_xx - 4*pi^2*u"), clamped}, -3, 3, 0, 1 / pi},
      {{line, scalar("-L^2*u_xx - 0.2*u/X^2"), clamped}, 0.2, 1, 0.2, 1 / pi},
      {{line, scalar("-L^2*u_xx - 0.26*u/X^2"), clamped}, -0.04, 1, 0, 1 / pi},
      {{square, scalar("-L^2*laplacian(u) - 25*u"), clamped},
       1 - 12.5 / lambda,
       1,
       12.5 / lambda - 1,
       1 / std::sqrt(2 * lambda)}};
  std::mt19937 random(3);
  for (const Operator& known : operators)
    in_random_units(known.model, 3, random, [&](const forms::Formulation& formulation, const Units& units) {
      const double stiffness = units.equations[0] * units.length * units.length;
      const constants::Constants found =
          constants::compute_constants(formulation, Norm::h1_semi, {}, constants::Effort::all);
      check_constant(found.alpha, stiffness, known.alpha);
      check_constant(found.continuity, stiffness, known.continuity);
      check_constant(found.inf_sup, stiffness, known.inf_sup);
      check_constant(found.poincare, units.length, known.poincare);
      // The full norm weighs values against gradients, which changes the constants but not their signs.
      for (const constants::Constants& constants :
           {found, constants::compute_constants(formulation, Norm::h1, {}, constants::Effort::all)}) {
        BOOST_TEST((constants.is_coercive.optional() == (known.alpha > 0)), joined(constants.warnings));
        BOOST_TEST((constants.is_well_posed.optional() == (known.inf_sup > 0)), joined(constants.warnings));
        BOOST_TEST((constants.alpha_lower.optional() > 0) == (found.alpha_lower.optional() > 0));
      }
    });
}

BOOST_AUTO_TEST_SUITE_END()
