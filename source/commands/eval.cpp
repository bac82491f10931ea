#include "commands/command.h"
#include "io/tables/csv.h"
#include "network/evaluator.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

/// The full tensor of one output's derivatives at one point, from `prefix` on to `order` indices.
report::Json tensor(const Table& jets, int first_row, int point, int inputs, int order,
                    const Partial& prefix = {}) {
  if (count(prefix) == order)
    return jets[first_row + partial_position(inputs, prefix)][point];
  report::Json entries = report::Json::array();
  for (int i = 0; i < inputs; ++i)
    entries.push_back(tensor(jets, first_row, point, inputs, order, with_variable(prefix, i)));
  return entries;
}

report::Section jets_section(const Table& points, const Table& jets, const std::vector<Partial>& partials) {
  const auto input = [&](int i) {
    return points.rows() <= 3 ? std::string(1, static_cast<char>('x' + i)) : fmt::format("[{}]", i);
  };
  report::Section section{"Values of the network", {{}}};
  for (int i = 0; i < points.rows(); ++i)
    section.rows[0].push_back(input(i));
  for (int row = 0; row < jets.rows(); ++row) {
    const Partial& partial = partials[row % partials.size()];
    section.rows[0].push_back(fmt::format("out[{}]{}", row / partials.size(), partial.empty() ? "" : "_"));
    for (const int i : partial)
      section.rows[0].back() += input(i);
  }
  for (int q = 0; q < points.points(); ++q) {
    std::vector<std::string>& cells = section.rows.emplace_back();
    for (const Table* table : {&points, &jets})
      for (int row = 0; row < table->rows(); ++row)
        cells.push_back(fmt::format("{:.12g}", (*table)[row][q]));
  }
  return section;
}

/// `jets` has a row for each partial of each output, and a column for each point.
void add_jets(const Table& jets, int n_inputs, int max_order, CommandOutput& output) {
  constexpr std::array keys{"values", "gradients", "hessians", "third", "fourth"};
  const int n_partials = count(partials_up_to(n_inputs, max_order));
  for (int order = 0; order <= max_order; ++order)
    for (int q = 0; q < jets.points(); ++q)
      for (int first_row = 0; first_row < jets.rows(); first_row += n_partials)
        output.json[keys.at(order)][q].push_back(tensor(jets, first_row, q, n_inputs, order));
}

void run_eval(const EvalOptions& options, CommandOutput& output) {
  // Of one output at one point, since JSON holds the full tensors.
  constexpr int max_derivatives = 100'000;
  const Network network = load_network(options.network, options.activation, {}, output);
  const int n_inputs = network.n_inputs();
  if (options.order < 0 || options.order > network::highest_order ||
      std::pow(n_inputs, options.order) > max_derivatives)
    throw InputError(fmt::format("--order {}: it must be from 0 to {}, and give at most {} derivatives.",
                                 options.order, network::highest_order, max_derivatives));
  std::vector<io::PointRow> rows;
  parallel::together([&] { rows = io::read_points(options.points, n_inputs, {}, &output.warnings); });
  Table points(n_inputs, count(rows));
  for (int q = 0; q < count(rows); ++q)
    for (int i = 0; i < n_inputs; ++i)
      points[i][q] = rows[q].coordinates[i];

  const std::vector<Partial> partials = partials_up_to(n_inputs, options.order);
  const Table jets = network::evaluate_at(network.data().network.graph, {partials}, points);
  add_jets(jets, n_inputs, options.order, output);
  output.sections = {jets_section(points, jets, partials)};
  const double* end = jets[jets.rows()];
  const double* not_finite = std::find_if(jets[0], end, [](double x) { return !std::isfinite(x); });
  if (not_finite != end)
    output.warnings.push_back(
        fmt::format("{}:{}: the network or a derivative is NaN or infinite at this point.",
                    options.points.string(), rows[(not_finite - jets[0]) % count(rows)].line));
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::eval(const EvalOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_eval, options));
}
