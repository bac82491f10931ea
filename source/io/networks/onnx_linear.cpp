// The operators that sum products: matrix products, convolutions of size 1, and Einstein's notation.

#include "io/networks/array_arithmetic.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <cctype>
#include <tuple>

namespace pinncheck::io {
namespace {

Array matmul(const Node& node, network::GraphBuilder& builder) {
  return matrix_product(builder, node.input(0), node.input(1));
}

Array gemm(const Node& node, network::GraphBuilder& builder) {
  const auto operand = [&](int index, const std::string& flag) {
    return permuted(node.input(index), node.flag(flag) ? Shape{1, 0} : Shape{0, 1});
  };
  Array product = scaled(builder, matrix_product(builder, operand(0, "transA"), operand(1, "transB")),
                         node.number("alpha", 1));
  if (!node.has_input(2))
    return product;
  return combined(builder, &network::GraphBuilder::add, product,
                  scaled(builder, node.input(2), node.number("beta", 1)));
}

/// With a kernel of size 1, dilations and automatic padding change nothing.
Array convolution(const Node& node, network::GraphBuilder& builder) {
  const Array& x = node.input(0);
  const Array& kernel = node.input(1);
  const auto all_are = [&](const std::string& name, long long value) {
    const Shape list = node.integers(name).value_or(Shape{});
    return std::count(list.begin(), list.end(), value) == count(list);
  };
  std::ignore = node.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
  if (x.rank() < 3 || kernel.rank() != x.rank() || size_between(kernel.shape, 2, kernel.rank()) != 1 ||
      !all_are("kernel_shape", 1) || !all_are("strides", 1) || !all_are("pads", 0))
    throw GraphError("a convolution is supported only with a kernel of size 1, a stride of 1 and no padding");
  const long long groups = node.integer("group", 1);
  if (groups < 1 || kernel.shape[0] % groups != 0 || kernel.shape[1] * groups != x.shape[1])
    throw GraphError("its kernel does not fit the channels");
  const Array product =
      matrix_product(builder, reshaped(kernel, {groups, kernel.shape[0] / groups, kernel.shape[1]}),
                     reshaped(x, {x.shape[0], groups, kernel.shape[1], size_between(x.shape, 2, x.rank())}));
  Shape shape = x.shape;
  shape[1] = kernel.shape[0];
  if (!node.has_input(2))
    return reshaped(product, shape);
  Shape column(x.rank() - 1, 1);
  column[0] = shape[1];
  return combined(builder, &network::GraphBuilder::add, reshaped(product, shape),
                  reshaped(node.input(2), column));
}

/// An operand of Einsum, with one letter for each axis.
struct Term {
  Array array;
  std::string labels;
};

/// Stand-ins for the axes under an ellipsis, which are matched from the last.
constexpr std::string_view ellipsis_labels = "0123456789:;<=>?";

std::string spelled_out(std::string labels, int ellipsis_axes) {
  const std::size_t dots = labels.find("...");
  if (dots != std::string::npos)
    labels.erase(dots, 3);
  if (!std::all_of(labels.begin(), labels.end(), [](unsigned char c) { return std::isalpha(c) != 0; }))
    throw GraphError("its equation is malformed");
  if (dots != std::string::npos && ellipsis_axes > 0 && ellipsis_axes <= count(ellipsis_labels))
    labels.insert(dots, ellipsis_labels.substr(ellipsis_labels.size() - ellipsis_axes));
  return labels;
}

/// The labels of `labels` that are among `others`, or with `wanted` false that are not; each once.
std::string among(const std::string& labels, std::string_view others, bool wanted = true) {
  std::string found;
  for (const char label : labels)
    if (contains(others, label) == wanted && !contains(found, label))
      found += label;
  return found;
}

class Contraction {
public:
  Contraction(network::GraphBuilder& builder, const std::vector<Term>& terms) : builder_(builder) {
    for (const Term& term : terms)
      for (int axis = 0; axis < term.array.rank(); ++axis) {
        long long& extent = extents_.try_emplace(term.labels[axis], 1).first->second;
        extent = common_shape({extent}, {term.array.shape[axis]})[0];
      }
  }

  /// The term with the axes `labels`, summed over its others.
  Term reduced(const Term& term, const std::string& labels) {
    const std::string rest = among(term.labels, labels, false);
    const Array full = arranged(term, labels + rest);
    if (rest.empty())
      return {full, labels};
    return {reshaped(summed(builder_, full, axes_from(count(labels), full.rank())), shape_of(labels)),
            labels};
  }

  /// The product of two terms, summed over the labels that are not `needed`.
  Term product(const Term& first, const Term& second, const std::string& needed) {
    const Term a = reduced(first, among(first.labels, needed + second.labels));
    const Term b = reduced(second, among(second.labels, needed + first.labels));
    const std::string shared = among(a.labels, b.labels);
    const std::string batch = among(shared, needed);
    const std::string inner = among(shared, needed, false);
    const std::string rows = among(a.labels, shared, false);
    const std::string columns = among(b.labels, shared, false);
    const std::string labels = batch + rows + columns;
    if (inner.empty())
      return {combined(builder_, &network::GraphBuilder::multiply, arranged(a, labels), arranged(b, labels)),
              labels};
    const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
      return reshaped(arranged(term, batch + down + across),
                      {size_of(shape_of(batch)), size_of(shape_of(down)), size_of(shape_of(across))});
    };
    const Array result = matrix_product(builder_, matrices(a, rows, inner), matrices(b, inner, columns));
    return {reshaped(result, shape_of(labels)), labels};
  }

private:
  [[nodiscard]] Shape shape_of(const std::string& labels) const {
    Shape shape;
    for (const char label : labels)
      shape.push_back(extents_.at(label));
    return shape;
  }

  /// A label that the term has twice takes its diagonal, and one that it lacks repeats it.
  [[nodiscard]] Array arranged(const Term& term, const std::string& labels) const {
    const Shape old_strides = strides_of(term.array.shape);
    Shape strides(labels.size());
    for (int axis = 0; axis < term.array.rank(); ++axis)
      if (term.array.shape[axis] > 1)
        strides.at(labels.find(term.labels[axis])) += old_strides[axis];
    return strided(term.array, shape_of(labels), strides);
  }

  network::GraphBuilder& builder_;
  std::map<char, long long> extents_;
};

Array einsum(const Node& node, network::GraphBuilder& builder) {
  std::string equation = node.texts.at("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow) + ",";
  if (std::count(left.begin(), left.end(), ',') != count(node.inputs))
    throw GraphError("its equation does not fit its inputs");
  std::vector<Term> terms;
  std::string all;
  for (std::size_t start = 0; start < left.size(); start = left.find(',', start) + 1) {
    const std::string written = left.substr(start, left.find(',', start) - start);
    const Array& operand = node.input(count(terms));
    terms.push_back({operand, spelled_out(written, operand.rank() + 3 - count(written))});
    if (count(terms.back().labels) != operand.rank())
      throw GraphError("its equation does not fit its inputs");
    all += terms.back().labels;
  }
  // Without an arrow, the result has the ellipsis and then the letters that occur once, in their order.
  std::string result = among(all, ellipsis_labels);
  if (arrow != std::string::npos) {
    result = spelled_out(equation.substr(arrow + 2), count(result));
  } else {
    for (const char label : among(all, ellipsis_labels, false))
      if (std::count(all.begin(), all.end(), label) == 1)
        result += label;
    std::sort(result.begin(), result.end());
  }
  if (among(result, all) != result)
    throw GraphError("its equation is malformed");

  Contraction contraction(builder, terms);
  Term sum = terms[0];
  for (int k = 1; k < count(terms); ++k) {
    std::string needed = result;
    for (int later = k + 1; later < count(terms); ++later)
      needed += terms[later].labels;
    sum = contraction.product(sum, terms[k], needed);
  }
  return contraction.reduced(sum, result).array;
}

} // namespace

Operators linear_operators() {
  constexpr int most_factors = 64;
  return {
      {"Conv", {convolution, 3, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}}},
      {"Einsum", {einsum, most_factors, {"equation"}}},
      {"Gemm", {gemm, 3, {"alpha", "beta", "transA", "transB"}}},
      {"MatMul", {matmul, 2}},
  };
}

} // namespace pinncheck::io
