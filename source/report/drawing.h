#pragma once

#include "measure/point_values.h"

#include <functional>
#include <optional>

/// Functions on the domain that a command wants to show, in pictures and in files for ParaView.
namespace pinncheck::report {

/// One function to show.
struct Column {
  /// The name of the field or the quantity that it belongs to.
  std::string field;
  /// What it is of that field: "network", "reference", "error", "residual" or a mode. It may be empty.
  std::string kind;
  /// As those of a Tensor.
  std::vector<int> shape = {};
  bool is_complex = false;
  /// Where an error or a residual is largest, and with time when. Pictures mark that point.
  std::optional<Point> worst = {};
  std::optional<double> worst_time = {};

  /// Its name in a VTU file, such as u_error.
  [[nodiscard]] std::string name() const { return kind.empty() ? field : field + "_" + kind; }
  [[nodiscard]] int n_components() const;
  /// Whether it is a real vector or a real matrix of space.
  [[nodiscard]] bool is_vector(int dim) const { return !is_complex && shape == std::vector{dim}; }
  [[nodiscard]] bool is_matrix(int dim) const { return !is_complex && shape == std::vector{dim, dim}; }
  /// Whether it is one that should be zero.
  [[nodiscard]] bool is_deviation() const { return kind == "error" || kind == "residual"; }
  /// "u", "v[0]", "stress[0][1]" or "real(u)".
  [[nodiscard]] std::string name_of_component(int component) const;
};

/// The functions to show, and how to evaluate them.
struct Drawing {
  /// This rank's cells. The functions need be smooth within each only.
  std::vector<mesh::Subcell> active_cells;
  /// Those of one kind stand together, and the first kind has every field.
  std::vector<Column> columns;
  /// At points within one active cell: one row for each component of each column, in order.
  measure::PointFunction values;
};

/// A drawing for each time of a span.
struct Animation {
  using Visitor = std::function<void(double time, const Drawing&)>;

  TimeSpan span;
  /// Collective. The times must rise.
  std::function<void(const std::vector<double>& times, const Visitor&)> play;
  /// Those of each drawing.
  std::vector<Column> columns = {};
};

/// Of all columns together.
int n_components(const std::vector<Column>& columns);

/// A column, and the index of its first component among those of all columns.
struct PlacedColumn {
  Column column;
  int first = 0;
};

/// For each field: its columns.
std::vector<std::vector<PlacedColumn>> by_field(const std::vector<Column>& columns);

/// The components of one field that get a picture, given the `values` of all columns with a row for each
/// point. Those below the diagonal of a matrix get none if it is symmetric.
std::vector<int> components_to_show(const std::vector<PlacedColumn>& field, const Table& values, int dim);

} // namespace pinncheck::report
