#include "measure/integrate.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::measure {
namespace {

constexpr double spare_points = 2.5e6;
constexpr double smallest_piece = 0x1p-30;
/// A pole that outlasts this many halvings to the end is taken not to be integrable.
constexpr int most_stubborn = 5;

struct Estimate {
  double value = 0;
  double error = 0;
  /// For how many halvings the integrand has grown and the error has not fallen.
  int stubborn = 0;
  /// The error, with what further halvings of a slowly converging pole would add.
  double tail = 0;
};

struct Entry {
  Piece piece;
  std::vector<Estimate> rows = {};
};

std::vector<double> apply_rule(const mesh::CoarseMesh& coarse_mesh, const Piece& piece,
                               const Integrand& density, const Quadrature& rule) {
  const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, piece.on, rule);
  const Table values = density(piece.origin, at);
  std::vector<double> sums(values.rows());
  for (int row = 0; row < values.rows(); ++row)
    sums[row] = std::inner_product(at.JxW.begin(), at.JxW.end(), values[row], 0.0);
  return sums;
}

/// The sums by a rule that comes close to the faces of the piece, and so sees a jump or a layer there. Close
/// to a face, rounding may destroy an integrand that is 0/0 on it. Halving would then only bring the Gauss
/// points as close, so such a row gets the next Gauss rule.
std::vector<double> second_opinion(const mesh::CoarseMesh& coarse_mesh, const Piece& piece,
                                   const Integrand& density, int points, const std::vector<double>& first) {
  // Rules that agree to this fraction need no explanation.
  constexpr double agreement = 1e-2;
  // A ten-thousandth of the distance from the outer nodes to the faces. It changes the rounding and little
  // else.
  constexpr double jitter = 1e-9;
  // Rounding is to blame if the jitter makes up this fraction of the disagreement.
  constexpr double blame = 0.02;

  Quadrature rule = inset_lobatto(points + 1);
  std::vector<double> sums = apply_rule(coarse_mesh, piece, density, rule);
  std::vector<int> doubtful;
  for (int row = 0; row < count(sums); ++row)
    if (std::abs(sums[row] - first[row]) > agreement * std::abs(first[row]))
      doubtful.push_back(row);
  if (doubtful.empty())
    return sums;

  for (double& node : rule.nodes)
    node += jitter;
  const std::vector<double> jittered = apply_rule(coarse_mesh, piece, density, rule);
  std::erase_if(doubtful, [&](int row) {
    return std::abs(jittered[row] - sums[row]) <= blame * std::abs(sums[row] - first[row]);
  });
  if (doubtful.empty())
    return sums;

  const std::vector<double> inner = apply_rule(coarse_mesh, piece, density, gauss(points + 1));
  for (const int row : doubtful)
    sums[row] = inner[row];
  return sums;
}

Entry measure(const mesh::CoarseMesh& coarse_mesh, const Piece& piece, const Integrand& density, int points) {
  const std::vector<double> first = apply_rule(coarse_mesh, piece, density, gauss(points));
  const std::vector<double> second = second_opinion(coarse_mesh, piece, density, points, first);
  Entry entry{piece};
  for (int row = 0; row < count(first); ++row) {
    const double error = std::abs(first[row] - (std::isfinite(second[row]) ? second[row] : 0));
    entry.rows.push_back({first[row], error, 0, error});
  }
  return entry;
}

std::vector<Entry> halve(const mesh::CoarseMesh& coarse_mesh, const Entry& whole, const Integrand& density,
                         int points) {
  std::vector<Entry> parts;
  for (const mesh::CellOrFace& child : mesh::children(whole.piece.on, coarse_mesh.dim()))
    parts.push_back(measure(coarse_mesh, {child, whole.piece.origin}, density, points));
  for (int row = 0; row < count(whole.rows); ++row) {
    const Estimate& before = whole.rows[row];
    double error = 0;
    for (const Entry& part : parts)
      error += part.rows[row].error;
    const double ratio = error / before.error;
    for (Entry& part : parts) {
      Estimate& own = part.rows[row];
      if (!(std::abs(own.value) * count(parts) > 1.5 * std::abs(before.value) && ratio > 0.5 &&
            own.error > 0.1 * error))
        continue;
      own.stubborn = ratio > 0.97 ? before.stubborn + 1 : 0;
      own.tail = own.error / (1 - std::min(ratio, 0.97));
    }
  }
  return parts;
}

std::vector<Integral> totals(const std::vector<Entry>& entries, int rows) {
  std::vector<double> sums(3UL * rows);
  for (const Entry& entry : entries)
    for (int row = 0; row < rows; ++row) {
      sums[row] += entry.rows[row].value;
      sums[rows + row] += entry.rows[row].tail;
      sums[2 * rows + row] += entry.rows[row].stubborn >= most_stubborn ? entry.rows[row].error : 0;
    }
  sums = parallel::sum(sums);
  std::vector<Integral> integrals;
  integrals.reserve(rows);
  for (int row = 0; row < rows; ++row)
    integrals.push_back({sums[row], sums[rows + row],
                         !std::isfinite(sums[row]) || sums[2 * rows + row] > 1e-9 * std::abs(sums[row])});
  return integrals;
}

/// For each entry, its part in the errors that are too large; infinite for one that holds a pole.
std::vector<double> urgencies(const std::vector<Entry>& entries, const std::vector<Integral>& integrals,
                              const IntegrationOptions& quadrature) {
  std::vector<double> result(entries.size());
  for (int row = 0; row < count(integrals); ++row) {
    const double allowed = quadrature.tolerance * std::abs(integrals[row].value) + quadrature.floors[row];
    for (int i = 0; i < count(entries) && std::isfinite(allowed); ++i) {
      const Estimate& own = entries[i].rows[row];
      if (entries[i].piece.on.cell.size <= smallest_piece || own.error <= 1e-6 * allowed)
        continue;
      if (own.stubborn > 0)
        result[i] = HUGE_VAL;
      else if (integrals[row].error > allowed && !integrals[row].diverges)
        result[i] += own.tail / integrals[row].error;
    }
  }
  return result;
}

} // namespace

double Integral::root_error() const {
  return std::max(std::sqrt(value + error) - root(), root() - std::sqrt(std::max(0.0, value - error)));
}

double doerfler_threshold(const std::vector<double>& indicators, double share) {
  constexpr int bins = 400;
  constexpr double bins_per_octave = 4;
  double largest = 0;
  for (const double indicator : indicators)
    largest = std::isfinite(indicator) ? std::max(largest, indicator) : largest;
  largest = parallel::max(largest);
  if (largest == 0)
    return HUGE_VAL;
  std::vector<double> sums(bins);
  for (const double indicator : indicators)
    if (indicator > 0 && std::isfinite(indicator))
      sums[static_cast<int>(std::min(bins - 1.0, bins_per_octave * std::log2(largest / indicator)))] +=
          indicator;
  sums = parallel::sum(sums);
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const auto last = std::lower_bound(sums.begin(), sums.end(), share * sums.back()) - sums.begin();
  return largest * std::exp2(-static_cast<double>(last + 1) / bins_per_octave);
}

std::vector<Piece> pieces_of(const mesh::CellsOrFaces& patches, int dim) {
  constexpr double enough = 200;
  std::vector<Piece> pieces;
  pieces.reserve(patches.size());
  for (int i = 0; i < count(patches); ++i)
    pieces.push_back({patches[i], i});
  for (double before = 0, now = 0; (now = parallel::sum(count(pieces))) < enough && now > before;
       before = now) {
    std::vector<Piece> finer;
    for (const Piece& piece : pieces)
      for (const mesh::CellOrFace& child : mesh::children(piece.on, dim))
        finer.push_back({child, piece.origin});
    pieces = std::move(finer);
  }
  return pieces;
}

std::vector<Integral> integrate(const mesh::CoarseMesh& coarse_mesh, std::vector<Piece>& pieces,
                                const Integrand& density, const IntegrationOptions& quadrature) {
  std::vector<Entry> entries(pieces.size());
  parallel::for_each_together(count(entries), [&](int i) {
    entries[i] = measure(coarse_mesh, pieces[i], density, quadrature.points);
  });
  const int dim = coarse_mesh.dim() - (parallel::any(!pieces.empty() && pieces[0].on.is_face()) ? 1 : 0);
  // A sample costs about as much as 50 of its points.
  double halvings_left =
      (spare_points / (2 * std::pow(quadrature.points + 1, dim) + 100) + parallel::sum(count(pieces))) /
      (1 << dim);
  std::vector<Integral> integrals = totals(entries, count(quadrature.floors));
  while (dim > 0 && halvings_left > 0) {
    const std::vector<double> urgency = urgencies(entries, integrals, quadrature);
    const double threshold = doerfler_threshold(urgency, 0.8);
    std::vector<std::vector<Entry>> parts(entries.size());
    const double marked = parallel::sum(static_cast<double>(
        std::count_if(urgency.begin(), urgency.end(), [&](double u) { return u >= threshold; })));
    if (marked == 0)
      break;
    halvings_left -= marked;
    parallel::for_each_together(count(entries), [&](int i) {
      parts[i] = urgency[i] >= threshold ? halve(coarse_mesh, entries[i], density, quadrature.points)
                                         : std::vector{std::move(entries[i])};
    });
    entries.clear();
    for (std::vector<Entry>& part : parts)
      std::move(part.begin(), part.end(), std::back_inserter(entries));
    integrals = totals(entries, count(integrals));
  }
  pieces.clear();
  for (const Entry& entry : entries)
    pieces.push_back(entry.piece);
  return integrals;
}

} // namespace pinncheck::measure
