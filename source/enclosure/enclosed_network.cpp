#include "enclosure/enclosed_network.h"

#include "enclosure/unproven.h"
#include "expression/taylor_arithmetic.h"
#include "network/external.h"
#include "numerics/dense.h"
#include "support/assertions.h"
#include "support/containers.h"

// No switch in this file has a default, so the compiler points out each one that lacks a new enumerator.
// Until it is listed, that gets the answer from which nothing can be proven.
namespace pinncheck::enclosure {
namespace {

using Models = EnclosedNetwork::Models;
using Values = EnclosedNetwork::Values;
using network::Function;
using network::Step;

/// Whether a function can have a finite model although its argument is partly outside its domain.
bool is_root(Function function, double exponent) {
  switch (function) {
  case Function::power: return exponent != std::floor(exponent);
  // These give the whole line outside their domains.
  case Function::asin:
  case Function::acos:
  case Function::acosh:
  case Function::atanh:
  case Function::log:
  // These are defined everywhere.
  case Function::tanh:
  case Function::sigmoid:
  case Function::softplus:
  case Function::sin:
  case Function::cos:
  case Function::sinh:
  case Function::cosh:
  case Function::atan:
  case Function::asinh:
  case Function::exp:
  case Function::erf:
  case Function::positive:
  case Function::not_negative:
  case Function::is_nan:
  case Function::floor:
  case Function::round: return false;
  }
  return true;
}

/// See `Values::may_be_nan`. It is kept for a step as a whole, and passed on to all steps that read it.
bool may_give_nan(const Step& step, const std::vector<Values>& results, int channels) {
  if (std::ranges::any_of(step.sources, [&](int source) { return results[source].may_be_nan; }))
    return true;
  switch (step.kind) {
  case Step::Kind::apply: break;
  case Step::Kind::input:
  case Step::Kind::dense:
  case Step::Kind::affine:
  case Step::Kind::gather:
  case Step::Kind::add:
  case Step::Kind::subtract:
  case Step::Kind::multiply:
  case Step::Kind::choose: return false;
  }
  if (!is_root(step.function, step.exponent))
    return false;
  for (int i = 0; i < step.width; ++i)
    if (results[step.sources[0]].models[i * channels].range().lower < 0)
      return true;
  return false;
}

/// Models of f(x), f'(x), ... up to the derivative `order`, for the function f of a step. `may_be_nan` is
/// that of x.
Models function_derivatives(const Step& step, const TaylorModel& x, bool may_be_nan, int order) {
  using Kind = Elementary::Kind;
  const auto piecewise_constant = [&](const Interval& values) {
    Models derivatives(order + 1);
    derivatives[0] = values;
    return derivatives;
  };
  // The model says nothing of the points at which x is undefined, so there a test may fall either way.
  const auto test = [&](const Interval& outcome) {
    return piecewise_constant(may_be_nan || !x.range().is_finite() ? Interval(0, 1) : outcome);
  };
  switch (step.function) {
  case Function::tanh: return compose({Kind::tanh}, x, order);
  case Function::sigmoid: return compose({Kind::sigmoid}, x, order);
  case Function::softplus: return compose({Kind::softplus}, x, order);
  case Function::sin: return compose({Kind::sin}, x, order);
  case Function::cos: return compose({Kind::cos}, x, order);
  case Function::sinh: return compose({Kind::sinh}, x, order);
  case Function::cosh: return compose({Kind::cosh}, x, order);
  case Function::asin: return compose({Kind::asin}, x, order);
  case Function::acos: return compose({Kind::acos}, x, order);
  case Function::atan: return compose({Kind::atan}, x, order);
  case Function::asinh: return compose({Kind::asinh}, x, order);
  case Function::acosh: return compose({Kind::acosh}, x, order);
  case Function::atanh: return compose({Kind::atanh}, x, order);
  case Function::exp: return compose({Kind::exp}, x, order);
  case Function::log: return compose({Kind::log}, x, order);
  case Function::erf: return compose({Kind::erf}, x, order);
  case Function::power: return compose({Kind::power, step.exponent}, x, order);
  case Function::positive: return test(Arithmetic<Interval>::less(0.0, x.range()));
  case Function::not_negative: return test(Arithmetic<Interval>::less_equal(0.0, x.range()));
  case Function::is_nan: return test(0.0);
  // These two never decrease, and are computed without error. So the ends of the range give theirs.
  case Function::floor: return piecewise_constant({std::floor(x.range().lower), std::floor(x.range().upper)});
  case Function::round:
    return piecewise_constant({std::nearbyint(x.range().lower), std::nearbyint(x.range().upper)});
  }
  Models unknown(order + 1, Interval::whole());
  return unknown;
}

/// A dense layer, as two matrix products for all channels: one for the coefficients, one for the remainders.
///
/// Let input j have the polynomial P_j and the remainder r_j, and let there be n inputs. Output i gets the
/// polynomial sum_j W_ij P_j. Each of its coefficients is a sum of n products, which errs by at most n 2^-52
/// times the sum of their sizes (see taylor_model.cpp). So its remainder is
///   sum_j |W_ij| (r_j + n 2^-52 |P_j|),
/// where |P| is the sum of the coefficients' sizes. That takes 2 roundings in the bracket and n in the sum.
///
/// ASSUMED: BLAS forms each entry as a sum of its n products, in any order and fused or not. A fast method
/// such as Strassen's would not obey the bound.
Models dense_layer(const Step& step, const Models& inputs, int channels) {
  const int n = count(inputs) / channels;
  const TaylorModel& longest = *std::ranges::max_element(inputs, {}, &TaylorModel::size);
  const int terms = longest.size();
  const double relative_rounding = (n + 2) * 0x1p-52;
  // One column for each input. Row c * terms + k has coefficient k of channel c.
  Table coefficients(channels * terms, n);
  Table input_errors(channels, n);
  for (int j = 0; j < n; ++j)
    for (int c = 0; c < channels; ++c) {
      const TaylorModel& input = inputs[j * channels + c];
      for (int k = 0; k < input.size(); ++k)
        coefficients[c * terms + k][j] = input.coefficients[k];
      input_errors[c][j] = input.remainder + relative_rounding * input.absolute_sum();
    }
  Table weights(step.width, n);
  std::ranges::copy(step.weights, weights[0]);
  const Table sums = times_transposed(weights, coefficients);
  std::ranges::transform(step.weights, weights[0], [](double weight) { return std::abs(weight); });
  const Table remainders = times_transposed(weights, input_errors);

  Models outputs(static_cast<std::size_t>(step.width) * channels);
  for (int i = 0; i < step.width; ++i)
    for (int c = 0; c < channels; ++c) {
      TaylorModel& output = outputs[i * channels + c];
      output.monomials = longest.monomials;
      output.coefficients.assign(sums[i] + c * terms, sums[i] + (c + 1) * terms);
      output.remainder = rounded_up(remainders[i][c], n + 4);
      if (!std::isfinite(output.remainder + output.absolute_sum()))
        output = Interval::whole();
      if (c == 0)
        output = output + step.bias[i];
    }
  return outputs;
}

/// The second source where the first is positive, and else the third.
Models choose(const Values& test, const Models& yes, const Models& no, int channels) {
  Models chosen(yes.size());
  for (int first = 0; first < count(chosen); first += channels) {
    const TaylorModel is_positive =
        test.may_be_nan ? Interval(0, 1) : Arithmetic<TaylorModel>::less(0.0, test.models[first]);
    for (int k = first; k < first + channels; ++k)
      chosen[k] = Arithmetic<TaylorModel>::select(is_positive, yes[k], no[k]);
  }
  return chosen;
}

/// The summand's coefficient is a small integer or a weight of the derivative set, and so exact.
void add_summand(const network::Summand& summand, const TaylorModel& product, TaylorModel& sum) {
  sum = summand.coefficient == 1 ? sum + product : sum + summand.coefficient * product;
}

} // namespace

EnclosedNetwork::EnclosedNetwork(std::shared_ptr<const network::Graph> graph,
                                 network::DerivativeSet derivatives)
    : graph_(std::move(graph)), derivatives_(std::move(derivatives)),
      chain_rule_(network::chain_summands(derivatives_)),
      product_rule_(network::product_summands(derivatives_)) {
  PINNCHECK_ASSERT(graph_ != nullptr, "there is no network to enclose");
  if (graph_->external)
    throw Unproven("a proof needs the network's graph, and " + graph_->external->reason);
}

Models EnclosedNetwork::multiply(const Models& left, const Models& right) const {
  Models products(left.size());
  for (int first = 0; first < count(products); first += derivatives_.size())
    for (const network::Summand& summand : product_rule_)
      add_summand(summand, left[first + summand.factors[0]] * right[first + summand.factors[1]],
                  products[first + summand.target]);
  return products;
}

// Faà di Bruno's formula: each summand is derivative k of the function, times k channels of its argument.
Models EnclosedNetwork::apply_function(const Step& step, const Values& source) const {
  Models results(source.models.size());
  for (int first = 0; first < count(results); first += derivatives_.size()) {
    const TaylorModel* argument = &source.models[first];
    const Models outer = function_derivatives(step, argument[0], source.may_be_nan, derivatives_.order());
    for (const network::Summand& summand : chain_rule_) {
      TaylorModel product = summand.size == 0 ? outer[0] : outer[summand.size] * argument[summand.factors[0]];
      for (int k = 1; k < summand.size; ++k)
        product = product * argument[summand.factors[k]];
      add_summand(summand, product, results[first + summand.target]);
    }
  }
  return results;
}

Models EnclosedNetwork::run_step(const Step& step, const std::vector<Values>& results) const {
  const int channels = derivatives_.size();
  const auto source = [&](int k) -> const Models& { return results[step.sources[k]].models; };
  // formula(i, c) gives channel c of element i.
  const auto tabulate = [&](const auto& formula) {
    Models models;
    models.reserve(static_cast<std::size_t>(step.width) * channels);
    for (int i = 0; i < step.width; ++i)
      for (int c = 0; c < channels; ++c)
        models.push_back(formula(i, c));
    return models;
  };
  switch (step.kind) {
  case Step::Kind::dense: return dense_layer(step, source(0), channels);
  case Step::Kind::affine:
    return tabulate([&](int i, int c) {
      return step.weights[i] * source(0)[i * channels + c] + (c == 0 ? step.bias[i] : 0);
    });
  case Step::Kind::gather:
    return tabulate([&](int i, int c) -> TaylorModel {
      const network::Operand& operand = step.operands[i];
      if (operand.step >= 0)
        return results[operand.step].models[operand.index * channels + c];
      return c == 0 ? operand.constant : 0;
    });
  case Step::Kind::add:
    return tabulate([&](int i, int c) { return source(0)[i * channels + c] + source(1)[i * channels + c]; });
  case Step::Kind::subtract:
    return tabulate([&](int i, int c) { return source(0)[i * channels + c] - source(1)[i * channels + c]; });
  case Step::Kind::multiply: return multiply(source(0), source(1));
  case Step::Kind::apply: return apply_function(step, results[step.sources[0]]);
  case Step::Kind::choose: return choose(results[step.sources[0]], source(1), source(2), channels);
  // Only the first step is an input, and it is not run.
  case Step::Kind::input: break;
  }
  return tabulate([](int, int) { return TaylorModel(Interval::whole()); });
}

Values EnclosedNetwork::evaluate(Values inputs) const {
  PINNCHECK_ASSERT(count(inputs.models) == graph_->inputs() * derivatives_.size(),
                   "{} models for {} inputs with {} channels", inputs.models.size(), graph_->inputs(),
                   derivatives_.size());
  std::vector<Values> results;
  results.reserve(graph_->steps.size());
  results.push_back(std::move(inputs));
  for (int index = 1; index < count(graph_->steps); ++index) {
    const Step& step = graph_->steps[index];
    results.push_back({run_step(step, results), may_give_nan(step, results, derivatives_.size())});
  }
  return std::move(results.back());
}

} // namespace pinncheck::enclosure
