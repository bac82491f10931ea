#pragma once

#include "numerics/partial.h"
#include "support/errors.h"
#include <array>

namespace pinncheck::network {

/// The derivatives that an evaluation carries beside the value: one channel each.
struct DerivativeSet {
  /// By rising order, the value first. With each partial, all those that lead to it are here too.
  std::vector<Partial> partials = {{}};
  /// If not empty, one last channel carries the sum of these second derivatives, each times its weight.
  std::vector<std::pair<Partial, double>> combined = {};

  /// The fewest channels that hold `wanted` and `combined`.
  static DerivativeSet holding(const std::vector<Partial>& wanted,
                               const std::vector<std::pair<Partial, double>>& combined = {});

  [[nodiscard]] int size() const { return static_cast<int>(partials.size()) + (combined.empty() ? 0 : 1); }
  [[nodiscard]] int order() const;
  /// The first of the combined partials stands for the combined channel.
  [[nodiscard]] int index_of(const Partial& partial) const;
};

/// The usual sets of channels, which have kernels of their own: the value, the derivatives by some variables,
/// and all second derivatives, or their plain sum over the variables, or none.
struct Pattern {
  enum class Second { none, sum, all };

  /// From 1 to 3; 0 for any other set.
  int variables = 0;
  Second second = Second::none;
};

Pattern pattern_of(const DerivativeSet& channels);

constexpr int highest_order = 4;

/// A derivative that cannot be had. The message is a clause.
class UnknownDerivative : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// One summand of a rule of differentiation: `coefficient` times a product of channels.
struct Summand {
  /// The channel that it adds to.
  int target = 0;
  double coefficient = 1;
  int size = 0;
  std::array<int, highest_order> factors = {};
};

/// Faà di Bruno's formula for f(z), ordered by target. Each summand is also multiplied by derivative `size`
/// of f at the value of z.
std::vector<Summand> chain_summands(const DerivativeSet& channels);

/// Leibniz's formula for a * b, ordered by target. The two factors are a channel of a and one of b.
std::vector<Summand> product_summands(const DerivativeSet& channels);

/// One summand of the chain rule's transpose. It is multiplied by derivative `derivative` of f, and by the
/// slope of channel `source` of the result.
struct Adjoint {
  Summand summand;
  int derivative = 0;
  int source = 0;
};

/// The slopes by the channels of z, from those by the channels of f(z). Ordered by target.
std::vector<Adjoint> chain_adjoints(const DerivativeSet& channels);

/// The slopes by the channels of a, from those by a * b. The factors are a channel of those, and one of b.
std::vector<Summand> product_adjoints(const DerivativeSet& channels);

} // namespace pinncheck::network
