// Sweeps, groups and checkpoints, and their tables.

#include "problem_folder.h"
#include "report/latex.h"
#include "study/network_names.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(study_test)

using nlohmann::json;

/// A network is a constant c. Its relative error is then |c a b| in every norm.
struct ScaledSine {
  /// Stores the network, and gives its path, quoted for the shell.
  std::string network(const std::string& name, double c) {
    return fmt::format(
        " '{}'", files.store_weights(name + ".safetensors", {{"0.weight", {{0.0}}}, {"0.bias", {{c}}}}));
  }
  Run run(const std::string& options, const std::string& load = "pi^2*sin(pi*x)") {
    const std::string text = scalar_problem("-u_xx = " + load, {{"all", "u = 0"}}, "a = 1\nb = 1") +
                             "[network]\nactivation = 'tanh'\noutputs = { u = '(1 + a*b*out[0])*sin(pi*x)' }";
    return files.run("verify", "interval(0, 1)", text, options + " --out " + out.path().string());
  }
  [[nodiscard]] std::string written(const std::string& name) const {
    return read_file(out.path() / name, "");
  }

  ProblemFolder files;
  TemporaryFolder out;
};

void check_near(const json& found, double exact) {
  // In percent: what verify promises.
  BOOST_CHECK_CLOSE(found.get<double>(), exact, 1);
}

/// What a PDF of the file shows. It must compile, alone and as a part of a paper.
std::string typeset(const std::string& latex) {
  TemporaryFolder folder;
  folder.store("table.tex", latex);
  folder.store("paper.tex", R"(\documentclass{article}\begin{document}\input{table}THE END\end{document})");
  const Run run =
      run_shell(fmt::format("cd {} && for f in table paper; do pdflatex -halt-on-error $f >log || "
                            "{{ cat log; exit 1; }}; done && pdftotext -layout paper.pdf -",
                            folder.path().string()));
  BOOST_REQUIRE_MESSAGE(run.status == 0, run.out << run.err);
  check_mentions(run.out, {"THE END"});
  return run.out;
}

BOOST_FIXTURE_TEST_CASE(a_grid_has_its_mean_and_its_worst_case, ScaledSine) {
  const json found = run(network("n", 0.1) + " --sweep a=1e-2:1:3:log --sweep b=3,1").json();
  BOOST_TEST(found["sweep"]["parameters"][0]["values"] == json({0.01, 0.1, 1.0}));
  BOOST_REQUIRE(found["runs"].size() == 6);
  BOOST_TEST(found["runs"][3]["set"] == json({{"a", 0.1}, {"b", 1.0}}));
  check_near(found["runs"][3]["errors"]["u"]["l2"]["relative"], 0.01);
  const json& h1 = found["sweep"]["errors"]["u"]["h1"];
  check_near(h1["mean"], 0.1 * 1.11 / 3 * 2);
  check_near(h1["worst"], 0.3);
  BOOST_TEST(h1["worst_run"] == 4);

  const std::vector<std::string> rows = split_at('\n', written("runs.csv"));
  BOOST_REQUIRE(rows.size() == 8);
  BOOST_TEST(rows[0].starts_with("run,status,network,set.a,set.b,errors.u.l2.value,errors.u.l2.relative,"));
  check_near(std::stod(split_at(',', rows[5]).at(6)), 0.3);
  check_mentions(typeset(written("table.tex")), {"mean", "7.400(", "worst", "3.000("});
  check_mentions(written("figure-01-error-of-u-against-a-estimated.csv"), {"a,b = 3,b = 1\n0.01,0.00"});
  check_mentions(written("report.html"), {"Error of u against b", "Error of u against the residual"});
}

BOOST_FIXTURE_TEST_CASE(seeds_have_a_mean_and_a_spread, ScaledSine) {
  const std::string networks = network("w10_seed1", 0.1) + network("w9_seed1", 0.5) +
                               network("w10_seed2", -0.2) + network("w10_seed3", 0.6);
  const json found = run(networks + " --group '(w[0-9]+)_seed'").json();
  BOOST_REQUIRE(found["groups"].size() == 2);
  BOOST_TEST(
      (found["groups"][0]["name"] == "w9" && found["groups"][0]["errors"]["u"]["l2"]["std"].is_null()));
  const json& group = found["groups"][1];
  BOOST_TEST((group["count"] == 3 && group["runs"] == json({0, 2, 3})));
  check_near(group["errors"]["u"]["c0"]["mean"], 0.3);
  check_near(group["errors"]["u"]["c0"]["std"], std::sqrt((0.04 + 0.01 + 0.09) / 2));
  check_mentions(written("table.tex"), {R"(w10 & 3 & $(3.0\pm2.6){\times}10^{-1}$)"});
  BOOST_TEST(!found["runs"][0].contains("step"));

  // Each network is first averaged over the sweep, so the spread is still that between seeds.
  const json swept = run(networks + " --group '(w[0-9]+)_seed' --sweep a=1,3").json()["groups"][1];
  check_near(swept["errors"]["u"]["l2"]["std"], 2 * std::sqrt(0.07));
  check_near(swept["points"][1]["errors"]["u"]["l2"]["mean"], 0.9);
}

BOOST_FIXTURE_TEST_CASE(a_caption_says_what_the_errors_are_of, ScaledSine) {
  const json found = run(network("m_step1", 0.1) + network("m_step2", 0.2) +
                         " --group '(m)_step' --within 'x < 0.5' --set b=2 --sweep a=1.000001,1.000002")
                         .json();
  check_mentions(warnings_of(found), {"pool several checkpoints"});
  check_mentions(written("table.tex"), {R"(only where x \textless{} 0.5.)", "They are for b = 2.",
                                        "pool several checkpoints", "$1.000001$", "$1.000002$"});
}

BOOST_AUTO_TEST_CASE(networks_that_learn_constants_stand_beside_the_fit) {
  const Run done = run_program(
      "verify examples/inverse/problem.toml examples/inverse/network.pt examples/inverse/network.pt");
  check_mentions(done.out, {"standard errors apart", "for its own learned k"});
}

BOOST_FIXTURE_TEST_CASE(a_run_without_a_figure_leaves_no_mean, ScaledSine) {
  // At b = 0 the solution vanishes, and there is no relative error.
  const json found = run(network("n", 0.1) + " --sweep b=0,1", "b*pi^2*sin(pi*x)").json();
  BOOST_TEST(found["sweep"]["errors"]["u"]["l2"]["mean"].is_null());
  check_mentions(warnings_of(found), {"no mean and no worst case", "b = 0: The relative error of u"});
  check_mentions(written("table.tex"), {"mean & -- &"});
}

BOOST_FIXTURE_TEST_CASE(checkpoints_stand_in_the_order_of_their_steps_and_share_their_notes, ScaledSine) {
  const Run done = run(network("step1000", 0.01) + network("step20", 0.4) + network("step300", 0.1) +
                       " --require l2.relative=0.2");
  BOOST_TEST(done.status == 1);
  const json found = done.json();
  BOOST_TEST((found["runs"][0]["step"] == 1000 && found["ranking"] == json({0, 2, 1})));
  const std::vector<std::string> rows = split_at('\n', written("runs.csv"));
  BOOST_TEST((rows[1].starts_with("1,1,") && rows[2].starts_with("2,0,") && rows[3].starts_with("0,0,")));
  const std::vector<std::string> curve =
      split_at('\n', written("figure-01-error-of-u-against-step-estimated.csv"));
  BOOST_TEST((curve[0] == "step,l2,h1,c0" && curve[2].starts_with("300,")));
  check_near(std::stod(split_at(',', curve[2])[1]), 0.1);

  BOOST_REQUIRE(found["warnings"].size() == 2);
  BOOST_TEST(found["warnings"][0].get<std::string>().starts_with("Each network holds weights alone."));
  BOOST_TEST(found["warnings"][1] == "step20.safetensors: a requirement fails.");
  BOOST_TEST(warnings_of(found["runs"][1]).find("step300") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(names_tell_steps) {
  const auto steps = [](const std::vector<std::string>& paths) {
    std::vector<double> found;
    for (const study::Member& member : study::members_of(paths, "").all)
      found.push_back(member.step.value_or(-1));
    return found;
  };
  using Steps = std::vector<double>;
  BOOST_TEST(steps({"v2/model-1000.pt", "v2/model-200.pt", "v2/best.pt"}) == Steps({1000, 200, -1}));
  BOOST_TEST(steps({"epoch=3-step=400.pt", "epoch=10-step=1100.pt"}) == Steps({400, 1100}));
  BOOST_TEST(steps({"ckpt_7_loss0.25.pt", "ckpt_12_loss0.125.pt"}) == Steps({7, 12}));
  BOOST_TEST(steps({"a/5.weights.h5", "a/10.weights.h5"}) == Steps({5, 10}));
  for (const std::vector<std::string>& none :
       std::vector<std::vector<std::string>>{{"seed1.pt", "seed2.pt"},
                                             {"lr0.01.pt", "lr0.002.pt"},
                                             {"lr1e-3.pt", "lr1e-4.pt"},
                                             {"a1.pt", "b2.pt"}})
    BOOST_TEST(steps(none) == Steps({-1, -1}), none[0]);
}

BOOST_AUTO_TEST_CASE(the_natural_order_is_that_of_the_numbers) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const auto number = [&] { return random() % (1U << random() % 20); };
    const std::pair first{number(), number()};
    const std::pair second{random() % 2 == 0 ? first.first : number(), number()};
    BOOST_TEST(study::precedes_naturally(fmt::format("s{}/n{:05}.pt", first.first, first.second),
                                         fmt::format("s{:03}/n{}.pt", second.first, second.second)) ==
               (first < second));
  }
  BOOST_TEST(study::precedes_naturally("eps0.25", "eps0.5"));
}

BOOST_FIXTURE_TEST_CASE(names_stay_text, ScaledSine) {
  const std::string hostile = "=1+2,\"a\" & \\input{x} %#_^~<>|$[*--é α 中";
  const Run done =
      run(network("net" + hostile, 0.1) + network("netplain", 0.2) + " --group '/net(.*)[.]safe'");
  BOOST_REQUIRE_MESSAGE(done.status == 0, done.err);
  check_mentions(written("runs.csv"), {R"(,"'=1+2,""a"" & \input{x})"});
  check_mentions(typeset(written("table.tex")), {"=1+2,", R"(\input{x} %#)", "<>|", "[*--", "α [U+4E2D]"});
}

BOOST_AUTO_TEST_CASE(a_long_table_compiles) {
  report::LatexTable table{"Many.", report::Rows(2500, {"row", report::latex_figure(1, 0.1)})};
  table.rows.back()[0] = "last";
  check_mentions(typeset(report::latex_file(table)), {"last"});
}

BOOST_AUTO_TEST_CASE(figures_are_rounded_to_their_uncertainty) {
  BOOST_TEST(report::latex_figure(2.8149e-3, 2.1e-5) == R"($2.81(3){\times}10^{-3}$)");
  BOOST_TEST(report::latex_figure(2.8149e-3, 1e-9) == R"($2.815(1){\times}10^{-3}$)");
  BOOST_TEST(report::latex_figure(0.09996, 0.00095) == R"($1.00(1){\times}10^{-1}$)");
  BOOST_TEST(report::latex_figure(0.999999, 1e-9) == "$1.000(1)$");
  BOOST_TEST(report::latex_figure(-1.26, 0.2) == "$-1.3(2)$");
  BOOST_TEST(report::latex_figure(2e-10, 3e-9) == R"($0(3){\times}10^{-9}$)");
  BOOST_TEST(report::latex_spread(0.012345, 0.00067, 1e-7) == R"($(1.235\pm0.067){\times}10^{-2}$)");
  BOOST_TEST(report::latex_spread(0.012345, 0.00067, 2e-4) == R"($(1.23\pm0.07){\times}10^{-2}$)");
  BOOST_TEST(report::latex_number(1e-5) == R"($1{\times}10^{-5}$)");
}

BOOST_FIXTURE_TEST_CASE(a_bad_study_is_refused_with_its_mend, ScaledSine) {
  const std::string path = network("n", 0.1);
  for (const auto& [options, words] : std::vector<std::pair<std::string, std::string>>{
           {"--sweep a=0:1:3:log", "cannot reach or pass zero"},
           {"--sweep a=1:2:3:lin", "k=1e-3:1:4:log"},
           {"--sweep a=1,,2", "k=0.1,0.3,1"},
           {"--sweep a=0,1,0,5", "decimal mark"},
           {"--sweep a=1,2 --sweep a=3", "swept already"},
           {"--sweep a=1:2:100 --sweep b=1:2:100", "2500 points"},
           {"--group seed", "in parentheses"},
           {"--group '(('", "no regular expression"},
           {"--group '(seed)'", "finds no group in the path"}}) {
    const Run done = run(fmt::format("{} {}", path, options));
    BOOST_TEST(done.status == 2, options);
    check_mentions(done.err, {words});
  }
}

BOOST_FIXTURE_TEST_CASE(tables_are_results_unless_they_are_the_users, ScaledSine) {
  const std::string path = network("n", 0.1);
  out.store("table.tex", "mine");
  BOOST_TEST(run(path + " --sweep a=1,2").status == 0);
  BOOST_TEST(written("table.previous.tex") == "mine");
  BOOST_TEST(run(path).status == 0);
  const std::string names = run_shell("ls " + out.path().string()).out;
  BOOST_TEST((names.find("runs") == std::string::npos && names.find("against") == std::string::npos &&
              names.find("table.tex") == std::string::npos),
             names);

  out.store("figure-01-u.csv", "edited");
  BOOST_TEST(run(path).status == 0);
  BOOST_TEST(written("figure-01-u.previous.csv") == "edited");

  // An input of that name is in the way only of a run that writes one.
  const std::string confirm = " --confirm " + out.store("runs.csv", "x,u\n0.5,1.1\n").string();
  BOOST_TEST(run(path + confirm).status == 0);
  BOOST_TEST(run(path + confirm + " --sweep a=1").status == 2);
  BOOST_TEST(written("runs.csv") == "x,u\n0.5,1.1\n");
}

BOOST_FIXTURE_TEST_CASE(a_list_finds_where_coercivity_is_lost, ScaledSine) {
  const json found = files.result("coercivity", "interval(0, 1)",
                                  scalar_problem("-u_xx - k*u = 0", {{"all", "u = 0"}}, "k = 0"),
                                  "--norm l2 --sweep k=20,1,5 --out " + out.path().string());
  BOOST_REQUIRE(found["sweep"]["coercivity_lost_at"].size() == 1);
  check_near(found["sweep"]["coercivity_lost_at"][0], pi * pi);
  // pi^2 - 1
  check_mentions(typeset(written("table.tex")), {"8.870(1)"});
  check_mentions(written("runs.csv"), {"run,status,set.k,", "alpha.estimate"});
}

BOOST_AUTO_TEST_SUITE_END()
