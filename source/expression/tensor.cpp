#include "expression/tensor.h"

#include "expression/calculus.h"
#include "expression/parser.h"
#include "expression/scalar_functions.h"
#include "expression/steps.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <map>
#include <numbers>
#include <numeric>

namespace pinncheck::inline expression {
namespace {

/// Nested lists and gradients multiply the size, so a short text could exhaust the memory. A fourth-order
/// tensor in 3D has 81 entries.
constexpr int max_entries = 10000;

std::string shape_of(const Tensor& tensor) {
  return describe_shape(tensor.shape);
}

Expr as_scalar(const Tensor& tensor) {
  if (tensor.rank() != 0)
    throw OperandError(
        fmt::format("needs a scalar, not {}. Pick a component, as in v[0].", shape_of(tensor)));
  return tensor.entries.front();
}

void check_square(const Tensor& tensor) {
  if (tensor.rank() != 2 || tensor.shape[0] != tensor.shape[1])
    throw OperandError(fmt::format("needs a square matrix, not {}.", shape_of(tensor)));
}

Tensor zeros(std::vector<int> shape) {
  const long size = std::accumulate(shape.begin(), shape.end(), 1L, std::multiplies());
  if (size > max_entries)
    throw OperandError(fmt::format("would give more than {} components.", max_entries));
  return {std::move(shape), Exprs(size)};
}

Tensor map_entries(Tensor tensor, const std::function<Expr(Expr)>& function) {
  for (Expr& entry : tensor.entries)
    entry = function(entry);
  return tensor;
}

/// Combines two tensors of one shape entry by entry. A plain 0 stands for the zero of any shape, as in
/// `v = 0`.
Tensor zip_entries(const Tensor& a, const Tensor& b, const std::function<Expr(Expr, Expr)>& function) {
  const auto is_plain_zero = [](const Tensor& tensor) {
    return tensor.rank() == 0 && tensor.entries[0].is(0);
  };
  if (a.shape != b.shape && !is_plain_zero(a) && !is_plain_zero(b))
    throw OperandError(
        fmt::format("joins {} and {}. Both must have the same shape.", shape_of(a), shape_of(b)));
  Tensor result = a.rank() >= b.rank() ? a : b;
  for (int i = 0; i < count(result.entries); ++i)
    result.entries[i] = function(a.entries[a.rank() == 0 ? 0 : i], b.entries[b.rank() == 0 ? 0 : i]);
  return result;
}

// Algebra.

Tensor negative(const Tensor& tensor) {
  return map_entries(tensor, std::negate());
}

Tensor product(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0)
    return map_entries(b, [&](Expr entry) { return a.entries[0] * entry; });
  if (b.rank() == 0)
    return map_entries(a, [&](Expr entry) { return entry * b.entries[0]; });
  throw OperandError(fmt::format("cannot multiply {} by {}. Write dot(a, b).", shape_of(a), shape_of(b)));
}

Tensor quotient(const Tensor& a, const Tensor& b) {
  return map_entries(a, [&](Expr entry) { return entry / as_scalar(b); });
}

/// tensor[index], which fixes the first index.
Tensor component(const Tensor& tensor, const Tensor& index) {
  if (tensor.rank() == 0)
    throw OperandError("picks a component, but this is a scalar.");
  const Expr i = as_scalar(index);
  const bool is_integer = i.is_constant() && i.value() == std::floor(i.value());
  if (!is_integer || i.value() < 0 || i.value() >= tensor.shape[0])
    throw OperandError(fmt::format("needs a whole number from 0 to {}, as this is {}.", tensor.shape[0] - 1,
                                   shape_of(tensor)));
  Tensor result = zeros({tensor.shape.begin() + 1, tensor.shape.end()});
  const long size = count(result.entries);
  std::copy_n(tensor.entries.begin() + static_cast<long>(i.value()) * size, size, result.entries.begin());
  return result;
}

/// The language's `dot`.
Tensor contraction(const Tensor& a, const Tensor& b) {
  // In 1D, users write a velocity as a plain number.
  if (a.rank() == 0 && b.shape == std::vector{1})
    return scalar(a.entries[0] * b.entries[0]);
  if (b.rank() == 0 && a.shape == std::vector{1})
    return contraction(b, a);
  if (a.rank() == 0 || b.rank() == 0 || a.shape.back() != b.shape.front())
    throw OperandError(fmt::format("cannot contract {} with {}. The last index of the first must be as long "
                                   "as the first index of the second; scale with '*'.",
                                   shape_of(a), shape_of(b)));
  std::vector<int> shape(a.shape.begin(), a.shape.end() - 1);
  shape.insert(shape.end(), b.shape.begin() + 1, b.shape.end());
  Tensor result = zeros(shape);
  // With the remaining indices of each operand flattened into one, this is a product of matrices.
  const int n_inner = b.shape.front();
  const int n_rows = count(a.entries) / n_inner;
  const int n_columns = count(b.entries) / n_inner;
  for (int i = 0; i < n_rows; ++i)
    for (int j = 0; j < n_columns; ++j) {
      Expr& sum = result.entries[i * n_columns + j];
      for (int k = 0; k < n_inner; ++k)
        sum = sum + a.entries[i * n_inner + k] * b.entries[k * n_columns + j];
    }
  return result;
}

/// In 2D a scalar stands for a vector along z, both as an operand and as the result.
Tensor cross_product(const Tensor& a, const Tensor& b) {
  const auto minor = [&](int i, int j) { return a.entries[i] * b.entries[j] - a.entries[j] * b.entries[i]; };
  const std::vector<int> planar{2};
  if (a.shape == std::vector{3} && b.shape == a.shape)
    return vector_of({minor(1, 2), minor(2, 0), minor(0, 1)});
  if (a.shape == planar && b.shape == planar)
    return scalar(minor(0, 1));
  if (a.shape == planar && b.rank() == 0)
    return vector_of({a.entries[1] * b.entries[0], -a.entries[0] * b.entries[0]});
  if (a.rank() == 0 && b.shape == planar)
    return negative(cross_product(b, a));
  throw OperandError(fmt::format("needs two vectors of 2 or of 3, not {} and {}.", shape_of(a), shape_of(b)));
}

Tensor transpose(const Tensor& matrix) {
  if (matrix.rank() != 2)
    throw OperandError(fmt::format("needs a matrix, not {}.", shape_of(matrix)));
  const int n_rows = matrix.shape[0];
  const int n_columns = matrix.shape[1];
  Tensor result = zeros({n_columns, n_rows});
  for (int i = 0; i < n_rows; ++i)
    for (int j = 0; j < n_columns; ++j)
      result.entries[j * n_rows + i] = matrix.entries[i * n_columns + j];
  return result;
}

Tensor symmetric_part(const Tensor& matrix) {
  // `transpose` speaks first, with its plainer message for what is no matrix at all.
  const Tensor transposed = transpose(matrix);
  check_square(matrix);
  return zip_entries(matrix, transposed, [](Expr a, Expr b) { return a == b ? a : 0.5 * (a + b); });
}

Tensor trace(const Tensor& matrix) {
  check_square(matrix);
  Expr sum;
  for (int i = 0; i < matrix.shape[0]; ++i)
    sum = sum + matrix.entries[i * matrix.shape[0] + i];
  return scalar(sum);
}

Tensor inner_product(const Tensor& a, const Tensor& b) {
  const Exprs products = zip_entries(a, b, std::multiplies()).entries;
  return scalar(std::accumulate(products.begin(), products.end(), Expr(0.0)));
}

Tensor outer_product(const Tensor& a, const Tensor& b) {
  std::vector<int> shape = a.shape;
  append(shape, b.shape);
  Tensor result = zeros(shape);
  for (int k = 0; k < count(result.entries); ++k)
    result.entries[k] = a.entries[k / count(b.entries)] * b.entries[k % count(b.entries)];
  return result;
}

/// That of Euclid, or of Frobenius.
Tensor euclidean_norm(const Tensor& tensor) {
  if (tensor.entries.size() == 1)
    return scalar(call(Op::abs, tensor.entries[0]));
  return scalar(call(Op::sqrt, dot(tensor.entries, tensor.entries)));
}

/// Of entry (i, j) of a matrix of up to three rows. Taking the other rows and columns cyclically gives the
/// sign.
Expr cofactor(const Tensor& matrix, int i, int j) {
  const int n = matrix.shape[0];
  const auto next = [&](int rows, int columns) {
    return matrix.entries[(i + rows) % n * n + (j + columns) % n];
  };
  if (n == 1)
    return 1.0;
  if (n == 2)
    return i == j ? next(1, 1) : -next(1, 1);
  return next(1, 1) * next(2, 2) - next(1, 2) * next(2, 1);
}

Tensor determinant(const Tensor& matrix) {
  check_square(matrix);
  if (matrix.shape[0] > 3)
    throw OperandError(fmt::format("needs a matrix of up to three rows, not {}.", shape_of(matrix)));
  Expr sum;
  for (int j = 0; j < matrix.shape[0]; ++j)
    sum = sum + matrix.entries[j] * cofactor(matrix, 0, j);
  return scalar(sum);
}

Tensor inverse(const Tensor& matrix) {
  const Expr divisor = determinant(matrix).entries[0];
  const int n = matrix.shape[0];
  Tensor result = matrix;
  for (int k = 0; k < n * n; ++k)
    result.entries[k] = cofactor(matrix, k % n, k / n) / divisor;
  return result;
}

// Functions of a scalar that are written with others.

Tensor sign(const Tensor& tensor) {
  const Expr a = as_scalar(tensor);
  return scalar(compare(Op::less, 0.0, a) - compare(Op::less, a, 0.0));
}

/// By the half angle, which stays finite at both ends.
Tensor arc_sine(const Tensor& tensor) {
  const Expr a = as_scalar(tensor);
  return scalar(2.0 * call(Op::atan, a / (1.0 + call(Op::sqrt, (1.0 - a) * (1.0 + a)))));
}

Tensor arc_cosine(const Tensor& tensor) {
  return scalar(std::numbers::pi / 2 - arc_sine(tensor).entries[0]);
}

Tensor common_logarithm(const Tensor& tensor) {
  return scalar(call(Op::log, as_scalar(tensor)) / std::numbers::ln10);
}

// Differential operators. The weak form integrates an equation's outermost derivative by parts, so that one
// stays a divergence term, with the flux as its argument. For `div` that is any derivative of a field. For
// `grad` and `curl` it is one of what already holds a derivative, since grad(u) is simply u_x, u_y.

constexpr unsigned flux_of_div = uses::field;
constexpr unsigned flux_of_grad = uses::field_derivative | uses::divergence_term;

/// The derivative along `axis`. It stays a divergence term if `entry` has any of the `uses` bits in
/// `flux_mask`.
Expr differentiate(Expr entry, int axis, unsigned flux_mask) {
  if (entry.has(uses::normal))
    throw OperandError("cannot differentiate the normal n. Take the derivative first, then apply n.");
  if (entry.has(flux_mask))
    return divergence_term(entry, axis);
  return spatial_derivative(entry, axis);
}

Tensor gradient(const Tensor& tensor, int dim) {
  std::vector<int> shape = tensor.shape;
  shape.push_back(dim);
  Tensor result = zeros(shape);
  for (int i = 0; i < count(tensor.entries); ++i)
    for (int axis = 0; axis < dim; ++axis)
      result.entries[i * dim + axis] = differentiate(tensor.entries[i], axis, flux_of_grad);
  return result;
}

Tensor divergence(const Tensor& tensor, int dim) {
  // In 1D, users write a flux as a scalar.
  if (tensor.rank() == 0 && dim == 1)
    return divergence(vector_of(tensor.entries), dim);
  if (tensor.rank() == 0 || tensor.shape.back() != dim)
    throw OperandError(
        fmt::format("needs a vector of {0} or a matrix with {0} columns, not {1}.", dim, shape_of(tensor)));
  Tensor result = zeros({tensor.shape.begin(), tensor.shape.end() - 1});
  for (int i = 0; i < count(result.entries); ++i)
    for (int axis = 0; axis < dim; ++axis)
      result.entries[i] =
          result.entries[i] + differentiate(tensor.entries[i * dim + axis], axis, flux_of_div);
  return result;
}

Tensor laplacian(const Tensor& tensor, int dim) {
  return divergence(gradient(tensor, dim), dim);
}

/// In 2D a scalar stands for a vector along z, as in `cross_product`.
Tensor curl(const Tensor& tensor, int dim) {
  const auto d = [&](int i, int axis) { return differentiate(tensor.entries[i], axis, flux_of_grad); };
  if (dim == 2 && tensor.rank() == 0)
    return vector_of({d(0, 1), -d(0, 0)});
  if (dim == 2 && tensor.shape == std::vector{2})
    return scalar(d(1, 0) - d(0, 1));
  if (dim == 3 && tensor.shape == std::vector{3})
    return vector_of({d(2, 1) - d(1, 2), d(0, 2) - d(2, 0), d(1, 0) - d(0, 1)});
  throw OperandError(
      fmt::format("needs a scalar or a vector of 2 in 2D, or a vector of 3 in 3D; this is {} in {}D.",
                  shape_of(tensor), dim));
}

// Logic. Any value but zero counts as true.

/// `condition` as the test of a selection. Whatever looks for jumps, or takes limits on a face, looks for
/// comparisons. So a test that can change without one, as that of `if(x, 1, 0)` does, is made into one.
Expr as_test(Expr condition) {
  return changes_only_at_comparisons(condition) ? condition : 1.0 - compare(Op::equal, condition, 0.0);
}

Expr one_or_zero(Expr condition) {
  return select(as_test(condition), 1.0, 0.0);
}

Tensor logical_not(const Tensor& condition) {
  return scalar(compare(Op::equal, as_scalar(condition), 0.0));
}

using Operands = std::vector<Tensor>;

Tensor conditional(const Operands& operands, int /*dim*/) {
  const Expr test = as_test(as_scalar(operands[0]));
  return zip_entries(operands[1], operands[2],
                     [&](Expr if_true, Expr if_false) { return select(test, if_true, if_false); });
}

// The table of the language, and adapters that give its functions one signature.

struct Function {
  int n_operands = 0;
  std::function<Tensor(const Operands&, int dim)> apply;
};

Function unary(Tensor (*function)(const Tensor&)) {
  return {1, [=](const Operands& operands, int) { return function(operands[0]); }};
}

Function binary(const std::function<Tensor(const Tensor&, const Tensor&)>& function) {
  return {2, [=](const Operands& operands, int) { return function(operands[0], operands[1]); }};
}

Function differential(Tensor (*function)(const Tensor&, int dim)) {
  return {1, [=](const Operands& operands, int dim) { return function(operands[0], dim); }};
}

Function entrywise(const std::function<Expr(Expr, Expr)>& function) {
  return binary([=](const Tensor& a, const Tensor& b) { return zip_entries(a, b, function); });
}

Function of_two_scalars(Expr (*function)(Expr, Expr)) {
  return binary(
      [=](const Tensor& a, const Tensor& b) { return scalar(function(as_scalar(a), as_scalar(b))); });
}

/// Takes the coordinates as limits from within the cell. Those in comparisons stay as they are.
Expr with_coordinates_as_limits(Expr expression) {
  return substitute(expression, [](Symbol symbol) {
    if (symbol.kind == Symbol::Kind::coordinate)
      symbol.kind = Symbol::Kind::limit;
    return Expr(symbol);
  });
}

Function single_op(Op op, int n_operands) {
  const auto apply = [op](const Operands& operands, int) {
    Exprs arguments;
    std::ranges::transform(operands, std::back_inserter(arguments), as_scalar);
    const Expr value = Expr::make(op, arguments);
    // The branch cut of atan2 often runs along faces, and each cell must see the value on its side of it.
    return scalar(op == Op::atan2 ? with_coordinates_as_limits(value) : value);
  };
  return {n_operands, apply};
}

/// As the square of a modulus or of a length is.
bool is_sum_of_squares(Expr sum) {
  const auto is_square = [](const Expr& term) {
    return term.op() == Op::multiply && term.arguments()[0] == term.arguments()[1];
  };
  while (sum.op() == Op::add && is_square(sum.arguments()[1]))
    sum = Expr(sum.arguments()[0]);
  return is_square(sum);
}

/// An even power of a modulus is a polynomial. Written as one, it has derivatives at zero.
Expr power_without_modulus(Expr base, Expr exponent) {
  const bool is_even = exponent.is_constant() && exponent.value() > 0 && std::fmod(exponent.value(), 2) == 0;
  if (is_even && base.op() == Op::abs)
    return power(base.arguments()[0], exponent);
  if (is_even && base.op() == Op::sqrt && is_sum_of_squares(base.arguments()[0]))
    return power(base.arguments()[0], exponent.value() / 2);
  return power(base, exponent);
}

std::map<std::string, Function> make_functions() {
  std::map<std::string, Function> table{
      {"+", entrywise(std::plus())},
      {"-", entrywise(std::minus())},
      {"=", entrywise(std::minus())},
      {"*", binary(product)},
      {"/", binary(quotient)},
      {"^", of_two_scalars(power_without_modulus)},
      {"unary -", unary(negative)},
      {"[]", binary(component)},
      {"<", of_two_scalars([](Expr a, Expr b) { return compare(Op::less, a, b); })},
      {">", of_two_scalars([](Expr a, Expr b) { return compare(Op::less, b, a); })},
      {"<=", of_two_scalars([](Expr a, Expr b) { return compare(Op::less_equal, a, b); })},
      {">=", of_two_scalars([](Expr a, Expr b) { return compare(Op::less_equal, b, a); })},
      {"==", of_two_scalars([](Expr a, Expr b) { return compare(Op::equal, a, b); })},
      {"!=", of_two_scalars([](Expr a, Expr b) { return 1.0 - compare(Op::equal, a, b); })},
      {"and", of_two_scalars([](Expr a, Expr b) { return select(as_test(a), one_or_zero(b), 0.0); })},
      {"or", of_two_scalars([](Expr a, Expr b) { return select(as_test(a), 1.0, one_or_zero(b)); })},
      {"not", unary(logical_not)},
      {"if", {3, conditional}},
      {"grad", differential(gradient)},
      {"div", differential(divergence)},
      {"curl", differential(curl)},
      {"laplacian", differential(laplacian)},
      {"dot", binary(contraction)},
      {"cross", binary(cross_product)},
      {"transpose", unary(transpose)},
      {"trace", unary(trace)},
      {"sym", unary(symmetric_part)},
      {"inner", binary(inner_product)},
      {"outer", binary(outer_product)},
      {"norm", unary(euclidean_norm)},
      {"det", unary(determinant)},
      {"inv", unary(inverse)},
      {"pow", of_two_scalars(power_without_modulus)},
      {"sign", unary(sign)},
      {"asin", unary(arc_sine)},
      {"acos", unary(arc_cosine)},
      {"log10", unary(common_logarithm)},
  };
  // complex.h works these out, for real operands too.
  for (const char* name : {"real", "imag", "conj", "arg"})
    table.emplace(name, Function{.n_operands = 1, .apply = {}});
  for (const ScalarFunctionSpelling& function : scalar_function_spellings)
    table.emplace(function.name, single_op(function.op, function.n_arguments));
  return table;
}

/// Names that users try for terms that no finite element reference here can have.
void refuse_if_out_of_scope(const std::string& name) {
  const auto starts_with_any = [&](std::initializer_list<std::string_view> stems) {
    return std::ranges::any_of(stems,
                               [&](std::string_view stem) { return lower_case(name).starts_with(stem); });
  };
  if (name == "int" || starts_with_any({"integra", "quad", "trapz", "conv"}))
    throw OperandError(
        "is not a function: integral terms in an equation are out of scope. For the integral of "
        "the solution as a number, use [functionals].");
  if (starts_with_any({"frac", "caputo", "riesz", "riemann"}))
    throw OperandError("is not a function: fractional derivatives are out of scope.");
}

const std::map<std::string, Function>& functions() {
  static const std::map<std::string, Function> table = make_functions();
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

std::string describe_value(const Tensor& tensor) {
  if (!tensor.is_complex)
    return describe_shape(tensor.shape);
  return describe_shape({tensor.shape.begin() + 1, tensor.shape.end()}).insert(1, " complex");
}

Tensor stacked(const std::vector<Tensor>& items) {
  PINNCHECK_ASSERT(!items.empty(), "a list without items has no shape");
  std::vector<int> shape{count(items)};
  append(shape, items.front().shape);
  Tensor result = zeros(shape);
  auto next_entry = result.entries.begin();
  for (const Tensor& item : items) {
    if (item.shape != items.front().shape)
      throw OperandError(fmt::format("lists {} and {}. All items must have the same shape.",
                                     shape_of(items.front()), shape_of(item)));
    next_entry = std::ranges::copy(item.entries, next_entry).out;
  }
  return result;
}

std::vector<std::string> function_names() {
  // These need to know the problem, so Scope deals with them.
  std::vector<std::string> names{"dirac", "floor", "jump", "mean", "mod", "region", "test"};
  for (const auto& [name, function] : functions())
    if (is_name(name))
      names.push_back(name);
  std::ranges::sort(names);
  return names;
}

void check_call(const std::string& name, int n_operands) {
  if (name == "&")
    throw OperandError("intersects shapes in [geometry] only. To join comparisons, write 'and'.");
  if (!functions().contains(name)) {
    refuse_if_out_of_scope(name);
    std::string advice = suggestion(name, function_names());
    if (advice.empty())
      advice = " The functions are: " + joined(function_names()) + ".";
    throw OperandError("is not a function." + advice);
  }
  const int wanted = functions().at(name).n_operands;
  if (n_operands != wanted)
    throw OperandError(fmt::format("takes {}, not {}.", counted(wanted, "argument"), n_operands));
}

Tensor apply_function(const std::string& name, const std::vector<Tensor>& operands, int dim) {
  check_call(name, count(operands));
  return functions().at(name).apply(operands, dim);
}

bool is_spatial_derivative(const std::string& name) {
  return contains(std::array<std::string_view, 4>{"grad", "div", "curl", "laplacian"}, name);
}

Exprs differentiated_piecewise(const std::string& name, const Tensor& operand) {
  if (!is_spatial_derivative(name))
    return {};
  Exprs parts = operand.entries;
  std::erase_if(parts, [&](Expr entry) { return entry.has(name == "div" ? flux_of_div : flux_of_grad); });
  // `divergence_term` works out those within a flux that hold no second derivative.
  for (const Expr& node : nodes_of(operand.entries))
    if (node.op() == Op::divergence_term && field_order(node.arguments()) < 2)
      parts.push_back(node.arguments()[0]);
  return parts;
}

} // namespace pinncheck::inline expression
