#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"
#include "numerics/taylor_model.h"

#include <memory>

/// A network's evaluator, on Taylor models in place of numbers.
namespace pinncheck::enclosure {

/// Encloses the real function that a graph's stored weights define, and some of its derivatives. They are
/// carried forward through each step by the chain and product rules, as `network::Evaluator` does.
///
/// Where a choice within the network is undecided, the models hold both branches. Derivatives are those
/// within each branch: a kink or a jump adds nothing to them. Threads may share one.
class EnclosedNetwork {
public:
  EnclosedNetwork(std::shared_ptr<const network::Graph> graph, network::DerivativeSet derivatives);

  [[nodiscard]] const network::DerivativeSet& derivatives() const { return derivatives_; }

  /// Entry i * derivatives().size() + c is channel c of element i. Channel 0 is the value.
  using Models = std::vector<TaylorModel>;

  /// The inputs, the outputs, or the result of a step between them.
  struct Values {
    Models models;
    /// Whether an element may be NaN at some points although its model is finite. That comes of a root of
    /// what may be negative, whose model holds only where it is defined. A test of such a value counts both
    /// ways.
    bool may_be_nan = false;
  };

  /// The outputs, from all channels of all inputs.
  [[nodiscard]] Values evaluate(Values inputs) const;
  /// The same, for inputs that are defined everywhere.
  [[nodiscard]] Models operator()(Models inputs) const { return evaluate({std::move(inputs)}).models; }

private:
  /// `results` are those of all earlier steps.
  [[nodiscard]] Models run_step(const network::Step& step, const std::vector<Values>& results) const;
  [[nodiscard]] Models multiply(const Models& left, const Models& right) const;
  [[nodiscard]] Models apply_function(const network::Step& step, const Values& source) const;

  std::shared_ptr<const network::Graph> graph_;
  network::DerivativeSet derivatives_;
  std::vector<network::Summand> chain_rule_;
  std::vector<network::Summand> product_rule_;
};

} // namespace pinncheck::enclosure
