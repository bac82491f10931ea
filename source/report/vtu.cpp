#include "report/vtu.h"

#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <deal.II/base/data_out_base.h>

#include <fmt/format.h>
#include <sstream>

namespace pinncheck::report {
namespace {

namespace data_out = dealii::DataOutBase;

/// Collective. The degree of the cells: into how many parts their points cut each edge.
int choose_subdivisions(const Drawing& drawing, int dim) {
  // So many points in all cost a small part of what the errors took.
  constexpr double wanted_points = 6000;
  // By dimension. Interpolation at equidistant points oscillates beyond such degrees. In 1D the cells are
  // straight segments.
  constexpr std::array max_degree{12, 8, 6};
  const double points_per_cell = wanted_points / parallel::sum(count(drawing.active_cells));
  const int points_per_edge = static_cast<int>(std::pow(points_per_cell, 1.0 / dim));
  return std::clamp(points_per_edge - 1, 2, max_degree.at(dim - 1));
}

/// Collective. The data of all ranks' cells, one cell after another. Each has the layout of deal.II's
/// `Patch::data`: one row for each component and then one for each coordinate, over a uniform grid of points.
std::vector<float> gather_cell_data(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing,
                                    int subdivisions) {
  std::vector<std::vector<float>> by_cell(drawing.active_cells.size());
  parallel::for_each_together(count(by_cell), [&](int cell) {
    const mesh::MappedPoints points =
        mesh::mapped_quadrature(coarse_mesh, drawing.active_cells[cell], uniform(subdivisions + 1));
    const Table values = drawing.values(points);
    by_cell[cell].assign(values[0], values[values.rows()]);
    for (int axis = 0; axis < points.dim; ++axis)
      for (const Point& x : points.x)
        by_cell[cell].push_back(static_cast<float>(x[axis]));
  });
  std::vector<float> local_data;
  for (const std::vector<float>& data : by_cell)
    append(local_data, data);
  return parallel::gather(local_data);
}

/// One of deal.II's output patches for each cell.
template <int Dim>
std::vector<data_out::Patch<Dim, Dim>> to_patches(const std::vector<float>& cell_data,
                                                  std::size_t n_components, int subdivisions) {
  const std::size_t points = dealii::Utilities::fixed_power<Dim>(subdivisions + 1);
  const std::size_t rows = n_components + Dim;
  PINNCHECK_ASSERT(cell_data.size() % (rows * points) == 0, "the drawing's values do not match its columns");
  std::vector<data_out::Patch<Dim, Dim>> patches(cell_data.size() / (rows * points));
  for (std::size_t k = 0; k < patches.size(); ++k) {
    patches[k].n_subdivisions = subdivisions;
    patches[k].patch_index = k;
    patches[k].reference_cell = dealii::ReferenceCells::get_hypercube<Dim>();
    patches[k].points_are_available = true;
    patches[k].data.reinit(rows, points);
    std::copy_n(&cell_data[k * rows * points], rows * points, &patches[k].data(0, 0));
  }
  return patches;
}

/// For each component, in case it is an array of its own: "u", "u_real" or "q_2".
std::vector<std::string> array_names(const Column& column) {
  const int n_entries = column.n_components() / (column.is_complex ? 2 : 1);
  std::vector<std::string> names;
  for (const std::string part : column.is_complex ? std::vector{"_real", "_imag"} : std::vector{""})
    for (int entry = 0; entry < n_entries; ++entry)
      names.push_back(column.name() + (n_entries > 1 ? fmt::format("_{}", entry) : "") + part);
  return names;
}

template <int Dim>
std::string vtu_text(const std::vector<Column>& columns, const std::vector<float>& cell_data,
                     int subdivisions) {
  namespace interpretation = dealii::DataComponentInterpretation;
  std::vector<std::string> component_names;
  // For each vector and each matrix: its first and its last component, and its name.
  std::vector<std::tuple<unsigned, unsigned, std::string, interpretation::DataComponentInterpretation>>
      tensors;
  for (const Column& column : columns) {
    if (column.is_vector(Dim) || column.is_matrix(Dim))
      tensors.emplace_back(component_names.size(), component_names.size() + column.n_components() - 1,
                           column.name(),
                           column.is_matrix(Dim) && Dim > 1 ? interpretation::component_is_part_of_tensor
                                                            : interpretation::component_is_part_of_vector);
    append(component_names, array_names(column));
  }
  data_out::VtkFlags flags;
  // Equal runs then write equal files.
  flags.print_date_and_time = false;
  // deal.II writes none in 1D.
  flags.write_higher_order_cells = Dim > 1;
  flags.compression_level = data_out::VtkFlags::best_speed;
  std::ostringstream stream;
  data_out::write_vtu(to_patches<Dim>(cell_data, component_names.size(), subdivisions), component_names,
                      tensors, flags, stream);
  // By this mark after the XML declaration, a later run knows that it may replace the file: see
  // commands/output_folder.cpp.
  std::string text = std::move(stream).str();
  text.insert(text.find('\n') + 1, "<!-- pinncheck fields -->\n");
  return text;
}

} // namespace

std::string to_vtu(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing) {
  const int subdivisions = choose_subdivisions(drawing, coarse_mesh.dim());
  const std::vector<float> cell_data = gather_cell_data(coarse_mesh, drawing, subdivisions);
  if (parallel::rank() != 0)
    return "";
  constexpr std::array writers{vtu_text<1>, vtu_text<2>, vtu_text<3>};
  return writers.at(coarse_mesh.dim() - 1)(drawing.columns, cell_data, subdivisions);
}

std::string to_pvd(const std::vector<std::pair<double, std::string>>& frames) {
  std::string text = "<?xml version=\"1.0\"?>\n<!-- pinncheck fields -->\n<VTKFile type=\"Collection\" "
                     "version=\"0.1\">\n<Collection>\n";
  for (const auto& [time, name] : frames)
    text += fmt::format("<DataSet timestep=\"{:.15g}\" part=\"0\" file=\"{}\"/>\n", time, name);
  return text + "</Collection>\n</VTKFile>\n";
}

} // namespace pinncheck::report
