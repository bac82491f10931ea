// The ONNX reader and writer. Models are written in ONNX's text syntax, and expected values are worked out by
// hand from the definitions of the operators.

#include "enclosure/enclosed_network.h"
#include "fixtures.h"
#include "io/networks/onnx_reader.h"
#include "io/networks/onnx_writer.h"
#include "support/files.h"

#include <onnx/defs/parser.h>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(onnx_test)

/// Relative. Each model takes a few operations in double precision, on numbers of size 1.
constexpr double rounding = 1e-14;

/// A model in ONNX's text syntax, from x, of shape `shape`, to y.
onnx::ModelProto model_of(const std::string& body, const std::string& shape = "N, 2", int opset = 17,
                          const std::string& functions = "") {
  onnx::ModelProto model;
  const std::string text = fmt::format(
      "<ir_version: 8, opset_import: [\"\" : {}]> g (double[{}] x) => (double[N, M] y) {{ {} }} {}", opset,
      shape, body, functions);
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  BOOST_REQUIRE_MESSAGE(status.IsOK(), status.ErrorMessage());
  return model;
}

std::shared_ptr<const network::Graph> graph_of(const std::string& body) {
  return std::make_shared<const network::Graph>(
      io::read_onnx(model_of(body).SerializeAsString(), "test.onnx"));
}

/// At the point (0.5, -2).
std::vector<double> outputs_at(const onnx::ModelProto& model,
                               const std::filesystem::path& path = "test.onnx") {
  Table point(2, 1);
  point[0][0] = 0.5;
  point[1][0] = -2;
  const Table values = network::evaluate_at(
      std::make_shared<const network::Graph>(io::read_onnx(model.SerializeAsString(), path)), {}, point);
  return {values[0], values[values.rows()]};
}

/// These three give the text of a node that defines a constant.
std::string constant(const std::string& name, const std::string& tensor) {
  return name + " = Constant<value = " + tensor + ">() ";
}

std::string integers(const std::string& name, const std::vector<int>& values) {
  return constant(name, fmt::format("int64[{}] {{{}}}", values.size(), fmt::join(values, ", ")));
}

std::string real(const std::string& name, double value) {
  return constant(name, fmt::format("double {{{:.3f}}}", value));
}

struct Case {
  std::string body;
  /// At the point (0.5, -2).
  std::vector<double> outputs;
};
using Cases = std::vector<Case>;

/// By default with a dynamic batch, a batch of one point and a fixed larger one, which the reader treats
/// differently.
void check_values(const Cases& cases, const std::vector<std::string>& shapes = {"N, 2", "1, 2", "7, 2"}) {
  for (const auto& [body, wanted] : cases)
    for (const std::string& shape : shapes)
      BOOST_TEST_CONTEXT(body << " on " << shape) {
        BOOST_TEST(outputs_at(model_of(body, shape)) == wanted, boost::test_tools::tolerance(rounding)
                                                                    << boost::test_tools::per_element());
      }
}

BOOST_AUTO_TEST_CASE(operators_give_their_defined_values) {
  const std::string w = constant("w", "double[2, 2] {1.0, 2.0, 3.0, 4.0}");
  const std::string c = constant("c", "double[2] {1.0, -1.0}");
  const std::string last = constant("i", "int64[1] {-1}");
  const Cases cases{
      {w + "y = MatMul(x, w)", {-5.5, -7}},
      {w + c + "y = Gemm<transB = 1, alpha = 2.0, beta = 3.0>(x, w, c)", {-4, -16}},
      {w + "t = Transpose(x) p = MatMul(w, t) y = Transpose(p)", {-3.5, -6.5}},
      {"a = Abs(x) l = Log(a) r = Reciprocal(x) y = Concat<axis = -1>(l, r)",
       {std::log(0.5), std::log(2), 2, -0.5}},
      {c + "a = Min(x, c) b = Max(x, c) y = Sub(a, b)", {-0.5, -1}},
      {constant("lo", "double {-1.0}") + constant("hi", "double {0.25}") + "y = Clip(x, lo, hi)", {0.25, -1}},
      {"y = LeakyRelu<alpha = 0.25>(x)", {0.5, -0.5}},
      {constant("p", "double {3.0}") + "y = Pow(x, p)", {0.125, -8}},
      {c + "g = Greater(x, c) n = Neg(x) y = Where(g, x, n)", {-0.5, 2}},
      {last + "y = Gather<axis = 1>(x, i)", {-2}},
      {last + constant("e", "int64[1] {-9223372036854775807}") + "y = Slice(x, i, e, i, i)", {-2, 0.5}},
      {"a, b = Split<axis = 1>(x) y = Div(b, a)", {-4}},
      {last + "u = Unsqueeze(x, i) f = Flatten(u) d = Cast<to = 1>(f) y = Identity(d)", {0.5, -2}},
      {last + "m = ReduceMean<axes = [1]>(x) s = ReduceSum(x, i) y = Mul(m, s)", {1.125}},
      {"s = Shape(x) k = ConstantOfShape<value = double[1] {2.0}>(s) r = Reshape(x, s) y = Add(r, k)",
       {2.5, 0}},
      {c + "y = LayerNormalization<epsilon = 0.0>(x, c)", {1, 1}}};
  check_values(cases);
}

BOOST_AUTO_TEST_CASE(functions_of_each_element_give_their_defined_values) {
  using std::exp, std::log, std::tanh;
  const std::string quarter = real("q", 0.25) + "t = Mul(x, q) ";
  check_values(
      {{"y = Tan(x)", {std::tan(0.5), std::tan(-2)}},
       {quarter + "y = Asin(t)", {std::asin(0.125), -pi / 6}},
       {quarter + "y = Acos(t)", {std::acos(0.125), 2 * pi / 3}},
       {quarter + "y = Atanh(t)", {log(9.0 / 7) / 2, -log(3) / 2}},
       {"c = Cosh(x) y = Acosh(c)", {0.5, 2}},
       {"s = Sinh(x) y = Asinh(s)", {0.5, -2}},
       {"y = Floor(x)", {0, -2}},
       {"y = Ceil(x)", {1, -2}},
       {real("k", 5) + "t = Mul(x, k) y = Round(t)", {2, -10}},
       {"y = Sign(x)", {1, -1}},
       {real("m", 0.375) + "y = Mod<fmod = 1>(x, m)", {0.125, -0.125}},
       {"y = Selu<alpha = 2.0, gamma = 3.0>(x)", {1.5, 6 * (exp(-2) - 1)}},
       {"y = Celu<alpha = 2.0>(x)", {0.5, 2 * (exp(-1) - 1)}},
       {real("s", 0.25) + "y = PRelu(x, s)", {0.5, -0.5}},
       {"y = Mish(x)", {0.5 * tanh(log(1 + exp(0.5))), -2 * tanh(log(1 + exp(-2)))}},
       {"y = Softsign(x)", {1.0 / 3, -2.0 / 3}},
       {"y = HardSigmoid<alpha = 0.5>(x)", {0.75, 0}},
       {"y = HardSwish(x)", {3.5 / 12, -1.0 / 3}},
       {"y = Shrink<lambd = 1.0, bias = 0.25>(x)", {0, -1.75}},
       {"y = ThresholdedRelu<alpha = 0.25>(x)", {0.5, 0}},
       {"r = Sqrt(x) n = IsNaN(r) y = Where(n, x, r)", {std::sqrt(0.5), -2}},
       {"r = Sqrt(x) e = Equal(r, r) g = GreaterOrEqual(r, x) y = Concat<axis = 1>(e, g)", {1, 0, 1, 0}}});
}

BOOST_AUTO_TEST_CASE(integers_and_floats_keep_their_types) {
  const std::string two = constant("two", "int64 {2}");
  const std::string eighth = real("eight", 8) + "y = Div(p, eight)";
  check_values(
      {{two + real("l", 1.5) + real("eight", 8) + "p = Pow(l, two) q = Div(p, eight) y = Mul(x, q)",
        {0.140625, -0.5625}},
       {two + "p = Pow(x, two) " + eighth, {0.03125, 0.5}},
       {"g = Greater(x, x) n = Not(g) p = CastLike(n, x) " + eighth, {0.125, 0.125}},
       {"g = Greater(x, x) p = Where(g, x, x) " + eighth, {0.0625, -0.25}},
       {real("k", 1.75) + "t = Mul(x, k) y = Cast<to = 7>(t)", {0, -3}},
       {real("k", 98) + constant("d", "int64 {49}") + "t = Mul(x, k) i = Cast<to = 7>(t) y = Div(i, d)",
        {1, -4}},
       {constant("d", "int64 {3}") + "i = Cast<to = 7>(x) y = Mod(i, d)", {0, 1}},
       {integers("v", {1, 2}) + "m = ReduceMean(v) f = CastLike(m, x) y = Mul(x, f)", {0.5, -2}},
       {integers("v", {1, 2}) + two + "m = MatMul(v, v) h = Div(m, two) f = CastLike(h, x) y = Mul(x, f)",
        {1, -4}},
       {two + real("e", 0.5) + "r = Pow(two, e) f = CastLike(r, x) y = Mul(x, f)", {0.5, -2}}});
}

BOOST_AUTO_TEST_CASE(operators_along_axes_give_their_defined_values) {
  const std::string one = integers("one", {1});
  const std::string c = constant("c", "double[2] {1.0, 4.0}");
  const std::string w = constant("w", "double[2, 2] {1.0, 2.0, 3.0, 4.0}");
  const std::string column = integers("two", {2}) + "u = Unsqueeze(x, two) ";
  const double first_weight = 1 / (1 + std::exp(-2.5));
  check_values(
      {{"y = Softmax(x)", {first_weight, 1 - first_weight}},
       {real("k", 1e6) + "t = Mul(x, k) y = Softmax(t)", {1, 0}},
       {"y = LogSoftmax(x)", {std::log(first_weight), std::log(first_weight) - 2.5}},
       {"y = ReduceLogSumExp<axes = [1]>(x)", {0.5 - std::log(first_weight)}},
       {"p = ReduceProd<axes = [1]>(x) a = ReduceMin<axes = [1]>(x) b = ReduceMax<axes = [-1]>(x) "
        "l = ReduceL1<axes = [1]>(x) y = Concat<axis = 1>(p, a, b, l)",
        {-1, -2, 0.5, 2.5}},
       {one + "y = CumSum<reverse = 1>(x, one)", {-1.5, -2}},
       {one + "y = CumSum<exclusive = 1>(x, one)", {0, 0.5}},
       {"i = ArgMin<axis = 1>(x) y = GatherElements<axis = 1>(x, i)", {-2}},
       {w + "i = ArgMin<axis = 1>(x) y = GatherND(w, i)", {3, 4}},
       {w + "i = Cast<to = 7>(x) y = Gather(w, i)", {1, 2, 1, 2}},
       {integers("k", {2}) + "v, i = TopK<largest = 0>(x, k) y = Concat<axis = 1>(v, i)", {-2, 0.5, 1, 0}},
       {c + "y = BatchNormalization<epsilon = 0.0>(x, c, c, c, c)", {0.5, -8}},
       {"y = LpNormalization<p = 1>(x)", {0.2, -0.8}},
       {w + R"(y = Einsum<equation = "bi,ji->bj">(x, w))", {-3.5, -6.5}},
       {w + R"(y = Einsum<equation = "...i,ii,...j->...j">(x, w, x))", {-3.75, 15}},
       {w + R"(y = Einsum<equation = "ai,ib">(x, w))", {-5.5, -7}},
       {column + c + constant("k", "double[2, 2, 1] {1.0, 2.0, 3.0, 4.0}") + "y = Conv(u, k, c)",
        {-2.5, -2.5}},
       {column + constant("k", "double[2, 1, 1] {2.0, 3.0}") + "y = Conv<group = 2>(u, k)", {1, -6}},
       {integers("r", {1, 2}) + "y = Tile(x, r)", {0.5, -2, 0.5, -2}},
       {integers("p", {0, 1, 0, 2}) + R"(y = Pad<mode = "reflect">(x, p))", {-2, 0.5, -2, 0.5, -2}},
       {one + "s = SplitToSequence<axis = 1>(x) a = SequenceAt(s, one) t = SequenceInsert(s, a) "
              "y = ConcatFromSequence<axis = 1>(t)",
        {0.5, -2, -2}},
       {constant("i", "int64[1, 1] {1}") + "t = Transpose(x) g = GatherND(t, i) n = Neg(g) "
                                           R"(s = ScatterND<reduction = "mul">(t, i, n) y = Transpose(s))",
        {0.5, -4}}});
  // Before opset 13, a softmax spans the axes from 1 on.
  BOOST_TEST(outputs_at(model_of(column + "y = Softmax(u)"))[0] == 1, boost::test_tools::tolerance(rounding));
  BOOST_TEST(outputs_at(model_of(column + "y = Softmax(u)", "N, 2", 12))[0] == first_weight,
             boost::test_tools::tolerance(rounding));
}

BOOST_AUTO_TEST_CASE(a_batch_of_one_may_stand_in_the_constants) {
  const std::string one = integers("one", {1});
  check_values(
      {{constant("i", "int64[1, 2] {0, 1}") + constant("j", "int64 {0}") +
            "c = Gather<axis = 1>(x, j) y = ScatterND(x, i, c)",
        {0.5, 0.5}},
       {constant("i", "int64[1, 2] {1, 0}") + "g = GatherElements<axis = 1>(x, i) y = Mul(g, x)", {-1, -1}},
       {integers("s", {1, 1, 2}) + one +
            "r = Reshape(x, s) m = ReduceSum<keepdims = 0>(r, one) y = Add(m, x)",
        {1, -4}},
       {integers("a", {0, 1}) + integers("b", {1, 2}) + "s = Slice(x, a, b) y = Mul(s, x)", {-1, 4}},
       {"n = Neg(x) c = Concat<axis = 0>(x, n) e = Abs(c) a, b = Split(e) s = Add(a, b) y = Mul(s, x)",
        {0.5, -8}},
       {constant("z", "int64 {0}") + "p = Gather(x, z) y = ReduceSum(p)", {-1.5}}},
      {"1, 2"});
}

BOOST_AUTO_TEST_CASE(graphs_that_mix_points_are_refused) {
  const std::string zero = integers("zero", {0});
  const std::string c = constant("c", "double[2] {1.0, 4.0}");
  const std::vector<std::string> bodies{
      "m = ReduceMean<axes = [0]>(x) y = Sub(x, m)",
      "m = ReduceMax(x) y = Div(x, m)",
      "y = Softmax<axis = 0>(x)",
      "y = LpNormalization<axis = 0>(x)",
      c + "y = LayerNormalization<axis = 0>(x, c)",
      zero + "y = CumSum(x, zero)",
      "t = Transpose(x) g = MatMul(t, x) y = MatMul(x, g)",
      R"(y = Einsum<equation = "ai,bi->ai">(x, x))",
      constant("i", "int64 {0}") + "f = Gather(x, i) y = Sub(x, f)",
      zero + integers("one", {1}) + "f = Slice(x, zero, one, zero) t = Tanh(f) y = Sub(x, t)",
      zero + integers("b", {-1}) + integers("e", {-100}) + "f = Slice(x, b, e, zero, b) y = Add(x, f)",
      integers("s", {-1}) + "r = Reshape(x, s) m = ReduceMean<axes = [0]>(r) y = Sub(x, m)",
      "p = ReduceProd<axes = [1]>(x) s = Squeeze(p) m = ReduceMean(s) y = Sub(s, m)",
      c + "y = BatchNormalization<training_mode = 1>(x, c, c, c, c)"};
  for (const std::string& body : bodies)
    for (const std::string shape : {"N, 2", "1, 2", "7, 2"})
      BOOST_TEST_CONTEXT(body << " on " << shape) {
        check_mentions(message_of([&] { outputs_at(model_of(body, shape)); }), {"batch"});
      }
  check_mentions(message_of([] { graph_of("s = Size(x) f = CastLike(s, x) y = Div(x, f)"); }),
                 {"size of the batch"});
  // The constants of a batch of one do not hide what follows them.
  const std::string late = integers("s", {1, 2, 1}) + "r = Reshape(x, s) y = Softmax<axis = 0>(r)";
  check_mentions(message_of([&] { outputs_at(model_of(late, "1, 2")); }), {"batch", "Softmax"});
}

BOOST_AUTO_TEST_CASE(functions_branches_and_loops_are_unrolled) {
  const std::string head = R"(<domain: "local", opset_import: ["" : 17, "local" : 1]> )";
  const std::string functions =
      head + "leak<slope>(a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) } " + head +
      "twice(x) => (y) { t = local.leak<slope = 0.5>(x) y = local.leak<slope = 0.25>(t) } " + head +
      "endless(x) => (y) { y = local.endless(x) }";
  BOOST_TEST(outputs_at(model_of("t = local.twice(x) y = Add(t, x)", "N, 2", 17, functions)) ==
                 (std::vector{1.0, -2.25}),
             boost::test_tools::per_element());
  check_mentions(message_of([&] { outputs_at(model_of("y = local.endless(x)", "N, 2", 17, functions)); }),
                 {"limit"});
  const std::string branches = "y = If<then_branch = a () => (double[N, 2] p) { p = Neg(x) }, "
                               "else_branch = b () => (double[N, 2] q) { q = Abs(x) }>(c)";
  check_values({{real("k", 1) + "c = Equal(k, k) " + branches, {-0.5, 2}},
                {real("k", 1) + "c = Less(k, k) " + branches, {0.5, 2}},
                {constant("n", "int64 {3}") +
                     "c = Equal(n, n) y = Loop<body = b (int64 i, bool go, double[N, 2] p) => "
                     "(bool on, double[N, 2] q) { on = Identity(go) q = Mul(p, x) }>(n, c, x)",
                 {0.0625, 16}}});
  check_values({{"s = SequenceConstruct(x, x) t = SequenceMap<body = b (double[N, 2] p, double[N, 2] k) => "
                 "(double[N, 2] q) { q = Mul(p, k) }>(s, x) y = ConcatFromSequence<axis = 1>(t)",
                 {0.25, 4, 0.25, 4}}});
  check_mentions(message_of([&] { graph_of("c = Less(x, x) " + branches); }), {"depends on the input"});
}

/// atan2(x[1], x[0]), as PyTorch writes it but for the digits of pi.
std::string exported_atan2() {
  return real("z", 0) + real("p", 3.125) +
         "a, b = Split<axis = 1>(x) q = Div(b, a) t = Atan(q) g = Greater(b, z) up = Add(t, p) down = Sub(t, "
         "p) "
         "w = Where(g, up, down) l = Less(a, z) v = Where(l, w, t) n = IsNaN(v) y = Where(n, z, v)";
}

BOOST_AUTO_TEST_CASE(an_angle_has_its_derivatives_on_the_vertical_axis) {
  Table points(2, 2);
  points[0][1] = 1e-17;
  points[1][0] = points[1][1] = 2;
  const Table jets = network::evaluate_at(graph_of(exported_atan2()), {partials_up_to(2, 2)}, points);
  const std::vector<double> wanted{pi / 2, -0.5, 0, 0, 0.25, 0};
  // A few units in the last place of pi / 2. The plain quotient gives NaN at the first point, and no digit at
  // the second.
  constexpr double tolerance = 1e-15;
  for (int row = 0; row < count(wanted); ++row)
    for (int q = 0; q < points.points(); ++q)
      BOOST_TEST(std::abs(jets[row][q] - wanted[row]) < tolerance);
}

BOOST_AUTO_TEST_CASE(enclosures_hold_across_poles_cuts_jumps_and_kinks) {
  std::vector<std::string> bodies{exported_atan2(),
                                  real("m", 0.375) + "y = Mod<fmod = 1>(x, m)",
                                  "y = ReduceMin<axes = [1]>(x)",
                                  "y = Cast<to = 7>(x)",
                                  real("k", 5) + "r = Sqrt(x) n = IsNaN(r) y = Where(n, k, r)",
                                  real("k", 5) + "r = Sqrt(x) y = Less(r, k)",
                                  real("k", 1) + "y = GreaterOrEqual(x, k)"};
  for (const std::string name :
       {"Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Floor", "Ceil", "Round",
        "Sign", "Softsign", "Mish", "Selu", "HardSwish", "Softmax"})
    bodies.push_back("y = " + name + "(x)");
  const network::DerivativeSet channels{partials_up_to(2, 4)};
  const Monomials& monomials = Monomials::of(2, 3);
  std::mt19937 random(7);
  for (const std::string& body : bodies) {
    const auto graph = graph_of(body);
    const enclosure::EnclosedNetwork enclosed(graph, channels);
    int n_tight = 0;
    for (int trial = 0; trial < 60; ++trial) {
      // These functions break at multiples of a quarter. Some squares lie across one, and some clear of them.
      const double width = std::array{0.3, 0.05, 0x1p-16}[trial % 3];
      enclosure::EnclosedNetwork::Models inputs(2L * channels.size());
      // The corners, the midpoints of the edges, and the centre.
      Table points(2, 9);
      for (int axis = 0; axis < 2; ++axis) {
        const double centre =
            0.25 * (static_cast<int>(random() % 15) - 7) + (trial % 2 == 0 ? width / 2 : 0.1);
        inputs[axis * channels.size()] = centre + width * TaylorModel::variable(monomials, axis);
        inputs[axis * channels.size() + 1 + axis] = 1.0;
        for (int q = 0; q < 9; ++q)
          points[axis][q] = centre + width * ((axis == 0 ? q % 3 : q / 3) - 1);
      }
      const auto models = enclosed(inputs);
      const Table jets = network::evaluate_at(graph, channels, points);
      BOOST_TEST_REQUIRE(count(models) == jets.rows());
      int misses = 0;
      for (int k = 0; k < 9 * count(models); ++k) {
        const auto [row, q] = std::div(k, 9);
        const auto [second, first] = std::div(q, 3);
        const Interval range = models[row].at({first - 1.0, second - 1.0, 0});
        const double value = jets[row][q];
        // The evaluator is not rigorous, and its fourth derivatives lose digits near a pole.
        const double slack = 1e-9 * (1 + std::abs(value));
        // Past a root of a negative number, a derivative of zero is evaluated as 0 times NaN.
        const bool is_excused = std::isnan(value) && row % channels.size() > 0 && mentions({body}, "Sqrt");
        if (range.is_finite() && !is_excused &&
            !(range.lower - slack <= value && value <= range.upper + slack))
          ++misses;
      }
      BOOST_TEST(misses == 0, body << " in trial " << trial);
      // An infinite enclosure misses nothing. On the smallest squares, the remainder should be near width^4.
      constexpr double tight_remainder = 1e-10;
      n_tight += models[0].remainder < tight_remainder ? 1 : 0;
    }
    BOOST_TEST(n_tight > 0, body);
  }
}

BOOST_AUTO_TEST_CASE(enclosures_of_inverse_functions_hold_their_last_digits) {
  using Kind = Elementary::Kind;
  const std::vector<std::pair<Kind, long double (*)(long double)>> functions{{Kind::asin, asinl},
                                                                             {Kind::acos, acosl},
                                                                             {Kind::asinh, asinhl},
                                                                             {Kind::acosh, acoshl},
                                                                             {Kind::atanh, atanhl}};
  // Some tens of units in the last place of the largest value, asinh(1e8) = 19.
  constexpr double max_radius = 1e-13;
  for (const auto& [kind, f] : functions)
    for (const double x : {-1e8, -1.0, -1 + 1e-16, -0.3, 0.0, 1e-20, 0.7, 1 - 1e-15, 1.0, 1 + 1e-15, 3.0}) {
      const Interval range = taylor_series({kind}, x, 2)[0];
      BOOST_TEST_CONTEXT(static_cast<int>(kind) << " at " << x) {
        BOOST_TEST(range.is_finite() == std::isfinite(f(x)));
        BOOST_TEST((!range.is_finite() ||
                    (range.lower <= f(x) && f(x) <= range.upper && range.radius() < max_radius)));
      }
    }
}

BOOST_AUTO_TEST_CASE(a_written_network_is_read_back_smooth_and_in_full_precision) {
  Table point(2, 1);
  point[0][0] = 0.3;
  for (const std::string activation : {"tanh", "sin", "sigmoid", "softplus", "silu", "gelu"}) {
    const auto written = random_network({2, 5, 4, 2}, activation, 3, 4).graph;
    const auto read = std::make_shared<const network::Graph>(io::read_onnx(io::to_onnx(*written), "a.onnx"));
    BOOST_TEST(!network::has_branches(*read));
    const Table wanted = network::evaluate_at(written, {partials_up_to(2, 2)}, point);
    const Table found = network::evaluate_at(read, {partials_up_to(2, 2)}, point);
    BOOST_CHECK_EQUAL_COLLECTIONS(found[0], found[found.rows()], wanted[0], wanted[wanted.rows()]);
  }
}

BOOST_AUTO_TEST_CASE(bad_graphs_are_refused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"y = LSTM(x, x, x)", "LSTM is not supported"},
      {integers("i", {1}) + constant("k", "double[1, 1, 2] {1.0, 2.0}") +
           "u = Unsqueeze(x, i) y = Conv(u, k)",
       "kernel of size 1"},
      {"y = Tanh<alpha = 2.0>(x)", "attribute 'alpha'"},
      {"y = Tanh(x, x)", "2 inputs"},
      {R"(y = Gelu<approximate = "sigmoid">(x))", "'sigmoid' is not supported"},
      {"y = Cast<to = 8>(x)", "no plain number"},
      {real("r", 0.5) + "t = Equal(r, r) y = Dropout(x, r, t)", "model.eval()"},
      {constant("w", "double[3] {1.0, 2.0, 3.0}") + "y = Add(x, w)", "do not fit"},
      {constant("i", "int64[1] {2}") + "y = Gather<axis = 1>(x, i)", "out of range"},
      {constant("s", "int64[2] {100000, 100000}") + "y = ConstantOfShape(s)", "limit"},
      {real("z", 0) + "n = Div(z, z) y = Pow(x, n)", "NaN"},
      {"y = Tanh(missing)", "nothing computes 'missing'"}};
  for (const auto& entry : cases)
    check_mentions(message_of([&] { outputs_at(model_of(entry.first)); }), {"test.onnx", entry.second});
  const std::string bytes = model_of("y = Tanh(x)").SerializeAsString();
  for (std::size_t size = 1; size < bytes.size(); ++size)
    check_mentions(message_of([&] { io::read_onnx(bytes.substr(0, size), "cut.onnx"); }), {"truncated"});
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
  location.set_value("w.data");
  check_mentions(message_of([&] { io::read_onnx(model.SerializeAsString()); }),
                 {"w.data", "external data", "memory"});
}

BOOST_AUTO_TEST_CASE(a_model_in_memory_needs_no_path) {
  const std::string body = real("k", 3) + "t = Mul(x, k) y = Tanh(t)";
  BOOST_CHECK(io::read_onnx(model_of(body).SerializeAsString()).steps == graph_of(body)->steps);
  check_mentions(message_of([] { io::read_onnx(""); }), {"not an ONNX model"});
  const std::string undefined = real("z", 0) + "n = Div(z, z) y = Mul(x, n)";
  check_mentions(message_of([&] { io::read_onnx(model_of(undefined).SerializeAsString()); }), {"NaN"});
}

BOOST_AUTO_TEST_SUITE_END()
