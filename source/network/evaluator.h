#pragma once

#include "network/channels.h"
#include "network/program.h"
#include "support/table.h"
#include <boost/align/aligned_allocator.hpp>
#include <memory>

namespace pinncheck {

using AlignedNumbers = std::vector<double, boost::alignment::aligned_allocator<double, 64>>;

/// Where the result of each step lies while a few points are worked on. See kernel.h for the layout.
struct Panel {
  std::vector<double*> blocks;
  int points = 0;
  int stride = 0;
};

/// Runs a program on batches of points, in double precision, with forward Taylor-mode derivatives.
/// One evaluator may serve many threads at once.
class Evaluator {
public:
  /// Unless it `keeps_steps`, a step's block is used again once its readers are done.
  Evaluator(std::shared_ptr<const Program> program, Channels channels, bool keeps_steps = false);

  [[nodiscard]] const Channels& channels() const { return channels_; }
  [[nodiscard]] const Program& program() const { return *program_; }

  /// Takes a program that differs in its weights alone.
  void set_weights(std::shared_ptr<const Program> program);

  /// Row i * channels().size() + c of `inputs` is channel c of input i, and the result likewise holds the
  /// outputs. Runs on the calling thread.
  [[nodiscard]] Table operator()(const Table& inputs) const;

  /// A panel within `memory`, which grows if need be.
  [[nodiscard]] Panel panel_in(AlignedNumbers& memory) const;

  /// Fills a panel with the points from `first` on, and runs all steps on it.
  void run(const Table& inputs, int first, Panel& panel) const;

  /// Copies the panel's outputs to the columns from `first` on.
  void read(const Panel& panel, int first, Table& outputs) const;

private:
  void run(int index, const Panel& panel) const;

  std::shared_ptr<const Program> program_;
  Channels channels_;
  Pattern pattern_;
  std::vector<Summand> chain_;
  std::vector<Summand> leibniz_;
  std::vector<std::vector<double>> packed_;
  /// For each step, the first element of its block.
  std::vector<long> offsets_;
  long elements_ = 0;
};

/// The program's outputs with the derivatives in `channels`, taken by its inputs. `points` has a row for
/// each input, and the result is laid out as an Evaluator's. Runs on all threads.
Table evaluate_at(const std::shared_ptr<const Program>& program, const Channels& channels,
                  const Table& points);

} // namespace pinncheck
