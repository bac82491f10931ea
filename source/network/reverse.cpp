#include "network/reverse.h"

#include "network/kernel.h"
#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::network {
namespace {

bool is_dense(const Step& step) {
  return step.kind == Step::Kind::dense;
}

int n_columns(const Step& dense) {
  return count(dense.weights) / dense.width;
}

/// The columns and one more for the bias, rounded up to whole SIMD vectors.
int n_padded_columns(const Step& dense) {
  return (n_columns(dense) / kernel::lanes() + 1) * kernel::lanes();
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
  int n_used = 0;
  const auto overwrite = [&](std::vector<double>& numbers) {
    PINNCHECK_ASSERT(n_used + count(numbers) <= count(parameters), "{} parameters are too few",
                     parameters.size());
    std::copy_n(parameters.begin() + n_used, numbers.size(), numbers.begin());
    n_used += count(numbers);
  };
  for (Step& step : graph.steps)
    if (is_dense(step)) {
      overwrite(step.weights);
      overwrite(step.bias);
    }
  return graph;
}

ReverseMode::ReverseMode(const std::shared_ptr<const Graph>& graph, const DerivativeSet& channels)
    : evaluator_(graph, channels, Intermediates::keep), pattern_(pattern_of(channels)),
      chain_rule_(chain_adjoint_summands(channels)), product_rule_(product_adjoint_summands(channels)) {
  int n_parameters = 0;
  for (const Step& step : graph->steps) {
    first_parameter_.push_back(n_parameters);
    n_parameters += is_dense(step) ? count(step.weights) + count(step.bias) : 0;
  }
  set_weights(graph);
}

void ReverseMode::set_weights(const std::shared_ptr<const Graph>& graph) {
  evaluator_.set_weights(graph);
  packed_transposes_.assign(graph->steps.size(), {});
  for (int index = 0; index < count(graph->steps); ++index) {
    const Step& step = graph->steps[index];
    if (!is_dense(step))
      continue;
    const int columns = n_columns(step);
    std::vector<double> transposed(step.weights.size());
    for (int i = 0; i < step.width; ++i)
      for (int j = 0; j < columns; ++j)
        transposed[j * step.width + i] = step.weights[i * columns + j];
    packed_transposes_[index] = kernel::pack(transposed, columns);
  }
}

ReversePass::ReversePass(const ReverseMode& mode)
    : mode_(mode), steps_(mode.evaluator_.graph().steps), n_channels_(mode.evaluator_.derivatives().size()),
      values_(mode.evaluator_.make_batch(value_memory_)),
      adjoints_(mode.evaluator_.make_batch(adjoint_memory_)), gradient_sums_(steps_.size()) {
  const int max_width = std::ranges::max_element(steps_, {}, &Step::width)->width;
  const int max_padded_block = n_channels_ * kernel::max_batch_points() * (max_width + kernel::lanes());
  scratch_.resize(max_padded_block);
}

Table ReversePass::forward(const Table& inputs, int first_point) {
  mode_.evaluator_.run_batch(inputs, first_point, values_);
  Table outputs(steps_.back().width * n_channels_, values_.n_points);
  mode_.evaluator_.copy_outputs(values_, 0, outputs);
  return outputs;
}

void ReversePass::adjoints_of_source(int index, int slot, double* out) const {
  const Step& step = steps_[index];
  const int stride = values_.stride;
  const int length = step.width * stride;
  const double* adjoints = adjoints_.blocks[index];
  switch (step.kind) {
  case Step::Kind::dense:
    for (int c = 0; c < n_channels_; ++c)
      kernel::multiply(mode_.packed_transposes_[index].data(), nullptr, n_columns(step), step.width, stride,
                       adjoints + c * length, out + c * n_columns(step) * stride);
    break;
  case Step::Kind::affine:
    for (int k = 0; k < n_channels_ * length; ++k) {
      const int element = k % length / stride;
      out[k] = step.weights[element] * adjoints[k];
    }
    break;
  case Step::Kind::apply:
    kernel::compose_adjoint(step, mode_.chain_rule_, mode_.pattern_, mode_.evaluator_.derivatives().order(),
                            length, values_.blocks[step.sources[0]], values_.blocks[index], adjoints, out);
    break;
  case Step::Kind::multiply: {
    const double* other_factor = values_.blocks[step.sources[1 - slot]];
    kernel::product(mode_.product_rule_, length, adjoints, other_factor, out);
    break;
  }
  default: PINNCHECK_ASSERT(false, "reverse mode does not cover the kind of step {}", index);
  }
}

void ReversePass::backward(const Table& output_adjoints) {
  const int n_outputs = steps_.back().width;
  PINNCHECK_ASSERT(output_adjoints.rows() == n_outputs * n_channels_ &&
                       output_adjoints.points() == values_.n_points,
                   "the adjoints are not laid out as the outputs of the last batch");
  double* next = adjoints_.blocks.back();
  for (int c = 0; c < n_channels_; ++c)
    for (int i = 0; i < n_outputs; ++i) {
      next = std::copy_n(output_adjoints[i * n_channels_ + c], values_.n_points, next);
      // So the padding adds nothing to a sum over points.
      next = std::fill_n(next, values_.stride - values_.n_points, 0.0);
    }
  // A step's first reader writes its adjoints, and further readers add to them.
  std::vector<bool> is_written(steps_.size());
  for (int index = count(steps_) - 1; index > 0; --index) {
    if (mode_.first_parameter_[index] == 0)
      break; // No earlier step has parameters.
    for (int slot = 0; slot < count(steps_[index].sources); ++slot) {
      const int source = steps_[index].sources[slot];
      double* sum = adjoints_.blocks[source];
      adjoints_of_source(index, slot, is_written[source] ? scratch_.data() : sum);
      if (is_written[source])
        std::transform(sum, sum + n_channels_ * steps_[source].width * values_.stride, scratch_.data(), sum,
                       std::plus());
      is_written[source] = true;
    }
  }
}

int ReversePass::transpose_source(int index) {
  const int columns = n_columns(steps_[index]);
  const int padded = n_padded_columns(steps_[index]);
  const int stride = values_.stride;
  const double* source = values_.blocks[steps_[index].sources[0]];
  for (int c = 0; c < n_channels_; ++c) {
    double* rows = &scratch_[c * stride * padded];
    kernel::transpose(source + c * columns * stride, columns, stride, padded, rows);
    for (int p = 0; p < stride; ++p)
      rows[p * padded + columns] = c == 0 ? 1 : 0;
  }
  return padded;
}

// For y = W x + b, dL/dW[i][j] is the sum over channels of (adjoint of y[i]) * x[j].
void ReversePass::add_gradient(const Table& output_adjoints) {
  backward(output_adjoints);
  for (int index = 0; index < count(steps_); ++index)
    if (is_dense(steps_[index])) {
      const int rows = steps_[index].width;
      const int padded = transpose_source(index);
      gradient_sums_[index].resize(static_cast<std::size_t>(padded) * rows);
      kernel::add_outer_products(adjoints_.blocks[index], scratch_.data(), rows, padded, n_channels_,
                                 values_.stride, gradient_sums_[index].data());
    }
}

void ReversePass::collect(std::vector<double>& gradient) const {
  for (int index = 0; index < count(steps_); ++index) {
    if (gradient_sums_[index].empty())
      continue;
    const Step& step = steps_[index];
    const int columns = n_columns(step);
    double* by_weights = &gradient[mode_.first_parameter_[index]];
    double* by_bias = by_weights + step.weights.size();
    for (int i = 0; i < step.width; ++i) {
      const double* sums = &gradient_sums_[index][i * n_padded_columns(step)];
      std::transform(sums, sums + columns, by_weights + i * columns, by_weights + i * columns, std::plus());
      by_bias[i] += sums[columns];
    }
  }
}

// The same formula as in add_gradient, without the sum over points.
void ReversePass::add_rows(const Table& output_adjoints, int first_row, Table& jacobian) {
  backward(output_adjoints);
  const int stride = values_.stride;
  for (int index = 0; index < count(steps_); ++index) {
    const Step& step = steps_[index];
    if (!is_dense(step))
      continue;
    const int columns = n_columns(step);
    const int padded = transpose_source(index);
    const double* adjoints = adjoints_.blocks[index];
    for (int p = 0; p < values_.n_points; ++p) {
      double* by_parameters = jacobian[first_row + p] + mode_.first_parameter_[index];
      for (int i = 0; i < step.width; ++i) {
        double* __restrict by_weights = by_parameters + i * columns;
        for (int c = 0; c < n_channels_; ++c) {
          const double adjoint = adjoints[(c * step.width + i) * stride + p];
          const double* source = &scratch_[(c * stride + p) * padded];
          for (int j = 0; j < columns; ++j)
            by_weights[j] += adjoint * source[j];
        }
        by_parameters[count(step.weights) + i] += adjoints[i * stride + p];
      }
    }
  }
}

} // namespace pinncheck::network
