#include "network/reverse.h"

#include "network/kernel.h"
#include "support/containers.h"
#include <stdexcept>

namespace pinncheck::network {
namespace {

bool is_dense(const Step& step) {
  return step.kind == Step::Kind::dense;
}

int columns_of(const Step& dense) {
  return count(dense.weights) / dense.width;
}

int padded_columns(const Step& dense) {
  return (columns_of(dense) / kernel::lanes() + 1) * kernel::lanes();
}

} // namespace

std::vector<double> parameters_of(const Graph& graph) {
  std::vector<double> parameters;
  for (const Step& step : graph.steps)
    if (is_dense(step)) {
      append(parameters, step.weights);
      append(parameters, step.bias);
    }
  return parameters;
}

Graph with_parameters(Graph graph, const std::vector<double>& parameters) {
  auto next = parameters.begin();
  for (Step& step : graph.steps)
    for (std::vector<double>* numbers : {&step.weights, &step.bias})
      if (is_dense(step)) {
        std::copy_n(next, numbers->size(), numbers->begin());
        next += count(*numbers);
      }
  return graph;
}

ReverseMode::ReverseMode(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels)
    : evaluator_(graph, channels, true), pattern_(pattern_of(channels)), chain_(chain_adjoints(channels)),
      leibniz_(product_adjoints(channels)) {
  int start = 0;
  for (const Step& step : graph->steps) {
    starts_.push_back(start);
    start += is_dense(step) ? count(step.weights) + step.width : 0;
  }
  set_weights(graph);
}

void ReverseMode::set_weights(const std::shared_ptr<const Graph>& graph) {
  evaluator_.set_weights(graph);
  packed_.assign(graph->steps.size(), {});
  for (int index = 0; index < count(packed_); ++index)
    if (const Step& step = graph->steps[index]; is_dense(step)) {
      const int columns = columns_of(step);
      std::vector<double> transposed(step.weights.size());
      for (int i = 0; i < step.width; ++i)
        for (int j = 0; j < columns; ++j)
          transposed[j * step.width + i] = step.weights[i * columns + j];
      packed_[index] = kernel::pack(transposed, columns);
    }
}

ReversePass::ReversePass(const ReverseMode& reverser)
    : reverser_(reverser), steps_(reverser.evaluator_.graph().steps),
      channels_(reverser.evaluator_.derivatives().size()),
      values_(reverser.evaluator_.batch_in(value_memory_)),
      slopes_(reverser.evaluator_.batch_in(slope_memory_)), sums_(steps_.size()) {
  for (const Step& step : steps_)
    scratch_.resize(
        std::max(count(scratch_), channels_ * kernel::batch_points() * (step.width + kernel::lanes())));
}

Table ReversePass::forward(const Table& inputs, int first) {
  reverser_.evaluator_.run(inputs, first, values_);
  Table outputs(steps_.back().width * channels_, values_.points);
  reverser_.evaluator_.read(values_, 0, outputs);
  return outputs;
}

void ReversePass::send_back(int index, int which, double* out) const {
  const Step& step = steps_[index];
  const int stride = values_.stride;
  const int length = step.width * stride;
  const double* slopes = slopes_.blocks[index];
  switch (step.kind) {
  case Step::Kind::dense:
    for (int c = 0; c < channels_; ++c)
      kernel::multiply(reverser_.packed_[index].data(), nullptr, columns_of(step), step.width, stride,
                       slopes + c * length, out + c * columns_of(step) * stride);
    return;
  case Step::Kind::affine:
    for (int k = 0; k < channels_ * length; ++k)
      out[k] = step.weights[k % length / stride] * slopes[k];
    return;
  case Step::Kind::apply:
    return kernel::pull_back(step, reverser_.chain_, reverser_.pattern_,
                             reverser_.evaluator_.derivatives().order(), length,
                             values_.blocks[step.sources[0]], values_.blocks[index], slopes, out);
  case Step::Kind::multiply:
    return kernel::product(reverser_.leibniz_, length, slopes, values_.blocks[step.sources[1 - which]], out);
  default: throw std::logic_error("reverse mode does not cover this step");
  }
}

void ReversePass::backward(const Table& slopes) {
  double* block = slopes_.blocks.back();
  for (int c = 0; c < channels_; ++c)
    for (int i = 0; i < steps_.back().width; ++i)
      block = std::fill_n(std::copy_n(slopes[i * channels_ + c], values_.points, block),
                          values_.stride - values_.points, 0.0);
  std::vector<bool> is_reached(steps_.size());
  for (int index = count(steps_) - 1; reverser_.starts_[index] > 0; --index)
    for (int which = 0; which < count(steps_[index].sources); ++which) {
      const int source = steps_[index].sources[which];
      double* sum = slopes_.blocks[source];
      send_back(index, which, is_reached[source] ? scratch_.data() : sum);
      if (is_reached[source])
        std::transform(sum, sum + channels_ * steps_[source].width * values_.stride, scratch_.data(), sum,
                       std::plus());
      is_reached[source] = true;
    }
}

int ReversePass::transpose_source(int index) {
  const int columns = columns_of(steps_[index]);
  const int padded = padded_columns(steps_[index]);
  const int stride = values_.stride;
  const double* source = values_.blocks[steps_[index].sources[0]];
  double* row = scratch_.data();
  for (int c = 0; c < channels_; ++c, source += columns * stride) {
    kernel::transpose(source, columns, stride, padded, row);
    for (int p = 0; p < stride; ++p, row += padded)
      row[columns] = c == 0 ? 1 : 0;
  }
  return padded;
}

void ReversePass::add_gradient(const Table& slopes) {
  backward(slopes);
  for (int index = 0; index < count(steps_); ++index)
    if (is_dense(steps_[index])) {
      const int padded = transpose_source(index);
      sums_[index].resize(static_cast<std::size_t>(padded) * steps_[index].width);
      kernel::add_outer(slopes_.blocks[index], scratch_.data(), steps_[index].width, padded, channels_,
                        values_.stride, sums_[index].data());
    }
}

void ReversePass::collect(std::vector<double>& gradient) const {
  for (int index = 0; index < count(steps_); ++index) {
    const Step& step = steps_[index];
    for (int i = 0; i < step.width && !sums_[index].empty(); ++i) {
      const int columns = columns_of(step);
      const double* sums = &sums_[index][i * padded_columns(step)];
      double* weights = &gradient[reverser_.starts_[index] + i * columns];
      std::transform(sums, sums + columns, weights, weights, std::plus());
      gradient[reverser_.starts_[index] + count(step.weights) + i] += sums[columns];
    }
  }
}

void ReversePass::add_rows(const Table& slopes, int first, Table& jacobian) {
  backward(slopes);
  const int stride = values_.stride;
  for (int index = 0; index < count(steps_); ++index) {
    const Step& step = steps_[index];
    if (!is_dense(step))
      continue;
    const int columns = columns_of(step);
    const int padded = transpose_source(index);
    for (int p = 0; p < values_.points; ++p)
      for (int i = 0; i < step.width; ++i) {
        double* __restrict weights = jacobian[first + p] + reverser_.starts_[index] + i * columns;
        for (int c = 0; c < channels_; ++c) {
          const double slope = slopes_.blocks[index][(c * step.width + i) * stride + p];
          const double* source = &scratch_[(c * stride + p) * padded];
          for (int j = 0; j < columns; ++j)
            weights[j] += slope * source[j];
        }
        jacobian[first + p][reverser_.starts_[index] + count(step.weights) + i] +=
            slopes_.blocks[index][i * stride + p];
      }
  }
}

} // namespace pinncheck::network
