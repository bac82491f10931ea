#include "reference/time_warnings.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck::reference {
namespace {

using Samples = std::vector<mesh::MappedPoints>;

Samples samples_in_space(const problem::Problem& problem) {
  return problem::sample_points(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh));
}

double largest_magnitude(const Table& table) {
  return std::accumulate(table[0], table[table.rows()], 0.0,
                         [](double a, double b) { return std::fmax(a, std::abs(b)); });
}

double root_mean_square(const problem::Formula& formula, const Samples& samples) {
  double sum = 0;
  double n_points = 0;
  for (const mesh::MappedPoints& points : samples) {
    const Table values = formula(points);
    sum += std::inner_product(values[0], values[values.rows()], values[0], 0.0);
    n_points += points.size();
  }
  return std::sqrt(sum / n_points);
}

std::optional<std::string> input_order_warning(const problem::Problem& problem,
                                               const problem::Ansatz& ansatz) {
  // Every order is tried, so the inputs must be few.
  constexpr int max_inputs = 4;
  // Another order fits far better if it leaves this fraction of the misfit. A misfit below the second
  // fraction of the network's values is small anyway.
  constexpr double far_better = 0.3;
  constexpr double small_misfit = 0.01;
  const problem::Evolution& evolution = problem.evolution.value();
  if (count(ansatz.inputs) > max_inputs || evolution.initial_conditions.empty())
    return std::nullopt;
  const Samples at_start = problem::at_time(samples_in_space(problem), evolution.span.start);
  const auto misfit_of = [&](const problem::Ansatz& candidate) {
    return root_mean_square(problem::Formula(candidate, evolution.initial_residuals()), at_start);
  };
  const double given_misfit = misfit_of(ansatz);
  const double size =
      root_mean_square(problem::Formula(ansatz, problem::all_components(problem.components())),
                       problem::sample_points(problem, mesh::all_coarse_cells(problem.coarse_mesh)));
  if (!(given_misfit > small_misfit * size))
    return std::nullopt;

  double best_misfit = far_better * given_misfit;
  std::vector<int> best_order;
  std::vector<int> order(ansatz.inputs.size());
  std::iota(order.begin(), order.end(), 0);
  while (std::ranges::next_permutation(order).found) {
    problem::Ansatz candidate = ansatz;
    for (int k = 0; k < count(order); ++k)
      candidate.inputs[k] = ansatz.inputs[order[k]];
    if (const double misfit = misfit_of(candidate); misfit < best_misfit) {
      best_misfit = misfit;
      best_order = order;
    }
  }
  if (best_order.empty())
    return std::nullopt;
  std::vector<std::string> quoted;
  // As they were typed, so that a definition does not turn into its present value.
  const std::vector<SourceText>& typed = problem.file.network.inputs;
  for (const int k : best_order)
    quoted.push_back(fmt::format("\"{}\"", typed.size() == order.size()
                                               ? typed[k].text
                                               : to_text(ansatz.inputs[k], problem.vocabulary)));
  return fmt::format(
      "The inputs of {} seem to be swapped: it misses the initial values by {:.2g} in the mean, but only by "
      "{:.2g} with inputs = [{}]. If it was trained so, write that under [network]. If not, an output "
      "transform may be missing there.",
      ansatz.name, given_misfit, best_misfit, joined(quoted));
}

} // namespace

std::vector<TimeJump> jumps_in_time(const problem::Problem& problem, const problem::Ansatz& ansatz) {
  const problem::Evolution& evolution = problem.evolution.value();
  const std::vector<TimeSpan> spans = problem::smooth_spans(ansatz.formulas(), evolution.span);
  std::vector<TimeJump> jumps;
  if (spans.size() == 1)
    return jumps;
  const Samples in_space = samples_in_space(problem);
  for (const problem::Condition& condition : evolution.initial_conditions) {
    Exprs rows;
    for (const Symbol& symbol : symbols_of(condition.residual, Symbol::Kind::field))
      rows.emplace_back(symbol);
    const problem::Formula formula(ansatz, rows);
    double largest = 0;
    for (const mesh::MappedPoints& points :
         problem::sample_points(problem, mesh::all_coarse_cells(problem.coarse_mesh)))
      largest = std::max(largest, largest_magnitude(formula(points)));
    for (int k = 1; k < count(spans); ++k) {
      double size = 0;
      for (const mesh::MappedPoints& points : in_space)
        size = std::max(size, largest_magnitude(formula(mesh::at_time(points, spans[k].start)) -
                                                formula(mesh::at_time(points, spans[k - 1].end))));
      if (size > 0)
        jumps.push_back({condition.part, spans[k].start, size, size / largest});
    }
  }
  return jumps;
}

std::vector<std::string> time_warnings(const problem::Problem& problem, const problem::Ansatz& ansatz) {
  // Below this, a jump is the rounding of branches that agree.
  constexpr double rounding = 1e-9;
  std::vector<std::string> warnings;
  if (const std::optional<std::string> warning = input_order_warning(problem, ansatz))
    warnings.push_back(*warning);
  std::vector<TimeJump> jumps = jumps_in_time(problem, ansatz);
  std::erase_if(jumps, [](const TimeJump& jump) { return jump.relative_size < rounding; });
  if (!jumps.empty()) {
    const TimeJump& largest = *std::ranges::max_element(jumps, {}, &TimeJump::relative_size);
    warnings.push_back(
        fmt::format("The network jumps in time: its {} by about {:.2g} at t = {:.5g}{}. The equations' "
                    "residuals do not see that.",
                    largest.name, largest.size, largest.time,
                    jumps.size() > 1 ? fmt::format(", the largest of {} jumps", jumps.size()) : ""));
  }
  return warnings;
}

} // namespace pinncheck::reference
