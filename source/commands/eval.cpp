#include "commands/command.h"
#include "network/evaluator.h"
#include "network_files/network_file.h"
#include "support/csv.h"
#include "support/errors.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// The full tensor of one output's derivatives at one point, from `prefix` on to `order` indices.
Json tensor(const Table& jets, int first_row, int point, int inputs, int order, const Partial& prefix = {}) {
  if (count(prefix) == order)
    return jets[first_row + partial_position(inputs, prefix)][point];
  Json entries = Json::array();
  for (int i = 0; i < inputs; ++i)
    entries.push_back(tensor(jets, first_row, point, inputs, order, with_variable(prefix, i)));
  return entries;
}

Section jets_section(const Table& points, const Table& jets, const std::vector<Partial>& partials) {
  const auto input = [&](int i) {
    return points.rows() <= 3 ? std::string(1, static_cast<char>('x' + i)) : fmt::format("[{}]", i);
  };
  Section section{"Values of the network", {{}}};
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

Outcome eval(const EvalOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    const Network network = load_network(options.network, options.activation, {}, findings);
    const int inputs = network.program->inputs();
    if (options.order < 0 || options.order > highest_order || std::pow(inputs, options.order) > 1e5)
      throw InputError(
          fmt::format("--order {}: it must be from 0 to {}, and give at most 100000 derivatives.",
                      options.order, highest_order));
    std::vector<PointRow> rows;
    parallel::together([&] { rows = read_points(options.points, inputs, {}, &findings.warnings); });
    Table points(inputs, count(rows));
    for (int q = 0; q < count(rows); ++q)
      for (int i = 0; i < inputs; ++i)
        points[i][q] = rows[q].coordinates[i];

    const std::vector<Partial> partials = partials_up_to(inputs, options.order);
    const Table jets = evaluate_at(network.program, {partials}, points);
    constexpr std::array keys{"values", "gradients", "hessians", "third", "fourth"};
    for (int order = 0; order <= options.order; ++order)
      for (int q = 0; q < count(rows); ++q)
        for (int output = 0; output < network.program->outputs(); ++output)
          findings.json[keys.at(order)][q].push_back(
              tensor(jets, output * count(partials), q, inputs, order));
    findings.sections = {jets_section(points, jets, partials)};
    if (const double* bad =
            std::find_if(jets[0], jets[jets.rows()], [](double x) { return !std::isfinite(x); });
        bad != jets[jets.rows()])
      findings.warnings.push_back(
          fmt::format("{}:{}: the network or a derivative is NaN or infinite at this point.",
                      options.points.string(), rows[(bad - jets[0]) % count(rows)].line));
  });
}

} // namespace pinncheck
