#include "forms/face_plan.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

using Row = LinearConditions<double>::Row;

/// Directions this close count as the same. A mesh's normals are seldom better.
constexpr double tolerance = 1e-7;

double norm(const Row& row) {
  return std::sqrt(LinearConditions<double>::inner(row, row));
}

bool holds_multiplier(Expr residual, const DivergenceForm& form, std::size_t order) {
  const std::vector<Symbol> symbols = symbols_of({residual}, Symbol::Kind::field);
  return std::any_of(symbols.begin(), symbols.end(), [&](const Symbol& symbol) {
    return form.roles[symbol.index] == Role::multiplier && symbol.partial.size() == order;
  });
}

bool is_on_multiplier_alone(Expr residual, const DivergenceForm& form) {
  return holds_multiplier(residual, form, 0) && !residual.has(uses::field_derivative);
}

/// The tangential part of the normal derivative of the vector whose flux holds a multiplier.
Exprs outflow_rows(const DivergenceForm& form) {
  const int dim = count(form.flux[0]);
  Exprs slopes;
  Exprs normals;
  for (int axis = 0; axis < dim; ++axis) {
    const auto carrier = std::find_if(form.flux.begin(), form.flux.end(), [&](const Exprs& flux) {
      return holds_multiplier(flux[axis], form, 0);
    });
    if (carrier == form.flux.end())
      return {};
    Expr slope;
    for (int j = 0; j < dim; ++j)
      slope = slope + field(static_cast<int>(carrier - form.flux.begin()), {j}) * normal(j);
    slopes.push_back(slope);
    normals.push_back(normal(axis));
  }
  Exprs rows;
  for (int axis = 0; axis < dim; ++axis)
    rows.push_back(slopes[axis] - normals[axis] * dot(slopes, normals));
  return rows;
}

/// A row at one point, in the generic state.
struct Reading {
  /// As a condition on the values, and as one on the fluxes. `size` is that of the terms in `value`.
  Row on_values;
  Row on_fluxes;
  double size = 0;
  /// How strongly it depends on any derivative or multiplier, and how much of that the fluxes account for.
  double slope = 0;
  double matched = 0;
};

Tape reading_tape(const ConditionRow& row, const DivergenceForm& form) {
  const int dim = count(form.flux[0]);
  Exprs rows;
  Expr slope;
  Expr matched;
  for (int c = 0; c < form.components(); ++c) {
    rows.push_back(derivative(row.residual, field(c)));
    for (int axis = 0; axis < dim; ++axis)
      slope = slope + call(Op::abs, derivative(row.residual, field(c, {axis})));
    if (form.roles[c] == Role::multiplier) {
      slope = slope + call(Op::abs, rows.back());
      for (int k = 0; k < form.components(); ++k)
        matched = matched + call(Op::abs, row.match.direction[k] * derivative(form.normal_flux(k), field(c)));
    }
    matched =
        matched + call(Op::abs, row.match.direction[c] * by_normal_derivative(form.normal_flux(c), c, dim));
  }
  append(rows, row.match.direction);
  append(rows, {-at_zero_fields(row.residual), row.match.value, magnitude(row.residual), slope, matched});
  return Tape(rows);
}

Reading read(const Tape& tape, const mesh::MappedPoints& at, int n) {
  const Table table = problem::evaluate(tape, at, problem::generic_state(at, n));
  const double* x = table[0];
  const double* rest = table[2 * n];
  return {{{x, x + n}, rest[0]}, {{x + n, rest}, rest[1]}, rest[2], rest[3], rest[4]};
}

} // namespace

class FacePlanner::Sorter {
public:
  Sorter(const FacePlanner& planner, const mesh::MappedPoints& at)
      : planner_(planner), form_(planner.form_), at_(at) {
    for (const Tape& tape : planner.tapes_)
      readings_.push_back(read(tape, at, form_.components()));
  }

  FacePlan run() {
    for (const bool essential : {true, false})
      for (int first = 0, end = 0; first < count(readings_); first = end) {
        std::vector<int> group;
        for (; end < count(readings_) && row(end).condition == row(first).condition; ++end)
          if ((readings_[end].slope == 0) == essential)
            group.push_back(end);
        take_all(group, essential);
      }
    check_edge_fields();
    for (int c = 0; c < form_.components(); ++c)
      if (form_.roles[c] != Role::multiplier &&
          norm(fluxes_.remainder(values_.remainder(flux_direction(c)))) > 1e-4)
        plan_.has_free_flux = true;
    return plan_;
  }

private:
  [[nodiscard]] const ConditionRow& row(int index) const { return planner_.rows_[index]; }

  [[noreturn]] void fail(int index, const std::string& message) const {
    fail_in(planner_.conditions_.all[row(index).condition].source,
            fmt::format("on the face at {}, {}", describe(at_.x[0], at_.dim), message));
  }

  [[noreturn]] void conflict(int index) const {
    std::vector<std::string> others;
    for (const auto* imposed : {&plan_.essential, &plan_.natural})
      for (const int other : *imposed) {
        const SourceText& source = planner_.conditions_.all[row(other).condition].source;
        if (const auto text = fmt::format("'{}' ({})", source.text, source.place); !contains(others, text))
          others.push_back(text);
      }
    fail(index,
         fmt::format("this condition conflicts with {}. Narrow 'on' or 'where' so that one holds there, or "
                     "list one under 'checks'.",
                     joined(others, " and ")));
  }

  /// The unit vector of a component, less the normal part that a curl's flux never has.
  [[nodiscard]] Row flux_direction(int c) const {
    Row result{std::vector<double>(form_.components())};
    result.direction[c] = 1;
    const auto found = std::find(form_.curl_components.begin(), form_.curl_components.end(), c);
    const int axis = static_cast<int>(found - form_.curl_components.begin()) % at_.dim;
    for (int i = 0; i < at_.dim && found != form_.curl_components.end(); ++i)
      result.direction[c - axis + i] -= at_.normal[0][axis] * at_.normal[0][i];
    return result;
  }

  /// Takes the rows of one condition, at each turn the one that says most: cross(n, E) has a spare row.
  void take_all(std::vector<int> group, bool essential) {
    const auto news = [&](int index) {
      return norm(essential ? values_.remainder(readings_[index].on_values)
                            : fluxes_.remainder(readings_[index].on_fluxes));
    };
    double strongest = 0;
    for (const int index : group)
      strongest = std::max(strongest, essential ? norm(readings_[index].on_values) : readings_[index].slope);
    for (bool is_first = true; !group.empty(); is_first = false) {
      const auto best =
          std::max_element(group.begin(), group.end(), [&](int a, int b) { return news(a) < news(b); });
      const int index = *best;
      group.erase(best);
      if (essential && norm(readings_[index].on_values) > tolerance * tolerance * strongest)
        take_essential(index, is_first ? 0 : strongest);
      else if (!essential && readings_[index].slope > tolerance * strongest)
        take_natural(index);
    }
  }

  void take_essential(int index, double sibling_size) {
    const Reading& reading = readings_[index];
    if (!is_affine(row(index).residual))
      fail(index, "this condition is not linear in the field. Solve it for the field, as in \"u = 1\".");
    const Row rest = values_.remainder(reading.on_values);
    if (norm(rest) > tolerance * std::max(norm(reading.on_values), tolerance * sibling_size)) {
      values_.add(reading.on_values);
      plan_.essential.push_back(index);
    } else if (std::abs(rest.value) > tolerance * std::max(reading.size, sibling_size)) {
      conflict(index);
    }
  }

  void take_natural(int index) {
    const Reading& reading = readings_[index];
    const Row& own = reading.on_fluxes;
    const bool is_optional = row(index).condition < 0;
    const bool fixes_flux =
        reading.matched > tolerance * reading.slope && !holds_multiplier(row(index).residual, form_, 1);
    const bool is_free = norm(values_.remainder(own)) > (1 - tolerance) * norm(own);
    const Row rest = fluxes_.remainder(own);
    if (fixes_flux && is_free && norm(rest) > tolerance * norm(own)) {
      fluxes_.add(own);
      plan_.natural.push_back(index);
    } else if (is_optional || (fixes_flux && is_free && std::abs(rest.value) <= tolerance * reading.size)) {
      return;
    } else if (is_on_multiplier_alone(row(index).residual, form_) && !is_free) {
      plan_.gauges.push_back(index);
    } else if (form_.has(Role::multiplier) && (is_free || !fixes_flux)) {
      plan_.surplus.push_back(index);
    } else if (fixes_flux) {
      conflict(index);
    } else {
      refuse_unmatched(index);
    }
  }

  [[noreturn]] void refuse_unmatched(int index) const {
    std::vector<std::string> fluxes;
    fluxes.reserve(form_.components());
    for (int c = 0; c < form_.components(); ++c)
      fluxes.push_back(to_text(form_.normal_flux(c), planner_.vocabulary_));
    fail(index,
         fmt::format("the derivatives in this condition are no multiple of the flux through the face, so "
                     "it cannot be imposed. Write it with that flux, which is {}, or list it under 'checks'.",
                     joined(fluxes, "; ")));
  }

  /// Edge elements take the whole tangential part of a vector or none, and never the normal part.
  void check_edge_fields() {
    for (const Block& block : form_.blocks) {
      if (block.role != Role::edge)
        continue;
      double free = 0;
      for (int c = block.first; c < block.first + block.size; ++c)
        free += std::pow(norm(values_.remainder(flux_direction(c))), 2);
      const auto on_block = std::find_if(plan_.essential.begin(), plan_.essential.end(), [&](int index) {
        const auto first = readings_[index].on_values.direction.begin() + block.first;
        return std::any_of(first, first + block.size, [](double x) { return x != 0; });
      });
      if (free > tolerance && on_block != plan_.essential.end())
        fail(*on_block,
             "a curl-curl field takes its whole tangential part as a condition, and no other value. "
             "Write cross(n, E) = ..., and list the rest under 'checks'.");
    }
  }

  const FacePlanner& planner_;
  const DivergenceForm& form_;
  const mesh::MappedPoints& at_;
  std::vector<Reading> readings_;
  LinearConditions<double> values_;
  LinearConditions<double> fluxes_;
  FacePlan plan_;
};

FacePlanner::FacePlanner(const std::vector<int>& chosen, const problem::Conditions& conditions,
                         const DivergenceForm& form, const Vocabulary& vocabulary)
    : conditions_(conditions), form_(form), vocabulary_(vocabulary) {
  const auto add = [&](int condition, const Exprs& residuals) {
    for (const Expr residual : residuals) {
      rows_.push_back({condition, residual, match_flux(residual, form)});
      tapes_.push_back(reading_tape(rows_.back(), form));
    }
  };
  for (const int condition : chosen)
    if (!conditions.all[condition].is_check)
      add(condition, conditions.all[condition].residual);
  if (std::any_of(rows_.begin(), rows_.end(),
                  [&](const auto& row) { return is_on_multiplier_alone(row.residual, form); }))
    add(-1, outflow_rows(form));
}

FacePlan FacePlanner::plan(const mesh::MappedPoints& at) const {
  return Sorter(*this, at).run();
}

} // namespace pinncheck::forms
