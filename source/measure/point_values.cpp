#include "measure/point_values.h"

#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::measure {

std::vector<mesh::Location> locate_rows(const mesh::CoarseMesh& coarse_mesh,
                                        const std::vector<io::PointRow>& rows, const std::string& file) {
  std::vector<Point> points(rows.size());
  for (int i = 0; i < count(rows); ++i)
    std::copy_n(rows[i].coordinates.begin(), coarse_mesh.dim(), points[i].begin());
  const std::vector<std::optional<mesh::Location>> found = mesh::locate(coarse_mesh, points);
  std::vector<mesh::Location> places;
  for (const std::optional<mesh::Location>& place : found) {
    if (!place)
      throw InputError(
          fmt::format("{}:{}: the point {} lies outside the domain, as {} of the {} do. Remove such rows, "
                      "or check the units and the order of the columns.",
                      file, rows[places.size()].line, describe(points[places.size()], coarse_mesh.dim()),
                      std::count(found.begin(), found.end(), std::nullopt), found.size()));
    places.push_back(*place);
  }
  return places;
}

Table values_at(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells,
                const fem::FieldFunction& fields, int components, const std::vector<mesh::Location>& places) {
  const fem::ActiveCellIndex index(active_cells);
  std::vector<double> values(places.size() * components);
  parallel::for_each_together(count(places), [&](int i) {
    if (const int leaf = index.holding(places[i].coarse_cell, places[i].unit); leaf >= 0)
      std::copy_n(fields(mesh::mapped_point(coarse_mesh, active_cells[leaf], places[i].unit), 0).row(0),
                  components, &values[static_cast<std::size_t>(i) * components]);
  });
  values = parallel::sum(values);
  Table table(count(places), components);
  std::copy(values.begin(), values.end(), table[0]);
  return table;
}

} // namespace pinncheck::measure
