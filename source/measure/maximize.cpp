#include "measure/maximize.h"

#include "measure/spurious_values.h"
#include "mesh/locate.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::measure {
namespace {

/// Below every value of the function, so that the first one replaces it.
constexpr double below_all_values = -1;

/// A search that still gains this fraction at its end is climbing a pole. It is twice the 1% that figures
/// are promised to, since the values are squares.
constexpr double max_final_gain = 0.02;

/// Each stage keeps some of the local searches, and halves their windows some times.
struct Stage {
  int n_searches = 0;
  int n_halvings = 0;
};

/// A few steps tell the peaks apart. The 24 in all narrow a window to 6e-8 of its piece, near the root of the
/// machine epsilon, below which a smooth maximum gains nothing. The numbers of searches are empirical: fewer
/// lose the highest of many similar peaks, and more cost time.
constexpr std::array<Stage, 2> stages{
    {{.n_searches = 32, .n_halvings = 4}, {.n_searches = 4, .n_halvings = 20}}};

/// Along each axis of a window. The next window, of half the size, then reaches the best point's neighbours.
constexpr int n_window_points = 5;

/// The first grid on a piece, with the piece's faces. It has up to 81 points in 2D and 125 in 3D.
const Quadrature& first_grid(const mesh::CoarseMesh& coarse_mesh, const Piece& piece) {
  const bool is_solid = coarse_mesh.dim() == 3 && !piece.on.is_face();
  return uniform(1 + piece.n_points(is_solid ? 4 : 8, 2));
}

/// What a finer grid might add to `values[q]`, the largest value on a grid. Along each axis, a parabola
/// through three values exceeds the largest of them, in the middle, by at most 1/8 of their second
/// difference. This takes twice that, but no more than the fall to the higher neighbour, so that a plateau or
/// a step promises nothing.
double estimate_gain(const mesh::MappedPoints& points, const double* values, int q) {
  double gain = 0;
  int stride = 1;
  for (int axis = 0; axis < points.dim; ++axis) {
    const int n_nodes = count(points.grid[axis]);
    if (n_nodes >= 3) {
      const int node = q / stride % n_nodes;
      const int middle = q + (std::clamp(node, 1, n_nodes - 2) - node) * stride;
      const double before = values[middle - stride];
      const double after = values[middle + stride];
      const double neighbour = middle == q ? std::max(before, after) : values[middle];
      gain += std::fmax(0, std::min((2 * values[middle] - before - after) / 4, values[q] - neighbour));
    }
    stride *= n_nodes;
  }
  return gain;
}

/// Some points of the domain, in the unit coordinates of their coarse cells.
class PointsInCells {
public:
  PointsInCells(const mesh::CoarseMesh& coarse_mesh, const std::vector<Point>& points) {
    if (points.empty())
      return;
    for (const std::optional<mesh::Location>& location : mesh::locate(coarse_mesh, points))
      if (location)
        sorted_.emplace(std::pair(location->coarse_cell, location->unit[0]), location->unit);
  }

  [[nodiscard]] std::vector<Point> on(const mesh::CellOrFace& part) const {
    // Of the unit coordinates that `mesh::locate` finds.
    constexpr double rounding = 1e-9;
    const mesh::Subcell& cell = part.cell;
    std::vector<Point> found;
    const auto end = sorted_.upper_bound({cell.coarse_cell, cell.lower[0] + cell.size});
    for (auto entry = sorted_.lower_bound({cell.coarse_cell, cell.lower[0]}); entry != end; ++entry) {
      const Point offset = entry->second - cell.lower;
      const bool is_in_cell =
          offset[1] >= 0 && offset[1] <= cell.size && offset[2] >= 0 && offset[2] <= cell.size;
      const bool is_on_face =
          !part.face || std::abs(offset[part.face->axis()] - cell.size * part.face->coordinate()) <= rounding;
      if (is_in_cell && is_on_face)
        found.push_back(entry->second);
    }
    return found;
  }

private:
  /// By the coarse cell and the first coordinate.
  std::multimap<std::pair<int, double>, Point> sorted_;
};

/// The state of the search within one piece.
struct LocalSearch {
  /// An index into this rank's pieces.
  int piece = 0;
  /// The part of the piece that was looked at last. It need not be one that halving the piece would give.
  mesh::CellOrFace window = {};
  /// The best value so far, and its point in unit coordinates.
  Peak peak = {below_all_values};
  Point unit_point = {};
  double possible_gain = 0;

  [[nodiscard]] double value() const { return peak.value; }
  [[nodiscard]] double possible_value() const { return peak.value + possible_gain; }

  /// Takes in the values on a new window. Earlier gains count half with each halving of the window.
  void update(const mesh::MappedPoints& points, const double* values) {
    const double previous = peak.value;
    possible_gain /= 2;
    for (int q = 0; q < points.size(); ++q)
      if (values[q] > peak.value) {
        peak.value = values[q];
        peak.at = points.x[q];
        possible_gain = estimate_gain(points, values, q);
        unit_point = mesh::grid_point(points.grid, q);
      }
    peak.error = previous < 0 ? 0 : peak.error / 2 + peak.value - previous;
    window = points.on;
  }

  /// A window of half the size, centred on the best point as far as `piece_cell` allows.
  [[nodiscard]] mesh::CellOrFace next_window(const mesh::Subcell& piece_cell, int dim) const {
    mesh::CellOrFace next = window;
    next.cell.size /= 2;
    for (int axis = 0; axis < dim; ++axis)
      next.cell.lower[axis] = std::clamp(unit_point[axis] - next.cell.size / 2, piece_cell.lower[axis],
                                         piece_cell.lower[axis] + piece_cell.size - next.cell.size);
    return next;
  }
};

/// The search for the maximum of one row, on this rank's pieces.
class RowSearch {
public:
  RowSearch(const mesh::CoarseMesh& coarse_mesh, const std::vector<Piece>& pieces, const Integrand& integrand,
            int row)
      : coarse_mesh_(coarse_mesh), pieces_(pieces), integrand_(integrand), row_(row) {}

  /// `searches` hold the best point of each piece's first grid.
  [[nodiscard]] Peak run(const std::vector<LocalSearch>& searches) const {
    if (searches.empty())
      return {below_all_values};
    if (const std::optional<Peak> peak = unless_spurious(best_of(searches, Values::all)))
      return *peak;
    return search_smooth_values();
  }

private:
  /// Which values a search takes: all, or only those that `smooth_values` passes.
  enum class Values { all, smooth };

  [[nodiscard]] PieceFunction function_on(int piece) const {
    return {coarse_mesh_, integrand_, pieces_[piece], row_};
  }

  [[nodiscard]] std::optional<Peak> unless_spurious(const LocalSearch& search) const {
    Peak peak = search.peak;
    if (peak.value <= 0)
      return peak;
    const ValueKind kind = classify_value(function_on(search.piece), search.unit_point, peak.value);
    if (kind == ValueKind::spurious)
      return std::nullopt;
    peak.is_unbounded = kind == ValueKind::unbounded;
    // Its last gains were chance, and no sign of a pole.
    if (kind == ValueKind::noisy)
      peak.error = std::min(peak.error, max_final_gain * peak.value);
    return peak;
  }

  void look_at(const mesh::CellOrFace& window, const Quadrature& grid, Values values,
               LocalSearch& search) const {
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh_, window, grid);
    if (values == Values::smooth)
      search.update(points, smooth_values(function_on(search.piece), window, grid).data());
    else
      search.update(points, integrand_(pieces_[search.piece].origin, points)[row_]);
  }

  void zoom(LocalSearch& search, int n_halvings, Values values) const {
    // In probing steps. The points of the last window are then still 8 steps apart, and `smooth_values`
    // moves them by up to 3.
    constexpr double min_smooth_window = 64;
    const PieceFunction function = function_on(search.piece);
    const double min_window = values == Values::smooth ? min_smooth_window * function.probing_step() : 0;
    for (int halving = 0; halving < n_halvings; ++halving) {
      if (!(search.value() > 0) || std::isinf(search.value()) || search.window.cell.size < min_window)
        return;
      look_at(search.next_window(function.piece.on.cell, coarse_mesh_.dim()), uniform(n_window_points),
              values, search);
    }
  }

  /// Half of the searches that a stage keeps are the highest, and half those that might become so.
  [[nodiscard]] LocalSearch best_of(std::vector<LocalSearch> searches, Values values) const {
    for (const Stage& stage : stages) {
      std::ranges::stable_sort(searches, std::greater(), &LocalSearch::value);
      const auto others = searches.begin() + std::min(count(searches), stage.n_searches / 2);
      std::ranges::stable_sort(others, searches.end(), std::greater(), &LocalSearch::possible_value);
      searches.resize(std::min(count(searches), stage.n_searches));
      parallel::for_each(count(searches), [&](int i) { zoom(searches[i], stage.n_halvings, values); });
    }
    return std::ranges::max(searches, {}, &LocalSearch::value);
  }

  /// The median over the centres of the pieces. It stands for a function that is rounding all over, and so
  /// has no smooth values.
  [[nodiscard]] Peak median_value() const {
    // Only its order of magnitude matters, so a subset of the pieces will do.
    constexpr int max_centres = 200;
    const int stride = 1 + count(pieces_) / max_centres;
    std::vector<Peak> centres;
    for (int i = 0; i < count(pieces_); i += stride) {
      const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh_, pieces_[i].on, gauss(1));
      const double value = integrand_(pieces_[i].origin, centre)[row_][0];
      centres.push_back({.value = std::isfinite(value) ? value : 0, .at = centre.x[0]});
    }
    const auto median = centres.begin() + count(centres) / 2;
    std::ranges::nth_element(centres, median, {}, &Peak::value);
    return *median;
  }

  /// Starts again, after the first search has ended on a spurious value. It costs four times as much.
  [[nodiscard]] Peak search_smooth_values() const {
    std::vector<LocalSearch> searches(pieces_.size());
    parallel::for_each(count(pieces_), [&](int i) {
      searches[i].piece = i;
      look_at(pieces_[i].on, first_grid(coarse_mesh_, pieces_[i]), Values::smooth, searches[i]);
    });
    LocalSearch smooth = best_of(std::move(searches), Values::smooth);
    const Peak median = median_value();
    if (median.value >= smooth.value())
      return median;
    // A true cusp or pole is not smooth either, and the search has stopped just short of it.
    LocalSearch continued = smooth;
    zoom(continued, stages.back().n_halvings, Values::all);
    if (const std::optional<Peak> peak = unless_spurious(continued))
      return *peak;
    smooth.peak.is_unbounded = is_steep(function_on(smooth.piece), smooth.unit_point, smooth.value());
    return smooth.peak;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const std::vector<Piece>& pieces_;
  const Integrand& integrand_;
  int row_;
};

/// A grid table has ridges along the axes, which the windows of a search leave unless the cells follow those.
/// So this tries points along each axis, ever closer to the peak.
void follow_ridges(const mesh::CoarseMesh& coarse_mesh, const std::vector<Piece>& pieces,
                   const Integrand& integrand, int row, Peak& peak) {
  // The last points are 2e-6 of the domain apart.
  constexpr int n_rounds = 6;
  constexpr int points_per_side = 8;
  double spacing = mesh::diameter(coarse_mesh.input) / 2;
  for (int round = 0; round < n_rounds; ++round) {
    spacing /= points_per_side;
    std::vector<Point> nearby;
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      for (int k = -points_per_side; k <= points_per_side; ++k) {
        nearby.push_back(peak.at);
        nearby.back()[axis] += k * spacing;
      }
    const PointsInCells in_cells(coarse_mesh, nearby);
    for (const Piece& piece : pieces)
      for (const Point& unit_point : in_cells.on(piece.on)) {
        const mesh::MappedPoints point = mesh::mapped_point(coarse_mesh, piece.on, unit_point);
        const double value = integrand(piece.origin, point)[row][0];
        if (value > peak.value && std::isfinite(value)) {
          peak.value = value;
          peak.at = point.x[0];
        }
      }
  }
}

} // namespace

std::vector<Peak> maximize(const mesh::CoarseMesh& coarse_mesh, const std::vector<Piece>& pieces,
                           const Integrand& integrand, int n_rows, const std::vector<Point>& kinks) {
  std::vector<std::vector<LocalSearch>> searches(n_rows, std::vector<LocalSearch>(pieces.size()));
  const PointsInCells kinks_in_cells(coarse_mesh, kinks);
  std::vector<Peak> peaks;
  parallel::together([&] {
    parallel::for_each(count(pieces), [&](int i) {
      const auto look_at = [&](const mesh::MappedPoints& points) {
        const Table values = integrand(pieces[i].origin, points);
        PINNCHECK_DEBUG_ASSERT(values.rows() >= n_rows, "{} maxima of {} rows", n_rows, values.rows());
        for (int row = 0; row < n_rows; ++row) {
          searches[row][i].piece = i;
          searches[row][i].update(points, values[row]);
        }
      };
      for (const Point& unit_point : kinks_in_cells.on(pieces[i].on))
        look_at(mesh::mapped_point(coarse_mesh, pieces[i].on, unit_point));
      look_at(mesh::mapped_quadrature(coarse_mesh, pieces[i].on, first_grid(coarse_mesh, pieces[i])));
    });
    for (int row = 0; row < n_rows; ++row) {
      Peak& peak = peaks.emplace_back(RowSearch(coarse_mesh, pieces, integrand, row).run(searches[row]));
      if (!kinks.empty() && peak.value > 0 && !peak.is_unbounded)
        follow_ridges(coarse_mesh, pieces, integrand, row, peak);
    }
  });
  // Of equal values the first rank's wins, so that all ranks name the same point.
  const std::vector<Peak> peaks_of_ranks = parallel::gather(peaks);
  for (int row = 0; row < n_rows; ++row) {
    Peak& peak = peaks[row];
    peak = peaks_of_ranks[row];
    for (int i = row + n_rows; i < count(peaks_of_ranks); i += n_rows)
      if (peaks_of_ranks[i].value > peak.value)
        peak = peaks_of_ranks[i];
    peak.value = std::max(peak.value, 0.0);
    if (!std::isfinite(peak.value) || peak.error > max_final_gain * peak.value)
      peak.is_unbounded = true;
  }
  return peaks;
}

} // namespace pinncheck::measure
