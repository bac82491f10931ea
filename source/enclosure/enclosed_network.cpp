#include "enclosure/enclosed_network.h"

#include "expression/taylor_arithmetic.h"
#include "numerics/dense.h"
#include "support/containers.h"

namespace pinncheck::enclosure {
namespace {

/// The values of a piecewise constant function for arguments in `x`. An argument that `may_be_nan` fails
/// every comparison.
Interval levels_of(network::Function function, const Interval& x, bool may_be_nan) {
  using Ranges = Arithmetic<Interval>;
  // floor and round rise, and are computed without error, so the ends of x give their range.
  if (function == network::Function::floor)
    return {std::floor(x.lower), std::floor(x.upper)};
  if (function == network::Function::round)
    return {std::nearbyint(x.lower), std::nearbyint(x.upper)};
  if (may_be_nan || !x.is_finite())
    return {0, 1};
  if (function == network::Function::is_nan)
    return 0.0;
  return function == network::Function::positive ? Ranges::less(0.0, x) : Ranges::less_equal(0.0, x);
}

/// Whether a step takes a root of what may be negative. Its model then holds its values where it is defined,
/// and is finite although the rest are NaN. Every other function gives the whole line outside its domain.
bool may_hide_nan(const network::Step& step, const std::vector<TaylorModel>& source, int channels) {
  if (step.kind != network::Step::Kind::apply || step.function != network::Function::power ||
      step.exponent == std::floor(step.exponent))
    return false;
  for (int i = 0; i < step.width; ++i)
    if (source[i * channels].range().lower < 0)
      return true;
  return false;
}

/// Derivatives 0 to `order` of the step's function.
std::vector<TaylorModel> derivatives_of(const network::Step& step, const TaylorModel& x, int order,
                                        bool may_be_nan) {
  using Kind = Elementary::Kind;
  switch (step.function) {
  case network::Function::tanh: return compose({Kind::tanh}, x, order);
  case network::Function::sigmoid: return compose({Kind::sigmoid}, x, order);
  case network::Function::softplus: return compose({Kind::softplus}, x, order);
  case network::Function::sin: return compose({Kind::sin}, x, order);
  case network::Function::cos: return compose({Kind::cos}, x, order);
  case network::Function::sinh: return compose({Kind::sinh}, x, order);
  case network::Function::cosh: return compose({Kind::cosh}, x, order);
  case network::Function::asin: return compose({Kind::asin}, x, order);
  case network::Function::acos: return compose({Kind::acos}, x, order);
  case network::Function::atan: return compose({Kind::atan}, x, order);
  case network::Function::asinh: return compose({Kind::asinh}, x, order);
  case network::Function::acosh: return compose({Kind::acosh}, x, order);
  case network::Function::atanh: return compose({Kind::atanh}, x, order);
  case network::Function::exp: return compose({Kind::exp}, x, order);
  case network::Function::log: return compose({Kind::log}, x, order);
  case network::Function::erf: return compose({Kind::erf}, x, order);
  case network::Function::power: return compose({Kind::power, step.exponent}, x, order);
  case network::Function::positive:
  case network::Function::not_negative:
  case network::Function::is_nan:
  case network::Function::floor:
  case network::Function::round: break;
  }
  std::vector<TaylorModel> step_function(order + 1);
  step_function[0] = levels_of(step.function, x.range(), may_be_nan);
  return step_function;
}

} // namespace

EnclosedNetwork::EnclosedNetwork(std::shared_ptr<const network::Graph> graph, network::DerivativeSet channels)
    : graph_(std::move(graph)), channels_(std::move(channels)), chain_(network::chain_summands(channels_)),
      leibniz_(network::product_summands(channels_)), has_branches_(network::has_branches(*graph_)) {}

EnclosedNetwork::Models EnclosedNetwork::dense(int index, const Models& in) const {
  const network::Step& step = graph_->steps[index];
  const int channels = channels_.size();
  const int columns = count(in) / channels;
  const TaylorModel& longest = *std::max_element(
      in.begin(), in.end(), [](const auto& a, const auto& b) { return a.size() < b.size(); });
  const int terms = longest.size();
  // A sum of n products is off by at most n epsilon times the sum of their sizes, in any order.
  const double rounding = (columns + 2) * 0x1p-52;
  Table coefficients(channels * terms, columns);
  Table doubts(channels, columns);
  for (int k = 0; k < count(in); ++k) {
    for (int t = 0; t < in[k].size(); ++t)
      coefficients[k % channels * terms + t][k / channels] = in[k].coefficients[t];
    doubts[k % channels][k / channels] = in[k].remainder + rounding * in[k].absolute_sum();
  }
  Table weights(step.width, columns);
  std::copy(step.weights.begin(), step.weights.end(), weights[0]);
  const Table sums = times_transposed(weights, coefficients);
  std::transform(weights[0], weights[step.width], weights[0], [](double w) { return std::abs(w); });
  const Table remainders = times_transposed(weights, doubts);

  Models out(static_cast<std::size_t>(step.width) * channels);
  for (int k = 0; k < count(out); ++k) {
    const double* first = sums[k / channels] + k % channels * terms;
    out[k].monomials = longest.monomials;
    out[k].coefficients.assign(first, first + terms);
    out[k].remainder = rounded_up(remainders[0][k], columns + 4);
    if (!std::isfinite(out[k].remainder + out[k].absolute_sum()))
      out[k] = Interval::whole();
    if (k % channels == 0)
      out[k] = out[k] + step.bias[k / channels];
  }
  return out;
}

void EnclosedNetwork::add_element(const network::Step& step, int i, const std::vector<Models>& results,
                                  bool may_be_nan, Models& out) const {
  const int channels = channels_.size();
  const auto in = [&](int source, int channel) -> const TaylorModel& {
    return results[step.sources[source]][i * channels + channel];
  };
  const auto each = [&](const auto& formula) {
    for (int c = 0; c < channels; ++c)
      out[i * channels + c] = formula(c);
  };
  const auto add = [&](const network::Summand& summand, const TaylorModel& term) {
    TaylorModel& sum = out[i * channels + summand.target];
    sum = summand.coefficient == 1 ? sum + term : sum + summand.coefficient * term;
  };
  switch (step.kind) {
  case network::Step::Kind::affine:
    return each([&](int c) { return step.weights[i] * in(0, c) + (c == 0 ? step.bias[i] : 0); });
  case network::Step::Kind::add: return each([&](int c) { return in(0, c) + in(1, c); });
  case network::Step::Kind::subtract: return each([&](int c) { return in(0, c) - in(1, c); });
  case network::Step::Kind::gather: {
    const network::Operand& pick = step.operands[i];
    return each([&](int c) {
      return pick.step >= 0 ? results[pick.step][pick.index * channels + c] : c == 0 ? pick.constant : 0;
    });
  }
  case network::Step::Kind::choose: {
    const TaylorModel test =
        may_be_nan ? TaylorModel(Interval(0, 1)) : Arithmetic<TaylorModel>::less(0.0, in(0, 0));
    return each([&](int c) { return Arithmetic<TaylorModel>::select(test, in(1, c), in(2, c)); });
  }
  case network::Step::Kind::multiply:
    for (const network::Summand& summand : leibniz_)
      add(summand, in(0, summand.factors[0]) * in(1, summand.factors[1]));
    return;
  case network::Step::Kind::apply: {
    const std::vector<TaylorModel> derivatives =
        derivatives_of(step, in(0, 0), channels_.order(), may_be_nan);
    for (const network::Summand& summand : chain_) {
      TaylorModel term =
          summand.size == 0 ? derivatives[0] : derivatives[summand.size] * in(0, summand.factors[0]);
      for (int k = 1; k < summand.size; ++k)
        term = term * in(0, summand.factors[k]);
      add(summand, term);
    }
    return;
  }
  case network::Step::Kind::input:
  case network::Step::Kind::dense: return;
  }
}

EnclosedNetwork::Models EnclosedNetwork::operator()(Models inputs, bool may_take_nan) const {
  std::vector<Models> results;
  results.push_back(std::move(inputs));
  std::vector<bool> may_be_nan(graph_->steps.size());
  may_be_nan[0] = may_take_nan;
  for (int index = 1; index < count(graph_->steps); ++index) {
    const network::Step& step = graph_->steps[index];
    for (const int source : step.sources)
      if (may_be_nan[source] || (has_branches_ && may_hide_nan(step, results[source], channels_.size())))
        may_be_nan[index] = true;
    const bool is_dense = step.kind == network::Step::Kind::dense;
    Models out = is_dense ? dense(index, results[step.sources[0]])
                          : Models(static_cast<std::size_t>(step.width) * channels_.size());
    // What a step tests is its first source.
    const bool may_test_nan = !step.sources.empty() && may_be_nan[step.sources[0]];
    for (int i = 0; i < step.width && !is_dense; ++i)
      add_element(step, i, results, may_test_nan, out);
    results.push_back(std::move(out));
  }
  return std::move(results.back());
}

} // namespace pinncheck::enclosure
