#include "constants/constants.h"
#include "constants/embedding.h"
#include "enclosure/definite.h"
#include "fixtures.h"
#include "mesh/raw_mesh.h"
#include "program.h"
#include "proof/inequalities/coercivity_bound.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(constants_test)

constexpr double lshape_eigenvalue = 9.6397238440219;

constants::Constants constants_of(const std::string& text, const mesh::Mesh& mesh, Norm norm = Norm::h1) {
  return constants::compute_constants(problem_of(text, mesh), norm, {}, constants::Effort::all);
}

std::string clamped(const std::string& equation) {
  return scalar_problem(equation + " = 0", {{"all", "u = 0"}});
}

mesh::Mesh square() {
  return box_mesh(Cells::quadrilaterals, 4);
}

/// The estimate must hit `truth`, and the two bounds hold it, the lower within `gap`.
void check_alpha(const constants::Constants& found, double truth, double gap = 0.01) {
  BOOST_CHECK_CLOSE(found.alpha.value().value, truth, 0.01);
  BOOST_TEST(found.levels.back().alpha >= truth - 1e-7 * std::abs(truth));
  BOOST_TEST(found.is_coercive.value() == (truth > 0));
  if (gap > 0)
    BOOST_TEST(
        (found.alpha_lower.value() <= truth && found.alpha_lower.value() >= truth - gap * std::abs(truth)),
        *found.alpha_lower << " for " << truth);
}

BOOST_AUTO_TEST_CASE(the_laplacian) {
  const std::vector<std::tuple<std::string, double, double>> cases{{"interval", pi * pi, 1.14587},
                                                                   {"square", 2 * pi * pi, 1.24796},
                                                                   {"cube", 3 * pi * pi, 1.48},
                                                                   {"lshape", lshape_eigenvalue, 0}};
  for (const auto& [mesh, lambda, embedding] : cases)
    BOOST_TEST_CONTEXT(mesh) {
      const constants::Constants found = constants_of(clamped("-laplacian(u)"), stored_mesh(mesh));
      check_alpha(found, lambda / (1 + lambda));
      BOOST_CHECK_CLOSE(found.poincare.value().value, 1 / std::sqrt(lambda), 0.005);
      BOOST_CHECK_CLOSE(found.continuity.value().value, 1.0, 1e-6);
      if (embedding > 0)
        BOOST_CHECK_CLOSE(found.embedding.value().value, embedding, 1);
    }
  check_alpha(constants_of(clamped("laplacian(u)"), square(), Norm::h1_semi), 1);
}

BOOST_AUTO_TEST_CASE(an_infimum_that_is_not_attained) {
  check_alpha(constants_of(clamped("-laplacian(u) + 2*u"), square()), 1);
  const constants::Constants found = constants_of(clamped("-div((1 + x)*grad(u))"), square(), Norm::h1_semi);
  check_alpha(found, 1);
  BOOST_CHECK_CLOSE(found.continuity.value().value, 2.0, 1e-6);
}

BOOST_AUTO_TEST_CASE(advection_at_any_scale) {
  for (const double scale : {1e-9, 1.0, 1e9})
    check_alpha(
        constants_of(clamped(fmt::format("{}*(dot([x, y], grad(u)) - laplacian(u))", scale)), square()),
        scale * (2 * pi * pi - 1) / (2 * pi * pi + 1));
}

BOOST_AUTO_TEST_CASE(helmholtz_about_its_first_resonance) {
  const double lambda = 2 * pi * pi;
  for (const double k2 : {10.0, 19.739, 19.7395, 30.0, 400.0}) {
    const constants::Constants found =
        constants_of(clamped(fmt::format("-laplacian(u) - {}*u", k2)), square());
    check_alpha(found, (lambda - k2) / (1 + lambda), std::abs(k2 - lambda) > 1 ? 0.01 : 0);
    double inf_sup = 1;
    for (int i = 0; i < 400; ++i) {
      const double eigenvalue = pi * pi * (std::pow(1 + i / 20, 2) + std::pow(1 + i % 20, 2));
      inf_sup = std::min(inf_sup, std::abs(eigenvalue - k2) / (1 + eigenvalue));
    }
    BOOST_TEST(std::abs(found.inf_sup.value().value - inf_sup) <=
               found.inf_sup->uncertainty + 1e-4 * inf_sup);
    BOOST_TEST(found.is_well_posed.value(), k2);
  }
  const constants::Constants resonant = constants_of(clamped("-laplacian(u) - 5*pi^2*u"), square());
  BOOST_TEST(!resonant.is_well_posed.value());
}

/// The truth must lie within the error, and that within `tolerance` of it.
void check_estimate(const Expected<Estimate>& found, double truth, double tolerance = 0.02) {
  BOOST_REQUIRE_MESSAGE(found.has_value(), found.reason());
  BOOST_TEST(std::abs(found->value - truth) <= found->uncertainty + 1e-9 * std::abs(truth),
             found->value << " +- " << found->uncertainty << " for " << truth);
  BOOST_TEST(found->uncertainty <= tolerance * std::abs(truth));
}

BOOST_AUTO_TEST_CASE(the_laplacian_on_2000_km_in_metres) {
  constexpr double side = 2e6;
  const forms::Formulation formulation = forms::load_formulation(io::parse_problem_file(
      clamped("-laplacian(u)") + fmt::format("[geometry]\ns = 'rectangle([0, 0], [{0}, {0}])'", side),
      "test.toml"));
  const constants::Constants found =
      constants::compute_constants(formulation, Norm::h1, {}, constants::Effort::all);
  const double lambda = 2 * std::pow(pi / side, 2);
  check_alpha(found, lambda / (1 + lambda));
  check_estimate(found.poincare, 1 / std::sqrt(lambda));
  BOOST_TEST(found.is_well_posed.value());
}

BOOST_AUTO_TEST_CASE(hardy_potentials_on_either_side_of_the_limit) {
  // By Hardy's inequality, the integral of v'^2 is at least a quarter of that of v^2 / x^2, and no more.
  const mesh::Mesh line = box_mesh(Cells::lines, 4);
  for (const double strength : {0.1, 0.249, 0.252, 0.5}) {
    const std::string text = clamped(fmt::format("-u_xx - {}*u/x^2", strength));
    const constants::Constants found = constants_of(text, line, Norm::h1_semi);
    check_estimate(found.alpha, 1 - 4 * strength);
    BOOST_TEST(found.is_coercive.value() == (strength < 0.25));
  }
  const constants::Constants stronger = constants_of(clamped("-u_xx - 1e-6*u/x^3"), line);
  BOOST_TEST((stronger.is_coercive.optional() == false && !stronger.alpha && !stronger.continuity));
  check_mentions(joined(stronger.warnings), {"unbounded below"});
  check_mentions(stronger.alpha.reason(), {"unbounded below"});
}

BOOST_AUTO_TEST_CASE(the_inf_sup_constant_of_short_waves) {
  for (const double k : {150.0, 1000.0}) {
    double inf_sup = 1;
    for (int m = 1; m < k; ++m)
      inf_sup = std::min(inf_sup, std::abs(std::pow(m * pi, 2) - k * k) / (1 + std::pow(m * pi, 2)));
    const std::string text = clamped(fmt::format("-u_xx - {}*u", k * k));
    const constants::Constants found = constants_of(text, box_mesh(Cells::lines, 4));
    check_estimate(found.inf_sup, inf_sup);
    BOOST_TEST(found.is_well_posed.value());
    const constants::Constants capped =
        constants_of(text + "[discretization]\nmax_unknowns = 100", box_mesh(Cells::lines, 4));
    BOOST_TEST((!capped.inf_sup && !capped.is_well_posed.has_value()));
    check_mentions(joined(capped.warnings), {"waves are too short"});
    check_mentions(capped.inf_sup.reason(), {"waves are too short"});
    check_mentions(capped.is_well_posed.reason(), {"not known to be positive"});
  }
}

BOOST_AUTO_TEST_CASE(the_uncertainty_covers_a_jump_inside_cells) {
  // The lowest mode is sin(2 w x), then a multiple of sin(w (1 - x)), with a continuous flux at x = 0.2:
  // cot(0.4 w) = -2 cot(0.8 w). So tan(0.4 w) = sqrt(2), and the eigenvalue is 4 w^2.
  const std::string text =
      scalar_problem("-div(if(x > 0.2, 4, 1)*grad(u)) = 0", {{"left", "u = 0"}, {"right", "u = 0"}});
  for (const Cells cells : {Cells::lines, Cells::quadrilaterals}) {
    const constants::Constants found = constants_of(text, box_mesh(cells, 2), Norm::l2);
    check_estimate(found.alpha, std::pow(5 * std::atan(std::sqrt(2.0)), 2));
    BOOST_TEST(found.is_coercive.value());
  }
}

BOOST_AUTO_TEST_CASE(a_film_inside_cells_gives_no_false_constant) {
  // The film acts as -10 v(0.3)^2, so the hat function makes alpha 1 - 10 * 0.3 * 0.7, which is negative.
  const constants::Constants found =
      constants_of(scalar_problem("-laplacian(u) - if(x > 0.3 and x < 0.3 + 1e-7, 1e8, 0)*u = 0",
                                  {{"left", "u = 0"}, {"right", "u = 0"}}) +
                       "[discretization]\nmax_unknowns = 2000",
                   square(), Norm::h1_semi);
  BOOST_TEST((!found.alpha && found.is_coercive.optional() != true));
  check_mentions(joined(found.warnings), {"inside a cell"});
  // A load that jumps there changes no constant.
  check_alpha(
      constants_of(scalar_problem("-u_xx = if(x > 0.3 and x < 0.3 + 1e-7, 1e8, 0)", {{"all", "u = 0"}}),
                   box_mesh(Cells::lines, 4), Norm::l2),
      pi * pi);
}

BOOST_AUTO_TEST_CASE(natural_conditions) {
  // u = sin(k (1 - x)), with tan k = -k.
  check_alpha(constants_of(scalar_problem("-u_xx = 0", {{"left", "u_x = u"}, {"right", "u = 0"}}),
                           box_mesh(Cells::lines, 3), Norm::l2),
              std::pow(2.028757838110434, 2));
  check_alpha(constants_of(scalar_problem("-(2*u_xx + u_yy) = 0", {{"left", "u = 0"}, {"right", "u_x = 0"}}),
                           box_mesh(Cells::mixed, 3), Norm::l2),
              pi * pi / 2);
  const constants::Constants free = constants_of(scalar_problem("-laplacian(u) = 0", {}), square());
  BOOST_TEST(!free.is_coercive.value());
  BOOST_TEST(!free.is_well_posed.value());
  BOOST_CHECK_CLOSE(free.poincare.value().value, 1 / pi, 0.001);
  // The boundary term takes half of the energy of x, and no more of any other function.
  const double fed = constants_of(scalar_problem("-u_xx = 0", {{"left", "u = 0"}, {"right", "u_x = u/2"}}),
                                  box_mesh(Cells::lines, 3), Norm::h1_semi)
                         .alpha_lower.value();
  BOOST_TEST((fed <= 0.5 && fed > 0.49));
}

BOOST_AUTO_TEST_CASE(advection_that_jumps_is_not_proven_coercive) {
  // a(v, v) is the integral of v'^2 less 20 v(1/2)^2, least for the hat function: 1 - 20/4.
  const constants::Constants found =
      constants_of(clamped("-u_xx + if(x > 0.5, 20, -20)*u_x"), box_mesh(Cells::lines, 4), Norm::h1_semi);
  check_alpha(found, -4, 0);
  BOOST_TEST(!found.alpha_lower);
  check_mentions(joined(found.warnings), {"advection may jump"});
}

BOOST_AUTO_TEST_CASE(systems) {
  const std::string vector = "fields = { v = 'vector' }\nequations = { v = '";
  const constants::Constants elastic =
      constants_of(vector + "div(sym(grad(v)) + 3*div(v)*I) = 0' }\n" + boundaries({{"all", "v = 0"}}),
                   square(), Norm::h1_semi);
  check_alpha(elastic, 0.5, 0);
  BOOST_CHECK_CLOSE(elastic.continuity.value().value, 4.0, 0.01);
  const std::string walls = boundaries({{"all", "cross(n, v) = 0"}});
  check_alpha(constants_of(vector + "curl(curl(v)) + 0.5*v = 0' }\n" + walls, square(), Norm::hcurl), 0.5, 0);
  // Below the least nonzero eigenvalue of curl curl, inf-sup is (lambda - 1) / (lambda + 1).
  for (const auto& [mesh, lambda] : {std::pair{"square", pi * pi}, {"lshape", 1.47562182408}}) {
    const constants::Constants found =
        constants_of(vector + "curl(curl(v)) - v = 0' }\n" + walls, stored_mesh(mesh), Norm::hcurl);
    check_alpha(found, -1, 0);
    BOOST_CHECK_CLOSE(found.inf_sup.value().value, (lambda - 1) / (lambda + 1), 0.01);
  }
  const constants::Constants stokes =
      constants_of("fields = { v = 'vector', p = 'scalar' }\nequations = { v = 'grad(p) "
                   "= 3*laplacian(v)', p = 'div(v) = 0' }\n" +
                       boundaries({{"all", "v = 0"}}),
                   square(), Norm::h1_semi);
  check_alpha(stokes, 3, 0);
  BOOST_TEST((stokes.inf_sup.value().value > 0.35 && stokes.inf_sup->value < 0.47), stokes.inf_sup->value);
}

BOOST_AUTO_TEST_CASE(an_impedance_of_the_wrong_sign_is_not_coercive) {
  // The condition takes the boundary integral of cross(n, v)^2 off a(v, v). For v = (1, 0) on the unit square
  // that leaves 1 - 2, and the squared norm is 1. Gradients that crowd at the boundary make alpha infinite.
  const std::string text = "fields = { v = 'vector' }\nequations = { v = 'curl(curl(v)) + v = 0' }\n" +
                           boundaries({{"all", "curl(v) = cross(n, v)"}}) +
                           "[discretization]\nmax_unknowns = 2000";
  const constants::Constants found =
      constants::compute_constants(problem_of(text, square()), Norm::hcurl, {}, constants::Effort::alpha);
  BOOST_TEST(found.levels.back().alpha <= -1);
  BOOST_TEST(!found.is_coercive.value());
  BOOST_TEST(!found.alpha.has_value());
}

BOOST_AUTO_TEST_CASE(the_proven_bound_is_below_the_discrete_one_on_random_polygons) {
  std::mt19937 random(11);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (int trial = 0; trial < 6; ++trial) {
    mesh::RawMesh raw{{{0, {0, 0, 0}}}, {}, {}};
    const int corners = 4 + trial;
    for (int k = 1; k <= corners; ++k) {
      const double radius = 0.4 + uniform(random);
      raw.nodes[k] = {radius * std::cos(2 * pi * k / corners), radius * std::sin(2 * pi * k / corners), 0};
      raw.elements.push_back({2, {0, k, k % corners + 1}});
    }
    std::array<double, 5> c{};
    std::generate(c.begin(), c.end(), [&] { return uniform(random); });
    std::string text = scalar_problem(
        fmt::format("-div(dot([[2 + sin({}*x*y), {}], [0, 1 + y^2]], grad(u))) + {}*x*u_x + {}*cos(y)*u = 0",
                    5 * c[0], c[1], c[2], 30 * c[3] - 20),
        {});
    text += "[[boundary]]\nwhere = 'y > 0'\nconditions = ['u = 0']\n[[boundary]]\nwhere = 'y <= "
            "0'\nconditions = ['";
    text += trial % 2 == 0
                ? "u = 0']"
                : fmt::format("dot(dot([[2 + sin({}*x*y), {}], [0, 1 + y^2]], grad(u)), n) + {}*u = 0']",
                              5 * c[0], c[1], 1 + c[4]);
    const forms::Formulation formulation = problem_of(text, mesh::connect(raw, "polygon"));
    const auto norm = static_cast<Norm>(trial % 3);
    const double discrete =
        constants::compute_constants(formulation, norm, {}, constants::Effort::alpha).levels.back().alpha;
    // The search starts well above the discrete value, so nothing but the proof keeps it below.
    const double lower = proof::prove_coercivity(formulation, {norm != Norm::l2, norm != Norm::h1_semi},
                                                 discrete + 0.02 * (1 + std::abs(discrete)));
    BOOST_TEST((lower <= discrete && lower > discrete - 0.15 * (1 + std::abs(discrete))),
               lower << " for " << discrete);
  }
}

BOOST_AUTO_TEST_CASE(definiteness_is_proven_only_with_room_for_rounding) {
  enclosure::DefinitenessTest test(2, {{0, 0}, {1, 0}, {1, 1}});
  BOOST_TEST((test.count_not_positive({1.0, 1.0, 1 + 1e-9}) == 0));
  BOOST_TEST((test.count_not_positive({1.0, 1.0, 1.0}) != 0));
  BOOST_TEST((test.count_not_positive({0.1, 0.3, 0.3 * 0.3 / 0.1}) != 0));
  BOOST_TEST((test.count_not_positive({1.0, Interval(0, 1.01), 1.0}) != 0));
  BOOST_TEST((test.count_not_positive({-1.0, 0.0, 1.0}) != 0));
}

BOOST_AUTO_TEST_CASE(a_sweep_finds_where_coercivity_is_lost) {
  TemporaryFolder folder;
  const auto file = folder.store("p.toml", scalar_problem("-u_xx - k^2*u = 0", {{"all", "u = 0"}}, "k = 1"));
  const auto found =
      run_program("coercivity --json --mesh meshes/interval.msh --sweep k=5:0:3 " + file.string()).json();
  BOOST_TEST(found["runs"].size() == 3);
  BOOST_CHECK_CLOSE(found["sweep"]["coercivity_lost_at"].at(0).get<double>(), pi, 0.001);
  const auto swept = run_program("verify --json --sweep lam=1:3:3 " + example("bratu")).json();
  BOOST_TEST(swept["ranking"] == (nlohmann::json{1, 2, 0}));
}

BOOST_AUTO_TEST_CASE(a_nonlinear_problem_is_linearised) {
  // At u = 2 the linearisation of -u'' + u^3 is -v'' + 12 v.
  TemporaryFolder folder;
  const auto file = folder.store("p.toml", scalar_problem("-u_xx + u^3 = 8", {{"all", "u = 2"}}) +
                                               "[network]\noutputs = { u = '1 + 0*out[0]' }");
  const std::string call = "coercivity --json --norm l2 --mesh meshes/interval.msh " + file.string();
  BOOST_CHECK_CLOSE(run_program(call).json()["alpha"]["estimate"].get<double>(), pi * pi + 12, 1e-4);
  BOOST_CHECK_CLOSE(run_program(call + " --at-network examples/poisson1d/network.onnx")
                        .json()["alpha"]["estimate"]
                        .get<double>(),
                    pi * pi + 3, 1e-4);
}

BOOST_AUTO_TEST_CASE(a_given_triangulation_is_not_refined) {
  // The re-entrant corner calls for grading.
  const forms::Formulation formulation = problem_of(clamped("-laplacian(u)"), stored_mesh("lshape"));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  const constants::Constants found = constants::compute_constants(
      formulation, Norm::l2, {.triangulation = &triangulation}, constants::Effort::alpha);
  BOOST_CHECK_CLOSE(found.alpha.value().value, lshape_eigenvalue, 0.01);
  BOOST_TEST(triangulation.active_cells().size() == formulation.coarse_mesh().cells.size());
}

BOOST_AUTO_TEST_CASE(a_bare_mesh_on_two_ranks) {
  const TemporaryFolder folder;
  const auto found =
      run_program("coercivity --json --norm l2 meshes/lshape.msh --out " + folder.path().string(), 2).json();
  BOOST_CHECK_CLOSE(found["alpha"]["estimate"].get<double>(), lshape_eigenvalue, 1e-3);
  check_mentions(read_file(folder.path() / "fields.vtu", ""), {"u_mode"});
}

BOOST_AUTO_TEST_SUITE_END()
