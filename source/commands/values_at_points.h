#pragma once

// What `solve --at` adds.

#include "commands/command.h"
#include "io/tables/csv.h"
#include "reference/any_verifier.h"

namespace pinncheck::commands {

/// The points of --at. They are located before the solve, so that a mistake in them shows at once.
struct Points {
  std::vector<io::PointRow> rows;
  /// Those in the domain, and for each row its index among them.
  std::vector<mesh::Location> places;
  std::vector<std::optional<int>> place_of_row;
};

/// Collective. It warns of points outside the domain.
Points read_points(const std::filesystem::path& path, const problem::Problem& problem, CommandOutput& output);

/// Collective. The values, the gradients and the quantities of a solution that was refined to a tolerance.
void add_values(const reference::AnyVerifier& verifier, const Points& points, CommandOutput& output);

} // namespace pinncheck::commands
