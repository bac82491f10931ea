#include "report/raster_values.h"

#include "report/scales.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <algorithm>
#include <utility>

namespace pinncheck::report {
namespace {

/// One shade of a colour scale: relative to the range on a linear one, and to the value on a logarithmic one.
constexpr double linear_shade = 1.0 / 256;
constexpr double logarithmic_shade = 0.05;
/// The most pixels that one pass evaluates because the function is rough there. A front or an interface
/// across the picture takes a tenth of this.
constexpr int max_rough_pixels = 30000;

class RasterFiller {
public:
  RasterFiller(const Raster& raster, const mesh::CoarseMesh& coarse_mesh, const mesh::Locator& locate,
               const Drawing& drawing)
      : raster_(raster), coarse_mesh_(coarse_mesh), locate_(locate), drawing_(drawing),
        width_(raster.horizontal.n_pixels), height_(raster.vertical.n_pixels),
        values_(raster.size(), n_components(drawing.columns)), is_in_domain_(raster.size()) {
    std::fill(values_[0], values_[values_.rows()], NAN);
    for (const Column& column : drawing.columns)
      if (column.worst)
        marks_.push_back(*column.worst);
  }

  Table run() {
    std::vector<int> first;
    for (int row = 0; row < height_; row += raster_.stride)
      for (int column = 0; column < width_; column += raster_.stride)
        first.push_back(row * width_ + column);
    evaluate(first);
    set_ranges(first);

    for (int stride = raster_.stride / 2; stride > 0; stride /= 2) {
      // First between the known pixels of a row, and then between those rows.
      for (int row = 0; row < height_; row += 2 * stride)
        for (int column = stride; column < width_; column += 2 * stride)
          interpolate_or_list(row * width_ + column, stride, has_room(column, stride, width_));
      evaluate_listed();
      for (int row = stride; row < height_; row += 2 * stride)
        for (int column = 0; column < width_; column += stride)
          interpolate_or_list(row * width_ + column, stride * width_, has_room(row, stride, height_));
      evaluate_listed();
    }
    return std::move(values_);
  }

private:
  /// Whether there are two known pixels on either side.
  static bool has_room(int index, int stride, int n_pixels) {
    return index >= 3 * stride && index + 3 * stride < n_pixels;
  }

  /// Collective.
  void evaluate(const std::vector<int>& pixels) {
    std::vector<std::optional<mesh::Location>> found(pixels.size());
    parallel::for_each(count(pixels), [&](int k) { found[k] = locate_(raster_.point_of(pixels[k])); });
    std::vector<mesh::Location> locations;
    for (const std::optional<mesh::Location>& location : found)
      if (location)
        locations.push_back(*location);
    const Table values =
        measure::values_at(coarse_mesh_, drawing_.active_cells, drawing_.values, values_.points(), locations);
    int next = 0;
    for (int k = 0; k < count(pixels); ++k) {
      is_in_domain_[pixels[k]] = found[k].has_value();
      if (found[k])
        std::copy_n(values[next++], values_.points(), values_[pixels[k]]);
      else
        std::fill_n(values_[pixels[k]], values_.points(), NAN);
    }
  }

  /// Collective.
  void evaluate_listed() {
    if (count(rough_) <= max_rough_pixels)
      append(unknown_, rough_);
    rough_.clear();
    evaluate(std::exchange(unknown_, {}));
  }

  void set_ranges(const std::vector<int>& known_pixels) {
    for (int c = 0; c < values_.points(); ++c) {
      double low = HUGE_VAL;
      double high = -HUGE_VAL;
      for (const int pixel : known_pixels)
        if (std::isfinite(values_[pixel][c])) {
          low = std::min(low, values_[pixel][c]);
          high = std::max(high, values_[pixel][c]);
        }
      ranges_.push_back(high - low);
    }
  }

  /// A peak there may be too narrow for the first pixels to show it.
  [[nodiscard]] bool is_near_a_mark(int pixel) const {
    const Point x = raster_.point_of(pixel);
    const auto is_near_along = [&](const RasterAxis& edge, const Point& mark) {
      return std::abs(mark[edge.axis] - x[edge.axis]) * edge.n_pixels <=
             2 * raster_.stride * (edge.to - edge.from);
    };
    return std::ranges::any_of(marks_, [&](const Point& mark) {
      return is_near_along(raster_.horizontal, mark) && is_near_along(raster_.vertical, mark);
    });
  }

  /// `offset` leads to the nearest known pixel.
  void interpolate_or_list(int pixel, int offset, bool has_room) {
    if (!has_room) {
      unknown_.push_back(pixel);
      return;
    }
    const std::array known{pixel - 3 * offset, pixel - offset, pixel + offset, pixel + 3 * offset};
    const auto n_inside = std::ranges::count_if(known, [&](int other) { return is_in_domain_[other]; });
    if (n_inside == 0)
      return;
    if (n_inside < count(known) || is_near_a_mark(pixel))
      unknown_.push_back(pixel);
    else if (!interpolate(pixel, known))
      rough_.push_back(pixel);
  }

  /// Takes the cubic through the two known pixels on either side. Its distance from the parabolas through
  /// three of them is a sixteenth of their third difference, and estimates the error. If that is too large
  /// for a component, it takes the neighbour's value and returns false.
  bool interpolate(int pixel, const std::array<int, 4>& known) {
    is_in_domain_[pixel] = true;
    bool is_smooth = true;
    for (int c = 0; c < values_.points(); ++c) {
      const double outer_left = values_[known[0]][c];
      const double left = values_[known[1]][c];
      const double right = values_[known[2]][c];
      const double outer_right = values_[known[3]][c];
      const double size = std::max({std::abs(left), std::abs(right), least_fraction_shown * ranges_[c]});
      const double tolerance = std::min(linear_shade * ranges_[c], logarithmic_shade * size);
      if (std::abs(outer_right - outer_left - 3 * (right - left)) <= 16 * tolerance) {
        values_[pixel][c] = (9 * (left + right) - outer_left - outer_right) / 16;
      } else {
        values_[pixel][c] = left;
        is_smooth = false;
      }
    }
    return is_smooth;
  }

  const Raster& raster_;
  const mesh::CoarseMesh& coarse_mesh_;
  const mesh::Locator& locate_;
  const Drawing& drawing_;
  int width_;
  int height_;
  Table values_;
  std::vector<bool> is_in_domain_;
  std::vector<Point> marks_;
  /// For each component: its largest value less its least.
  std::vector<double> ranges_;
  /// The pixels of this pass that must be evaluated, and those that should be.
  std::vector<int> unknown_;
  std::vector<int> rough_;
};

} // namespace

double RasterAxis::at(int pixel) const {
  return std::lerp(from, to, shows_ends ? pixel / (n_pixels - 1.0) : (pixel + 0.5) / n_pixels);
}

Point Raster::point_of(int pixel) const {
  Point x = through;
  x[horizontal.axis] = horizontal.at(pixel % horizontal.n_pixels);
  x[vertical.axis] = vertical.at(pixel / horizontal.n_pixels);
  return x;
}

Table evaluate_on(const Raster& raster, const mesh::CoarseMesh& coarse_mesh, const mesh::Locator& locate,
                  const Drawing& drawing) {
  return RasterFiller(raster, coarse_mesh, locate, drawing).run();
}

} // namespace pinncheck::report
