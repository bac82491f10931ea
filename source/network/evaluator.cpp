#include "network/evaluator.h"

#include "network/kernel.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <map>
#include <utility>

namespace pinncheck::network {
namespace {

void scale_and_shift(const Step& step, int channels, int stride, const double* in, double* out) {
  for (int channel = 0; channel < channels; ++channel)
    for (int i = 0; i < step.width; ++i, in += stride, out += stride) {
      const double scale = step.weights[i];
      const double shift = channel == 0 ? step.bias[i] : 0;
      std::transform(in, in + stride, out, [=](double x) { return scale * x + shift; });
    }
}

void choose(int channels, int length, const double* test, const double* yes, const double* no, double* out) {
  for (int channel = 0; channel < channels; ++channel, yes += length, no += length, out += length)
    for (int i = 0; i < length; ++i)
      out[i] = test[i] > 0 ? yes[i] : test[i] <= 0 ? no[i] : test[i];
}

} // namespace

Evaluator::Evaluator(std::shared_ptr<const Graph> graph, DerivativeSet channels, bool keeps_steps)
    : channels_(std::move(channels)), pattern_(pattern_of(channels_)), chain_(chain_summands(channels_)),
      leibniz_(product_summands(channels_)) {
  set_weights(std::move(graph));
  const std::vector<Step>& steps = graph_->steps;
  std::vector<int> readers(steps.size());
  for (const Step& step : steps)
    for (const int source : step.sources)
      ++readers[source];
  std::multimap<int, long> free_blocks;
  for (const Step& step : steps) {
    if (const auto block = free_blocks.find(step.width); block != free_blocks.end()) {
      offsets_.push_back(block->second);
      free_blocks.erase(block);
    } else {
      offsets_.push_back(std::exchange(elements_, elements_ + step.width));
    }
    for (const int source : step.sources)
      if (--readers[source] == 0 && !keeps_steps)
        free_blocks.emplace(steps[source].width, offsets_[source]);
  }
}

void Evaluator::run(int index, const Batch& batch) const {
  const Step& step = graph_->steps[index];
  const int channels = channels_.size();
  const int stride = batch.stride;
  const int length = step.width * stride;
  const auto in = [&](int k) -> const double* { return batch.blocks[step.sources[k]]; };
  const auto row_of = [&](int source, int channel, int element) {
    return batch.blocks[source] + (channel * graph_->steps[source].width + element) * stride;
  };
  double* out = batch.blocks[index];
  switch (step.kind) {
  case Step::Kind::input: break;
  case Step::Kind::dense:
    // A band of a wide matrix stays in the cache for all channels.
    for (int first = 0, rows = 0; first < step.width; first += rows) {
      const int columns = graph_->steps[step.sources[0]].width;
      rows = kernel::band_height(step.width - first);
      for (int c = 0; c < channels; ++c)
        kernel::multiply(&packed_[index][first * columns], c == 0 ? &step.bias[first] : nullptr, rows,
                         columns, stride, row_of(step.sources[0], c, 0), row_of(index, c, first));
    }
    break;
  case Step::Kind::gather:
    for (int c = 0; c < channels; ++c)
      for (const Operand& pick : step.operands)
        out = pick.step < 0 ? std::fill_n(out, stride, c == 0 ? pick.constant : 0)
                            : std::copy_n(row_of(pick.step, c, pick.index), stride, out);
    break;
  case Step::Kind::affine: scale_and_shift(step, channels, stride, in(0), out); break;
  case Step::Kind::apply:
    kernel::compose(step, chain_, pattern_, channels_.order(), length, in(0), out);
    break;
  case Step::Kind::add: std::transform(in(0), in(0) + channels * length, in(1), out, std::plus()); break;
  case Step::Kind::subtract:
    std::transform(in(0), in(0) + channels * length, in(1), out, std::minus());
    break;
  case Step::Kind::multiply: kernel::product(leibniz_, length, in(0), in(1), out); break;
  case Step::Kind::choose: choose(channels, length, in(0), in(1), in(2), out); break;
  }
}

void Evaluator::set_weights(std::shared_ptr<const Graph> graph) {
  graph_ = std::move(graph);
  packed_.clear();
  for (const Step& step : graph_->steps)
    packed_.push_back(step.kind == Step::Kind::dense ? kernel::pack(step.weights, step.width)
                                                     : std::vector<double>{});
}

Batch Evaluator::batch_in(AlignedNumbers& memory) const {
  const int row = channels_.size() * kernel::batch_points();
  memory.resize(std::max<std::size_t>(memory.size(), elements_ * row));
  Batch batch;
  for (const long offset : offsets_)
    batch.blocks.push_back(&memory[offset * row]);
  return batch;
}

void Evaluator::run(const Table& inputs, int first, Batch& batch) const {
  const int channels = channels_.size();
  const int lanes = kernel::lanes();
  batch.points = std::min(kernel::batch_points(), inputs.points() - first);
  batch.stride = (batch.points + lanes - 1) / lanes * lanes;
  double* block = batch.blocks.front();
  for (int c = 0; c < channels; ++c)
    for (int i = 0; i < graph_->inputs(); ++i) {
      const double* row = inputs[i * channels + c] + first;
      block = std::fill_n(std::copy_n(row, batch.points, block), batch.stride - batch.points, row[0]);
    }
  for (int index = 1; index < count(offsets_); ++index)
    run(index, batch);
}

void Evaluator::read(const Batch& batch, int first, Table& outputs) const {
  const double* block = batch.blocks.back();
  for (int c = 0; c < channels_.size(); ++c)
    for (int i = 0; i < graph_->outputs(); ++i, block += batch.stride)
      std::copy_n(block, batch.points, outputs[i * channels_.size() + c] + first);
}

Table Evaluator::operator()(const Table& inputs) const {
  thread_local AlignedNumbers memory;
  Batch batch = batch_in(memory);
  Table outputs(graph_->outputs() * channels_.size(), inputs.points());
  for (int first = 0; first < inputs.points(); first += batch.points) {
    run(inputs, first, batch);
    read(batch, first, outputs);
  }
  return outputs;
}

Table evaluate_at(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels,
                  const Table& points) {
  constexpr int batch = 256;
  const Evaluator evaluator(graph, channels);
  Table result(graph->outputs() * channels.size(), points.points());
  parallel::for_each((points.points() + batch - 1) / batch, [&](int index) {
    const int first = index * batch;
    const int size = std::min(batch, points.points() - first);
    Table inputs(points.rows() * channels.size(), size);
    for (int i = 0; i < points.rows(); ++i) {
      std::copy_n(points[i] + first, size, inputs[i * channels.size()]);
      for (int c = 1; c < count(channels.partials); ++c)
        if (channels.partials[c] == Partial{i})
          std::fill_n(inputs[i * channels.size() + c], size, 1.0);
    }
    const Table outputs = evaluator(inputs);
    for (int row = 0; row < outputs.rows(); ++row)
      std::copy_n(outputs[row], size, result[row] + first);
  });
  return result;
}

} // namespace pinncheck::network
