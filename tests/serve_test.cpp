// `pinncheck serve` as a script would use it, and what lets it measure a network without a graph. The Python
// package's tests, in python/, cover the requests themselves.

#include "network/builder.h"
#include "network/evaluator.h"
#include "network/external.h"
#include "program.h"
#include "support/containers.h"
#include "support/interleaving.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include <atomic>
#include <bit>
#include <numeric>
#include <random>

using namespace pinncheck;
using nlohmann::json;

namespace {

std::string bytes_of(const std::vector<double>& numbers) {
  std::string bytes;
  for (const double number : numbers) {
    const auto of_one = std::bit_cast<std::array<char, sizeof(double)>>(number);
    bytes.append(of_one.begin(), of_one.end());
  }
  return bytes;
}

testing::Run serve(const std::string& input) {
  TemporaryFolder folder;
  return testing::run_program("serve <" + folder.store("input", input).string());
}

struct Reply {
  json header;
  /// Of all its arrays in turn.
  std::vector<double> numbers = {};
};

/// The greeting comes first.
std::vector<Reply> replies_in(const std::string& output) {
  std::vector<Reply> replies;
  std::istringstream stream(output);
  for (std::string line; std::getline(stream, line);) {
    Reply& reply = replies.emplace_back(Reply{json::parse(line)});
    std::size_t size = 0;
    for (const json& shape : reply.header.value("arrays", json::object()))
      size += std::accumulate(shape.begin(), shape.end(), 1,
                              [](int n, const json& extent) { return n * extent.get<int>(); });
    reply.numbers.resize(size);
    stream.read(reinterpret_cast<char*>(reply.numbers.data()),
                static_cast<std::streamsize>(size * sizeof(double)));
  }
  return replies;
}

/// The partials of exp(2 z0 - z1 + z2 / 2), which are that function times its factors.
constexpr std::array factors{2.0, -1.0, 0.5};

Table exponential(const std::vector<Partial>& partials, const Table& points) {
  Table values(count(partials), points.points());
  for (int k = 0; k < count(partials); ++k)
    for (int q = 0; q < points.points(); ++q) {
      values[k][q] =
          std::exp(factors[0] * points[0][q] + factors[1] * points[1][q] + factors[2] * points[2][q]);
      for (const int input : partials[k])
        values[k][q] *= factors.at(input);
    }
  return values;
}

std::shared_ptr<const network::Graph>
external(const decltype(network::ExternalFunction::evaluate)& evaluate) {
  return std::make_shared<const network::Graph>(network::external_graph(3, 1, {.evaluate = evaluate}));
}

} // namespace

BOOST_AUTO_TEST_SUITE(serve_test)

// The solution is 4 x (1 - x), and the network's 2 x is off by sqrt(8 / 15).
BOOST_AUTO_TEST_CASE(a_script_gets_values_and_the_error_of_a_graph) {
  const std::string problem = "equations = {u = '-u_xx = 8'}\ngeometry = {d = 'interval(0, 1)'}\n"
                              "boundary = [{on = 'all', conditions = ['u = 0']}]";
  const json read{{"id", 1}, {"request", "problem"}, {"as", 1}, {"file", "p"}, {"files", {{"p", problem}}}};
  const testing::Run run = serve(
      read.dump() + "\n" + R"({"id": 2, "request": "reference", "as": 2, "problem": 1})" + "\n" +
      R"({"id": 3, "request": "values", "reference": 2, "arrays": {"points": [2, 1]}})" + "\n" +
      bytes_of({0.25, 0.5}) +
      R"({"id": 4, "request": "graph", "as": 3, "input": [3, 1], "weights": [[1, 1]], "output": "u", )" +
      R"("nodes": [{"op": "MatMul", "inputs": ["x", "w0"], "output": "u"}]})" + "\n" +
      R"({"id": 5, "request": "network", "as": 4, "graph": 3, "arrays": {"weights": [1]}})" + "\n" +
      bytes_of({2}) + R"({"id": 6, "request": "verify", "reference": 2, "network": 4, "norms": ["l2"]})" +
      "\n");
  BOOST_REQUIRE_MESSAGE(run.status == 0, run.err);
  const std::vector<Reply> replies = replies_in(run.out);
  BOOST_REQUIRE(replies.size() == 7);
  BOOST_TEST(replies[0].header["protocol"] == 1);
  BOOST_TEST(replies[3].numbers == std::vector({0.75, 1.0}), boost::test_tools::tolerance(1e-9)
                                                                 << boost::test_tools::per_element());
  BOOST_TEST(replies[6].header["id"] == 6);
  BOOST_TEST(replies[6].header["result"]["errors"]["u"]["l2"]["value"].get<double>() == std::sqrt(8.0 / 15),
             boost::test_tools::tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(a_wrong_request_is_refused_and_the_next_is_answered) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("request": "guess")", "no request 'guess'"},
      {R"("request": 3)", "wrong type"},
      {R"("request": "verify", "reference": 9)", "handle 9 stands for no reference"},
      {R"("request": "problem", "as": 1)", "missing"},
      {R"("request": "release", "folder": "/no/such/folder")", "cannot work in this folder"},
      {R"("request": "command", "arguments": ["serve"])", "--help"},
      {R"("request": "network", "as": 1, "evaluated": {"inputs": 0, "outputs": 1, "epsilon": 0})",
       "inputs 0"},
      {R"("request": "network", "as": 1, "evaluated": {"inputs": 1, "outputs": 1, "epsilon": 0, )"
       R"("lost": {"sizes": [1], "lengths": []}})",
       "'lost' does not fit"}};
  std::string input;
  for (int k = 0; k < count(cases); ++k)
    input += fmt::format("{{\"id\": {}, {}}}\n", k + 1, cases[k].first);
  const std::vector<Reply> replies = replies_in(serve(input + R"({"id": 99, "request": "release"})").out);
  BOOST_REQUIRE(replies.size() == cases.size() + 2);
  for (int k = 0; k < count(cases); ++k) {
    const json& reply = replies[k + 1].header;
    BOOST_TEST((reply["status"] == 2 && reply["error"].dump().find(cases[k].second) != std::string::npos),
               reply.dump());
  }
  BOOST_TEST(replies.back().header["status"] == 0);
}

BOOST_AUTO_TEST_CASE(what_is_no_message_ends_the_server) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"hello\n", "no message"},
      {"[1]\n", "no message"},
      {"{}\n", "no id"},
      {std::string(100000, '[') + "\n", "nested"},
      {R"({"id": 1, "arrays": {"points": [1e9, 1e9]}})" + std::string("\n"), "shape"},
      {R"({"id": 1, "arrays": {"points": [2]}})" + ("\n" + bytes_of({1})), "ends within"}};
  for (const auto& [input, complaint] : cases) {
    const testing::Run run = serve(input);
    BOOST_TEST((run.status == 2 && run.err.find(complaint) != std::string::npos), run.err);
  }
}

// The graph's own evaluator, which has the chain rule of one variable only, is the independent computation.
BOOST_AUTO_TEST_CASE(an_external_network_obeys_the_chain_rule) {
  network::GraphBuilder builder(3);
  const auto graph = std::make_shared<const network::Graph>(builder.finish(builder.apply(
      network::Function::exp, builder.dense(builder.input(), {factors.begin(), factors.end()}))));
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const network::DerivativeSet& channels :
       {network::DerivativeSet::holding(partials_up_to(2, 4)), network::DerivativeSet::holding({{0, 0, 2}}),
        network::DerivativeSet::holding({}, {{{0, 0}, 1.0}, {{1, 1}, 3.0}})}) {
    Table inputs(3 * channels.size(), 5);
    std::generate(inputs[0], inputs[inputs.rows()], [&] { return uniform(random); });
    const Table difference = network::Evaluator(external(exponential), channels)(inputs) -
                             network::Evaluator(graph, channels)(inputs);
    BOOST_TEST(std::all_of(difference[0], difference[difference.rows()],
                           [](double x) { return std::abs(x) < 1e-10; }));
  }
}

BOOST_AUTO_TEST_CASE(a_laplacian_asks_for_no_mixed_derivative) {
  std::vector<Partial> asked;
  const auto graph = external([&](const std::vector<Partial>& partials, const Table& points) {
    asked = partials;
    return exponential(partials, points);
  });
  const Table found = network::evaluate_at(
      graph, network::DerivativeSet::holding({}, {{{0, 0}, 1.0}, {{1, 1}, 1.0}}), Table(3, 1));
  BOOST_TEST((asked == std::vector<Partial>{{}, {0}, {1}, {0, 0}, {1, 1}}));
  BOOST_TEST(found[found.rows() - 1][0] == 5);
}

BOOST_AUTO_TEST_CASE(interleaved_items_share_calls_and_errors) {
  constexpr int n_items = 600;
  std::atomic<int> n_calls = 0;
  const auto counted = [&](const std::vector<Partial>& partials, const Table& points) {
    ++n_calls;
    if (std::any_of(points[2], points[3], [](double z) { return std::isnan(z); }))
      throw InputError("refused");
    return exponential(partials, points);
  };
  const network::Evaluator evaluate(external(counted), {});
  const auto value_at = [&](double z2) {
    Table point(3, 1);
    point[2][0] = z2;
    return evaluate(point)[0][0];
  };
  const parallel::Interleaving interleaving;
  std::vector<double> sums(n_items);
  parallel::for_each(
      n_items, [&](int i) { parallel::for_each(i % 3, [&](int k) { sums[i] += value_at(0.01 * i + k); }); });
  for (int i = 0; i < n_items; ++i)
    BOOST_TEST(sums[i] == std::exp(0.005 * i) * (std::exp(0.5 * (i % 3)) - 1) / (std::exp(0.5) - 1),
               boost::test_tools::tolerance(1e-12));
  // Three groups of items, in which some evaluate twice.
  BOOST_TEST(n_calls == 6);
  BOOST_CHECK_THROW(parallel::for_each(n_items, [&](int i) { value_at(i == 300 ? NAN : 0); }), InputError);
  BOOST_TEST(value_at(0) == 1);
}

BOOST_AUTO_TEST_SUITE_END()
