#pragma once

#include "io/networks/symbolic_array.h"

/// Arithmetic on the arrays of a graph that is being lowered. Operands broadcast as in NumPy.
namespace pinncheck::io {

using Lists = std::vector<network::Operands>;
using Binary = std::function<network::Operands(network::GraphBuilder&, const network::Operands&,
                                               const network::Operands&)>;

/// Comparisons give 1 or 0, and 0 for NaN.
network::Operands greater(network::GraphBuilder& builder, const network::Operands& a,
                          const network::Operands& b);
network::Operands less(network::GraphBuilder& builder, const network::Operands& a,
                       const network::Operands& b);
network::Operands at_least(network::GraphBuilder& builder, const network::Operands& a,
                           const network::Operands& b);
network::Operands at_most(network::GraphBuilder& builder, const network::Operands& a,
                          const network::Operands& b);
network::Operands equal(network::GraphBuilder& builder, const network::Operands& a,
                        const network::Operands& b);

network::Operands larger(network::GraphBuilder& builder, const network::Operands& a,
                         const network::Operands& b);
network::Operands smaller(network::GraphBuilder& builder, const network::Operands& a,
                          const network::Operands& b);
network::Operands magnitude(network::GraphBuilder& builder, const network::Operands& x);
network::Operands sign(network::GraphBuilder& builder, const network::Operands& x);
/// Rounded towards zero.
network::Operands truncated(network::GraphBuilder& builder, const network::Operands& x);

/// a / b, rounded down or towards zero. They are exact for whole numbers.
network::Operands floored_quotient(network::GraphBuilder& builder, const network::Operands& a,
                                   const network::Operands& b);
network::Operands truncated_quotient(network::GraphBuilder& builder, const network::Operands& a,
                                     const network::Operands& b);

Array combined(network::GraphBuilder& builder, const Binary& f, const Array& a, const Array& b);
Array applied(network::GraphBuilder& builder, network::Function f, const Array& x, double exponent = 0);
Array scaled(network::GraphBuilder& builder, const Array& x, double scale, double shift = 0);

/// `yes` where `test` is above zero, else `no`.
Array chosen(network::GraphBuilder& builder, const Array& test, const Array& yes, const Array& no);

/// The reductions below leave `axes` with an extent of 1. `f` must be associative and commutative.
Array folded(network::GraphBuilder& builder, const Binary& f, const Array& x, const Shape& axes);
Array mean(network::GraphBuilder& builder, const Array& x, const Shape& axes);

/// log(sum(exp(x))), without overflow and without a branch.
Array log_sum_exp(network::GraphBuilder& builder, const Array& x, const Shape& axes);
Array softmax(network::GraphBuilder& builder, const Array& x, const Shape& axes);

struct Standardised {
  /// (x - mean) * scale
  Array values;
  Array mean;
  /// 1 / sqrt(variance + epsilon)
  Array scale;
};
Standardised standardised(network::GraphBuilder& builder, const Array& x, const Shape& axes, double epsilon);

} // namespace pinncheck::io
