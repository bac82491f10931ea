// Operations on symbolic arrays that sum along axes: matrix products, means, and the normalisations built on
// those. The conventions are those of array_arithmetic.h.

#pragma once

#include "io/networks/array_arithmetic.h"

namespace pinncheck::io {

/// As NumPy's matmul: the last two axes hold matrices, the others broadcast, and a vector is a row on the
/// left and a column on the right.
SymbolicArray matrix_product(GraphBuilder& builder, SymbolicArray a, SymbolicArray b);

/// These three leave `axes` with an extent of 1. The mean of integers is rounded towards zero.
SymbolicArray summed(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes);
SymbolicArray averaged(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes);
/// log(sum(exp(x))), without overflow and without a branch.
SymbolicArray log_sum_exp(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes);

/// exp(x) / sum(exp(x)). It has no branch either, so that proofs see it as smooth.
SymbolicArray softmax(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes);

/// 1 / sqrt(variance + epsilon), the factor by which normalisation layers scale.
SymbolicArray inverse_deviation(GraphBuilder& builder, const SymbolicArray& variance, double epsilon);

struct StandardisedArray {
  /// (x - mean) * inverse_deviation
  SymbolicArray values;
  SymbolicArray mean;
  SymbolicArray inverse_deviation;
};
/// By the mean and the variance over `axes`. The variance is the plain mean of the squared deviations.
StandardisedArray standardised(GraphBuilder& builder, const SymbolicArray& x, const ArrayAxes& axes,
                               double epsilon);

} // namespace pinncheck::io
