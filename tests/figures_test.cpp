// What the figures of --out show. Each is read from its table.

#include "plotting/axis.h"
#include "problem_folder.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(figures_test)

struct Figures {
  /// `outputs` are formulas, which take the place of a network.
  Run verify(const std::string& shape, const std::string& text, const std::string& outputs,
             const std::string& options = "", int ranks = 1) {
    const std::string network =
        files.store_weights("n.safetensors", {{"0.weight", {{0.0}}}, {"0.bias", {{0.0}}}});
    return files.run(
        "verify", shape,
        fmt::format("{}\n[network]\nactivation = 'tanh'\ninputs = ['x']\noutputs = {{ {} }}", text, outputs),
        fmt::format("{} {} --out {}", network, options, out.path().string()), ranks);
  }

  /// The content of the one file whose name ends so after its number.
  [[nodiscard]] std::string file(const std::string& ending) const {
    const Run run = run_shell(
        fmt::format("cd {} && set -- figure-[0-9][0-9]-{} && [ $# = 1 ] && cat $1 || {{ ls; exit 1; }}",
                    out.path().string(), ending));
    BOOST_REQUIRE_MESSAGE(run.status == 0, ending << " is not one of:\n" << run.out);
    return run.out;
  }

  /// Checks the table's heading, and its last column against a function of its first two. Gives the number of
  /// rows that have a value.
  int check_table(const std::string& name, const std::string& heading,
                  const std::function<double(double, double)>& exact, double tolerance = 1e-4) const {
    const std::vector<std::string> lines = split_at('\n', file(name + ".csv"));
    BOOST_TEST(lines[0] == heading);
    int n_values = 0;
    double largest_misfit = 0;
    for (int k = 1; k + 1 < count(lines); ++k) {
      const std::vector<std::string> cells = split_at(',', lines[k]);
      if (cells.back().empty())
        continue;
      ++n_values;
      largest_misfit = std::max(largest_misfit, std::abs(std::stod(cells.back()) -
                                                         exact(std::stod(cells[0]), std::stod(cells[1]))));
    }
    BOOST_TEST((n_values > 0 && largest_misfit < tolerance), name << " is off by " << largest_misfit);
    return n_values;
  }

  ProblemFolder files;
  TemporaryFolder out;
};

BOOST_FIXTURE_TEST_CASE(maps_and_lines_show_fields_and_quantities, Figures) {
  const std::string text = scalar_problem("laplacian(u) = 0", {{"all", "u = x^2 - y^2"}}) +
                           "[quantities]\nflux = '-grad(u)'\nhessian = 'grad(grad(u))'";
  const Run run = verify("rectangle([-1, -1], [1, 1]) - disk([0, 0], 0.5)", text,
                         "u = 'x^2 - y^2 + x*y/100 + out[0]'", "--line y=0.25 --line 0,0:0.6,0.8", 2);
  BOOST_REQUIRE_MESSAGE(run.status == 0, run.err);
  const int n_inside =
      check_table("u-reference", "x,y,u_reference", [](double x, double y) { return x * x - y * y; });
  BOOST_CHECK_CLOSE(n_inside / (201.0 * 201), 1 - pi / 16, 1);
  check_table("u-error", "x,y,u_error", [](double x, double y) { return x * y / 100; });
  check_table("flux-reference", "x,y,|flux|_reference,flux[0]_reference,flux[1]_reference",
              [](double, double y) { return 2 * y; });
  check_table("flux-0-error", "x,y,flux[0]_error", [](double, double y) { return -y / 100; });
  check_table("hessian-0-1-network", "x,y,hessian[0][1]_network", [](double, double) { return 0.01; });
  check_mentions(file("flux-reference.svg"), {R"(class="arrows")"});
  // The hole has a gap in the curve.
  const int n_on_line = check_table("u-at-y-0-25", "x,reference,network",
                                    [](double x, double) { return x * x - 0.0625 + x / 400; });
  BOOST_CHECK_CLOSE(n_on_line / 801.0, 1 - std::sqrt(0.25 - 0.0625), 1);
  check_table("u-error-from-0-0-to-0-6-0-8", "distance along the line,error",
              [](double s, double) { return 0.48 * s * s / 100; });
  check_mentions(
      read_file(out.path() / "fields.vtu", ""),
      {R"(Name="flux_error" NumberOfComponents="3")", R"(Name="hessian_reference" NumberOfComponents="9")"});

  // The image has 300 pixels to the inch, of 96 of SVG's.
  const Run image =
      run_shell(fmt::format("grep -o 'base64,[^\"]*' {}/figure-01-*.svg | head -n 1 | cut -c 8- | "
                            "base64 -d | file -",
                            out.path().string()));
  check_mentions(image.out, {"801 x 801"});
  check_mentions(file("u-network.svg"), {R"(width="250.0" height="250.0")"});
}

BOOST_FIXTURE_TEST_CASE(an_error_that_spans_decades_gets_a_logarithmic_scale, Figures) {
  const std::string text = scalar_problem("laplacian(u) = 0", {{"all", "u = 1"}});
  BOOST_REQUIRE(verify("rectangle([0, 0], [1, 1])", text, "u = '1 - exp(-12*x)/10 + out[0]'").status == 0);
  check_mentions(file("u-error.svg"), {"|error|", ">−3</tspan>"});
  check_table("u-error", "x,y,u_error", [](double x, double) { return -std::exp(-12 * x) / 10; });
  BOOST_REQUIRE(verify("rectangle([0, 0], [1, 1])", text, "u = '1 - x/10 + out[0]'").status == 0);
  BOOST_TEST(file("u-error.svg").find("|error|") == std::string::npos);
}

BOOST_FIXTURE_TEST_CASE(slices_go_through_the_inside_or_where_they_are_asked_for, Figures) {
  const std::string box = "box([0, 0, 0], [1, 2, 3])";
  const std::string text = scalar_problem("laplacian(u) = 0", {{"all", "u = z"}});
  // The error is largest in a corner.
  const std::string outputs = "u = 'z + x*y*z/10 + out[0]'";
  BOOST_REQUIRE(verify(box, text, outputs).status == 0);
  check_table("u-error-at-x-0-5", "y,z,u_error", [](double y, double z) { return y * z / 20; });
  check_table("u-error-at-y-1", "x,z,u_error", [](double x, double z) { return x * z / 10; });
  check_table("u-reference-at-z-1-5", "x,y,u_reference", [](double, double) { return 1.5; });
  BOOST_REQUIRE(verify(box, text, outputs, "--slice z=3 --line x=1,z=1").status == 0);
  check_table("u-error-at-z-*", "x,y,u_error", [](double x, double y) { return 0.3 * x * y; });
  check_table("u-error-at-x-*", "y,error", [](double y, double) { return y / 10; });
}

BOOST_FIXTURE_TEST_CASE(with_time_a_line_may_fix_a_place_or_an_instant, Figures) {
  const std::string text = "time = [0, 2]\n" + scalar_problem("u_t = u_xx", {{"all", "u = x^2 + 2*t"}}) +
                           "[initial]\nu = 'x^2'\n[quantities]\nq = 'u_t + u_x'";
  const Run run = verify("interval(0, 1)", text, "u = 'x^2 + 2.1*t + out[0]'", "--line t=0.5 --line x=0.25");
  BOOST_REQUIRE_MESSAGE(run.status == 0, run.err);
  check_table("u-reference", "t,x,u_reference", [](double t, double x) { return x * x + 2 * t; });
  check_table(
      "q-reference", "t,x,q_reference", [](double, double x) { return 2 + 2 * x; }, 1e-3);
  check_table("u-at-t-0-5", "x,reference,network", [](double x, double) { return x * x + 1.05; });
  check_table("u-error-at-x-0-25", "t,error", [](double t, double) { return t / 10; });
}

BOOST_FIXTURE_TEST_CASE(far_from_the_origin_positions_keep_their_digits, Figures) {
  const std::string text = scalar_problem("laplacian(u) = 0", {{"all", "u = y - 2020"}});
  BOOST_REQUIRE(verify("rectangle([0, 2020], [1, 2021])", text, "u = 'log10(1000)*(y - 2020) + out[0]'",
                       "--line y=2020.25")
                    .status == 0);
  check_table(
      "u-error", "x,y,u_error", [](double, double y) { return 2 * (y - 2020); }, 1e-6);
  check_table("u-error-at-y-2020-25", "x,error", [](double, double) { return 0.5; });
}

BOOST_FIXTURE_TEST_CASE(a_bad_cut_is_refused_with_its_mend, Figures) {
  const std::string text = scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}});
  for (const auto& [options, words] :
       std::vector<std::pair<std::string, std::string>>{{"--line z=0.5", "as in y=1"},
                                                        {"--line x=0.5,y=1", "as in 0,0:1,2"},
                                                        {"--line 0,0:0,0", "two different points"},
                                                        {"--line 0,0,0:1,1,1", "two different points"},
                                                        {"--line y=3", "x from 0 to 1, y from 0 to 2"},
                                                        {"--slice z=0", "not in 3D"}}) {
    const Run run = verify("rectangle([0, 0], [1, 2])", text, "u = 'out[0]'", options);
    BOOST_TEST(run.status == 2, options);
    check_mentions(run.err, {words});
  }
  check_mentions(verify("box([0, 0, 0], [1, 1, 1])", text, "u = 'out[0]'", "--slice z=2").err,
                 {"misses the domain"});
  check_mentions(run_program("solve examples/lshape/problem.toml --line x=0").err, {"--out results"});
}

BOOST_AUTO_TEST_CASE(ticks_are_round_and_their_labels_are_their_values) {
  std::mt19937 random(11);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 2000; ++trial) {
    const bool is_logarithmic = trial % 2 == 0;
    const double low = std::pow(10, 12 * uniform(random)) * (is_logarithmic ? 1 : uniform(random));
    const double high = low + std::abs(low) * std::pow(10, 5 * uniform(random));
    const plotting::Ticks ticks =
        plotting::ticks_of({"", low, high, is_logarithmic}, 250,
                           trial % 4 < 2 ? plotting::Direction::horizontal : plotting::Direction::vertical);
    BOOST_REQUIRE_MESSAGE(count(ticks.labelled) >= 2 && count(ticks.labelled) <= 10, low << " to " << high);
    for (const plotting::Tick& tick : ticks.labelled) {
      const double shown = (tick.mantissa.empty() ? 1 : std::stod(tick.mantissa)) *
                           std::pow(10, tick.exponent + ticks.common_exponent);
      BOOST_TEST(std::abs(shown - tick.value) <= 1e-9 * std::abs(tick.value));
    }
  }
  std::vector<std::string> labels;
  for (const plotting::Tick& tick :
       plotting::ticks_of({"", 0.00116, 1.59}, 250, plotting::Direction::horizontal).labelled)
    labels.push_back(tick.mantissa);
  BOOST_TEST(joined(labels) == "0.5, 1.0, 1.5");
}

BOOST_AUTO_TEST_SUITE_END()
