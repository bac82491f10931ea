#pragma once

#include "expression/expr.h"

#include <stdexcept>
#include <string>
#include <vector>

/// The values of the expression language, and its functions and operators on them. Vectors and matrices exist
/// only here: each operation is worked out component by component, into scalar expressions.
namespace pinncheck::inline expression {

/// A scalar, a vector, a matrix or a higher tensor of expressions.
struct Tensor {
  /// The extent of each index: {} for a scalar, {2} for a vector, {2, 3} for a matrix of two rows.
  std::vector<int> shape;
  /// The last index runs fastest.
  Exprs entries;
  /// If so, it has a further first index: 0 for the real part, and 1 for the imaginary part. So code that
  /// knows nothing of complex.h sees more entries, and loses none.
  bool is_complex = false;
  /// Whether it was computed from an imaginary number, as -4 + 0j is. Even if real, it then has complex
  /// roots.
  bool has_complex_origin = false;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
};

inline Tensor scalar(Expr entry) {
  return {{}, {entry}};
}
inline Tensor vector_of(const Exprs& entries) {
  return {{static_cast<int>(entries.size())}, entries};
}

/// "a scalar", "a vector of 2", "a 2x2 matrix".
std::string describe_shape(const std::vector<int>& shape);
/// The same, or "a complex scalar".
std::string describe_value(const Tensor& tensor);

/// Operands do not fit a function. The message continues a sentence that starts with the function's name, as
/// in "needs a matrix, not a scalar." The caller knows the name and the place, and makes an InputError of it.
class OperandError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The value of `[a, b, ...]`, whose first index selects the item. There must be at least one.
/// Throws an OperandError if their shapes differ.
Tensor stacked(const std::vector<Tensor>& items);

/// Those of the language's functions, and `and`, `or` and `not`.
std::vector<std::string> function_names();

/// Throws an OperandError unless there is a function of this name that takes so many operands.
void check_call(const std::string& name, int n_operands);

/// Applies a function, or an operator under the name that its Term has, to real operands in `dim` dimensions.
/// Throws an OperandError if there is none of that name, or if the operands do not fit it.
///
/// `grad` adds a last index, so grad(v)[i][j] = d v_i / d x_j, and `div` contracts the last index. `dot`
/// contracts the last index of its first operand with the first of its second.
Tensor apply_function(const std::string& name, const std::vector<Tensor>& operands, int dim);

/// Whether the function `name` differentiates in space.
bool is_spatial_derivative(const std::string& name);

/// The parts of `operand` to which the function `name` applies the chain rule, so that their jumps are lost.
/// A flux that stays in a divergence term is not among them. Empty unless the function is a derivative.
Exprs differentiated_piecewise(const std::string& name, const Tensor& operand);

} // namespace pinncheck::inline expression
