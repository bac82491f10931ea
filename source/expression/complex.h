#pragma once

#include "expression/parser.h"
#include "expression/tensor.h"

#include <functional>

/// Complex values of the expression language. An Expr is always real, so each operation is worked out on the
/// real and the imaginary parts.
namespace pinncheck::inline expression {

/// Both take real tensors too.
Tensor real_part(const Tensor& tensor);
Tensor imaginary_part(const Tensor& tensor);

/// From two real tensors of one shape. The result is real if the imaginary part is a plain zero.
Tensor complex_of(const Tensor& real, const Tensor& imaginary);
Tensor conjugate(const Tensor& tensor);

/// A real linear map, applied to both parts of its operands.
Tensor by_parts(const std::vector<Tensor>& operands,
                const std::function<Tensor(const std::vector<Tensor>&)>& linear_map);

/// Whether `apply_complex_function` must take the place of `apply_function`.
bool needs_complex_arithmetic(const std::string& name, const std::vector<Tensor>& operands);

/// What `Tensor::has_complex_origin` must be for the value of a term.
bool has_complex_origin(const Term& term, const std::vector<Tensor>& operands, const Tensor& value);

/// As `apply_function`. No product conjugates a factor. Logarithms and powers take their principal values.
Tensor apply_complex_function(const std::string& name, const std::vector<Tensor>& operands, int dim);

} // namespace pinncheck::inline expression
