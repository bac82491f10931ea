// Definitions that tables give.

#include "expression/calculus.h"
#include "expression/interval_arithmetic.h"
#include "expression/steps.h"
#include "problem/tabulated.h"
#include "problem_folder.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using boost::test_tools::tolerance;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(tabulated_test, ProblemFolder)

using problem::Interpolation;

Expr in_coordinates(const problem::Interpolant& interpolant, int dim) {
  Exprs coordinates;
  for (int axis = 0; axis < dim; ++axis)
    coordinates.push_back(coordinate(axis));
  return interpolant(coordinates);
}

Point random_point(std::mt19937& random, int dim, double from = 0, double to = 1) {
  Point x;
  for (int axis = 0; axis < dim; ++axis)
    x[axis] = std::uniform_real_distribution(from, to)(random);
  return x;
}

/// On an uneven grid, in no order, or else scattered. The corners of the unit cube are among them.
problem::Samples samples_of(const std::function<double(const Point&)>& function, int dim, bool is_grid,
                            std::mt19937& random) {
  problem::Samples samples{.name = "k", .source = "k.csv", .dim = dim};
  const std::vector<double> knots = is_grid ? std::vector{0.0, 0.2, 0.7, 1.0} : std::vector{0.0, 1.0};
  for (int k = 0; k < std::pow(count(knots), dim); ++k) {
    Point& x = samples.points.emplace_back();
    for (int axis = 0, rest = k; axis < dim; ++axis, rest /= count(knots))
      x[axis] = knots[rest % count(knots)];
  }
  for (int k = 0; k < (is_grid ? 0 : 30); ++k)
    samples.points.push_back(random_point(random, dim, 0.05, 0.95));
  std::ranges::shuffle(samples.points, random);
  std::ranges::transform(samples.points, std::back_inserter(samples.values), function);
  return samples;
}

Expr interpolated(const problem::Samples& samples, Interpolation interpolation) {
  const problem::Interpolant on_grid = problem::interpolant_on_grid(samples, interpolation);
  return in_coordinates(on_grid ? on_grid : problem::scattered_interpolant(samples, interpolation),
                        samples.dim);
}

BOOST_AUTO_TEST_CASE(linear_functions_are_reproduced_with_their_slopes) {
  std::mt19937 random(1);
  const auto linear = [](const Point& x) { return 5 + dot(x, Point(1, -2, 3)); };
  for (const auto& [dim, is_grid] : {std::pair{1, true}, {2, true}, {3, true}, {2, false}, {3, false}}) {
    const Expr k = interpolated(samples_of(linear, dim, is_grid, random), Interpolation::linear);
    for (int trial = 0; trial < 50; ++trial) {
      const Point x = random_point(random, dim, 0.05, 0.95);
      const std::vector<double> found = values_at(Tape({k, spatial_derivative(k, 0)}), x);
      BOOST_TEST(found[0] == linear(x), tolerance(1e-12));
      BOOST_TEST(found[1] == 1, tolerance(1e-10));
    }
  }
}

BOOST_AUTO_TEST_CASE(nearest_is_what_a_search_finds) {
  std::mt19937 random(2);
  const auto rough = [](const Point& x) { return std::sin(dot(x, Point(31, 47, 59))); };
  for (const auto& [dim, is_grid] : {std::pair{1, true}, {3, true}, {2, false}, {3, false}}) {
    const problem::Samples samples = samples_of(rough, dim, is_grid, random);
    const Expr k = interpolated(samples, Interpolation::nearest);
    BOOST_TEST(is_step(k));
    for (int trial = 0; trial < 200; ++trial) {
      const Point x = random_point(random, dim, -0.5, 1.5);
      const Point nearest =
          std::ranges::min(samples.points, {}, [&](const Point& other) { return length(other - x); });
      BOOST_TEST(values_at(Tape({k}), x)[0] == rough(nearest));
    }
  }
}

BOOST_AUTO_TEST_CASE(an_enclosure_holds_every_value) {
  std::mt19937 random(3);
  const auto rough = [](const Point& x) { return std::sin(dot(x, Point(31, 47, 59))); };
  for (const Interpolation interpolation : {Interpolation::linear, Interpolation::nearest}) {
    const Tape k({interpolated(samples_of(rough, 2, true, random), interpolation)});
    for (int trial = 0; trial < 200; ++trial) {
      const Point corner = random_point(random, 2, -0.2, 1);
      const Point sides = random_point(random, 2, 0, 0.6);
      const Interval range = k.run<Interval>(1, [&](const Symbol& symbol, Interval* value) {
        *value = {corner[symbol.index], (corner + sides)[symbol.index]};
      })[0][0];
      BOOST_TEST(range.magnitude() < 1.001);
      for (int point = 0; point < 10; ++point) {
        const Point fraction = random_point(random, 2);
        BOOST_TEST(range.contains(
            values_at(k, corner + Point(fraction[0] * sides[0], fraction[1] * sides[1], 0))[0]));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(an_enclosure_of_scattered_points_holds_every_value) {
  std::mt19937 random(4);
  const auto rough = [](const Point& x) { return std::sin(dot(x, Point(31, 47, 59))); };
  for (const int dim : {2, 3}) {
    const Tape k({interpolated(samples_of(rough, dim, false, random), Interpolation::linear)});
    for (int trial = 0; trial < 500; ++trial) {
      const Point x = random_point(random, dim, -0.2, 1.2);
      const Point reach = random_point(random, dim, 0, 0.05);
      const Interval range = k.run<Interval>(1, [&](const Symbol& symbol, Interval* value) {
        *value = {x[symbol.index], (x + reach)[symbol.index]};
      })[0][0];
      BOOST_TEST(range.magnitude() <= 1);
      BOOST_TEST(range.contains(values_at(k, x + 0.5 * reach)[0]));
    }
  }
}

std::string conduction(const std::string& interpolation) {
  return equations({{"u", "div(k*grad(u)) = 0"}}) + on("s.left", {"u = 0"}) + on("s.right", {"u = 1"}) +
         fmt::format("[define]\nk = {{ table = 'k.csv', interpolate = '{}' }}\n", interpolation) +
         "[functionals]\nheat = { integral = 'k*u_x', on = 's.right' }\n";
}

BOOST_AUTO_TEST_CASE(layers_conduct_with_their_harmonic_mean) {
  // The second has so many layers that the mesh is a tensor grid. The header names x alone.
  for (const int n : {4, 40}) {
    std::string table = "k;x\n";
    double resistance = 0;
    for (int layer = 0; layer < n; ++layer) {
      table += fmt::format("{};{}\n", 1 + layer % 3, (layer + 0.5) / n);
      resistance += 1.0 / (1 + layer % 3) / n;
    }
    store("k.csv", table);
    check_functional(result("solve", unit_square, conduction("nearest"))["functionals"]["heat"],
                     1 / resistance, 1e-8);
  }
  store("k.csv", "x,k\n0,1\n0.3,4\n1,4\n");
  check_functional(result("solve", unit_square, conduction("linear"))["functionals"]["heat"],
                   1 / (0.1 * std::log(4) + 0.175), 4e-4);
}

BOOST_AUTO_TEST_CASE(the_mesh_follows_voronoi_cells) {
  std::mt19937 random(4);
  std::string table = "x,y,f\n";
  // Each point's mirror image has the opposite value, so the source has the mean 1.
  for (int k = 0; k < 15; ++k) {
    const Point x = random_point(random, 2, 0.02, 0.98);
    table += fmt::format("{},{},{}\n{},{},{}\n", x[0], x[1], 1 + k, 1 - x[0], 1 - x[1], 1 - k);
  }
  store("f.csv", table);
  const json found = result("solve", unit_square,
                            equations({{"u", "u - laplacian(u) = f"}}) +
                                "[define]\nf = { table = 'f.csv', interpolate = 'nearest' "
                                "}\n[functionals]\nmean = { integral = 'u' }",
                            "--tolerance 1e-3");
  BOOST_TEST(found["functionals"]["mean"]["reference"].get<double>() == 1, tolerance(1e-10));
}

BOOST_AUTO_TEST_CASE(a_time_series_drives_an_ode) {
  store("f.csv", "time,power\n0,0\n1,2\n1.01,50\n1.02,2\n3,2\n");
  const json found =
      result("solve", "",
             "time = [0, 4]\n" + equations({{"u", "u_t = f"}}) +
                 "[define]\nf = { table = 'f.csv' }\n[initial]\nu = 0\n[functionals]\nend = { value = 'u' }");
  check_functional(found["functionals"]["end"], 1 + 0.48 + 6, 1e-6);
  check_mentions(warnings_of(found), {"runs from 0 to 3", "keeps the value at its edge"});
}

BOOST_AUTO_TEST_CASE(faulty_tables_name_their_mend) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"x,k\n0,1\n0,2\n", "another value on line 2"},
      {"x,z,k\n0,0,1\n1,1,2\n0,1,3\n1,0,1\n", "a column z"},
      {"0.0,1\n1.0,2\n", "1 coordinate"},
      {"x,k\n0,1\n1,nan\n", "not a finite number"}};
  for (const auto& [table, words] : faults) {
    store("k.csv", table);
    const Run refused = run("solve", unit_square, conduction("linear"));
    BOOST_TEST(refused.status == 2);
    check_mentions(refused.err, {"k.csv", words});
  }
}

BOOST_AUTO_TEST_CASE(a_long_time_series_keeps_its_pulses) {
  // On a flat ground the pulse has the only kinks. A curved one has too many to follow.
  constexpr int n = 1500;
  for (const double curvature : {0.0, 1e-9}) {
    std::string table = "t,f\n";
    double trapezoids = 0;
    for (int k = 0; k <= n; ++k) {
      const double value = curvature * k * k + (k == 617 ? 1 : 0);
      table += fmt::format("{},{}\n", k, value);
      trapezoids += k % n == 0 ? value / 2 : value;
    }
    store("f.csv", table);
    const json found = result(
        "solve", "",
        fmt::format("time = [0, {}]\n", n) + equations({{"u", "u_t = f"}}) +
            "[define]\nf = { table = 'f.csv' }\n[initial]\nu = 0\n[functionals]\nend = { value = 'u' }");
    BOOST_TEST(found["functionals"]["end"]["reference"].get<double>() == trapezoids, tolerance(1e-3));
  }
}

BOOST_AUTO_TEST_CASE(a_scattered_source_keeps_its_spike) {
  // A pyramid of height 1 on a square with the half diagonal 0.002, whose volume is a third of that square.
  store("f.csv", "x,y,f\n0,0,0\n1,0,0\n0,1,0\n1,1,0\n0.3,0.62,1\n0.298,0.62,0\n0.302,0.62,0\n0.3,0.618,0\n0."
                 "3,0.622,0\n");
  const json found = result("solve", unit_square,
                            equations({{"u", "-laplacian(u) + u = f"}}) +
                                "[define]\nf = { table = 'f.csv' }\n[functionals]\nheat = { integral = 'u' }",
                            "--tolerance 1e-3");
  BOOST_TEST(found["functionals"]["heat"]["reference"].get<double>() == 8e-6 / 3, tolerance(1e-2));
}

BOOST_AUTO_TEST_CASE(the_peak_of_a_table_is_found_or_comes_with_a_warning) {
  store("k.csv", "x,y,k\n0,0,1\n1,0,1\n0,1,1\n1,1,1\n0.3,0.4,2\n");
  const json found = result("solve", unit_square,
                            equations({{"u", "-laplacian(u) + u = 1"}}) +
                                "[define]\nk = { table = 'k.csv' }\n[functionals]\npeak = { max = 'k*u' }");
  check_functional(found["functionals"]["peak"], 2, 1e-9);
  const json with_time =
      result("solve", unit_square,
             "time = [0, 1]\ninitial = { u = 1 }\n" + equations({{"u", "u_t = laplacian(u)"}}) +
                 "[define]\nk = { table = 'k.csv' }");
  check_mentions(warnings_of(with_time), {"may miss a peak"});
}

BOOST_AUTO_TEST_CASE(a_maximum_is_sought_at_each_point) {
  // One point of a noisy image stands out. The mesh does not follow so many.
  constexpr int n = 101;
  std::mt19937 random(5);
  std::string image = "x,y,f\n";
  for (int k = 0; k < n * n; ++k)
    image += fmt::format("{},{},{}\n", k % n / (n - 1.0), static_cast<int>(k / n) / (n - 1.0),
                         k == 43 * n + 31 ? 3 : random_point(random, 1, 1, 2)[0]);
  store("image.csv", image);
  const json found =
      result("solve", unit_square,
             equations({{"u", "-laplacian(u) + u = 1"}}) +
                 "[define]\nf = { table = 'image.csv' }\n[functionals]\npeak = { max = 'u*f' }");
  check_functional(found["functionals"]["peak"], 3, 1e-6);
}

BOOST_AUTO_TEST_CASE(a_maximum_is_sought_along_each_line_of_a_profile) {
  constexpr int n = 1001;
  std::mt19937 random(6);
  std::string profile = "x,k\n";
  for (int k = 0; k < n; ++k)
    profile += fmt::format("{},{}\n", k / (n - 1.0), k == 391 ? 5 : random_point(random, 1)[0]);
  store("k.csv", profile);
  const std::string text =
      equations({{"u", "-laplacian(u) + u = 1"}}) +
      "[define]\nk = { table = 'k.csv' }\n[functionals]\npeak = { max = 'u*k*cos(y - 0.2345)' }";
  for (const std::string shape : {unit_square, "polygon([[0, 0], [1, 0.1], [0.2, 1]])"})
    check_functional(result("solve", shape, text)["functionals"]["peak"], 5, 1e-5);
}

BOOST_AUTO_TEST_SUITE_END()
