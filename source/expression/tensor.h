#pragma once

#include "expression/expr.h"

#include <stdexcept>
#include <string>
#include <vector>

namespace pinncheck::inline expression {

/// A scalar, vector or matrix of expressions. The last index runs fastest.
struct Tensor {
  std::vector<int> shape;
  Exprs entries;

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

/// Operands that do not fit a function. The caller knows the place, and turns it into an InputError.
class OperandError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// `[a, b, ...]`
Tensor stacked(const std::vector<Tensor>& items);

/// The functions of the language, by the names that users type.
std::vector<std::string> function_names();

/// Applies a function, or an operator as the parser names it, in `dim` space dimensions.
Tensor apply_function(const std::string& name, const std::vector<Tensor>& operands, int dim);

} // namespace pinncheck::inline expression
