#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"
#include "numerics/taylor_model.h"

#include <memory>

namespace pinncheck::enclosure {

/// Runs a program on Taylor models, with the derivatives in `channels`. Where a choice within the network is
/// open on the box, the models hold both branches.
class EnclosedNetwork {
public:
  EnclosedNetwork(std::shared_ptr<const network::Graph> graph, network::DerivativeSet channels);

  [[nodiscard]] const network::DerivativeSet& derivatives() const { return channels_; }

  /// Model i * channels().size() + c is channel c of element i.
  using Models = std::vector<TaylorModel>;
  [[nodiscard]] Models operator()(Models inputs, bool may_take_nan = false) const;

private:
  [[nodiscard]] Models dense(int index, const Models& in) const;
  void add_element(const network::Step& step, int i, const std::vector<Models>& results, bool may_be_nan,
                   Models& out) const;

  std::shared_ptr<const network::Graph> graph_;
  network::DerivativeSet channels_;
  std::vector<network::Summand> chain_;
  std::vector<network::Summand> leibniz_;
  bool has_branches_;
};

} // namespace pinncheck::enclosure
