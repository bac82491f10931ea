#pragma once

#include "mesh/sample.h"

#include <functional>

namespace pinncheck {

/// A scalar, or a vector with one component for each dimension.
struct Column {
  std::string name;
  bool is_vector = false;
};

/// Functions to be drawn. `values` gives the rows of all columns in order.
struct Drawing {
  /// This rank's part of the domain.
  std::vector<Patch> leaves;
  std::vector<Column> columns;
  std::function<Table(const Sample&)> values;
};

/// Collective. One VTU file for all ranks, given to rank 0. Each leaf is cut finely enough to look smooth.
std::string to_vtu(const Domain& domain, const Drawing& drawing);

} // namespace pinncheck
