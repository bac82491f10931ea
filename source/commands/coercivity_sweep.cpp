#include "commands/coercivity_sweep.h"

#include "commands/runs.h"
#include "plotting/plot.h"
#include "report/constants_latex.h"
#include "report/constants_report.h"
#include "study/study.h"
#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/errors.h>

#include <boost/math/tools/toms748_solve.hpp>
#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

using constants::Constants;

OperatorStudy at_value(OperatorStudy study, const Sweep& sweep, double value) {
  study.file = swept(study.file, sweep, value);
  if (sweep.is_time)
    study.request.options.time = value;
  return study;
}

/// "in h1", for the runs that have a result.
struct NormOfRuns {
  std::string text = {};

  void note(const Constants& constants) {
    if (constants.is_coercive.has_value() || !constants.levels.empty())
      text = " in " + constants.norm_name();
  }
};

std::string_view kind_of_figures(const OperatorStudy& study) {
  return study.request.elements.empty() ? "estimated" : "measured in the given space";
}

/// Adds one run. If it fails, the constants are all absent.
Constants add_run_of(const OperatorStudy& study, const report::Json& values, std::vector<LabelledRun>& runs) {
  CommandOutput run;
  if (study.request.options.at_network)
    run.warnings = study.request.options.at_network->warnings();
  Constants constants;
  try {
    const OperatorConstants found = api::requested_constants(load_problem(study.file, run), study.request);
    append(run.warnings, found.warnings);
    constants = found.details->constants;
  } catch (const ComputationError& error) {
    run.status = Status::no_answer;
    run.error = error.what();
  }
  run.json = report::constants_json(constants);
  if (!study.requirements.empty() && !run.error)
    add_requirement_checks(check_constants(study.requirements, constants), run);
  run.json["set"] = values;
  std::vector<std::string> label;
  for (const auto& [name, value] : values.items())
    label.push_back(name + " = " + study::value_text(value.get<double>()));
  runs.push_back({joined(label), run});
  return constants;
}

void finish_sweep(const OperatorStudy& study, const std::vector<LabelledRun>& runs, CommandOutput& output) {
  add_runs(runs, {}, output);
  output.files.emplace_back("table.tex",
                            report::constants_latex(output.json["runs"], !study.request.elements.empty()));
  output.problem_statement = runs.front().output.problem_statement;
  if (output.problem_statement)
    output.problem_statement->notes.push_back(
        fmt::format("This is that of the first run: {}.", runs.front().label));
}

/// A number that is positive where the operator is, or seems, coercive, and that follows alpha. Nothing where
/// alpha says no more than that it is not: it may be infinite, and the distance of a numerical range stays
/// zero.
std::optional<double> coercivity_margin(const Constants& constants) {
  const bool is_refuted = constants.is_coercive.optional() == false;
  if (!std::isfinite(constants.alpha_guess) || (is_refuted && constants.alpha_guess >= -constants.rounding))
    return std::nullopt;
  return constants.alpha_guess;
}

/// One value of a sweep at which coercivity is decided.
struct Decision {
  double value = 0;
  bool is_coercive = false;
  std::optional<double> margin = {};
};

std::optional<Decision> decision_at(double value, const Constants& constants) {
  if (!constants.is_coercive.has_value())
    return std::nullopt;
  return Decision{value, *constants.is_coercive, coercivity_margin(constants)};
}

/// The value between two of a sweep, with different verdicts, at which coercivity is lost. `tolerance` is
/// relative to their distance. Nothing if on the way alpha does not converge well enough to tell.
std::optional<double> find_threshold(OperatorStudy study, const Sweep& sweep, Decision low, Decision high,
                                     double tolerance) {
  // A few steps do where alpha crosses zero smoothly. Otherwise it bisects.
  std::uintmax_t max_steps = 120;
  study.request.effort = constants::Effort::alpha;
  study.request.n_modes.reset();
  // In place of a margin that is not known. It makes the next secant halve the bracket.
  double least_positive = (low.is_coercive ? low : high).margin.value_or(1);
  bool is_known = true;
  const auto margin_at = [&](double value) {
    const OperatorStudy one = at_value(study, sweep, value);
    const OperatorConstants found = api::requested_constants(api::load_problem(one.file), one.request);
    is_known = found.alpha || found.is_coercive.has_value();
    const double margin = coercivity_margin(found.details->constants).value_or(-least_positive);
    if (margin > 0)
      least_positive = margin;
    // A zero ends the search.
    return is_known ? margin : 0;
  };
  if (low.value > high.value)
    std::swap(low, high);
  const auto margin_of = [&](const Decision& end) {
    return end.is_coercive ? least_positive : -std::abs(end.margin.value_or(least_positive));
  };
  const auto is_narrow = [&, step = high.value - low.value](double a, double b) {
    return b - a < tolerance * step;
  };
  const auto [from, to] = boost::math::tools::toms748_solve(margin_at, low.value, high.value, margin_of(low),
                                                            margin_of(high), is_narrow, max_steps);
  const double threshold = (from + to) / 2;
  // Where alpha is linear in the value, a secant hits zero so closely that there is no verdict.
  const double offset = tolerance * (high.value - low.value);
  if (!is_known && !(margin_at(threshold - offset) * margin_at(threshold + offset) < 0))
    return std::nullopt;
  return threshold;
}

std::string count_of_coercive(const OperatorStudy& study,
                              const std::vector<std::optional<Decision>>& decisions, const NormOfRuns& norm,
                              const std::string& names) {
  const auto n_undecided = std::ranges::count_if(decisions, [](const auto& decision) { return !decision; });
  return fmt::format("The operator is coercive{} at {} of the {} values of {}{} ({}).", norm.text,
                     std::ranges::count_if(
                         decisions, [](const auto& decision) { return decision && decision->is_coercive; }),
                     decisions.size(), names,
                     n_undecided > 0 ? fmt::format(", with no verdict at {}", n_undecided) : "",
                     kind_of_figures(study));
}

/// The results on the grid of two sweeps. The second runs fastest.
class CoercivityMap {
public:
  CoercivityMap(OperatorStudy study, const std::array<Sweep, 2>& sweeps)
      : study_(std::move(study)), sweeps_(sweeps), n_columns_(count(sweeps[1].values)) {
    const auto is_on_alpha = [](const ConstantRequirement& requirement) {
      return requirement.key == "alpha";
    };
    if (std::ranges::all_of(study_.requirements, is_on_alpha))
      study_.request.effort = constants::Effort::alpha;
  }

  void run(CommandOutput& output) {
    add_grid(output);
    for (int node = 0; node < count(decisions_); ++node)
      for (const int axis : {0, 1})
        add_crossing(node, axis, output);
    report::Section edge{fmt::format("The edge of the coercive set ({})", kind_of_figures(study_)),
                         {{sweeps_[0].name, sweeps_[1].name}}};
    output.json["map"]["edge"] = report::Json::array();
    std::vector<std::pair<double, double>> points;
    for (const auto& [line, point] : crossings_)
      points.push_back(point);
    std::ranges::sort(points);
    for (const auto& [first, second] : points) {
      output.json["map"]["edge"].push_back({first, second});
      edge.rows.push_back({fmt::format("{:.5g}", first), fmt::format("{:.5g}", second)});
    }
    if (!points.empty())
      output.sections.push_back(edge);
    if (study_.request.effort == constants::Effort::alpha)
      output.warnings.emplace_back(
          "A map has alpha and its verdict alone. For the other constants, give one --sweep.");
    output.summary =
        count_of_coercive(study_, decisions_, norm_, sweeps_[0].name + " and " + sweeps_[1].name);
    output.plots = {plotting::to_figure("Map", plot())};
  }

private:
  [[nodiscard]] std::array<double, 2> values_at(int node) const {
    return {sweeps_[0].values[node / n_columns_], sweeps_[1].values[node % n_columns_]};
  }

  void add_grid(CommandOutput& output) {
    report::Section table{"", {{fmt::format("{} \\ {}", sweeps_[0].name, sweeps_[1].name)}}};
    for (const double value : sweeps_[1].values)
      table.rows[0].push_back(fmt::format("{:g}", value));
    report::Json verdicts = report::Json::array();
    std::vector<LabelledRun> runs;
    for (const double first : sweeps_[0].values) {
      table.rows.push_back({fmt::format("{:g}", first)});
      verdicts.push_back(report::Json::array());
      for (const double second : sweeps_[1].values) {
        const Constants constants =
            add_run_of(at_value(at_value(study_, sweeps_[0], first), sweeps_[1], second),
                       {{sweeps_[0].name, first}, {sweeps_[1].name, second}}, runs);
        norm_.note(constants);
        decisions_.push_back(decision_at(0, constants));
        table.rows.back().push_back(report::figure(report::value_of(constants.alpha)));
        verdicts.back().push_back(report::verdict_json(constants.is_coercive));
      }
    }
    finish_sweep(study_, runs, output);
    table.title = fmt::format("alpha{} ({})", norm_.text, kind_of_figures(study_));
    output.sections = {table};
    output.json["map"] = {{"names", report::Json::array({sweeps_[0].name, sweeps_[1].name})},
                          {"values", {sweeps_[0].values, sweeps_[1].values}},
                          {"coercive", verdicts}};
  }

  /// Along the grid line from a node to the next along an axis.
  void add_crossing(int node, int axis, CommandOutput& output) {
    // Relative to the step: finer than the picture shows.
    constexpr double tolerance = 1e-4;
    const int next = node + (axis == 0 ? n_columns_ : 1);
    if (next >= count(decisions_) || (axis == 1 && next % n_columns_ == 0))
      return;
    std::optional<Decision> from = decisions_[node];
    std::optional<Decision> to = decisions_[next];
    if (!from || !to || from->is_coercive == to->is_coercive)
      return;
    std::array<double, 2> point = values_at(node);
    from->value = point[axis];
    to->value = values_at(next)[axis];
    const std::optional<double> value = find_threshold(at_value(study_, sweeps_[1 - axis], point[1 - axis]),
                                                       sweeps_[axis], *from, *to, tolerance);
    if (!value) {
      output.warnings.push_back(fmt::format("At {} = {:g}, coercivity is lost between {} = {:g} and {:g}, "
                                            "but alpha does not converge well enough to say where.",
                                            sweeps_[1 - axis].name, point[1 - axis], sweeps_[axis].name,
                                            from->value, to->value));
      return;
    }
    point[axis] = *value;
    crossings_[{node, axis}] = {point[0], point[1]};
  }

  /// The edge joins the two crossings of each cell of the grid that has just two.
  [[nodiscard]] plotting::Plot plot() const {
    using Style = plotting::Series::Style;
    plotting::Series coercive{"coercive", Style::dots};
    plotting::Series not_coercive{"not coercive", Style::dots};
    plotting::Series edge{"the edge", Style::marked};
    for (int node = 0; node < count(decisions_); ++node) {
      if (const std::optional<Decision>& decision = decisions_[node])
        (decision->is_coercive ? coercive : not_coercive)
            .points.emplace_back(values_at(node)[0], values_at(node)[1]);
      std::vector<std::pair<double, double>> found;
      for (const std::pair<int, int>& line :
           {std::pair{node, 0}, {node, 1}, {node + n_columns_, 1}, {node + 1, 0}})
        if (crossings_.contains(line) && (line.first != node + 1 || line.first % n_columns_ != 0))
          found.push_back(crossings_.at(line));
      for (int k = 0; k < count(found); ++k) {
        edge.points.push_back(found[k]);
        if (count(found) != 2 || k == 1)
          edge.points.emplace_back(NAN, NAN);
      }
    }
    return {.title = "Coercivity" + norm_.text,
            .x_label = sweeps_[0].name,
            .y_label = sweeps_[1].name,
            .x_scale = plotting::Scale::by_spacing,
            .y_scale = plotting::Scale::by_spacing,
            .series = {coercive, not_coercive, edge}};
  }

  OperatorStudy study_;
  const std::array<Sweep, 2>& sweeps_;
  int n_columns_;
  NormOfRuns norm_;
  /// One for each node. Their `value` is not set.
  std::vector<std::optional<Decision>> decisions_;
  /// By the first node of a grid line and its axis.
  std::map<std::pair<int, int>, std::pair<double, double>> crossings_;
};

} // namespace

void run_coercivity_sweep(const OperatorStudy& study, const Sweep& sweep, CommandOutput& output) {
  // Relative to the step. It is about the accuracy of alpha itself.
  const double tolerance = study.request.elements.empty() ? 1e-5 : 1e-9;
  report::Section table{study.request.elements.empty() ? "Sweep (estimated, but for the proven lower bound)"
                                                       : "Sweep (measured in the given space)",
                        {{sweep.name, "alpha", "lower", "continuity", "inf-sup", "coercive"}}};
  plotting::Plot plot{.title = "Constants over the sweep",
                      .x_label = sweep.name,
                      .y_label = "constant",
                      .x_scale = plotting::Scale::by_spacing,
                      .y_scale = plotting::Scale::automatic,
                      .series = {{fmt::format("alpha ({})", kind_of_figures(study))},
                                 {fmt::format("inf-sup ({})", kind_of_figures(study))}}};
  NormOfRuns norm;
  std::vector<std::optional<Decision>> decisions;
  std::vector<LabelledRun> runs;
  for (const double value : sweep.values) {
    const Constants constants = add_run_of(at_value(study, sweep, value), {{sweep.name, value}}, runs);
    norm.note(constants);
    plot.series[0].points.emplace_back(value, report::value_of(constants.alpha).value_or(NAN));
    plot.series[1].points.emplace_back(value, report::value_of(constants.inf_sup).value_or(NAN));
    table.rows.push_back({fmt::format("{:g}", value), report::figure(report::value_of(constants.alpha), 6),
                          report::figure(report::printable_lower(constants), 7),
                          report::figure(report::value_of(constants.continuity)),
                          report::figure(report::value_of(constants.inf_sup)),
                          report::answer(constants.is_coercive)});
    decisions.push_back(decision_at(value, constants));
  }
  finish_sweep(study, runs, output);

  std::vector<double> thresholds;
  std::optional<Decision> previous;
  for (const std::optional<Decision>& decision : decisions) {
    if (!decision)
      continue;
    if (previous && previous->is_coercive != decision->is_coercive) {
      const bool holds_above = decision->is_coercive == (decision->value > previous->value);
      if (const std::optional<double> value = find_threshold(study, sweep, *previous, *decision, tolerance)) {
        thresholds.push_back(*value);
        table.notes.push_back(fmt::format("Coercivity is lost at {} = {:.{}g} ({}). It holds {} that.",
                                          sweep.name, *value, study.request.elements.empty() ? 5 : 6,
                                          kind_of_figures(study), holds_above ? "above" : "below"));
      } else {
        output.warnings.push_back(fmt::format("Coercivity is lost between {} = {:g} and {:g}, but alpha does "
                                              "not converge well enough to say where.",
                                              sweep.name, previous->value, decision->value));
      }
    }
    previous = decision;
  }
  output.json["sweep"] = {{"name", sweep.name}, {"values", sweep.values}, {"coercivity_lost_at", thresholds}};
  output.summary = count_of_coercive(study, decisions, norm, sweep.name);
  output.sections = {table};
  output.plots = {plotting::to_figure("Sweep", plot)};
}

void run_coercivity_map(const OperatorStudy& study, const std::array<Sweep, 2>& sweeps,
                        CommandOutput& output) {
  CoercivityMap(study, sweeps).run(output);
}

} // namespace pinncheck::commands
