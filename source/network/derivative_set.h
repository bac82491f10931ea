// Which derivatives an evaluation carries through a network, and the chain and product rules for them.
//
// Each number in a graph is carried with its derivatives by some independent variables, usually the
// coordinates. The value is channel 0, and each derivative is a further channel. The rules of differentiation
// are expanded once into lists of summands, which the evaluator and the enclosures then run through.

#pragma once

#include "numerics/partial.h"
#include <pinncheck/errors.h>

#include <array>

namespace pinncheck::network {

/// The highest order of a derivative. It is enough for the residual of a second-order equation in the H2
/// norm; the kernels' formulas for the derivatives of activations are written out for it.
constexpr int highest_order = 4;

/// A derivative that cannot be computed. The message is a clause, for the caller to put into a sentence.
class UnknownDerivative : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// The channels of an evaluation.
struct DerivativeSet {
  /// One channel each, by rising order, the value first. The chain rule needs the set to be closed: with
  /// u_xy it holds u_x and u_y.
  std::vector<Partial> partials = {{}};
  /// Pairs of a second derivative and its weight. If there are any, one last channel carries their weighted
  /// sum. A Laplacian then costs one channel and not one for each axis: the chain and product rules are
  /// linear in the second derivatives, so the sum can be carried without its terms.
  std::vector<std::pair<Partial, double>> combined = {};

  /// The smallest closed set with `wanted` and `combined`. Throws UnknownDerivative above `highest_order`.
  static DerivativeSet holding(const std::vector<Partial>& wanted,
                               const std::vector<std::pair<Partial, double>>& combined = {});

  /// The number of channels.
  [[nodiscard]] int size() const { return static_cast<int>(partials.size()) + (combined.empty() ? 0 : 1); }
  /// The highest order among them.
  [[nodiscard]] int order() const;
  /// The channel of `partial`, which must have one. The first of `combined` stands for the combined channel.
  [[nodiscard]] int index_of(const Partial& partial) const;
};

/// The usual sets of channels, for which the chain rule is written out by hand: the value, all first
/// derivatives, and of the second derivatives none, the Laplacian, or all.
struct DerivativePattern {
  enum class Second { none, laplacian, all };
  static constexpr int max_variables = 3;

  /// From 1 to `max_variables`; 0 for a set that is none of the usual ones.
  int variables = 0;
  Second second = Second::none;

  [[nodiscard]] bool is_usual() const { return variables > 0; }
};

DerivativePattern pattern_of(const DerivativeSet& channels);

/// One summand of a rule of differentiation: `coefficient` times a product of channels.
struct Summand {
  /// The channel of the result that it adds to.
  int target = 0;
  double coefficient = 1;
  /// The number of `factors` that are in use.
  int size = 0;
  /// The channel of each factor.
  std::array<int, highest_order> factors = {};
};

/// The chain rule for y = f(z) (Faà di Bruno's formula), ordered by target. With n = size, each summand means
///   y[target] += coefficient * f^(n)(z[0]) * z[factors[0]] * ... * z[factors[n - 1]].
/// For example, y_xx = f' z_xx + f'' z_x z_x gives two. The factors are in rising order.
std::vector<Summand> chain_summands(const DerivativeSet& channels);

/// The product rule for y = a b (Leibniz's formula), ordered by target. Each summand means
///   y[target] += coefficient * a[factors[0]] * b[factors[1]].
std::vector<Summand> product_summands(const DerivativeSet& channels);

/// One summand of the chain rule for y = f(z) in reverse mode; reverse.h says what an adjoint is. It means
///   adjoint of z[target] += coefficient * f^(derivative)(z[0]) * adjoint of y[source]
///                           * z[factors[0]] * ... * z[factors[size - 1]].
struct AdjointSummand {
  Summand summand;
  int derivative = 0;
  int source = 0;
};

/// Ordered by target.
std::vector<AdjointSummand> chain_adjoint_summands(const DerivativeSet& channels);

/// The product rule for y = a b in reverse mode, ordered by target. Each summand means
///   adjoint of a[target] += coefficient * adjoint of y[factors[0]] * b[factors[1]].
std::vector<Summand> product_adjoint_summands(const DerivativeSet& channels);

} // namespace pinncheck::network
