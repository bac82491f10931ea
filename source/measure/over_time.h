#pragma once

#include "measure/maximize.h"
#include "problem/problem.h"

#include <map>

/// Integrals and maxima over space and time. Each *slice*, the domain at one time, is integrated adaptively,
/// and the slices are then integrated by adaptive Clenshaw-Curtis panels. Spans of time are taken in one
/// after the other, so the functions need be known on the latest one only.
namespace pinncheck::measure {

/// The functions at one time.
struct SliceFunctions {
  /// This rank's.
  std::vector<Piece> pieces;
  /// Its points have the time.
  Integrand integrand;
};

/// Collective.
using Slicer = std::function<SliceFunctions(double time)>;

/// What is wanted of one row of the integrand.
struct RowGoal {
  /// `sampled` takes the best of the quadrature's own points, and `refined` searches on from there.
  enum class Search { none, sampled, refined };

  /// Whether the quadrature is refined for it. The others are integrated on the same points.
  bool drives = false;
  /// For its maximum over space and time, and for that of its integral over space. It must not be negative.
  Search pointwise = Search::none;
  Search of_slices = Search::none;
  /// Whether each slice counts with its absolute value.
  bool is_absolute = false;
  /// Whether to keep its integral over space as a function of time.
  bool keeps_curve = false;
  /// It need not be known more closely than the sum of these factors times the integrals of these other rows,
  /// and `floor` for each slice.
  std::vector<std::pair<int, double>> floor_terms = {};
  double floor = 0;
  /// About its whole integral, if that is known. Spans that add little to it are integrated less closely.
  double expected_integral = 0;
};

struct Slice {
  /// For each row.
  std::vector<Integral> integrals;
  std::vector<Peak> sampled_peaks = {};
  /// For each row with a refined search: this rank's few pieces with the highest values.
  std::vector<std::vector<Piece>> highest_pieces = {};
  /// Empty unless `SpaceTimeMeasure::visit_partitions` asks for it. It has no weight yet.
  Partition partition = {};
};

/// A function of time, as Chebyshev series on consecutive spans.
struct Curve {
  struct Panel {
    TimeSpan span;
    std::vector<double> coefficients;

    [[nodiscard]] double at(double time) const;
  };
  std::vector<Panel> panels;

  /// In a gap, or beyond the end, it is the nearest value before.
  [[nodiscard]] double at(double time) const;
  /// The first time at which it exceeds `level`.
  [[nodiscard]] std::optional<double> first_above(double level) const;
};

/// What is known of one row so far.
struct RowResult {
  Integral integral;
  /// The maxima that RowGoal names.
  Peak pointwise;
  Peak of_slices;
  Curve curve;
};

/// All its functions but `results` are collective.
class SpaceTimeMeasure {
public:
  /// `whole` is the interval that all spans will lie in. `n_points` is that of `IntegrationOptions`.
  SpaceTimeMeasure(const problem::Problem& problem, const TimeSpan& whole, std::vector<RowGoal> goals,
                   int n_points);

  /// Adds a span on which the functions are smooth, and that follows all earlier ones.
  void add_span(const TimeSpan& span, const Slicer& slicer);
  /// One slice. It counts for the maxima.
  Slice look_at(double time, const Slicer& slicer);
  /// Lets a value that was found elsewhere count for the pointwise maximum of a row.
  void offer_peak(int row, const Peak& peak);

  /// From now on, `visit` gets the slice at each node of the final quadrature in time, in order.
  void visit_partitions(std::function<void(const Partition&)> visit) { visit_partition_ = std::move(visit); }

  [[nodiscard]] const std::vector<RowResult>& results() const { return results_; }

private:
  class SpanMeasure;

  [[nodiscard]] Slice measure_slice(double time, const Slicer& slicer);
  [[nodiscard]] Peak refined_peak(int row, double time, const Slice& slice, const Slicer& slicer) const;
  void take_sampled_maxima(double time, const Slice& slice);

  const problem::Problem& problem_;
  TimeSpan whole_;
  std::vector<RowGoal> goals_;
  int n_points_;
  /// Those of the latest slice. They give the floors of the next.
  std::vector<Integral> latest_integrals_;
  std::vector<RowResult> results_;
  std::function<void(const Partition&)> visit_partition_;
};

/// The `pieces_of` some cells or faces for a slice. The unit interval of a system of ODEs stays whole.
std::vector<Piece> slice_pieces(const problem::Problem& problem, const mesh::CellsOrFaces& cells_or_faces);

} // namespace pinncheck::measure
