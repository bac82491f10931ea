#include "analysis/predictions.h"
#include "fixtures.h"
#include "network_files/perceptron.h"
#include "network_files/pickle.h"
#include "program.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(weights_test)

std::string stored(const std::string& name) {
  return PROJECT_FOLDER "/tests/data/" + name;
}

Problem on_square(const std::string& more = "") {
  return problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = x*y"}}) + more,
                    box_mesh(Cells::triangles, 2));
}

BOOST_AUTO_TEST_CASE(each_format_gives_what_pytorch_predicted) {
  const Problem problem = on_square();
  const Predictions predictions = read_predictions(problem, stored("predictions.csv"));
  for (const std::string name : {"plain.safetensors", "flax.npz", "normalised.pt"}) {
    const Network network = read_network(stored(name), "SiLU");
    check_mentions(network.inferred, {"2-3-3-3-3-3-3-3-3-3-3-1 with silu"});
    BOOST_TEST(confirm(problem, network_ansatz(problem, network), predictions) < 1e-5);
    const Problem scaled = on_square("[network]\ninputs = ['2*x - 1', 'y']");
    check_mentions(message_of([&] { confirm(scaled, network_ansatz(scaled, network), predictions); }),
                   {"predictions.csv:", "transform"});
  }
}

BOOST_AUTO_TEST_CASE(what_is_no_plain_perceptron_is_refused) {
  check_mentions(message_of([] { read_network(stored("flax.npz")); }), {"never guessed", "--activation"});
  check_mentions(message_of([] { read_network(stored("flax.npz"), "tahn"); }), {"Did you mean 'tanh'"});
  for (const std::string name : {"module.pt", "gated.pt"})
    check_mentions(message_of([&] { read_network(stored(name), "tanh"); }), {name, "torch.onnx.export"});
  const Array matrix = array_of({1, 1}, {2});
  check_mentions(message_of<GraphError>([&] {
                   to_perceptron({{"0.weight", matrix}, {"frequencies", matrix}}, "sin");
                 }),
                 {"'frequencies'"});
  check_mentions(message_of<GraphError>([&] {
                   to_perceptron({{"a.weight", matrix}, {"b.weight", matrix}}, "sin");
                 }),
                 {"order"});
  TemporaryFolder folder;
  for (const std::string name : {"plain.safetensors", "flax.npz", "normalised.pt"}) {
    const std::string bytes = read_file(stored(name), "");
    for (std::size_t size = 5; size < bytes.size(); size += 97)
      check_mentions(message_of([&] { read_network(folder.store(name, bytes.substr(0, size)), "silu"); }),
                     {"truncated"});
  }
}

BOOST_AUTO_TEST_CASE(a_call_in_a_pickle_is_only_written_down) {
  const Pickle pickle = read_pickle("\x80\x02"
                                    "cbuiltins\nprint\nU\x02hi\x85R.");
  const Pickled& call = pickle.values[pickle.root];
  BOOST_CHECK(call.kind == Pickled::Kind::call);
  BOOST_TEST(pickle.values[call.items[0]].text == "builtins.print");
}

BOOST_AUTO_TEST_CASE(predictions_alone_give_sampled_errors) {
  TemporaryFolder folder;
  const Problem problem = on_square();
  // They miss x y by 0.3 and by -0.4.
  for (const std::string text :
       {"0.5,0.5,0.55\n1.0,0.5,0.1\n", "# x, y_true, y_pred\n0.5 0.5 9 0.55\n1 0.5 9 0.1\n",
        "X;Y;u_true;U_pred\n0,5;0,5;9;0,55\n1;0,5;9;0,1\n"}) {
    const SampledErrors found =
        compare_predictions(problem, read_predictions(problem, folder.store("p.dat", text)), 1.0);
    check_error(found.errors[0].norms[0], 0.5 / std::sqrt(2));
    check_error(found.errors[0].norms[1], 0.4);
  }
  check_mentions(message_of([&] { read_predictions(problem, folder.store("p.csv", "0.5,0.5,1,2\n")); }),
                 {"4 columns", "header"});
  check_mentions(
      message_of([&] { read_predictions(problem, folder.store("p.csv", "0.5,0.5,1\n1.5,0.25,1\n")); }),
      {"p.csv:2", "(1.5, 0.25)", "outside"});
  const Run run = run_program(
      "verify --json examples/overfit/problem.toml tests/data/predictions.csv --require rms.value=1e-9");
  BOOST_TEST(run.status == 1);
  BOOST_TEST(run.json()["errors"]["u"]["h1"]["value"].is_null());
  BOOST_TEST(run.json()["points"] == 6);
}

BOOST_AUTO_TEST_CASE(limits_refuse_at_once) {
  TemporaryFolder folder;
  const auto path = folder.store("huge.toml", "#");
  std::filesystem::resize_file(path, limits::file_bytes + 1);
  check_mentions(message_of([&] { read_network(path); }), {"limit"});
  check_mentions(message_of([&] { read_problem_file(path); }), {"limit"});
  check_mentions(message_of([&] {
                   on_square("[quantities]\nq = '" + joined(std::vector<std::string>(60000, "u"), "+") + "'");
                 }),
                 {"limit"});
  check_mentions(message_of([&] {
                   parse_problem_file(joined(std::vector<std::string>(60000, "a"), ".") + " = 1",
                                      "deep.toml");
                 }),
                 {"deep.toml:1", "nested"});
  const std::string header =
      R"({"0.weight": {"dtype": "F32", "shape": [100000, 100000], "data_offsets": [0, 0]}})";
  const std::string bytes = std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header;
  check_mentions(message_of([&] { read_network(folder.store("w.safetensors", bytes), "tanh"); }), {"limit"});
}

BOOST_AUTO_TEST_SUITE_END()
