#pragma once

#include "mesh/mapped_points.h"

#include <functional>
#include <optional>

namespace pinncheck::report {

/// A scalar, or a vector with one component for each dimension.
struct Column {
  std::string field;
  /// "network", "error" and so on; may be empty.
  std::string kind;
  bool is_vector = false;
  /// A point to mark, and in 3D to slice through.
  std::optional<Point> worst = {};

  [[nodiscard]] std::string name() const { return kind.empty() ? field : field + "_" + kind; }
};

/// Functions to be drawn. `values` gives the rows of all columns in order.
struct Drawing {
  /// This rank's part of the domain.
  std::vector<mesh::Subcell> active_cells;
  std::vector<Column> columns;
  std::function<Table(const mesh::MappedPoints&)> values;
};

/// Collective. One VTU file for all ranks, given to rank 0. Each leaf is cut finely enough to look smooth.
std::string to_vtu(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing);

} // namespace pinncheck::report
