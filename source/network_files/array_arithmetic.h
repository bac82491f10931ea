#pragma once

#include "network_files/symbolic_array.h"

/// Arithmetic on the arrays of a graph that is being lowered. Operands broadcast as in NumPy.
namespace pinncheck {

using Lists = std::vector<Picks>;
using Binary = std::function<Picks(Builder&, const Picks&, const Picks&)>;

/// Comparisons give 1 or 0, and 0 for NaN.
Picks greater(Builder& builder, const Picks& a, const Picks& b);
Picks less(Builder& builder, const Picks& a, const Picks& b);
Picks at_least(Builder& builder, const Picks& a, const Picks& b);
Picks at_most(Builder& builder, const Picks& a, const Picks& b);
Picks equal(Builder& builder, const Picks& a, const Picks& b);

Picks larger(Builder& builder, const Picks& a, const Picks& b);
Picks smaller(Builder& builder, const Picks& a, const Picks& b);
Picks magnitude(Builder& builder, const Picks& x);
Picks sign(Builder& builder, const Picks& x);
/// Rounded towards zero.
Picks truncated(Builder& builder, const Picks& x);

/// a / b, rounded down or towards zero. They are exact for whole numbers.
Picks floored_quotient(Builder& builder, const Picks& a, const Picks& b);
Picks truncated_quotient(Builder& builder, const Picks& a, const Picks& b);

Array combined(Builder& builder, const Binary& f, const Array& a, const Array& b);
Array applied(Builder& builder, Function f, const Array& x, double exponent = 0);
Array scaled(Builder& builder, const Array& x, double scale, double shift = 0);

/// `yes` where `test` is above zero, else `no`.
Array chosen(Builder& builder, const Array& test, const Array& yes, const Array& no);

/// The reductions below leave `axes` with an extent of 1. `f` must be associative and commutative.
Array folded(Builder& builder, const Binary& f, const Array& x, const Shape& axes);
Array mean(Builder& builder, const Array& x, const Shape& axes);

/// log(sum(exp(x))), without overflow and without a branch.
Array log_sum_exp(Builder& builder, const Array& x, const Shape& axes);
Array softmax(Builder& builder, const Array& x, const Shape& axes);

struct Standardised {
  /// (x - mean) * scale
  Array values;
  Array mean;
  /// 1 / sqrt(variance + epsilon)
  Array scale;
};
Standardised standardised(Builder& builder, const Array& x, const Shape& axes, double epsilon);

} // namespace pinncheck
