// Functions at scattered points, at the pixels of a picture, and in a VTU file.

#include "measure/point_values.h"
#include "plotting/plot.h"
#include "report/raster_values.h"
#include "report/vtu.h"
#include "shapes.h"

#include <atomic>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(drawing_test)

const std::string poisson = scalar_problem("-laplacian(u) = 1", {{"all", "u = 0"}});

report::Drawing drawing_of(const mesh::CoarseMesh& coarse_mesh,
                           const std::function<double(const Point&)>& function) {
  return {.active_cells = mesh::all_coarse_cells(coarse_mesh),
          .columns = {{.field = "u", .kind = "error"}},
          .values = [function](const mesh::MappedPoints& at) {
            Table table(1, at.size());
            std::ranges::transform(at.x, table[0], function);
            return table;
          }};
}

BOOST_AUTO_TEST_CASE(each_scattered_point_gets_its_own_value) {
  for (const std::string shape : {"disk([0, 0], 1)", "ball([0, 0, 0], 1)"}) {
    const forms::Formulation formulation = on_shape(shape, poisson);
    const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
    std::mt19937 random(5);
    std::uniform_real_distribution<double> uniform(-1, 1);
    std::vector<Point> points(3000);
    for (Point& x : points)
      for (int axis = 0; axis < formulation.dim(); ++axis)
        x[axis] = uniform(random);

    const std::vector<std::optional<mesh::Location>> found = mesh::locate(coarse_mesh, points);
    std::vector<mesh::Location> locations;
    std::vector<Point> inside;
    for (int k = 0; k < count(points); ++k) {
      // A point that misses the domain by the rounding of a printed number counts as inside.
      if (std::abs(length(points[k]) - 1) < 1e-3)
        continue;
      BOOST_TEST(found[k].has_value() == (length(points[k]) < 1));
      if (const std::optional<mesh::Location>& location = found[k]) {
        locations.push_back(*location);
        inside.push_back(points[k]);
      }
    }
    const auto function = [](const Point& x) { return x[0] + 3 * x[1] + 7 * x[2]; };
    const report::Drawing drawing = drawing_of(coarse_mesh, function);
    const Table values =
        measure::local_values_at(coarse_mesh, drawing.active_cells, drawing.values, 1, locations);
    for (int k = 0; k < count(inside); ++k)
      BOOST_CHECK_SMALL(values[k][0] - function(inside[k]), 1e-10);
  }
}

BOOST_AUTO_TEST_CASE(interpolated_pixels_are_right_to_a_shade_and_a_jump_stays_sharp) {
  const forms::Formulation formulation = problem_of(poisson, box_mesh(Cells::triangles, 4));
  // Its range is 3.
  const auto function = [](const Point& x) {
    return std::sin(9 * x[0]) * std::cos(7 * x[1]) + (x[0] + x[1] > 0.8 ? 1 : 0);
  };
  std::atomic<int> n_evaluations = 0;
  const report::Drawing drawing = drawing_of(formulation.coarse_mesh(), [&](const Point& x) {
    ++n_evaluations;
    return function(x);
  });
  const report::Raster raster{.horizontal = {0, "x", 0, 1, 257}, .vertical = {1, "y", 0, 1, 250}};
  const Table pixels = report::evaluate_on(raster, formulation.coarse_mesh(),
                                           mesh::locator_of(formulation.coarse_mesh()), drawing);
  double largest_error = 0;
  for (int pixel = 0; pixel < raster.size(); ++pixel)
    largest_error = std::max(largest_error, std::abs(pixels[pixel][0] - function(raster.point_of(pixel))));
  BOOST_TEST(largest_error < 3.0 / 256);
  BOOST_TEST(4 * n_evaluations < raster.size());
}

BOOST_AUTO_TEST_CASE(a_vtu_file_has_one_cell_for_each_active_cell) {
  for (const Cells cells : {Cells::quadrilaterals, Cells::hexahedra}) {
    const forms::Formulation formulation = problem_of(poisson, box_mesh(cells, 3));
    const report::Drawing drawing =
        drawing_of(formulation.coarse_mesh(), [](const Point& x) { return x[0]; });
    check_mentions(report::to_vtu(formulation.coarse_mesh(), drawing),
                   {fmt::format("NumberOfCells=\"{}\"", cells == Cells::hexahedra ? 27 : 9)});
  }
}

BOOST_AUTO_TEST_CASE(a_missing_value_leaves_a_gap_in_a_plot) {
  const plotting::Plot plot{
      .title = "",
      .x_label = "x",
      .y_label = "y",
      .x_scale = plotting::Scale::linear,
      .series = {{"", plotting::Series::Style::marked, {{0, 1}, {1, NAN}, {NAN, NAN}, {2, 3}}}}};
  const std::string svg = plotting::to_figure("", plot).svg;
  int n_dots = 0;
  for (std::size_t at = svg.find("<circle"); at != std::string::npos; at = svg.find("<circle", at + 1))
    ++n_dots;
  BOOST_TEST(n_dots == 2);
}

BOOST_AUTO_TEST_SUITE_END()
