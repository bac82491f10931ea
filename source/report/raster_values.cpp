#include "report/raster_values.h"

#include "measure/point_values.h"
#include "mesh/locate.h"
#include "support/containers.h"

#include <algorithm>
#include <utility>

namespace pinncheck::report {
namespace {

/// By dimension: every so many pixels along each axis are evaluated. A line has few, and a slice's are large.
constexpr std::array first_strides{1, 4, 2};
/// Relative to the range of a component: one of 256 shades.
constexpr double shade = 1.0 / 256;

class RasterFiller {
public:
  RasterFiller(const Raster& raster, const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing)
      : coarse_mesh_(coarse_mesh), drawing_(drawing),
        first_stride_(first_strides.at(coarse_mesh.dim() - 1)), result_{.raster = raster} {
    std::vector<Point> points;
    for (int pixel = 0; pixel < raster.width * raster.height; ++pixel)
      points.push_back(raster.point_of(pixel));
    locations_ = mesh::locate(coarse_mesh, points);
    for (const std::optional<mesh::Location>& location : locations_)
      result_.is_in_domain.push_back(location.has_value());
    int n_components = 0;
    for (const Column& column : drawing.columns)
      n_components += column.n_components(coarse_mesh.dim());
    result_.values = Table(count(points), n_components);
  }

  RasterValues run() {
    const Raster& raster = result_.raster;
    std::vector<int> first;
    for (int row = 0; row < raster.height; row += first_stride_)
      for (int column = 0; column < raster.width; column += first_stride_)
        first.push_back(row * raster.width + column);
    evaluate(first);
    set_tolerances(first);

    for (int stride = first_stride_ / 2; stride > 0; stride /= 2) {
      // First between the known pixels of a row, and then between those rows.
      std::vector<int> rough;
      for (int row = 0; row < raster.height; row += 2 * stride)
        for (int column = stride; column < raster.width; column += 2 * stride)
          interpolate_or_list(row, column, {.along_rows = 0, .along_columns = stride}, rough);
      evaluate(std::exchange(rough, {}));
      for (int row = stride; row < raster.height; row += 2 * stride)
        for (int column = 0; column < raster.width; column += stride)
          interpolate_or_list(row, column, {.along_rows = stride, .along_columns = 0}, rough);
      evaluate(rough);
    }
    return std::move(result_);
  }

private:
  /// From a pixel to the nearest known one.
  struct Step {
    int along_rows = 0;
    int along_columns = 0;
  };

  /// Collective.
  void evaluate(std::vector<int> pixels) {
    std::erase_if(pixels, [&](int pixel) { return !locations_[pixel]; });
    std::vector<mesh::Location> locations;
    for (const int pixel : pixels)
      locations.push_back(locations_[pixel].value());
    const auto as_jets = [&](const mesh::MappedPoints& at, int /*order*/) {
      return Jets{.variables = at.dim, .order = 0, .table = drawing_.values(at)};
    };
    const int n_components = result_.values.points();
    const Table values =
        measure::values_at(coarse_mesh_, drawing_.active_cells, as_jets, n_components, locations);
    for (int k = 0; k < count(pixels); ++k)
      std::copy_n(values[k], n_components, result_.values[pixels[k]]);
  }

  void set_tolerances(const std::vector<int>& known_pixels) {
    for (int c = 0; c < result_.values.points(); ++c) {
      double low = HUGE_VAL;
      double high = -HUGE_VAL;
      for (const int pixel : known_pixels)
        if (locations_[pixel] && std::isfinite(result_.values[pixel][c])) {
          low = std::min(low, result_.values[pixel][c]);
          high = std::max(high, result_.values[pixel][c]);
        }
      tolerances_.push_back(shade * (high - low));
    }
  }

  /// A peak there may be too narrow for the first pixels to show it.
  [[nodiscard]] bool is_near_a_mark(int pixel) const {
    const Raster& raster = result_.raster;
    const double reach = 2 * first_stride_ *
                         std::max(raster.extent(raster.horizontal_axis) / raster.width,
                                  raster.extent(raster.vertical_axis) / raster.height);
    return std::ranges::any_of(drawing_.columns, [&](const Column& column) {
      return column.worst && length(*column.worst - raster.point_of(pixel)) < reach;
    });
  }

  /// Takes the cubic through the two known pixels on either side. Its distance from the parabolas through
  /// three of them is a sixteenth of their third difference, and estimates the error.
  void interpolate_or_list(int row, int column, const Step& step, std::vector<int>& rough) {
    const Raster& raster = result_.raster;
    const int pixel = row * raster.width + column;
    if (!locations_[pixel])
      return;
    const int offset = step.along_rows * raster.width + step.along_columns;
    const std::array known{pixel - 3 * offset, pixel - offset, pixel + offset, pixel + 3 * offset};
    const bool has_room = row >= 3 * step.along_rows && row + 3 * step.along_rows < raster.height &&
                          column >= 3 * step.along_columns && column + 3 * step.along_columns < raster.width;
    if (!has_room || !std::ranges::all_of(known, [&](int other) { return result_.is_in_domain[other]; }) ||
        is_near_a_mark(pixel)) {
      rough.push_back(pixel);
      return;
    }
    Table& values = result_.values;
    for (int c = 0; c < values.points(); ++c) {
      const double outer_left = values[known[0]][c];
      const double left = values[known[1]][c];
      const double right = values[known[2]][c];
      const double outer_right = values[known[3]][c];
      if (!(std::abs(outer_right - outer_left - 3 * (right - left)) <= 16 * tolerances_[c])) {
        rough.push_back(pixel);
        return;
      }
      values[pixel][c] = (9 * (left + right) - outer_left - outer_right) / 16;
    }
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const Drawing& drawing_;
  int first_stride_;
  RasterValues result_;
  std::vector<std::optional<mesh::Location>> locations_;
  std::vector<double> tolerances_;
};

} // namespace

RasterValues evaluate_on(const Raster& raster, const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing) {
  return RasterFiller(raster, coarse_mesh, drawing).run();
}

} // namespace pinncheck::report
