#pragma once

#include "forms/formulation.h"
#include "mesh/refinement.h"

/// Cuts the interval of a problem with time so that no step and no quadrature can pass over a feature of the
/// data: a switch, a short pulse, or a narrow source that appears or moves.
namespace pinncheck::measure {

struct TimeSlab {
  TimeSpan span;
  /// Whether the data may jump at its start. It then starts a few roundings after the slab before it ends.
  bool follows_switch = false;
  /// The coarsest mesh on which the data show throughout the slab.
  mesh::HalvedCells least_mesh = {};
};

/// Collective. The slabs in order. The first has no length, and its mesh shows the initial values too.
/// Interval arithmetic leads the search, so a pulse is found however short it is, down to 1e-9 of the
/// interval.
std::vector<TimeSlab> find_time_slabs(const forms::Formulation& formulation);

/// `spans`, halved until none hides a pulse in the coefficients of `terms`.
std::vector<TimeSpan> split_at_pulses(const problem::Problem& problem, const Exprs& terms,
                                      const std::vector<TimeSpan>& spans);

/// The parts of `span` within each of `spans`, which must be in order.
std::vector<TimeSpan> intersections(const TimeSpan& span, const std::vector<TimeSpan>& spans);

} // namespace pinncheck::measure
