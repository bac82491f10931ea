#include "expression/tensor.h"

#include "expression/calculus.h"
#include "expression/parser.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <map>

namespace pinncheck::inline expression {
namespace {

using Operands = std::vector<Tensor>;

constexpr int most_entries = 10000;
constexpr unsigned any_derivative = uses::field_derivative | uses::divergence_term;

std::string shape_of(const Tensor& t) {
  return describe_shape(t.shape);
}

Expr only(const Tensor& t) {
  if (t.rank() != 0)
    throw OperandError(fmt::format("needs a scalar, not {}. Pick a component, as in v[0].", shape_of(t)));
  return t.entries.front();
}

Tensor sized(std::vector<int> shape) {
  long size = 1;
  for (const int extent : shape)
    size *= extent;
  if (size > most_entries)
    throw OperandError(fmt::format("would give more than {} components.", most_entries));
  return {std::move(shape), Exprs(size)};
}

Tensor mapped(Tensor t, const std::function<Expr(Expr)>& f) {
  for (Expr& entry : t.entries)
    entry = f(entry);
  return t;
}

/// Joins entries of equal shapes. A plain 0 stands for the zero of any shape.
Tensor zipped(const Tensor& a, const Tensor& b, const std::function<Expr(Expr, Expr)>& f) {
  const auto is_zero = [](const Tensor& t) { return t.rank() == 0 && t.entries[0].is(0); };
  if (a.shape != b.shape && !is_zero(a) && !is_zero(b))
    throw OperandError(
        fmt::format("joins {} and {}. Both must have the same shape.", shape_of(a), shape_of(b)));
  Tensor result = a.rank() >= b.rank() ? a : b;
  for (int i = 0; i < count(result.entries); ++i)
    result.entries[i] = f(a.entries[a.rank() == 0 ? 0 : i], b.entries[b.rank() == 0 ? 0 : i]);
  return result;
}

Tensor product(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0)
    return mapped(b, [&](Expr e) { return a.entries[0] * e; });
  if (b.rank() != 0)
    throw OperandError(fmt::format("cannot multiply {} by {}. Write dot(a, b).", shape_of(a), shape_of(b)));
  return mapped(a, [&](Expr e) { return e * b.entries[0]; });
}

Tensor component(const Tensor& t, const Tensor& index) {
  if (t.rank() == 0)
    throw OperandError("picks a component, but this is a scalar.");
  const Expr i = only(index);
  if (!i.is_constant() || i.value() != std::floor(i.value()) || i.value() < 0 || i.value() >= t.shape[0])
    throw OperandError(
        fmt::format("needs a whole number from 0 to {}, as this is {}.", t.shape[0] - 1, shape_of(t)));
  Tensor result = sized({t.shape.begin() + 1, t.shape.end()});
  const long size = count(result.entries);
  std::copy_n(t.entries.begin() + static_cast<long>(i.value()) * size, size, result.entries.begin());
  return result;
}

Tensor dot(const Tensor& a, const Tensor& b) {
  // In 1D, users write a velocity as a plain number.
  if (a.rank() == 0 && b.shape == std::vector{1})
    return scalar(a.entries[0] * b.entries[0]);
  if (b.rank() == 0 && a.shape == std::vector{1})
    return dot(b, a);
  if (a.rank() == 0 || b.rank() == 0 || a.shape.back() != b.shape.front())
    throw OperandError(fmt::format("cannot contract {} with {}. The last index of the first must be as long "
                                   "as the first index of the second; scale with '*'.",
                                   shape_of(a), shape_of(b)));
  std::vector<int> shape(a.shape.begin(), a.shape.end() - 1);
  shape.insert(shape.end(), b.shape.begin() + 1, b.shape.end());
  Tensor result = sized(shape);
  const int inner = b.shape.front();
  const int columns = count(b.entries) / inner;
  for (int i = 0; i < count(result.entries); ++i)
    for (int k = 0; k < inner; ++k)
      result.entries[i] =
          result.entries[i] + a.entries[i / columns * inner + k] * b.entries[k * columns + i % columns];
  return result;
}

Tensor cross(const Tensor& a, const Tensor& b) {
  const auto minor = [&](int i, int j) { return a.entries[i] * b.entries[j] - a.entries[j] * b.entries[i]; };
  const std::vector<int> plane{2};
  if (a.shape == plane && b.shape == plane)
    return scalar(minor(0, 1));
  if (a.shape == std::vector{3} && b.shape == a.shape)
    return vector_of({minor(1, 2), minor(2, 0), minor(0, 1)});
  // In 2D a scalar stands for a vector along z, as the curl does.
  if (a.shape == plane && b.rank() == 0)
    return vector_of({a.entries[1] * b.entries[0], -a.entries[0] * b.entries[0]});
  if (b.shape == plane && a.rank() == 0)
    return mapped(cross(b, a), [](Expr e) { return -e; });
  throw OperandError(fmt::format("needs two vectors of 2 or of 3, not {} and {}.", shape_of(a), shape_of(b)));
}

Tensor transpose(const Tensor& t) {
  if (t.rank() != 2)
    throw OperandError(fmt::format("needs a matrix, not {}.", shape_of(t)));
  Tensor result = sized({t.shape[1], t.shape[0]});
  for (int i = 0; i < t.shape[0]; ++i)
    for (int j = 0; j < t.shape[1]; ++j)
      result.entries[j * t.shape[0] + i] = t.entries[i * t.shape[1] + j];
  return result;
}

const Tensor& square(const Tensor& t) {
  if (t.rank() != 2 || t.shape[0] != t.shape[1])
    throw OperandError(fmt::format("needs a square matrix, not {}.", shape_of(t)));
  return t;
}

Tensor trace(const Tensor& t) {
  Expr sum;
  for (int i = 0; i < square(t).shape[0]; ++i)
    sum = sum + t.entries[i * t.shape[0] + i];
  return scalar(sum);
}

/// A derivative that stays a divergence term if its argument has any of the `uses` bits in `keep`.
Expr differentiate(Expr e, int axis, unsigned keep) {
  if (e.has(uses::normal))
    throw OperandError("cannot differentiate the normal n. Take the derivative first, then apply n.");
  return e.has(keep) ? Expr::make(Op::divergence_term, {expanded(e)}, axis) : spatial_derivative(e, axis);
}

Tensor grad(const Tensor& t, int dim) {
  std::vector<int> shape = t.shape;
  shape.push_back(dim);
  Tensor result = sized(shape);
  for (int i = 0; i < count(result.entries); ++i)
    result.entries[i] = differentiate(t.entries[i / dim], i % dim, any_derivative);
  return result;
}

Tensor div(const Tensor& t, int dim) {
  if (t.rank() == 0 && dim == 1)
    return div(vector_of(t.entries), dim);
  if (t.rank() == 0 || t.shape.back() != dim)
    throw OperandError(
        fmt::format("needs a vector of {0} or a matrix with {0} columns, not {1}.", dim, shape_of(t)));
  Tensor result = sized({t.shape.begin(), t.shape.end() - 1});
  for (int i = 0; i < count(t.entries); ++i)
    result.entries[i / dim] = result.entries[i / dim] + differentiate(t.entries[i], i % dim, uses::field);
  return result;
}

Tensor curl(const Tensor& t, int dim) {
  const auto d = [&](int entry, int axis) { return differentiate(t.entries[entry], axis, any_derivative); };
  if (dim == 2 && t.rank() == 0)
    return vector_of({d(0, 1), -d(0, 0)});
  if (dim == 1 || t.shape != std::vector{dim})
    throw OperandError(fmt::format("needs a scalar or a vector of 2 in 2D, or a vector of 3 in 3D; this is "
                                   "{} in {}D.",
                                   shape_of(t), dim));
  if (dim == 2)
    return scalar(d(1, 0) - d(0, 1));
  return vector_of({d(2, 1) - d(1, 2), d(0, 2) - d(2, 0), d(1, 0) - d(0, 1)});
}

Expr is_zero(Expr e) {
  return compare(Op::equal, e, 0.0);
}
Expr is_true(Expr e) {
  return select(e, 1.0, 0.0);
}

struct Function {
  int operands;
  std::function<Tensor(const Operands&, int)> apply;
};

Function of_scalars(const std::function<Expr(Expr, Expr)>& f) {
  return {2, [f](const Operands& x, int) { return scalar(f(only(x[0]), only(x[1]))); }};
}

/// The coordinates in comparisons are limits already.
Expr with_positions_as_limits(Expr expression) {
  return substitute(expression, [](Symbol symbol) {
    if (symbol.kind == Symbol::Kind::coordinate)
      symbol.kind = Symbol::Kind::limit;
    return Expr(symbol);
  });
}

Function entrywise(Op op) {
  return {2, [op](const Operands& x, int) {
            return zipped(x[0], x[1], [op](Expr a, Expr b) { return Expr::make(op, {a, b}); });
          }};
}

Function elementary(Op op, int operands = 1) {
  return {operands, [op](const Operands& x, int) {
            Exprs arguments;
            for (const Tensor& t : x)
              arguments.push_back(only(t));
            return scalar(Expr::make(op, arguments));
          }};
}

const std::map<std::string, Function>& functions() {
  using X = const Operands&;
  static const std::map<std::string, Function> table{
      {"+", entrywise(Op::add)},
      {"-", entrywise(Op::subtract)},
      {"=", entrywise(Op::subtract)},
      {"*", {2, [](X x, int) { return product(x[0], x[1]); }}},
      {"/", {2, [](X x, int) { return mapped(x[0], [&](Expr e) { return e / only(x[1]); }); }}},
      {"^", elementary(Op::power, 2)},
      {"unary -", {1, [](X x, int) { return mapped(x[0], [](Expr e) { return -e; }); }}},
      {"[]", {2, [](X x, int) { return component(x[0], x[1]); }}},
      {"<", of_scalars([](Expr a, Expr b) { return compare(Op::less, a, b); })},
      {">", of_scalars([](Expr a, Expr b) { return compare(Op::less, b, a); })},
      {"<=", of_scalars([](Expr a, Expr b) { return compare(Op::less_equal, a, b); })},
      {">=", of_scalars([](Expr a, Expr b) { return compare(Op::less_equal, b, a); })},
      {"==", of_scalars([](Expr a, Expr b) { return compare(Op::equal, a, b); })},
      {"!=", of_scalars([](Expr a, Expr b) { return 1.0 - compare(Op::equal, a, b); })},
      {"and", of_scalars([](Expr a, Expr b) { return select(a, is_true(b), 0.0); })},
      {"or", of_scalars([](Expr a, Expr b) { return select(a, 1.0, is_true(b)); })},
      {"not", {1, [](X x, int) { return scalar(is_zero(only(x[0]))); }}},
      {"if",
       {3, [](X x,
              int) { return zipped(x[1], x[2], [&](Expr a, Expr b) { return select(only(x[0]), a, b); }); }}},
      {"sin", elementary(Op::sin)},
      {"cos", elementary(Op::cos)},
      {"tan", elementary(Op::tan)},
      {"exp", elementary(Op::exp)},
      {"log", elementary(Op::log)},
      {"sqrt", elementary(Op::sqrt)},
      {"abs", elementary(Op::abs)},
      {"tanh", elementary(Op::tanh)},
      {"sinh", elementary(Op::sinh)},
      {"cosh", elementary(Op::cosh)},
      {"atan", elementary(Op::atan)},
      {"atan2", of_scalars([](Expr y, Expr x) {
         return with_positions_as_limits(Expr::make(Op::atan2, {y, x}));
       })},
      {"min", elementary(Op::min, 2)},
      {"max", elementary(Op::max, 2)},
      {"grad", {1, [](X x, int dim) { return grad(x[0], dim); }}},
      {"div", {1, [](X x, int dim) { return div(x[0], dim); }}},
      {"curl", {1, [](X x, int dim) { return curl(x[0], dim); }}},
      {"laplacian", {1, [](X x, int dim) { return div(grad(x[0], dim), dim); }}},
      {"dot", {2, [](X x, int) { return dot(x[0], x[1]); }}},
      {"cross", {2, [](X x, int) { return cross(x[0], x[1]); }}},
      {"transpose", {1, [](X x, int) { return transpose(x[0]); }}},
      {"trace", {1, [](X x, int) { return trace(x[0]); }}},
      {"sym",
       {1,
        [](X x, int) {
          return zipped(square(x[0]), transpose(x[0]),
                        [](Expr a, Expr b) { return a == b ? a : 0.5 * (a + b); });
        }}},
  };
  return table;
}

} // namespace

std::string describe_shape(const std::vector<int>& shape) {
  if (shape.empty())
    return "a scalar";
  if (shape.size() == 1)
    return fmt::format("a vector of {}", shape[0]);
  return fmt::format("a {} {}", fmt::join(shape, "x"), shape.size() == 2 ? "matrix" : "tensor");
}

Tensor stacked(const std::vector<Tensor>& items) {
  std::vector<int> shape = items.front().shape;
  shape.insert(shape.begin(), count(items));
  Tensor result = sized(shape);
  auto next = result.entries.begin();
  for (const Tensor& item : items) {
    if (item.shape != items.front().shape)
      throw OperandError(fmt::format("lists {} and {}. All items must have the same shape.",
                                     shape_of(items.front()), shape_of(item)));
    next = std::copy(item.entries.begin(), item.entries.end(), next);
  }
  return result;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names{"region"};
  for (const auto& entry : functions())
    if (is_name(entry.first))
      names.push_back(entry.first);
  return names;
}

Tensor apply_function(const std::string& name, const std::vector<Tensor>& operands, int dim) {
  const auto found = functions().find(name);
  if (name == "&")
    throw OperandError("intersects shapes in [geometry] only. To join comparisons, write 'and'.");
  if (found == functions().end()) {
    const std::string hint = suggestion(name, function_names());
    throw OperandError("is not a function." +
                       (hint.empty() ? " The functions are: " + joined(function_names()) + "." : hint));
  }
  if (count(operands) != found->second.operands)
    throw OperandError(
        fmt::format("takes {}, not {}.", counted(found->second.operands, "argument"), operands.size()));
  return found->second.apply(operands, dim);
}

} // namespace pinncheck::inline expression
