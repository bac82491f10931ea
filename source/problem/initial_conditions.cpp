#include "problem/initial_conditions.h"

#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>
#include <pinncheck/errors.h>

#include <algorithm>
#include <cmath>

namespace pinncheck::problem {
namespace {

double read_instant(Scope& scope, const SourceText& source) {
  const Tensor value = scope.expression(source);
  if (value.rank() != 0 || !value.entries[0].is_constant())
    fail_in(source, "the ends of 'time' must be numbers, or formulas in constants such as \"2*pi\".");
  return value.entries[0].value();
}

/// The key in [initial] of a field's time derivative of this order: "u", or "u_t".
std::string key_of(const Field& unknown, int order) {
  return order == 0 ? unknown.name : unknown.name + "_" + std::string(order, 't');
}

int time_order_of(const Field& unknown, const Problem& problem) {
  int order = 0;
  for (const Symbol& symbol : field_symbols(problem.residuals()))
    if (unknown.has_component(symbol.index))
      order = std::max(order, time_order(symbol, problem.variables()));
  return order;
}

void check_is_needed(const NamedText& entry, const Problem& problem, const std::vector<std::string>& needed) {
  if (contains(needed, entry.name))
    return;
  for (const Field& unknown : problem.fields())
    for (int order = 0; order <= max_time_order; ++order)
      if (entry.name == key_of(unknown, order))
        throw InputError(
            fmt::format("{}: the initial condition on {} is surplus: no equation holds {}, so the equations "
                        "themselves decide it. Remove it from [initial].",
                        entry.source.place, entry.name, key_of(unknown, order + 1)));
  const std::string advice = needed.empty()
                                 ? " This problem takes none."
                                 : suggestion(entry.name, needed) + " Give " + joined(needed) + ".";
  throw InputError(fmt::format("{}: '{}' in [initial] is no field, and no time derivative of one.{}",
                               entry.source.place, entry.name, advice));
}

/// Reads the condition on one time derivative of a field, and lists it. Returns its values.
Exprs add_initial_condition(const Field& unknown, int order, const Problem& problem, Scope& scope,
                            Evolution& evolution) {
  const std::string key = key_of(unknown, order);
  const NamedText* entry = find_named(problem.file.initial, key);
  if (entry == nullptr)
    throw InputError(fmt::format("{0}: the initial condition on {1} is missing: an equation holds {2}. Add "
                                 "{1} = \"...\" to [initial].",
                                 problem.file.time.value()[0].place, key, key_of(unknown, order + 1)));
  const Exprs values = read_components(scope, entry->source, unknown, "the initial " + key);
  Condition condition{
      .source = {key + " = " + entry->source.text, entry->source.place}, .part = key, .residual = {}};
  for (int k = 0; k < unknown.size; ++k)
    condition.residual.push_back(field(unknown.first + k, Partial(order, problem.dim())) -
                                 at_time(values[k], evolution.span.start));
  evolution.initial_conditions.push_back(condition);
  return at_time(values, evolution.span.start);
}

} // namespace

TimeSpan read_span(const std::array<SourceText, 2>& ends, Scope& scope) {
  // Relative to the times themselves. A shorter interval leaves its steps too few digits.
  constexpr double min_relative_duration = 1e-7;
  // Squares of rates, and their integrals, stay within the range of a double between these.
  constexpr double min_duration = 1e-30;
  constexpr double max_duration = 1e30;
  const TimeSpan span{read_instant(scope, ends[0]), read_instant(scope, ends[1])};
  if (!(span.end > span.start))
    throw InputError(fmt::format("{}: 'time' ends at {:g}, which is not after its start at {:g}. Write the "
                                 "start first, as in time = [0, 1].",
                                 ends[0].place, span.end, span.start));
  if (span.duration() < min_relative_duration * std::abs(span.start))
    throw InputError(fmt::format("{}: 'time' is too short to be resolved in double precision, given that it "
                                 "starts at {:g}. Shift the time so that it starts at 0.",
                                 ends[0].place, span.start));
  if (span.duration() < min_duration || span.duration() > max_duration)
    throw InputError(fmt::format(
        "{}: the length of the interval 'time' must lie between {:g} and {:g}. Choose another unit of time.",
        ends[0].place, min_duration, max_duration));
  return span;
}

void add_evolution(Problem& problem, Scope& scope) {
  Evolution evolution{.span = read_span(problem.file.time.value(), scope)};
  std::vector<std::string> needed;
  for (const Field& unknown : problem.fields()) {
    const int order = time_order_of(unknown, problem);
    evolution.time_orders.insert(evolution.time_orders.end(), unknown.size, order);
    for (int lower = 0; lower < order; ++lower)
      needed.push_back(key_of(unknown, lower));
  }
  for (const NamedText& entry : problem.file.initial)
    check_is_needed(entry, problem, needed);

  for (const Field& unknown : problem.fields()) {
    const auto values_of = [&](int order) {
      if (order >= evolution.time_orders[unknown.first])
        return Exprs(unknown.size);
      return add_initial_condition(unknown, order, problem, scope, evolution);
    };
    append(problem.initial, values_of(0));
    append(evolution.initial_rates, values_of(1));
  }
  problem.evolution = evolution;
}

Exprs initial_data(const ProblemFile& file, Scope& scope) {
  Exprs data;
  if (file.time)
    for (const NamedText& entry : file.initial)
      append(data, scope.expression(entry.source).entries);
  return data;
}

} // namespace pinncheck::problem
