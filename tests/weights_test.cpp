// Files of weights alone, Keras models, and tables of predictions. The frameworks themselves wrote the files
// in tests/data, and the values that they are compared with.

#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "io/networks/keras.h"
#include "io/networks/layer_order.h"
#include "io/networks/network_file.h"
#include "io/networks/perceptron.h"
#include "io/networks/pickle.h"
#include "program.h"
#include "reference/sampled_errors.h"

#include <fstream>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(weights_test)

/// Files are cut short at every so many bytes. It is a prime, so that the cuts fall at all alignments.
constexpr std::size_t truncation_step = 97;

std::string stored(const std::string& name) {
  return PROJECT_FOLDER "/tests/data/" + name;
}

forms::Formulation on_square(const std::string& more = "") {
  return problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = x*y"}}) + more,
                    box_mesh(Cells::triangles, 2));
}

BOOST_AUTO_TEST_CASE(each_format_gives_what_pytorch_predicted) {
  // Relative. PyTorch worked in single precision, through eleven layers.
  constexpr double tolerance = 1e-5;
  const forms::Formulation formulation = on_square();
  const reference::Predictions predictions =
      reference::read_predictions(formulation.problem, stored("predictions.csv"));
  for (const std::string name : {"plain.safetensors", "flax.npz", "normalised.pt"}) {
    const network::Network network = io::read_network(stored(name), "SiLU");
    check_mentions(network.inferred, {"2-3-3-3-3-3-3-3-3-3-3-1 with silu"});
    BOOST_TEST(reference::confirm(formulation.problem, forms::checked_ansatz(formulation, network),
                                  predictions) < tolerance);
    const forms::Formulation scaled = on_square("[network]\ninputs = ['2*x - 1', 'y']");
    check_mentions(message_of([&] {
                     reference::confirm(scaled.problem, forms::checked_ansatz(scaled, network), predictions);
                   }),
                   {"predictions.csv:", "transform"});
  }
}

BOOST_AUTO_TEST_CASE(what_is_no_plain_perceptron_is_refused) {
  check_mentions(message_of([] { io::read_network(stored("flax.npz")); }), {"never guessed", "--activation"});
  check_mentions(message_of([] { io::read_network(stored("flax.npz"), "tahn"); }), {"Did you mean 'tanh'"});
  check_mentions(io::read_network(stored("flax.npz"), "Swish").inferred, {"with silu"});
  for (const std::string name : {"module.pt", "gated.pt"})
    check_mentions(message_of([&] { io::read_network(stored(name), "tanh"); }), {name, "torch.onnx.export"});
  const io::SymbolicArray matrix = io::constant_array({1, 1}, {2});
  check_mentions(message_of<io::GraphError>([&] {
                   io::to_perceptron({{{"0.weight", matrix}, {"frequencies", matrix}}}, "sin");
                 }),
                 {"'frequencies'"});
  check_mentions(message_of<io::GraphError>([&] {
                   io::to_perceptron({{{"a.weight", matrix}, {"b.weight", matrix}}}, "sin");
                 }),
                 {"order"});
  TemporaryFolder folder;
  for (const std::string name : {"plain.safetensors", "flax.npz", "normalised.pt"}) {
    const std::string bytes = read_file(stored(name), "");
    BOOST_TEST_REQUIRE(bytes.size() > truncation_step);
    for (std::size_t size = 5; size < bytes.size(); size += truncation_step)
      check_mentions(message_of([&] { io::read_network(folder.store(name, bytes.substr(0, size)), "silu"); }),
                     {"truncated"});
  }
}

/// Compares with the rows "x y outputs..." that the network's own framework wrote, in single precision.
network::Network check_against_framework(const std::string& name, const std::string& table,
                                         const std::string& activation = "") {
  // Some twenty roundings in single precision, of values of size 1.
  constexpr double tolerance = 2e-6;
  network::Network network = io::read_network(stored(name), activation);
  std::ifstream rows(stored(table));
  Table point(2, 1);
  int n_compared = 0;
  while (rows >> point[0][0] >> point[1][0]) {
    const Table found = network::evaluate_at(network.graph, {}, point);
    n_compared += found.rows();
    for (int k = 0; k < found.rows(); ++k) {
      double wanted = 0;
      BOOST_REQUIRE(rows >> wanted);
      BOOST_TEST(std::abs(found[k][0] - wanted) < tolerance,
                 name << ": " << found[k][0] << " for " << wanted);
    }
  }
  BOOST_TEST(n_compared >= 5);
  return network;
}

BOOST_AUTO_TEST_CASE(flax_and_keras_files_give_what_their_frameworks_predicted) {
  const network::Network flax =
      check_against_framework("frameworks/state.msgpack", "frameworks/state.txt", "tanh");
  check_mentions(flax.inferred, {"with tanh"});
  BOOST_TEST(!mentions({flax.inferred}, "not used"));
  BOOST_TEST(check_against_framework("frameworks/graph.keras", "frameworks/graph.txt").inferred.empty());
  check_against_framework("frameworks/deep.keras", "frameworks/deep.txt");
  check_against_framework("frameworks/deep.weights.h5", "frameworks/deep.txt", "tanh");
  check_mentions(message_of([] { io::read_network(stored("frameworks/lambda.keras")); }), {"Lambda", "ONNX"});
  check_mentions(io::read_network(stored("frameworks/lambda.weights.h5"), "tanh").inferred,
                 {"not used", "layers/lambda"});
  TemporaryFolder folder;
  const std::string bytes = read_file(stored("frameworks/state.msgpack"), "");
  for (std::size_t size = 1; size < bytes.size(); size += truncation_step)
    check_mentions(
        message_of([&] { io::read_network(folder.store("a.msgpack", bytes.substr(0, size)), "tanh"); }),
        {"truncated"});
}

BOOST_AUTO_TEST_CASE(a_keras_index_into_a_number_is_refused) {
  const std::string config = R"({"class_name": "Functional", "config": {
    "input_layers": ["x", 0, 0], "output_layers": ["y", 0, 0], "layers": [
      {"name": "x", "class_name": "InputLayer", "config": {"batch_shape": [null, 2]}, "inbound_nodes": []},
      {"name": "y", "class_name": "GetItem", "module": "keras.src.ops.numpy", "inbound_nodes": [
        {"kwargs": {},
         "args": [1, [{"class_name": "__ellipsis__"}, {"class_name": "__slice__", "config": {}}]]}]}]}})";
  const std::string weights = read_file(stored("frameworks/deep.weights.h5"), "");
  check_mentions(message_of<io::GraphError>([&] { io::read_keras_model(config, weights, "a.keras"); }),
                 {"damaged"});
}

BOOST_AUTO_TEST_CASE(unsigned_integers_stay_positive) {
  using namespace std::string_literals;
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }\n";
  const std::string npy = "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + "\xC8\1";
  BOOST_TEST(io::known_values(io::read_npy("w", npy)) == (std::vector{200.0, 1.0}),
             boost::test_tools::per_element());
  // The map {"w": array}, where the array is an extension of 14 bytes: ([1], "uint16", the bytes of 40000).
  const std::string flax = "\x81\xA1w\xC7\x0E\1\x93\x91\1\xA6uint16\xC4\2\x40\x9C";
  BOOST_TEST(io::known_values(io::read_flax(flax).tensors.at(0).array).at(0) == 40000);
}

BOOST_AUTO_TEST_CASE(what_lies_beside_the_weights_is_named) {
  const std::string note = io::read_network(stored("frameworks/beside.pt"), "tanh").inferred;
  check_mentions(note, {"'input_lb'", "'bounds'", "'omega'", "'slopes'"});
  BOOST_TEST(!mentions({note}, "epoch"));
  BOOST_TEST(!mentions({note}, "adam"));
}

BOOST_AUTO_TEST_CASE(layers_run_as_their_names_and_shapes_say) {
  using Layers = std::vector<io::LayerShape>;
  using enum io::TensorOrder;
  const auto order = [](const Layers& layers, io::TensorOrder file_order) {
    std::vector<std::string> names;
    for (const int index : io::order_layers(layers, file_order).layers)
      names.push_back(layers[index].name);
    return joined(names, " ");
  };
  BOOST_TEST(order({{"fc1", 2, 6}, {"fc2", 6, 6}, {"out", 6, 1}, {"fc1_1", 6, 6}}, as_defined) ==
             "fc1 fc1_1 fc2 out");
  BOOST_TEST(order({{"fc", 6, 1}, {"fc1", 2, 6}, {"fc1b", 6, 6}, {"fc2", 6, 6}}, arbitrary) ==
             "fc1 fc1b fc2 fc");
  BOOST_TEST(order({{"hidden", 6, 6}, {"last", 6, 2}, {"start", 2, 6}}, as_defined) == "start hidden last");
  BOOST_TEST(order({{"b.0.down", 8, 4}, {"b.0.up", 4, 8}, {"b.1.down", 8, 4}, {"b.1.up", 4, 8}, {"in", 2, 4}},
                   arbitrary) == "in b.0.up b.0.down b.1.up b.1.down");
  BOOST_TEST(order({{"decoder.0", 2, 6}, {"decoder.2", 6, 3}, {"encoder.0", 3, 5}, {"encoder.2", 5, 2}},
                   arbitrary) == "encoder.0 encoder.2 decoder.0 decoder.2");
  BOOST_TEST(order({{"h1", 16, 32}, {"h2", 32, 16}, {"in", 2, 16}, {"out", 16, 2}}, arbitrary) ==
             "in h1 h2 out");
  const Layers ring{{"q.0", 3, 6}, {"q.2", 6, 2}, {"p.0", 2, 6}, {"p.2", 6, 3}};
  BOOST_TEST(order(ring, as_defined) == "q.0 q.2 p.0 p.2");
  check_mentions(message_of<io::GraphError>([&] { order(ring, arbitrary); }), {"order"});
  check_mentions(message_of<io::GraphError>([&] {
                   order({{"l1", 2, 6}, {"l3", 6, 6}, {"l2", 6, 6}, {"l4", 6, 1}}, as_defined);
                 }),
                 {"'l3' is stored before 'l2'"});
  const std::vector<Layers> side_by_side{
      {{"nets.0.0", 2, 6}, {"nets.0.2", 6, 2}, {"nets.1.0", 2, 6}, {"nets.1.2", 6, 2}},
      {{"uv1", 2, 6}, {"uv2", 6, 2}, {"p1", 2, 6}, {"p2", 6, 1}},
      {{"Dense_0", 1, 6}, {"Dense_1", 6, 1}, {"Dense_2", 1, 6}, {"Dense_3", 6, 1}}};
  for (const Layers& layers : side_by_side)
    check_mentions(message_of<io::GraphError>([&] { order(layers, as_defined); }), {"second network"});
  check_mentions(io::order_layers({{"0", 2, 6}, {"2", 6, 2}, {"4", 2, 6}, {"6", 6, 1}}, as_defined)
                     .doubt.value_or("no doubt"),
                 {"second network"});
}

BOOST_AUTO_TEST_CASE(a_call_in_a_pickle_is_only_written_down) {
  const io::Pickle pickle = io::read_pickle("\x80\x02"
                                            "cbuiltins\nprint\nU\x02hi\x85R.");
  const io::PickleValue& call = pickle.values[pickle.root];
  BOOST_CHECK(call.kind == io::PickleValue::Kind::call);
  BOOST_TEST(pickle.values[call.items[0]].text == "builtins.print");
}

BOOST_AUTO_TEST_CASE(predictions_alone_give_sampled_errors) {
  TemporaryFolder folder;
  const forms::Formulation formulation = on_square();
  // They miss x y by 0.3 and by -0.4.
  for (const std::string text :
       {"0.5,0.5,0.55\n1.0,0.5,0.1\n", "# x, y_true, y_pred\n0.5 0.5 9 0.55\n1 0.5 9 0.1\n",
        "X;Y;u_true;U_pred\n0,5;0,5;9;0,55\n1;0,5;9;0,1\n"}) {
    const reference::SampledErrors found = reference::compare_predictions(
        formulation, reference::read_predictions(formulation.problem, folder.store("p.dat", text)), 1.0);
    // The root mean square, and the maximum.
    check_error(found.errors.at(0).norms.at(Norm::l2), 0.5 / std::sqrt(2));
    check_error(found.errors.at(0).norms.at(Norm::c0), 0.4);
  }
  check_mentions(message_of([&] {
                   reference::read_predictions(formulation.problem, folder.store("p.csv", "0.5,0.5,1,2\n"));
                 }),
                 {"4 columns", "header"});
  check_mentions(message_of([&] {
                   reference::read_predictions(formulation.problem,
                                               folder.store("p.csv", "0.5,0.5,1\n1.5,0.25,1\n"));
                 }),
                 {"p.csv:2", "(1.5, 0.25)", "outside"});
  const Run run = run_program(
      "verify --json examples/overfit/problem.toml tests/data/predictions.csv --require rms.value=1e-9");
  BOOST_TEST(run.status == 1);
  BOOST_TEST(run.json().at("errors").at("u").at("h1").at("value").is_null());
  BOOST_TEST(run.json().at("points") == 6);
}

BOOST_AUTO_TEST_CASE(limits_refuse_at_once) {
  TemporaryFolder folder;
  const auto path = folder.store("huge.toml", "#");
  std::filesystem::resize_file(path, limits::file_bytes + 1);
  check_mentions(message_of([&] { io::read_network(path); }), {"limit"});
  check_mentions(message_of([&] { io::read_problem_file(path); }), {"limit"});
  check_mentions(message_of([&] {
                   on_square("[quantities]\nq = '" + joined(std::vector<std::string>(60000, "u"), "+") + "'");
                 }),
                 {"limit"});
  check_mentions(message_of([&] {
                   io::parse_problem_file(joined(std::vector<std::string>(60000, "a"), ".") + " = 1",
                                          "deep.toml");
                 }),
                 {"deep.toml:1", "nested"});
  // A safetensors file that claims 1e10 numbers.
  const std::string header =
      R"({"0.weight": {"dtype": "F32", "shape": [100000, 100000], "data_offsets": [0, 0]}})";
  const std::string bytes = std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header;
  check_mentions(message_of([&] { io::read_network(folder.store("w.safetensors", bytes), "tanh"); }),
                 {"limit"});
}

BOOST_AUTO_TEST_SUITE_END()
