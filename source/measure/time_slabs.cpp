#include "measure/time_slabs.h"

#include "expression/calculus.h"
#include "expression/interval_arithmetic.h"
#include "expression/tape.h"
#include "measure/hidden_features.h"
#include "measure/problem_data.h"
#include "mesh/locate.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <algorithm>
#include <cmath>
#include <queue>

namespace pinncheck::measure {
namespace {

/// A slab shows a feature at these points. A step has at least as many stages, and is no longer.
constexpr int n_gauss_points = 4;

/// The three axes of space, and the time.
using SpaceTimeBox = std::array<Interval, 4>;
using Event = std::array<double, 4>;
constexpr int time_axis = 3;

/// A datum, wherever in the bounding box. This only steers, so it counts as if all regions held everywhere.
class Datum {
public:
  explicit Datum(Expr expression) : tape_({expression}) {
    for (const Expr& node : nodes_of({expression}))
      if (node.op() == Op::symbol && is_position(node.symbol()) && !contains(axes_, node.symbol().index))
        axes_.push_back(node.symbol().index);
  }

  template <class Number>
  [[nodiscard]] Number at(const std::array<Number, 4>& where) const {
    return tape_.run<Number>(1, [&](const Symbol& symbol, Number* value) {
      if (symbol.kind == Symbol::Kind::time)
        *value = where[time_axis];
      else
        *value = is_position(symbol) ? where[symbol.index] : Number(1.0);
    })[0][0];
  }

  /// Where `sign` times the datum is largest, as far as a short branch and bound finds it.
  [[nodiscard]] Event extreme_in(const SpaceTimeBox& whole, double sign) const {
    // For each axis that the datum depends on. That follows one peak down to 1e-9 of the box.
    constexpr int halvings_per_axis = 40;
    struct Part {
      double bound = 0;
      int depth = 0;
      SpaceTimeBox box;
      // Of equal bounds, as along the track of a moving source, the smallest part is followed.
      bool operator<(const Part& other) const {
        return std::pair(bound, depth) < std::pair(other.bound, other.depth);
      }
    };
    const auto centre_of = [](const SpaceTimeBox& box) {
      return Event{box[0].middle(), box[1].middle(), box[2].middle(), box[3].middle()};
    };
    std::priority_queue<Part> parts;
    parts.push({.bound = HUGE_VAL, .depth = 0, .box = whole});
    Event best = centre_of(whole);
    double best_value = -HUGE_VAL;
    for (int halving = 0; halving < halvings_per_axis * count(axes_); ++halving) {
      const Part part = parts.top();
      parts.pop();
      if (part.bound <= best_value)
        break;
      const int axis = axes_[part.depth % count(axes_)];
      const Interval& range = part.box[axis];
      for (const Interval& half :
           {Interval(range.lower, range.middle()), Interval(range.middle(), range.upper)}) {
        SpaceTimeBox box = part.box;
        box[axis] = half;
        const Interval values = sign * at(box);
        parts.push(
            {.bound = values.is_finite() ? values.upper : HUGE_VAL, .depth = part.depth + 1, .box = box});
        const double value = sign * at(centre_of(box));
        if (std::isfinite(value) && value > best_value) {
          best_value = value;
          best = centre_of(box);
        }
      }
    }
    return best;
  }

private:
  Tape tape_;
  std::vector<int> axes_{time_axis};
};

/// Finds the pulses of one datum.
class PulseSearch {
public:
  PulseSearch(Expr datum, const mesh::BoundingBox& bounds, const TimeSpan& whole)
      : datum_(datum), bounds_(bounds) {
    for (const double sign : {1.0, -1.0})
      scale_ = std::fmax(scale_, std::abs(datum_.at(datum_.extreme_in(box_over(whole), sign))));
  }

  /// Whether at some place the datum takes a value far beyond those that it has there at the Gauss points.
  /// One rule may hit a pulse by chance, so two are asked.
  [[nodiscard]] bool is_hidden_in(const TimeSpan& span) const {
    return is_hidden_from(gauss(n_gauss_points), span) || is_hidden_from(gauss(n_gauss_points + 1), span);
  }

private:
  [[nodiscard]] bool is_hidden_from(const Quadrature& rule, const TimeSpan& span) const {
    // Relative to the datum's largest size, as for a feature in space.
    constexpr double negligible_height = 0.02;
    for (const double sign : {1.0, -1.0}) {
      Event event = datum_.extreme_in(box_over(span), sign);
      const double extreme = sign * datum_.at(event);
      double lowest = HUGE_VAL;
      double highest = -HUGE_VAL;
      for (const double node : rule.nodes) {
        event[time_axis] = span.at(node);
        lowest = std::min(lowest, sign * datum_.at(event));
        highest = std::max(highest, sign * datum_.at(event));
      }
      if (extreme > highest + (highest - lowest) + negligible_height * scale_)
        return true;
    }
    return false;
  }

  [[nodiscard]] SpaceTimeBox box_over(const TimeSpan& span) const {
    return {Interval(bounds_.lower[0], bounds_.upper[0]), Interval(bounds_.lower[1], bounds_.upper[1]),
            Interval(bounds_.lower[2], bounds_.upper[2]), Interval(span.start, span.end)};
  }

  Datum datum_;
  mesh::BoundingBox bounds_;
  double scale_ = 0;
};

/// The equations, their fluxes, and the conditions.
Exprs all_terms(const forms::Formulation& formulation) {
  Exprs terms = formulation.obstacle ? formulation.problem.residuals() : equation_terms(formulation.form);
  std::ranges::transform(terms, terms.begin(), expanded);
  for (const problem::Condition& condition : formulation.problem.conditions.all)
    append(terms, condition.residual);
  return terms;
}

/// The data that depend on the time, and can be narrow in one of the variables that the `uses` bits name.
Exprs changing_narrow_data(const Exprs& terms, unsigned narrow_in) {
  const auto is_narrow = [&](const Expr& node) {
    if (node.op() == Op::divide)
      return node.arguments()[1].has(narrow_in);
    return node.has(narrow_in) && (makes_bumps(node) || !branch_tests_of_node(node).empty());
  };
  Exprs data;
  for_each_datum(terms, [&](Expr datum, DatumKind) {
    if (datum.has(uses::time))
      for (const Expr& term : with_narrow_terms(datum))
        if (term.has(uses::time) && std::ranges::any_of(nodes_of({term}), is_narrow) && !contains(data, term))
          data.push_back(term);
  });
  return data;
}

/// `span`, halved until no piece hides a pulse.
std::vector<TimeSpan> resolve_pulses(const TimeSpan& span, const std::vector<PulseSearch>& searches) {
  constexpr int max_levels = 30;
  // Data that need more change all the time, so the steps see them anyway.
  constexpr int max_pieces = 4000;
  std::vector<TimeSpan> pieces;
  std::vector<TimeSpan> open{span};
  for (int level = 0; level < max_levels && count(pieces) + count(open) < max_pieces; ++level) {
    std::vector<char> is_hidden(open.size());
    parallel::for_each_together(count(open), [&](int k) {
      const auto hides = [&](const PulseSearch& search) { return search.is_hidden_in(open[k]); };
      is_hidden[k] = std::ranges::any_of(searches, hides) ? 1 : 0;
    });
    std::vector<TimeSpan> halves;
    for (int k = 0; k < count(open); ++k) {
      if (is_hidden[k] != 0)
        append(halves, {{open[k].start, open[k].at(0.5)}, {open[k].at(0.5), open[k].end}});
      else
        pieces.push_back(open[k]);
    }
    open = halves;
  }
  append(pieces, open);
  std::ranges::sort(pieces, {}, &TimeSpan::start);
  return pieces;
}

/// Collective. Halves cells until the data at this time show on them.
void resolve_features(const forms::Formulation& formulation, double time, mesh::HalvedCells& halved) {
  // Features down to 2^-16 of a cell are resolved, as in a stationary problem, but not by more cells than any
  // reference could afford.
  constexpr int max_levels = 16;
  constexpr int max_halved_cells = 2000;
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::set<mesh::Subcell> searched;
  for (int level = 0; level < max_levels; ++level) {
    const std::vector<mesh::Subcell> all = mesh::leaves_of(coarse_mesh, halved);
    const std::vector<mesh::Subcell> cells = parallel::locally_owned(all);
    std::vector<bool> skip;
    for (const mesh::Subcell& cell : cells)
      skip.push_back(searched.contains(cell));
    searched.insert(all.begin(), all.end());
    const std::vector<bool> hides = hides_features(formulation, cells, skip, time);
    std::vector<mesh::Subcell> marked;
    for (int k = 0; k < count(cells); ++k)
      if (hides[k])
        marked.push_back(cells[k]);
    marked = parallel::gather(marked);
    if (marked.empty() || count(halved) + count(marked) > max_halved_cells)
      return;
    halved.insert(marked.begin(), marked.end());
  }
}

std::vector<PulseSearch> pulse_searches(const problem::Problem& problem, const Exprs& terms) {
  std::vector<PulseSearch> searches;
  for (const Expr& datum : changing_narrow_data(terms, uses::time))
    searches.emplace_back(datum, mesh::domain_bounding_box(problem.coarse_mesh),
                          problem.evolution.value().span);
  return searches;
}

/// A mesh of very few cells is halved evenly, so that its polynomials show where it is too coarse.
mesh::HalvedCells even_mesh(const problem::Problem& problem) {
  constexpr int min_cells = 8;
  mesh::HalvedCells halved;
  std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(problem.coarse_mesh);
  while (problem.variables().has_domain && count(cells) < min_cells) {
    halved.insert(cells.begin(), cells.end());
    cells = mesh::leaves_of(problem.coarse_mesh, halved);
  }
  return halved;
}

} // namespace

std::vector<TimeSlab> find_time_slabs(const forms::Formulation& formulation) {
  const problem::Problem& problem = formulation.problem;
  const TimeSpan& whole = problem.evolution.value().span;
  const Exprs terms = all_terms(formulation);
  const std::vector<PulseSearch> searches = pulse_searches(problem, terms);

  std::vector<TimeSlab> slabs;
  for (const TimeSpan& smooth : problem::smooth_spans(terms, whole))
    for (const TimeSpan& piece : resolve_pulses(smooth, searches))
      slabs.push_back({.span = piece, .follows_switch = !slabs.empty() && piece.start == smooth.start});

  mesh::HalvedCells for_all_times = even_mesh(problem);
  // The data that do not change show at any time.
  const bool features_change = !changing_narrow_data(terms, uses::position).empty();
  if (!features_change)
    resolve_features(formulation, slabs[0].span.at(gauss(n_gauss_points).nodes[1]), for_all_times);
  for (TimeSlab& slab : slabs) {
    slab.least_mesh = for_all_times;
    if (features_change)
      for (const double node : gauss(n_gauss_points).nodes)
        resolve_features(formulation, slab.span.at(node), slab.least_mesh);
  }
  // The initial values matter only at the start, so they get a slab of no length.
  TimeSlab start{.span = {whole.start, whole.start}, .least_mesh = slabs[0].least_mesh};
  resolve_features(formulation, whole.start, start.least_mesh);
  slabs.insert(slabs.begin(), start);
  return slabs;
}

std::vector<TimeSpan> split_at_pulses(const problem::Problem& problem, const Exprs& terms,
                                      const std::vector<TimeSpan>& spans) {
  const std::vector<PulseSearch> searches = pulse_searches(problem, terms);
  std::vector<TimeSpan> pieces;
  for (const TimeSpan& span : spans)
    append(pieces, resolve_pulses(span, searches));
  return pieces;
}

std::vector<TimeSpan> intersections(const TimeSpan& span, const std::vector<TimeSpan>& spans) {
  std::vector<TimeSpan> parts;
  for (const TimeSpan& other : spans) {
    const TimeSpan part{std::max(span.start, other.start), std::min(span.end, other.end)};
    if (part.duration() > 0)
      parts.push_back(part);
  }
  return parts;
}

} // namespace pinncheck::measure
