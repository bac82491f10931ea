// Einstein's summation notation on symbolic arrays.

#pragma once

#include "io/networks/array_arithmetic.h"

#include <string>

namespace pinncheck::io {

/// As NumPy's einsum. In an `equation` such as "bi,ji->bj", each axis of each factor has a letter as its
/// *label*, and the product is summed over the labels that the result lacks. "..." stands for any further
/// axes. Throws GraphError if the equation is malformed or does not fit the factors.
SymbolicArray einsum(GraphBuilder& builder, std::string equation, SymbolicArrays factors);

} // namespace pinncheck::io
