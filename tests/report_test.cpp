#include "fixtures.h"
#include "network/activation.h"
#include "network/architecture.h"
#include "plotting/colours.h"
#include "plotting/figure.h"
#include "program.h"

#include <regex>
#include <unistd.h>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(report_test)

/// A script that runs in the report, and replaces its text with what it sees there, as JSON in base64. The
/// third figure is the error. Pixels are (red, green, blue, opacity), at percentages of the image's size.
constexpr auto probe = R"js(<script>addEventListener('load', async () => {
  const pixel = async (image, x, y) => {
    const picture = new Image();
    await new Promise(done => { picture.onload = done; picture.src = image.href.baseVal; });
    const canvas = document.createElement('canvas').getContext('2d');
    canvas.drawImage(picture, 0, 0, 100, 100);
    return [...canvas.getImageData(x, y, 1, 1).data];
  };
  const figures = [...document.querySelectorAll('svg')];
  const error = figures[2].querySelector('image');
  const seen = {
    first: document.body.firstElementChild.textContent, text: document.body.textContent,
    tops: figures.map(f => f.getBoundingClientRect().top), rings: figures[2].querySelectorAll('circle').length,
    hole: await pixel(error, 50, 50), left: await pixel(error, 3, 50), right: await pixel(error, 96, 50),
    injected: document.querySelectorAll('b, img').length,
    overflows: document.body.scrollWidth > document.documentElement.offsetWidth,
    fetched: performance.getEntriesByType('resource').length};
  document.body.textContent = 'SEEN' + btoa(JSON.stringify(seen).replace(/[^ -~]/g, '?')) + 'END';
});</script>)js";

/// What `probe` sees in a page. The page's security policy is taken out, since it forbids scripts. A headless
/// window cannot be as narrow as a phone, so `style` may narrow the page.
nlohmann::json seen_in_browser(TemporaryFolder& folder, const std::string& html,
                               const std::string& style = "") {
  const auto page =
      folder.store("probe.html", std::regex_replace(html, std::regex("<meta http-equiv[^>]*>"), "") +
                                     "<style>html { " + style + " }</style>" + probe);
  return run_shell(fmt::format("chromium --headless --disable-gpu --disable-quic --no-first-run "
                               "--disable-background-networking --disable-component-update --disable-sync {} "
                               "--user-data-dir={}/profile "
                               "--window-size=1400,900 --virtual-time-budget=5000 --dump-dom file://{} | sed "
                               "-n 's/.*SEEN\\(.*\\)END.*/\\1/p' | base64 -d",
                               ::geteuid() == 0 ? "--no-sandbox" : "", folder.path().string(), page.string()))
      .json();
}

BOOST_AUTO_TEST_CASE(a_browser_shows_the_error_on_the_true_domain) {
  TemporaryFolder folder;
  // The error is x / 10.
  const std::string problem =
      folder
          .store("<b>&.toml",
                 scalar_problem("laplacian(u) = 0", {{"all", "u = y"}}) +
                     "[geometry]\na = 'rectangle([-1, -1], [1, 1])'\nb = 'disk([0, 0], 0.4)'\ndomain = 'a - "
                     "b'\n[network]\noutputs = { u = 'y + x/10 + 0*out[0]' }")
          .string();
  const std::string out = (folder.path() / "out").string();
  BOOST_REQUIRE(
      run_program(fmt::format("verify '{}' examples/lshape/network.onnx --out {}", problem, out), 2).status ==
      0);
  const auto seen = seen_in_browser(folder, read_file(out + "/report.html", ""));
  check_mentions(seen.at("first"), {"off by 10%", "estimated"});
  const std::string checksum = run_shell("sha256sum examples/lshape/network.onnx").out.substr(0, 64);
  BOOST_REQUIRE(checksum.size() == 64);
  check_mentions(seen.at("text"),
                 {"<b>&.toml", "Convergence of the reference", "pinncheck 0.", " verify ", checksum});
  // The four figures of the field stand in one row, and the error's largest value is marked.
  BOOST_TEST(seen.at("tops").at(0).get<double>() == seen.at("tops").at(3).get<double>());
  BOOST_TEST(seen.at("rings").get<int>() > 0);
  // The hole is transparent, the negative error on the left is blue, and the positive one on the right is
  // red.
  const auto hole = seen.at("hole").get<plotting::Colour>();
  const auto left = seen.at("left").get<plotting::Colour>();
  const auto right = seen.at("right").get<plotting::Colour>();
  BOOST_TEST((hole[3] == 0 && left[2] > left[0] && right[0] > right[2]));
  // The file's name has not become markup, and the page fits its window and loads nothing.
  BOOST_TEST(seen.at("injected").get<int>() == 0);
  BOOST_TEST(!seen.at("overflows").get<bool>());
  BOOST_TEST(seen.at("fetched").get<int>() == 0);
}

BOOST_AUTO_TEST_CASE(each_command_writes_its_files) {
  for (const std::string& arguments : {"certify " + example("poisson1d"), "stability " + example("poisson1d"),
                                       std::string("coercivity meshes/interval.msh")}) {
    const TemporaryFolder folder;
    BOOST_TEST(run_program(fmt::format("{} --out {}", arguments, folder.path().string())).status == 0);
    const std::string names = run_shell("ls -A " + folder.path().string()).out;
    check_mentions(names, {"report.html", "result.json", "fields.vtu", "figure-01-u"});
    const std::string html = read_file(folder.path() / "report.html", "");
    check_mentions(html, {"<svg", "</html>"});
    // No number is NaN, and no temporary file is left.
    BOOST_TEST((html.find("nan") == std::string::npos && names.find(".pinncheck") == std::string::npos));
  }
}

BOOST_AUTO_TEST_CASE(the_report_states_the_problem_the_network_and_the_method) {
  TemporaryFolder folder;
  const std::string arguments =
      fmt::format("verify {} --set nu=0.25 --out {}", example("elasticity"), folder.path().string());
  BOOST_REQUIRE(run_program(arguments).status == 0);
  const std::string html = read_file(folder.path() / "report.html", "");
  const auto seen = seen_in_browser(folder, html, "width: 360px");
  BOOST_TEST(!seen.at("overflows").get<bool>());
  const std::string text = seen.at("text");
  std::size_t position = 0;
  for (const std::string& words :
       std::vector<std::string>{"The H1 seminorm", "-div(stress) = [f0, f1]", "x from 0 to 2, y from 0 to 1",
                                "on bottom, right, top", "nu = 0.25 (in place of", "strain = sym(grad(u))",
                                "A multilayer perceptron of the widths 2-",
                                "The errors were estimated with pinncheck", "pinncheck " + arguments}) {
    position = text.find(words, position);
    BOOST_REQUIRE_MESSAGE(position != std::string::npos, words << " is missing, or out of order");
  }
}

BOOST_AUTO_TEST_CASE(an_architecture_is_known_by_its_graph) {
  for (const std::string& name : network::activation_names())
    check_mentions(
        network::describe_architecture(*random_network({2, 5, 4, 1}, name, 1).graph),
        {"widths 2-5-4-1", fmt::format("{} weights", 3 * 5 + 6 * 4 + 5), "activation " + name + "."});
  const network::Graph two = network::side_by_side(
      {*random_network({1, 3, 1}, "tanh", 1).graph, *random_network({1, 3, 1}, "sin", 2).graph});
  check_mentions(network::describe_architecture(two),
                 {"A graph with 2 inputs and 2 outputs", "3, 1, 3, 1", "tanh, sin"});
}

BOOST_AUTO_TEST_CASE(a_full_disk_leaves_the_old_report) {
  TemporaryFolder folder;
  folder.store("report.html", "old");
  // A limit on the size of files stands in for a full disk.
  const Run run = run_shell(fmt::format("trap '' XFSZ; ulimit -f 100; '{}' verify {} --out {}", PROGRAM,
                                        example("lshape"), folder.path().string()));
  BOOST_TEST(run.status == 2);
  check_mentions(run.err, {"cannot write"});
  BOOST_TEST(run_shell(fmt::format("cd {} && ls -A && cat report.html", folder.path().string())).out ==
             "report.html\nold");
}

BOOST_AUTO_TEST_CASE(text_stays_text) {
  BOOST_TEST(plotting::escaped("<a b=\"c\">&'\x01\xff") ==
             "&#60;a b=&#34;c&#34;&#62;&#38;&#39; \xEF\xBF\xBD");
  BOOST_TEST(plotting::base64("pinn") == "cGlubg==");
  BOOST_TEST(plotting::base64("pin") == "cGlu");
}

BOOST_AUTO_TEST_CASE(colours_are_even_in_lightness) {
  // CIE's L*, which the scales were not built from. It runs from 0 to 100.
  const auto lightness = [](double position, plotting::ColourScale scale) {
    const plotting::Colour c = plotting::colour_at(position, scale);
    return 116 * std::cbrt(0.2126 * std::pow(c[0] / 255.0, 2.2) + 0.7152 * std::pow(c[1] / 255.0, 2.2) +
                           0.0722 * std::pow(c[2] / 255.0, 2.2)) -
           16;
  };
  using enum plotting::ColourScale;
  // Both tolerances are empirical. L* and Oklab's lightness weigh hues differently, so they agree only
  // roughly.
  constexpr double step_tolerance_in_percent = 30;
  constexpr double max_asymmetry = 4;
  BOOST_TEST(lightness(1, sequential) - lightness(0, sequential) > 50);
  for (int k = 0; k < 10; ++k) {
    BOOST_CHECK_CLOSE(lightness((k + 1) / 10.0, sequential) - lightness(k / 10.0, sequential),
                      (lightness(1, sequential) - lightness(0, sequential)) / 10, step_tolerance_in_percent);
    BOOST_TEST(std::abs(lightness(k / 20.0, diverging) - lightness(1 - k / 20.0, diverging)) < max_asymmetry);
  }
}

BOOST_AUTO_TEST_SUITE_END()
