#include "report/vtu.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <deal.II/base/data_out_base.h>

#include <sstream>

namespace pinncheck::report {
namespace {

namespace out = dealii::DataOutBase;

/// About this many points in all.
constexpr double wanted_points = 2e5;

/// Leaf by leaf: the rows of the columns, then those of the coordinates.
std::vector<float> sample_all(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing, int cuts) {
  std::vector<std::vector<float>> by_leaf(drawing.active_cells.size());
  parallel::for_each_together(count(by_leaf), [&](int leaf) {
    const mesh::MappedPoints at =
        mesh::mapped_quadrature(coarse_mesh, drawing.active_cells[leaf], uniform(cuts + 1));
    const Table values = drawing.values(at);
    by_leaf[leaf].assign(values[0], values[values.rows()]);
    for (int axis = 0; axis < at.dim; ++axis)
      for (const Point& x : at.x)
        by_leaf[leaf].push_back(static_cast<float>(x[axis]));
  });
  std::vector<float> all;
  for (const std::vector<float>& own : by_leaf)
    append(all, own);
  return parallel::gather(all);
}

template <int Dim>
std::string write(const std::vector<Column>& columns, const std::vector<float>& numbers, int cuts) {
  std::vector<std::string> names;
  std::vector<std::tuple<unsigned, unsigned, std::string,
                         dealii::DataComponentInterpretation::DataComponentInterpretation>>
      vectors;
  for (const Column& column : columns) {
    if (column.is_vector)
      vectors.emplace_back(names.size(), names.size() + Dim - 1, column.name(),
                           dealii::DataComponentInterpretation::component_is_part_of_vector);
    names.insert(names.end(), column.is_vector ? Dim : 1, column.name()); // NOLINT(bugprone-branch-clone)
  }
  const std::size_t points = dealii::Utilities::fixed_power<Dim>(cuts + 1);
  const std::size_t rows = names.size() + Dim;
  std::vector<out::Patch<Dim, Dim>> patches(numbers.size() / (rows * points));
  for (std::size_t k = 0; k < patches.size(); ++k) {
    patches[k].n_subdivisions = cuts;
    patches[k].patch_index = k;
    patches[k].reference_cell = dealii::ReferenceCells::get_hypercube<Dim>();
    patches[k].points_are_available = true;
    patches[k].data.reinit(rows, points);
    std::copy_n(&numbers[k * rows * points], rows * points, &patches[k].data(0, 0));
  }
  out::VtkFlags flags;
  flags.print_date_and_time = false;
  flags.compression_level = out::VtkFlags::best_speed;
  std::ostringstream stream;
  out::write_vtu(patches, names, vectors, flags, stream);
  // After the XML declaration: the mark by which a later run tells this file from a user's own.
  std::string text = std::move(stream).str();
  text.insert(text.find('\n') + 1, "<!-- pinncheck fields -->\n");
  return text;
}

} // namespace

std::string to_vtu(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing) {
  const double per_leaf = wanted_points / parallel::sum(count(drawing.active_cells));
  const int cuts = std::clamp(static_cast<int>(std::pow(per_leaf, 1.0 / coarse_mesh.dim())) - 1, 1, 12);
  const std::vector<float> numbers = sample_all(coarse_mesh, drawing, cuts);
  if (parallel::rank() != 0)
    return "";
  return (coarse_mesh.dim() == 1   ? write<1>
          : coarse_mesh.dim() == 2 ? write<2>
                                   : write<3>)(drawing.columns, numbers, cuts);
}

} // namespace pinncheck::report
