#include "analysis/point_values.h"

#include "support/errors.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {

std::vector<Location> locate_rows(const Domain& domain, const std::vector<PointRow>& rows,
                                  const std::string& file) {
  std::vector<Point> points(rows.size());
  for (int i = 0; i < count(rows); ++i)
    std::copy_n(rows[i].coordinates.begin(), domain.dim(), points[i].begin());
  const std::vector<std::optional<Location>> found = locate(domain, points);
  std::vector<Location> places;
  for (const std::optional<Location>& place : found) {
    if (!place)
      throw InputError(
          fmt::format("{}:{}: the point {} lies outside the domain, as {} of the {} do. Remove such rows, "
                      "or check the units and the order of the columns.",
                      file, rows[places.size()].line, describe(points[places.size()], domain.dim()),
                      std::count(found.begin(), found.end(), std::nullopt), found.size()));
    places.push_back(*place);
  }
  return places;
}

Table values_at(const Domain& domain, const std::vector<Patch>& leaves, const FieldFunction& fields,
                int components, const std::vector<Location>& places) {
  const LeafIndex index(leaves);
  std::vector<double> values(places.size() * components);
  parallel::for_each_together(count(places), [&](int i) {
    if (const int leaf = index.holding(places[i].box, places[i].unit); leaf >= 0)
      std::copy_n(fields(sample_at(domain, leaves[leaf], places[i].unit), 0).row(0), components,
                  &values[static_cast<std::size_t>(i) * components]);
  });
  values = parallel::sum(values);
  Table table(count(places), components);
  std::copy(values.begin(), values.end(), table[0]);
  return table;
}

} // namespace pinncheck
