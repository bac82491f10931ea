// The function f gives derivatives by its inputs z, and the channels are derivatives by the variables that z
// depends on. With d = z - z(x0), which vanishes at the point x0, Taylor's formula
//
//   f(z) = sum over the partials a of  (D^a f)(z(x0)) d^a / a!
//
// has the right derivatives at x0 up to the order at which it is cut. Those of the powers d^a follow from the
// product rule. A power whose channels all vanish adds nothing, so its partial is not asked for: a Laplacian
// needs no mixed derivative, and an input that is a constant parameter needs none at all.

#include "network/external.h"

#include "support/containers.h"
#include "support/interleaving.h"

#include <boost/container_hash/hash.hpp>

#include <exception>
#include <random>

namespace pinncheck::network {
namespace {

/// One call of an external function, which waits to be made together with others.
struct Request {
  const ExternalFunction* function = nullptr;
  std::vector<Partial> partials = {};
  Table points = {};
  /// One of the last two is set once it is answered.
  bool is_answered = false;
  Table values = {};
  std::exception_ptr error = {};
};

/// Those of the items that wait on this thread.
thread_local std::vector<Request*> waiting;

/// All ask one function for the same partials.
void answer_together(const std::vector<Request*>& requests) {
  int n_points = 0;
  for (const Request* request : requests)
    n_points += request->points.points();
  Table points(requests[0]->points.rows(), n_points);
  for (int row = 0; row < points.rows(); ++row) {
    double* next = points[row];
    for (const Request* request : requests)
      next = std::copy_n(request->points[row], request->points.points(), next);
  }
  const Table values = requests[0]->function->evaluate(requests[0]->partials, points);
  int first = 0;
  for (Request* request : requests) {
    request->values = columns_of(values, first, request->points.points());
    first += request->points.points();
  }
}

Table answer(Request request) {
  waiting.push_back(&request);
  parallel::wait_for_other_items();
  // The first item to go on asks for all that are like it.
  if (!request.is_answered) {
    const auto differs = [&](const Request* other) {
      return other->function != request.function || other->partials != request.partials;
    };
    const auto tail = std::ranges::stable_partition(waiting, differs);
    const std::vector<Request*> alike(tail.begin(), tail.end());
    waiting.erase(tail.begin(), tail.end());
    std::exception_ptr error;
    try {
      answer_together(alike);
    } catch (...) {
      error = std::current_exception();
    }
    for (Request* other : alike) {
      other->is_answered = true;
      other->error = error;
    }
  }
  if (request.error)
    std::rethrow_exception(request.error);
  return std::move(request.values);
}

/// d^a / a! for one partial a, with a row for each channel.
struct Power {
  Partial partial;
  Table channels;
};

/// `lower` times d of one more input, which is not below any in its partial.
Power raised(const Power& lower, int input, const std::vector<Summand>& product_rule, const Table& inputs) {
  const int n_channels = lower.channels.rows();
  Power power{with_variable(lower.partial, input), Table(n_channels, inputs.points())};
  const auto multiplicity = static_cast<double>(std::ranges::count(power.partial, input));
  for (const Summand& summand : product_rule) {
    // The value of d is zero.
    if (summand.factors[1] == 0)
      continue;
    const double* left = lower.channels[summand.factors[0]];
    const double* right = inputs[input * n_channels + summand.factors[1]];
    for (int q = 0; q < inputs.points(); ++q)
      power.channels[summand.target][q] += summand.coefficient / multiplicity * left[q] * right[q];
  }
  return power;
}

/// By rising order, up to that of the channels.
std::vector<Power> nonzero_powers(int n_inputs, const DerivativeSet& channels,
                                  const std::vector<Summand>& product_rule, const Table& inputs) {
  std::vector<Power> powers{{{}, Table(channels.size(), inputs.points())}};
  std::fill_n(powers[0].channels[0], inputs.points(), 1.0);
  const int order = channels.order();
  for (int lower = 0; lower < count(powers); ++lower) {
    if (count(powers[lower].partial) == order)
      break;
    for (int input = lower == 0 ? 0 : powers[lower].partial.back(); input < n_inputs; ++input) {
      Power power = raised(powers[lower], input, product_rule, inputs);
      if (std::any_of(power.channels[0], power.channels[channels.size()], [](double x) { return x != 0; }))
        powers.push_back(std::move(power));
    }
  }
  return powers;
}

/// The signs depend on the point alone, and not on the batch that it comes in.
void add_noise(const LostPart& lost, const std::vector<Partial>& partials, const Table& points,
               Table& values) {
  for (int q = 0; q < points.points(); ++q) {
    std::size_t seed = 0;
    for (int input = 0; input < points.rows(); ++input)
      boost::hash_combine(seed, points[input][q]);
    std::mt19937_64 random(seed);
    for (int row = 0; row < values.rows(); ++row) {
      const Partial& partial = partials[row % count(partials)];
      double size = partial.empty() ? 0 : lost.sizes[row / count(partials)];
      for (const int input : partial)
        size /= lost.lengths[input];
      values[row][q] += random() % 2 == 0 ? size : -size;
    }
  }
}

} // namespace

Graph with_lost_part_as_noise(const Graph& graph) {
  if (graph.external->lost.sizes.empty())
    return graph;
  ExternalFunction noisy = *graph.external;
  noisy.evaluate = [plain = graph.external](const std::vector<Partial>& partials, const Table& points) {
    Table values = plain->evaluate(partials, points);
    add_noise(plain->lost, partials, points, values);
    return values;
  };
  return external_graph(graph.inputs(), graph.outputs(), std::move(noisy));
}

Graph external_graph(int n_inputs, int n_outputs, ExternalFunction function) {
  return {.steps = {{.width = n_inputs}, {.width = n_outputs}},
          .external = std::make_shared<const ExternalFunction>(std::move(function))};
}

Table evaluate_external(const Graph& graph, const DerivativeSet& channels,
                        const std::vector<Summand>& product_rule, const Table& inputs) {
  const int n_channels = channels.size();
  const int n_points = inputs.points();
  Table outputs(graph.outputs() * n_channels, n_points);
  if (n_points == 0)
    return outputs;
  const std::vector<Power> powers = nonzero_powers(graph.inputs(), channels, product_rule, inputs);
  Request request{.function = graph.external.get(), .points = Table(graph.inputs(), n_points)};
  for (const Power& power : powers)
    request.partials.push_back(power.partial);
  for (int input = 0; input < graph.inputs(); ++input)
    std::copy_n(inputs[input * n_channels], n_points, request.points[input]);
  const Table partials = answer(std::move(request));

  for (int output = 0; output < graph.outputs(); ++output)
    for (int k = 0; k < count(powers); ++k)
      for (int c = 0; c < n_channels; ++c)
        for (int q = 0; q < n_points; ++q)
          // An infinite derivative must not spoil a channel that does not depend on it.
          if (const double factor = powers[k].channels[c][q]; factor != 0)
            outputs[output * n_channels + c][q] += factor * partials[output * count(powers) + k][q];
  return outputs;
}

} // namespace pinncheck::network
