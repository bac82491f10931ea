#pragma once

#include "reference/any_verifier.h"
#include "report/vtu.h"

/// What the commands show of a problem's fields.
namespace pinncheck::report {

/// Each field of `fields`, under its own name and `kind`.
Drawing draw_fields(const problem::Problem& problem, const std::vector<mesh::Subcell>& active_cells,
                    const fem::FieldFunction& fields, const std::string& kind = "");

/// The columns of several drawings, which must have the same cells.
Drawing side_by_side(const std::vector<Drawing>& drawings);

/// For each field: NAME_network, NAME_residual and, if there is a solution, NAME_reference and NAME_error.
/// The problem must be stationary.
Drawing draw_comparison(const reference::Comparison& comparison);

/// A drawing for each time of a span.
struct Animation {
  using Visitor = std::function<void(double time, const Drawing&)>;

  TimeSpan span;
  /// Collective. The times must rise.
  std::function<void(const std::vector<double>& times, const Visitor&)> play;
  /// Those of each drawing, and for each the place and the time at which it is worst, if it has one.
  std::vector<Column> columns = {};
  std::vector<std::optional<double>> worst_times = {};
};

/// The same two with time, and the fields of an ansatz. Each refers to its arguments.
Animation animate_solution(const reference::EvolutionVerifier& verifier);
Animation animate_comparison(const reference::Comparison& comparison);
Animation animate_ansatz(const problem::Problem& problem, const problem::Ansatz& ansatz,
                         const std::string& kind);

} // namespace pinncheck::report
