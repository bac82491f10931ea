#include "measure/point_values.h"

#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::measure {

std::vector<mesh::Location> locate_rows(const mesh::CoarseMesh& coarse_mesh,
                                        const std::vector<io::PointRow>& rows, const std::string& file) {
  std::vector<Point> points(rows.size());
  for (int i = 0; i < count(rows); ++i)
    std::copy_n(rows[i].coordinates.begin(), coarse_mesh.dim(), points[i].begin());
  const std::vector<std::optional<mesh::Location>> found = mesh::locate(coarse_mesh, points);
  std::vector<mesh::Location> locations;
  for (int i = 0; i < count(found); ++i) {
    if (!found[i])
      throw InputError(
          fmt::format("{}:{}: the point {} lies outside the domain, as {} of the {} do. Remove such rows, "
                      "or check the units and the order of the columns.",
                      file, rows[i].line, describe(points[i], coarse_mesh.dim()),
                      std::count(found.begin(), found.end(), std::nullopt), found.size()));
    locations.push_back(found[i].value());
  }
  return locations;
}

Table values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells,
                const fem::FieldFunction& fields, int n_components,
                const std::vector<mesh::Location>& locations) {
  // Exactly one rank holds each point. The others leave zeros, so a sum over the ranks gathers the values.
  const fem::ActiveCellIndex index(active_cells);
  std::vector<double> values(locations.size() * n_components);
  parallel::for_each_together(count(locations), [&](int i) {
    const std::optional<int> cell = index.holding(locations[i].coarse_cell, locations[i].unit);
    if (!cell)
      return;
    const Jets jets = fields(mesh::mapped_point(coarse_mesh, active_cells[*cell], locations[i].unit), 0);
    std::copy_n(jets.row(0), n_components, &values[static_cast<std::size_t>(i) * n_components]);
  });
  Table table(count(locations), n_components);
  std::ranges::copy(parallel::sum(values), table[0]);
  return table;
}

} // namespace pinncheck::measure
