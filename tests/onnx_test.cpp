#include "fixtures.h"
#include "network_files/onnx_reader.h"
#include "support/files.h"

#include <onnx/defs/parser.h>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(onnx_test)

/// A model in ONNX's text syntax, from x, of shape `shape`, to y.
onnx::ModelProto model_of(const std::string& body, const std::string& shape = "N, 2") {
  onnx::ModelProto model;
  const std::string text =
      fmt::format("<ir_version: 8, opset_import: [\"\" : 17]> g (double[{}] x) => (double[N, M] y) {{ {} }}",
                  shape, body);
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  BOOST_REQUIRE_MESSAGE(status.IsOK(), status.ErrorMessage());
  return model;
}

std::vector<double> outputs_at(const onnx::ModelProto& model,
                               const std::filesystem::path& path = "test.onnx") {
  Table point(2, 1);
  point[0][0] = 0.5;
  point[1][0] = -2;
  const Table values =
      evaluate_at(std::make_shared<const Program>(read_onnx(model.SerializeAsString(), path)), {}, point);
  return {values[0], values[values.rows()]};
}

std::string numbers(const std::string& name, const std::string& tensor) {
  return name + " = Constant<value = " + tensor + ">() ";
}

BOOST_AUTO_TEST_CASE(operators_give_their_defined_values) {
  const std::string w = numbers("w", "double[2, 2] {1.0, 2.0, 3.0, 4.0}");
  const std::string c = numbers("c", "double[2] {1.0, -1.0}");
  const std::string last = numbers("i", "int64[1] {-1}");
  const std::vector<std::pair<std::string, std::vector<double>>> cases{
      {w + "y = MatMul(x, w)", {-5.5, -7}},
      {w + c + "y = Gemm<transB = 1, alpha = 2.0, beta = 3.0>(x, w, c)", {-4, -16}},
      {w + "t = Transpose(x) p = MatMul(w, t) y = Transpose(p)", {-3.5, -6.5}},
      {"a = Abs(x) l = Log(a) r = Reciprocal(x) y = Concat<axis = -1>(l, r)",
       {std::log(0.5), std::log(2), 2, -0.5}},
      {c + "a = Min(x, c) b = Max(x, c) y = Sub(a, b)", {-0.5, -1}},
      {numbers("lo", "double {-1.0}") + numbers("hi", "double {0.25}") + "y = Clip(x, lo, hi)", {0.25, -1}},
      {"y = LeakyRelu<alpha = 0.25>(x)", {0.5, -0.5}},
      {numbers("p", "double {3.0}") + "y = Pow(x, p)", {0.125, -8}},
      {c + "g = Greater(x, c) n = Neg(x) y = Where(g, x, n)", {-0.5, 2}},
      {last + "y = Gather<axis = 1>(x, i)", {-2}},
      {last + numbers("e", "int64[1] {-9223372036854775807}") + "y = Slice(x, i, e, i, i)", {-2, 0.5}},
      {"a, b = Split<axis = 1>(x) y = Div(b, a)", {-4}},
      {last + "u = Unsqueeze(x, i) f = Flatten(u) d = Cast<to = 1>(f) y = Identity(d)", {0.5, -2}},
      {last + "m = ReduceMean<axes = [1]>(x) s = ReduceSum(x, i) y = Mul(m, s)", {1.125}},
      {"s = Shape(x) k = ConstantOfShape<value = double[1] {2.0}>(s) r = Reshape(x, s) y = Add(r, k)",
       {2.5, 0}},
      {c + "y = LayerNormalization<epsilon = 0.0>(x, c)", {1, 1}}};
  for (const auto& [body, wanted] : cases)
    for (const std::string shape : {"N, 2", "1, 2", "7, 2"})
      BOOST_TEST_CONTEXT(body << " on " << shape) {
        BOOST_TEST(outputs_at(model_of(body, shape)) == wanted, boost::test_tools::tolerance(1e-14)
                                                                    << boost::test_tools::per_element());
      }
}

BOOST_AUTO_TEST_CASE(bad_graphs_are_refused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"y = Conv(x, x)", "Conv is not supported"},
      {"m = ReduceMean<axes = [0]>(x) y = Sub(x, m)", "other points of the batch"},
      {numbers("w", "double[3] {1.0, 2.0, 3.0}") + "y = Add(x, w)", "do not fit"},
      {numbers("i", "int64[1] {2}") + "y = Gather<axis = 1>(x, i)", "out of range"},
      {numbers("s", "int64[2] {100000, 100000}") + "y = ConstantOfShape(s)", "limit"},
      {"y = Tanh(missing)", "nothing computes 'missing'"}};
  for (const auto& entry : cases)
    check_mentions(message_of([&] { outputs_at(model_of(entry.first)); }), {"test.onnx", entry.second});
  const std::string bytes = model_of("y = Tanh(x)").SerializeAsString();
  for (std::size_t size = 1; size < bytes.size(); ++size)
    check_mentions(message_of([&] { read_onnx(bytes.substr(0, size), "cut.onnx"); }), {"truncated"});
}

BOOST_AUTO_TEST_CASE(external_data_lies_beside_the_model) {
  onnx::ModelProto model = model_of("y = Mul(x, w)");
  onnx::TensorProto& tensor = *model.mutable_graph()->add_initializer();
  tensor.set_name("w");
  tensor.set_data_type(onnx::TensorProto::DOUBLE);
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  auto& location = *tensor.add_external_data();
  location.set_key("location");
  location.set_value("w.data");
  TemporaryFolder folder;
  const auto read = [&] { return outputs_at(model, folder.path() / "m.onnx"); };
  check_mentions(message_of(read), {"w.data", "missing"});
  const auto store = [&](double value) {
    folder.store("w.data", {reinterpret_cast<const char*>(&value), sizeof value});
  };
  store(3);
  BOOST_TEST(read()[1] == -6);
  store(NAN);
  check_mentions(message_of(read), {"NaN"});
  location.set_value("../w.data");
  check_mentions(message_of(read), {"outside"});
}

BOOST_AUTO_TEST_SUITE_END()
