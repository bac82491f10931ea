#pragma once

#include "network/channels.h"
#include "network/program.h"
#include "support/table.h"

#include <memory>

namespace pinncheck {

/// Runs a program on batches of points, in double precision, with forward Taylor-mode derivatives.
/// One evaluator may serve many threads at once.
class Evaluator {
public:
  Evaluator(std::shared_ptr<const Program> program, Channels channels);

  [[nodiscard]] const Channels& channels() const { return channels_; }

  /// Row i * channels().size() + c of `inputs` is channel c of input i, and the result likewise holds the
  /// outputs. Runs on the calling thread.
  [[nodiscard]] Table operator()(const Table& inputs) const;

private:
  /// Where the result of each step lies while a panel is worked on.
  struct Panel {
    std::vector<double*> blocks;
    int stride = 0;
  };
  void run(int index, const Panel& panel) const;

  std::shared_ptr<const Program> program_;
  Channels channels_;
  std::vector<Summand> chain_;
  std::vector<Summand> leibniz_;
  std::vector<std::vector<double>> packed_;
  /// For each step, the first element of its block. A block is used again once its readers are done.
  std::vector<long> offsets_;
  long elements_ = 0;
};

/// The program's outputs with the derivatives in `channels`, taken by its inputs. `points` has a row for
/// each input, and the result is laid out as an Evaluator's. Runs on all threads.
Table evaluate_at(const std::shared_ptr<const Program>& program, const Channels& channels,
                  const Table& points);

} // namespace pinncheck
