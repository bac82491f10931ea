#include "commands/command.h"
#include "io/networks/network_file.h"
#include "io/tables/csv.h"
#include "network/evaluator.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"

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

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Outcome eval(const EvalOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    const network::Network network = commands::load_network(options.network, options.activation, {}, output);
    const int inputs = network.graph->inputs();
    if (options.order < 0 || options.order > network::highest_order || std::pow(inputs, options.order) > 1e5)
      throw InputError(
          fmt::format("--order {}: it must be from 0 to {}, and give at most 100000 derivatives.",
                      options.order, network::highest_order));
    std::vector<io::PointRow> rows;
    parallel::together([&] { rows = io::read_points(options.points, inputs, {}, &output.warnings); });
    Table points(inputs, count(rows));
    for (int q = 0; q < count(rows); ++q)
      for (int i = 0; i < inputs; ++i)
        points[i][q] = rows[q].coordinates[i];

    const std::vector<Partial> partials = partials_up_to(inputs, options.order);
    const Table jets = network::evaluate_at(network.graph, {partials}, points);
    constexpr std::array keys{"values", "gradients", "hessians", "third", "fourth"};
    for (int order = 0; order <= options.order; ++order)
      for (int q = 0; q < count(rows); ++q)
        for (int k = 0; k < network.graph->outputs(); ++k)
          output.json[keys.at(order)][q].push_back(
              commands::tensor(jets, k * count(partials), q, inputs, order));
    output.sections = {commands::jets_section(points, jets, partials)};
    if (const double* bad =
            std::find_if(jets[0], jets[jets.rows()], [](double x) { return !std::isfinite(x); });
        bad != jets[jets.rows()])
      output.warnings.push_back(
          fmt::format("{}:{}: the network or a derivative is NaN or infinite at this point.",
                      options.points.string(), rows[(bad - jets[0]) % count(rows)].line));
  });
}

} // namespace pinncheck
