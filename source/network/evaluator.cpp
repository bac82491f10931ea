#include "network/evaluator.h"

#include "network/external.h"
#include "network/kernel.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <map>
#include <utility>

namespace pinncheck::network {
namespace {

/// An affine step. The shift is constant, so it enters the value and no derivative.
void scale_and_shift(const Step& step, int n_channels, int stride, const double* in, double* out) {
  for (int channel = 0; channel < n_channels; ++channel)
    for (int i = 0; i < step.width; ++i) {
      const double scale = step.weights[i];
      const double shift = channel == 0 ? step.bias[i] : 0;
      out = std::transform(in, in + stride, out, [=](double x) { return scale * x + shift; });
      in += stride;
    }
}

/// A choose step, on channels of `length` numbers. The value of `test` decides for all channels. Where it is
/// NaN so is the result, lest a branch hide that the network is undefined there.
void choose(int n_channels, int length, const double* test, const double* if_positive,
            const double* otherwise, double* out) {
  for (int start = 0; start < n_channels * length; start += length)
    for (int i = 0; i < length; ++i) {
      const double otherwise_or_nan = test[i] <= 0 ? otherwise[start + i] : test[i];
      out[start + i] = test[i] > 0 ? if_positive[start + i] : otherwise_or_nan;
    }
}

} // namespace

Evaluator::Evaluator(std::shared_ptr<const Graph> graph, DerivativeSet channels, Intermediates intermediates)
    : channels_(std::move(channels)), pattern_(pattern_of(channels_)), chain_rule_(chain_summands(channels_)),
      product_rule_(product_summands(channels_)) {
  set_weights(std::move(graph));
  const std::vector<Step>& steps = graph_->steps;
  std::vector<int> readers_left(steps.size());
  for (const Step& step : steps)
    for (const int source : step.sources)
      ++readers_left[source];
  // A step takes its block before it frees those of its sources, so a kernel's input and output never
  // overlap.
  std::multimap<int, long> free_blocks_by_width;
  for (const Step& step : steps) {
    const auto free_block = free_blocks_by_width.find(step.width);
    if (free_block != free_blocks_by_width.end()) {
      block_starts_.push_back(free_block->second);
      free_blocks_by_width.erase(free_block);
    } else {
      block_starts_.push_back(n_elements_);
      n_elements_ += step.width;
    }
    for (const int source : step.sources) {
      --readers_left[source];
      if (readers_left[source] == 0 && intermediates == Intermediates::overwrite)
        free_blocks_by_width.emplace(steps[source].width, block_starts_[source]);
    }
  }
}

void Evaluator::set_weights(std::shared_ptr<const Graph> graph) {
  PINNCHECK_ASSERT(graph && (!graph_ || graph->steps.size() == graph_->steps.size()),
                   "the graph is missing, or has other steps than before");
  graph_ = std::move(graph);
  packed_weights_.clear();
  for (const Step& step : graph_->steps)
    packed_weights_.push_back(step.kind == Step::Kind::dense ? kernel::pack(step.weights, step.width)
                                                             : std::vector<double>{});
}

void Evaluator::run_step(int index, const Batch& batch) const {
  const Step& step = graph_->steps[index];
  const int n_channels = channels_.size();
  const int stride = batch.stride;
  const int length = step.width * stride;
  const auto in = [&](int k) -> const double* { return batch.blocks[step.sources[k]]; };
  const auto row_of = [&](int step_index, int channel, int element) {
    return batch.blocks[step_index] + (channel * graph_->steps[step_index].width + element) * stride;
  };
  double* out = batch.blocks[index];
  switch (step.kind) {
  case Step::Kind::input: break;
  case Step::Kind::dense: {
    // The step is linear, so each channel is multiplied by the same matrix. One band of its rows at a time
    // stays in the cache for all channels.
    const int columns = graph_->steps[step.sources[0]].width;
    int first_row = 0;
    while (first_row < step.width) {
      const int rows = kernel::band_height(step.width - first_row);
      const double* band = &packed_weights_[index][first_row * columns];
      for (int c = 0; c < n_channels; ++c)
        kernel::multiply(band, c == 0 ? &step.bias[first_row] : nullptr, rows, columns, stride,
                         row_of(step.sources[0], c, 0), row_of(index, c, first_row));
      first_row += rows;
    }
    break;
  }
  case Step::Kind::gather:
    for (int c = 0; c < n_channels; ++c)
      for (const Operand& operand : step.operands)
        if (operand.is_constant())
          out = std::fill_n(out, stride, c == 0 ? operand.constant : 0);
        else
          out = std::copy_n(row_of(operand.step, c, operand.index), stride, out);
    break;
  case Step::Kind::affine: scale_and_shift(step, n_channels, stride, in(0), out); break;
  case Step::Kind::apply:
    kernel::compose(step, chain_rule_, pattern_, channels_.order(), length, in(0), out);
    break;
  case Step::Kind::add: std::transform(in(0), in(0) + n_channels * length, in(1), out, std::plus()); break;
  case Step::Kind::subtract:
    std::transform(in(0), in(0) + n_channels * length, in(1), out, std::minus());
    break;
  case Step::Kind::multiply: kernel::product(product_rule_, length, in(0), in(1), out); break;
  case Step::Kind::choose: choose(n_channels, length, in(0), in(1), in(2), out); break;
  }
}

Batch Evaluator::make_batch(AlignedNumbers& memory) const {
  const int numbers_per_element = channels_.size() * kernel::max_batch_points();
  memory.resize(std::max<std::size_t>(memory.size(), n_elements_ * numbers_per_element));
  Batch batch;
  for (const long start : block_starts_)
    batch.blocks.push_back(&memory[start * numbers_per_element]);
  return batch;
}

void Evaluator::run_batch(const Table& inputs, int first_point, Batch& batch) const {
  const int n_channels = channels_.size();
  PINNCHECK_ASSERT(inputs.rows() == graph_->inputs() * n_channels, "{} rows for {} inputs of {} channels",
                   inputs.rows(), graph_->inputs(), n_channels);
  const int lanes = kernel::lanes();
  batch.n_points = std::min(kernel::max_batch_points(), inputs.points() - first_point);
  batch.stride = (batch.n_points + lanes - 1) / lanes * lanes;
  double* next = batch.blocks.front();
  for (int c = 0; c < n_channels; ++c)
    for (int i = 0; i < graph_->inputs(); ++i) {
      const double* row = inputs[i * n_channels + c] + first_point;
      next = std::copy_n(row, batch.n_points, next);
      // The padding repeats a real point. At zero the network might be NaN, which would spoil a gradient.
      next = std::fill_n(next, batch.stride - batch.n_points, row[0]);
    }
  for (int index = 1; index < count(graph_->steps); ++index)
    run_step(index, batch);
}

void Evaluator::copy_outputs(const Batch& batch, int first_point, Table& outputs) const {
  const int n_outputs = graph_->outputs();
  for (int c = 0; c < channels_.size(); ++c)
    for (int i = 0; i < n_outputs; ++i)
      std::copy_n(batch.blocks.back() + (c * n_outputs + i) * batch.stride, batch.n_points,
                  outputs[i * channels_.size() + c] + first_point);
}

Table Evaluator::operator()(const Table& inputs) const {
  if (graph_->external)
    return evaluate_external(*graph_, channels_, product_rule_, inputs);
  thread_local AlignedNumbers memory;
  Batch batch = make_batch(memory);
  Table outputs(graph_->outputs() * channels_.size(), inputs.points());
  for (int first_point = 0; first_point < inputs.points(); first_point += batch.n_points) {
    run_batch(inputs, first_point, batch);
    copy_outputs(batch, first_point, outputs);
  }
  return outputs;
}

Table evaluate_at(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels,
                  const Table& points) {
  // A multiple of the batch size of each instruction set. Beyond that it is empirical: small tasks spend
  // their time on allocation, and large ones leave threads idle.
  constexpr int points_per_task = 256;
  const Evaluator evaluator(graph, channels);
  Table result(graph->outputs() * channels.size(), points.points());
  parallel::for_each((points.points() + points_per_task - 1) / points_per_task, [&](int task) {
    const int first_point = task * points_per_task;
    const int n_points = std::min(points_per_task, points.points() - first_point);
    // Input i is variable i: its derivative by that is 1, and all others are 0.
    Table inputs(points.rows() * channels.size(), n_points);
    for (int i = 0; i < points.rows(); ++i) {
      std::copy_n(points[i] + first_point, n_points, inputs[i * channels.size()]);
      for (int c = 1; c < count(channels.partials); ++c)
        if (channels.partials[c] == Partial{i})
          std::fill_n(inputs[i * channels.size() + c], n_points, 1.0);
    }
    const Table outputs = evaluator(inputs);
    for (int row = 0; row < outputs.rows(); ++row)
      std::copy_n(outputs[row], n_points, result[row] + first_point);
  });
  return result;
}

} // namespace pinncheck::network
