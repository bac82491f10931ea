#pragma once

#include "network/channels.h"
#include "network/program.h"
#include "proof/taylor_model.h"

#include <memory>

namespace pinncheck {

/// Runs a program on Taylor models, with the derivatives in `channels`. Where a choice within the network is
/// open on the box, the models hold both branches.
class EnclosedNetwork {
public:
  EnclosedNetwork(std::shared_ptr<const Program> program, Channels channels);

  [[nodiscard]] const Channels& channels() const { return channels_; }

  /// Model i * channels().size() + c is channel c of element i.
  using Models = std::vector<TaylorModel>;
  [[nodiscard]] Models operator()(Models inputs, bool may_take_nan = false) const;

private:
  [[nodiscard]] Models dense(int index, const Models& in) const;
  void add_element(const Step& step, int i, const std::vector<Models>& results, bool may_be_nan,
                   Models& out) const;

  std::shared_ptr<const Program> program_;
  Channels channels_;
  std::vector<Summand> chain_;
  std::vector<Summand> leibniz_;
  bool has_branches_;
};

} // namespace pinncheck
