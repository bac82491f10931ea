#include "problem/delaunay.h"

#include "support/containers.h"

#include <libqhull_r/libqhull_r.h>

#include <cstdio>
#include <memory>
#include <string>

namespace pinncheck::problem {

std::vector<std::vector<int>> delaunay_simplices(const std::vector<Point>& points, int dim) {
  std::vector<double> coordinates;
  for (const Point& x : points)
    coordinates.insert(coordinates.end(), x.begin(), x.begin() + dim);
  // The options of SciPy's `griddata`, so that a table means here what it meant in the user's program.
  std::string options = "qhull d Qbb Qc Qz Q12 Qt";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> messages(std::fopen("/dev/null", "w"), std::fclose);
  const auto hull = std::make_unique<qhT>();
  qh_zero(hull.get(), messages.get());
  const int status = qh_new_qhull(hull.get(), dim, count(points), coordinates.data(), /*ismalloc=*/0,
                                  options.data(), nullptr, messages.get());
  std::vector<std::vector<int>> simplices;
  // The list ends in a facet that only marks the end.
  for (facetT* facet = hull->facet_list; status == 0 && facet->next != nullptr; facet = facet->next) {
    if (facet->upperdelaunay != 0)
      continue;
    std::vector<int>& corners = simplices.emplace_back();
    for (int k = 0; k <= dim; ++k)
      corners.push_back(qh_pointid(hull.get(), SETelemt_(facet->vertices, k, vertexT)->point));
  }
  qh_freeqhull(hull.get(), /*allmem=*/0);
  int n_leaked = 0;
  int leaked_bytes = 0;
  qh_memfreeshort(hull.get(), &n_leaked, &leaked_bytes);
  return simplices;
}

} // namespace pinncheck::problem
