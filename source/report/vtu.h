#pragma once

#include "mesh/mapped_points.h"

#include <functional>
#include <optional>

/// Functions on the domain that a command wants to show, and their export to ParaView. pictures.h draws the
/// same ones.
namespace pinncheck::report {

/// One function to show: a real or a complex scalar, or a vector with one component for each dimension.
struct Column {
  /// The name of the problem's field that it belongs to.
  std::string field;
  /// What it is of that field: "network", "reference", "error" or "residual". It may be empty.
  std::string kind;
  bool is_vector = false;
  bool is_complex = false;
  /// Where an error or a residual is largest. Pictures mark that point, and in 3D slice through it.
  std::optional<Point> worst = {};

  /// Its name in a VTU file, such as u_error.
  [[nodiscard]] std::string name() const { return kind.empty() ? field : field + "_" + kind; }
  [[nodiscard]] bool is_real_scalar() const { return !is_vector && !is_complex; }
  [[nodiscard]] int n_components(int dim) const {
    if (is_complex)
      return 2;
    return is_vector ? dim : 1;
  }
  /// "u", "v[0]" or "real(u)".
  [[nodiscard]] std::string name_of_component(int component) const {
    if (is_complex)
      return (component == 0 ? "real(" : "imag(") + field + ")";
    return is_vector ? field + "[" + std::to_string(component) + "]" : field;
  }
};

/// The functions to show, and how to evaluate them.
struct Drawing {
  /// This rank's cells. The functions need be smooth within each only.
  std::vector<mesh::Subcell> active_cells;
  /// Those of one kind stand together, and the first kind has every field.
  std::vector<Column> columns;
  /// At points within one active cell: one row for each component of each column, in order. Several threads
  /// call it at once.
  std::function<Table(const mesh::MappedPoints&)> values;
  std::array<std::string, 3> axis_names = Variables().axes;
};

/// Collective. The text of one VTU file for all ranks, on rank 0; the other ranks get an empty one. Each
/// active cell is one Lagrange cell of high order, and has points of its own, so that jumps show.
/// Numbers have single precision.
std::string to_vtu(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing);

/// A collection for ParaView: the time and the name of each VTU file.
std::string to_pvd(const std::vector<std::pair<double, std::string>>& frames);

} // namespace pinncheck::report
