#include "measure/integrate.h"

#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>
#include <utility>

// Each piece is integrated by a Gauss and by a Gauss-Lobatto quadrature. The first gives the value, and their
// difference the error estimate. Dörfler marking then chooses the pieces to halve.
//
// Near a pole r^-a in d dimensions, a halving multiplies the mean of the piece at the pole by 2^a, and its
// error by 2^(a - d). So the ratio of successive errors tells whether the pole is integrable, and what the
// halvings that are still to come would add.

namespace pinncheck::measure {
namespace {

/// The integral of one row over one piece.
struct Estimate {
  double value = 0;
  /// The difference of the two quadratures.
  double error = 0;
  /// The same, but at a pole with the geometric series of what further halvings would add.
  double extrapolated_error = 0;
  /// For how many halvings in a row the piece has held a pole whose error did not fall.
  int n_stalled_halvings = 0;
};

struct IntegratedPiece {
  Piece piece;
  /// One for each row of the integrand.
  std::vector<Estimate> estimates = {};
};

/// Updates the estimates of one row on the children of a piece, if one of them seems to hold a pole.
void extrapolate_at_poles(const Estimate& parent, int row, std::vector<IntegratedPiece>& children) {
  // A child holds a pole if its mean grows by this factor, which means a > 0.58; if the error of all children
  // is above this fraction of the parent's, which means a > d - 1; and if it has this fraction of that error.
  // Weaker poles converge fast enough for the plain estimate. The values are empirical.
  constexpr double min_growth = 1.5;
  constexpr double min_error_ratio = 0.5;
  constexpr double min_error_fraction = 0.1;
  // A ratio above this, which means a > d - 0.044, cannot be told from the 1 of a divergent integral.
  constexpr double stalled_ratio = 0.97;

  double error = 0;
  for (const IntegratedPiece& child : children)
    error += child.estimates[row].error;
  const double ratio = error / parent.error;
  for (IntegratedPiece& child : children) {
    Estimate& estimate = child.estimates[row];
    const bool mean_grows = std::abs(estimate.value) * count(children) > min_growth * std::abs(parent.value);
    if (mean_grows && ratio > min_error_ratio && estimate.error > min_error_fraction * error) {
      estimate.n_stalled_halvings = ratio > stalled_ratio ? parent.n_stalled_halvings + 1 : 0;
      estimate.extrapolated_error = estimate.error / (1 - std::min(ratio, stalled_ratio));
    }
  }
}

/// The pair of quadratures, applied to one piece at a time.
struct PieceIntegrator {
  const mesh::CoarseMesh& coarse_mesh;
  const Integrand& integrand;
  int usual_gauss_points = 0;

  [[nodiscard]] int n_gauss_points(const Piece& piece) const {
    return piece.n_points(usual_gauss_points, coarse_mesh.dim() == 3 ? 2 : 3);
  }

  /// One sum for each row.
  [[nodiscard]] std::vector<double> apply(const Quadrature& quadrature, const Piece& piece) const {
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, piece.on, quadrature);
    const Table values = integrand(piece.origin, points);
    std::vector<double> sums(values.rows());
    for (int row = 0; row < values.rows(); ++row)
      sums[row] = std::inner_product(points.JxW.begin(), points.JxW.end(), values[row], 0.0);
    return sums;
  }

  /// The sums that `gauss_sums` are compared with. Gauss-Lobatto points come close to the faces of the piece,
  /// and so see a jump or a layer there. But close to a face, rounding may destroy an integrand that is 0/0
  /// on it. Halving would then only bring the Gauss points as close, so such a row gets the next Gauss
  /// quadrature instead. It is recognised by its response to a tiny shift of the points.
  [[nodiscard]] std::vector<double> comparison_sums(const Piece& piece,
                                                    const std::vector<double>& gauss_sums) const {
    // Sums that agree to this fraction are accepted without the cost of a third quadrature.
    constexpr double agreement = 1e-2;
    // The outer nodes of `inset_lobatto` lie 1e-5 from the faces. A ten-thousandth of that changes the
    // rounding and little else.
    constexpr double shift = 1e-9;
    // Rounding is to blame if the shift changes the sum by more than this fraction of the disagreement. A
    // true layer or pole responds in proportion to the shift, by about 1e-4.
    constexpr double max_response = 0.02;

    Quadrature lobatto = inset_lobatto(n_gauss_points(piece) + 1);
    std::vector<double> sums = apply(lobatto, piece);
    std::vector<int> doubtful_rows;
    for (int row = 0; row < count(sums); ++row)
      if (std::abs(sums[row] - gauss_sums[row]) > agreement * std::abs(gauss_sums[row]))
        doubtful_rows.push_back(row);
    if (doubtful_rows.empty())
      return sums;

    for (double& node : lobatto.nodes)
      node += shift;
    const std::vector<double> shifted_sums = apply(lobatto, piece);
    std::erase_if(doubtful_rows, [&](int row) {
      return std::abs(shifted_sums[row] - sums[row]) <= max_response * std::abs(sums[row] - gauss_sums[row]);
    });
    if (doubtful_rows.empty())
      return sums;

    const std::vector<double> next_gauss_sums = apply(gauss(n_gauss_points(piece) + 1), piece);
    for (const int row : doubtful_rows)
      sums[row] = next_gauss_sums[row];
    return sums;
  }

  [[nodiscard]] IntegratedPiece integrate_piece(const Piece& piece) const {
    const std::vector<double> sums = apply(gauss(n_gauss_points(piece)), piece);
    const std::vector<double> comparison = comparison_sums(piece, sums);
    IntegratedPiece result{piece};
    for (int row = 0; row < count(sums); ++row) {
      const double error = std::abs(sums[row] - (std::isfinite(comparison[row]) ? comparison[row] : 0));
      result.estimates.push_back({.value = sums[row], .error = error, .extrapolated_error = error});
    }
    return result;
  }

  /// The piece with all its points if it had fewer, and otherwise its children.
  [[nodiscard]] std::vector<IntegratedPiece> refined(const IntegratedPiece& parent) const {
    if (n_gauss_points(parent.piece) < usual_gauss_points)
      return {integrate_piece({parent.piece.on, parent.piece.origin})};
    std::vector<IntegratedPiece> children;
    for (const mesh::CellOrFace& child : mesh::children(parent.piece.on, coarse_mesh.dim()))
      children.push_back(integrate_piece({child, parent.piece.origin}));
    for (int row = 0; row < count(parent.estimates); ++row)
      extrapolate_at_poles(parent.estimates[row], row, children);
    return children;
  }
};

/// Collective. The integrals over the pieces of all ranks.
std::vector<Integral> sum_over_pieces(const std::vector<IntegratedPiece>& pieces, int n_rows) {
  // A pole that has stalled for this many halvings is taken not to be integrable. A narrow bounded peak looks
  // the same at first, but it is halved until it is resolved, which sets its count back. Empirical.
  constexpr int divergent_halvings = 5;
  // Relative to the integral. A stalled error below this is taken for rounding in the integrand.
  constexpr double negligible_error = 1e-9;

  // Three blocks, for one reduction: the values, the errors, and the errors at divergent poles.
  std::vector<double> sums(3UL * n_rows);
  for (const IntegratedPiece& piece : pieces) {
    PINNCHECK_DEBUG_ASSERT(count(piece.estimates) >= n_rows, "{} absolute tolerances for {} rows", n_rows,
                           piece.estimates.size());
    for (int row = 0; row < n_rows; ++row) {
      const Estimate& estimate = piece.estimates[row];
      sums[row] += estimate.value;
      sums[n_rows + row] += estimate.extrapolated_error;
      if (estimate.n_stalled_halvings >= divergent_halvings)
        sums[2 * n_rows + row] += estimate.error;
    }
  }
  sums = parallel::sum(sums);
  std::vector<Integral> integrals(n_rows);
  for (int row = 0; row < n_rows; ++row) {
    const double value = sums[row];
    const bool has_divergent_pole = sums[2 * n_rows + row] > negligible_error * std::abs(value);
    integrals[row] = {
        .value = value, .error = sums[n_rows + row], .diverges = !std::isfinite(value) || has_divergent_pole};
  }
  return integrals;
}

/// For each piece, its fraction of the error, summed over the rows that miss their tolerance. It is infinite
/// at a stalled pole, which is halved even if the tolerance is met, to learn whether it is integrable.
std::vector<double> error_indicators(const std::vector<IntegratedPiece>& pieces,
                                     const std::vector<Integral>& integrals,
                                     const IntegrationOptions& options) {
  // In unit coordinates. The points of a smaller piece keep fewer than seven digits of their distances.
  constexpr double min_piece_size = 0x1p-30;
  // Relative to the tolerance. It would take a million such pieces to miss it, more than are ever made.
  constexpr double negligible_error = 1e-6;

  std::vector<double> indicators(pieces.size());
  for (int row = 0; row < count(integrals); ++row) {
    const Integral& integral = integrals[row];
    const double tolerance = options.tolerance * std::abs(integral.value) + options.floors[row];
    if (!std::isfinite(tolerance))
      continue;
    for (int i = 0; i < count(pieces); ++i) {
      const Estimate& estimate = pieces[i].estimates[row];
      if (pieces[i].piece.on.cell.size <= min_piece_size || estimate.error <= negligible_error * tolerance)
        continue;
      if (estimate.n_stalled_halvings > 0)
        indicators[i] = HUGE_VAL;
      else if (integral.error > tolerance && !integral.diverges)
        indicators[i] += estimate.extrapolated_error / integral.error;
    }
  }
  return indicators;
}

/// Collective. How many pieces all ranks together may halve. `dim` is that of the pieces.
double max_halvings(int n_local_pieces, const IntegrationOptions& options, int dim) {
  // Setting up mapped points costs about as much as 50 evaluations, and each piece needs two sets.
  constexpr double setup_cost = 100;
  const double cost_of_piece = 2 * std::pow(options.points + 1, dim) + setup_cost;
  return (options.extra_evaluations / cost_of_piece + parallel::sum(n_local_pieces)) / (1 << dim);
}

} // namespace

double Integral::root_error() const {
  return std::max(std::sqrt(value + error) - root(), root() - std::sqrt(std::max(0.0, value - error)));
}

double doerfler_threshold(const std::vector<double>& indicators, double fraction) {
  // The bins are geometric, and count down from the largest indicator. So the threshold is at most 19% too
  // low, and only indicators below 2^-100 of the largest, which add nothing to the sum, are lumped together.
  constexpr double bins_per_octave = 4;
  constexpr int n_bins = 400;

  double largest = 0;
  for (const double indicator : indicators)
    if (std::isfinite(indicator))
      largest = std::max(largest, indicator);
  largest = parallel::max(largest);
  if (largest == 0)
    return HUGE_VAL;
  std::vector<double> sums(n_bins);
  for (const double indicator : indicators)
    if (indicator > 0 && std::isfinite(indicator)) {
      const double bin = std::min(n_bins - 1.0, bins_per_octave * std::log2(largest / indicator));
      sums[static_cast<int>(bin)] += indicator;
    }
  sums = parallel::sum(sums);
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const auto last_bin = std::ranges::lower_bound(sums, fraction * sums.back()) - sums.begin();
  return largest * std::exp2(-static_cast<double>(last_bin + 1) / bins_per_octave);
}

std::vector<Piece> pieces_of(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& cells_or_faces,
                             Sampling sampling) {
  // A network can vary on a far finer scale than a mesh of a few cells, and adaptivity refines only what the
  // first points see. So by the dimension of the pieces: at least the first number of them would span the
  // domain's diameter, and one gets all its points unless the second number would. Empirical: fewer miss
  // wider peaks, and more slow down every small problem.
  constexpr std::array min_pieces_across{0.0, 100.0, 12.0, 5.5};
  constexpr std::array full_pieces_across{0.0, 200.0, 16.0, 7.5};
  constexpr std::array fraction_at_many_times{1.0, 0.48, 0.66, 0.7};
  const double diameter = mesh::diameter(coarse_mesh.input);

  std::vector<Piece> pieces;
  for (int origin = 0; origin < count(cells_or_faces); ++origin) {
    const int dim = coarse_mesh.dim() - (cells_or_faces[origin].is_face() ? 1 : 0);
    mesh::CellsOrFaces parts{cells_or_faces[origin]};
    double relative_size = mesh::longest_edge(coarse_mesh, parts[0]) / diameter;
    if (sampling == Sampling::at_many_times)
      relative_size *= fraction_at_many_times.at(dim);
    while (relative_size * min_pieces_across.at(dim) > 1) {
      mesh::CellsOrFaces children;
      for (const mesh::CellOrFace& part : parts)
        append(children, mesh::children(part, coarse_mesh.dim()));
      parts = std::move(children);
      relative_size /= 2;
    }
    for (const mesh::CellOrFace& part : parts)
      pieces.push_back({.on = part,
                        .origin = origin,
                        .point_fraction = std::min(1.0, relative_size * full_pieces_across.at(dim))});
  }
  return pieces;
}

std::vector<Integral> integrate(const mesh::CoarseMesh& coarse_mesh, std::vector<Piece>& pieces,
                                const Integrand& integrand, const IntegrationOptions& options,
                                Table* by_piece) {
  // Of Dörfler marking. Empirical: a lower one takes more passes, and a higher one halves needlessly.
  constexpr double marking_fraction = 0.8;

  const PieceIntegrator integrator{coarse_mesh, integrand, options.points};
  const int n_rows = count(options.floors);
  std::vector<IntegratedPiece> integrated(pieces.size());
  parallel::for_each_together(count(pieces),
                              [&](int i) { integrated[i] = integrator.integrate_piece(pieces[i]); });
  const bool on_faces = parallel::any(!pieces.empty() && pieces[0].on.is_face());
  const int piece_dim = on_faces ? coarse_mesh.dim() - 1 : coarse_mesh.dim();
  double halvings_left = max_halvings(count(pieces), options, piece_dim);
  std::vector<Integral> integrals = sum_over_pieces(integrated, n_rows);
  while (piece_dim > 0 && halvings_left > 0) {
    const std::vector<double> indicators = error_indicators(integrated, integrals, options);
    const double threshold = doerfler_threshold(indicators, marking_fraction);
    const auto is_marked = [&](double indicator) { return indicator >= threshold; };
    const double n_marked = parallel::sum(static_cast<double>(std::ranges::count_if(indicators, is_marked)));
    if (n_marked == 0)
      break;
    std::vector<std::vector<IntegratedPiece>> replacements(integrated.size());
    parallel::for_each_together(count(integrated), [&](int i) {
      if (is_marked(indicators[i]))
        replacements[i] = integrator.refined(integrated[i]);
      else
        replacements[i].push_back(std::move(integrated[i]));
    });
    halvings_left -= parallel::sum(static_cast<double>(std::ranges::count_if(
        replacements, [](const std::vector<IntegratedPiece>& parts) { return parts.size() > 1; })));
    integrated.clear();
    for (std::vector<IntegratedPiece>& replacement : replacements)
      std::ranges::move(replacement, std::back_inserter(integrated));
    integrals = sum_over_pieces(integrated, n_rows);
  }
  pieces.clear();
  std::ranges::transform(integrated, std::back_inserter(pieces), &IntegratedPiece::piece);
  if (by_piece != nullptr) {
    *by_piece = Table(count(pieces), n_rows);
    for (int i = 0; i < count(pieces); ++i)
      for (int row = 0; row < n_rows; ++row)
        (*by_piece)[i][row] = integrated[i].estimates[row].value;
  }
  return integrals;
}

} // namespace pinncheck::measure
