#include "proof/reconstruction/distances.h"

#include "enclosure/inlined_quotients.h"
#include "enclosure/largest_l2.h"
#include "proof/common/attempt.h"
#include "proof/reconstruction/network_continuity.h"
#include "support/parallel.h"

#include <random>

namespace pinncheck::proof {
namespace {

namespace effort {
/// With a wanted ratio of 1 + x, the distance is enclosed to 1 + a x, where a is the first of these. E should
/// be x times the second, relative to the network's error. E counts on both sides. With three variables each
/// halving costs eight times the work, so less is asked.
constexpr double distance_width(int n_variables) {
  return n_variables == 3 ? 2 : 0.5;
}
constexpr double reconstruction_width(int n_variables) {
  return n_variables == 3 ? 1 : 0.5;
}
/// A distance is estimated at this many random points, by models on prisms that are halved this many times.
constexpr int n_samples = 200;
constexpr int sample_depth = 10;
/// No goal lies below this fraction of the solution's size, which rounding would not allow.
constexpr double min_relative_goal = 1e-11;
/// A jump of the network is tolerated up to these fractions of the distance, or of the solution's size.
constexpr double jump_of_distance = 1e-5;
constexpr double jump_of_solution = 1e-11;
/// A mean is enclosed to this fraction of the width that is wanted of the distance.
constexpr double mean_fraction = 0.25;
/// For the largest value of a distance.
constexpr int supremum_order = 4;
} // namespace effort

const DivergenceSystem& system_of(const Surrogate& surrogate) {
  return surrogate.at(0).system();
}

int count_variables(const Surrogate& surrogate) {
  return system_of(surrogate).problem->variables().size();
}

const Reconstruction& step_of(const Surrogate& surrogate, const enclosure::EnclosedGeometry& geometry) {
  return surrogate[geometry.during ? geometry.during->step : 0];
}

enclosure::Prisms cells_of(const Surrogate& surrogate) {
  enclosure::Prisms prisms;
  for (const Reconstruction& step : surrogate)
    append(prisms,
           enclosure::prisms_over(as_domain(*step.system().problem, step.active_cells()), step.during()));
  return prisms;
}

/// For some rows of a distance, in a network that may hold a distance function.
enclosure::EnclosedFormula formula_of(const DivergenceSystem& system, const problem::Ansatz& ansatz,
                                      const Exprs& rows) {
  enclosure::EnclosedFormula formula(enclosure::with_inlined_quotients(ansatz), rows);
  formula.allow_bounded_quotients(system.coarse_mesh());
  return formula;
}

/// What sampling says of a distance.
struct Estimate {
  double size = 0;
  /// The mean of its first row, and the measure of the domain times the interval.
  double mean = 0;
  double measure = 0;
};

/// Collective. The points are spread evenly over the prisms, and so gather where those are small.
Estimate estimate_of(const Surrogate& surrogate, const Distance& distance, const problem::Ansatz& ansatz) {
  const DivergenceSystem& system = system_of(surrogate);
  const enclosure::Prisms prisms = cells_of(surrogate);
  const enclosure::EnclosedFormula formula(ansatz, distance.in_cells);
  const enclosure::GeometryEncloser encloser(system.coarse_mesh(), 1, system.mapping_error);
  std::vector<double> weights(effort::n_samples);
  std::vector<std::vector<TaylorModel>> values(effort::n_samples);
  parallel::for_each_together(effort::n_samples, [&](int k) {
    std::mt19937 random(k);
    enclosure::Prism prism = prisms[(k * prisms.size() + random() % prisms.size()) / effort::n_samples];
    weights[k] = encloser(prism).measure().coefficients[0] * count(prisms) / effort::n_samples;
    for (int depth = 0; depth < effort::sample_depth; ++depth) {
      const enclosure::Prisms children = enclosure::children(prism, system.dim());
      prism = children[random() % children.size()];
    }
    const enclosure::EnclosedGeometry geometry = encloser(prism);
    values[k] = step_of(surrogate, geometry).enclose(formula, geometry).back().rows;
  });
  const auto centre_of = [](const TaylorModel& row) {
    return row.range().is_finite() ? row.coefficients[0] : 0;
  };
  Estimate estimate;
  for (int k = 0; k < effort::n_samples; ++k) {
    estimate.measure += weights[k];
    estimate.mean += weights[k] * centre_of(values[k][0]);
  }
  estimate.mean = distance.is_mean_free ? estimate.mean / estimate.measure : 0;
  double squared = 0;
  for (int k = 0; k < effort::n_samples; ++k) {
    double at_point = 0;
    for (const TaylorModel& row : values[k])
      at_point += std::pow(centre_of(row) - estimate.mean, 2);
    squared = distance.kind == Distance::Kind::supremum ? std::max(squared, at_point)
                                                        : squared + weights[k] * at_point;
  }
  if (distance.kind == Distance::Kind::largest_l2)
    squared /= system.problem->evolution.value().span.duration();
  estimate.size = parallel::max(std::sqrt(squared));
  estimate.measure = parallel::max(estimate.measure);
  return estimate;
}

/// The triangle inequality.
enclosure::Enclosure widened(enclosure::Enclosure distance, double error) {
  distance.lower = std::max(0.0, (Interval(distance.lower) - error).lower);
  distance.upper = rounded_up(distance.upper + error);
  return distance;
}

/// Collective. Encloses a distance that is not mean-free. The enclosure also holds with U + c for U, for
/// every c within `corrections`: so for the continuous function of network_continuity.h, and for U itself,
/// with its gradient taken cell by cell.
enclosure::Enclosure enclose_plain(const Surrogate& surrogate, const Distance& distance,
                                   const problem::Ansatz& ansatz,
                                   const std::vector<W1InfinityBound>& corrections,
                                   const enclosure::Stopping& stopping) {
  const DivergenceSystem& system = system_of(surrogate);
  const enclosure::EnclosedFormula in_cells = formula_of(system, ansatz, distance.in_cells);
  std::vector<enclosure::EnclosedFormula> on_parts;
  for (const Exprs& rows : distance.on_parts)
    on_parts.push_back(formula_of(system, ansatz, rows));
  enclosure::Prisms prisms = cells_of(surrogate);
  for (const enclosure::Prism& cell : on_parts.empty() ? enclosure::Prisms() : cells_of(surrogate))
    for (const mesh::Subface& face : mesh::boundary_faces(system.coarse_mesh(), cell.on.cell))
      if (!distance.on_parts[system.index_of_part(face)].empty())
        prisms.push_back({face, cell.during});
  const auto rows = [&](const enclosure::EnclosedGeometry& geometry) {
    const bool is_on_part = geometry.on.is_face() && !on_parts.empty();
    const enclosure::EnclosedFormula& formula =
        is_on_part ? on_parts[system.index_of_part(geometry.on.as_face())] : in_cells;
    return step_of(surrogate, geometry).enclose(formula, geometry, corrections);
  };
  if (distance.kind == Distance::Kind::supremum)
    return enclosure::enclose_supremum(system.coarse_mesh(), prisms, rows, stopping, effort::supremum_order);
  if (distance.kind == Distance::Kind::largest_l2)
    return enclosure::enclose_largest_l2(system.coarse_mesh(), prisms, rows, stopping);
  return enclosure::enclose_l2(system.coarse_mesh(), prisms, rows, stopping);
}

/// Collective. For a stationary problem. If the mean lies within r of m, the row less m is within r of the
/// row less its mean at every point.
enclosure::Enclosure enclose_mean_free(const Surrogate& surrogate, Distance distance,
                                       const problem::Ansatz& ansatz, const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = system_of(surrogate).coarse_mesh();
  const Estimate estimate = estimate_of(surrogate, distance, ansatz);
  const bool is_l2 = distance.kind == Distance::Kind::l2;
  const double typical_value = is_l2 ? estimate.size / std::sqrt(estimate.measure) : estimate.size;
  enclosure::Stopping for_mean = stopping.part(2);
  for_mean.slack =
      effort::mean_fraction * estimate.measure * ((stopping.gap - 1) * typical_value + stopping.slack);
  // Taking off the estimate first keeps the uncertainty of the volume from counting with the whole mean.
  const double guess = parallel::max(estimate.mean);
  const enclosure::EnclosedFormula formula =
      formula_of(system_of(surrogate), ansatz, {distance.in_cells.at(0) - guess});
  const auto row = [&](const enclosure::EnclosedGeometry& cell) {
    return surrogate[0].enclose(formula, cell);
  };
  const Interval volume = enclosure::volume_of(coarse_mesh);
  const Interval mean =
      guess + enclosure::enclose_integral(coarse_mesh, cells_of(surrogate), row, for_mean) / volume;
  if (!mean.is_finite())
    return {};
  distance.in_cells[0] = distance.in_cells[0] - mean.middle();
  return widened(enclose_plain(surrogate, distance, ansatz, {}, stopping),
                 (mean.radius() * (is_l2 ? sqrt(volume) : Interval(1))).upper);
}

/// Collective. With `error` as E.
ProvenBound enclose_error(const Surrogate& surrogate, const Distance& distance, double error,
                          const problem::Ansatz& ansatz, const enclosure::Stopping& time) {
  const DivergenceSystem& system = system_of(surrogate);
  // The distance need not be known much more closely than the E that the triangle inequality adds.
  const enclosure::Stopping stopping{.gap = 1 + (time.gap - 1) *
                                                    effort::distance_width(count_variables(surrogate)),
                                     .deadline = time.deadline,
                                     .slack = error + time.slack};
  if (distance.is_mean_free)
    return {widened(enclose_mean_free(surrogate, distance, ansatz, stopping), error)};
  ProvenBound bound;
  std::vector<W1InfinityBound> corrections(system.n_functions);
  if (!distance.continuous.empty()) {
    const double max_jump = std::max(effort::jump_of_distance * estimate_of(surrogate, distance, ansatz).size,
                                     effort::jump_of_solution * scale_of(surrogate));
    Exprs components;
    for (const int c : distance.continuous)
      components.push_back(field(c));
    const NetworkContinuity continuity =
        prove_network_continuity(*system.problem, ansatz, components, max_jump, stopping.part(2));
    if (continuity.correction.value > 0 && !distance.allows_small_jumps)
      throw enclosure::Unproven("the network may jump between regions");
    for (const int c : distance.continuous)
      if (distance.allows_small_jumps)
        corrections[c] = continuity.correction;
    bound.hypotheses = {continuity.hypothesis};
  }
  bound.bounds = widened(enclose_plain(surrogate, distance, ansatz, corrections, stopping), error);
  return bound;
}

/// Those that have a finite E.
std::vector<Distance> bounded(std::vector<Distance> distances, const SurrogateErrors& errors) {
  std::erase_if(distances, [&](const Distance& distance) {
    const auto error = errors.bounds.find(distance.key);
    return error == errors.bounds.end() || !error->second || !std::isfinite(*error->second);
  });
  return distances;
}

} // namespace

std::vector<Distance> distances_of(const forms::Formulation& formulation, const DivergenceSystem& system) {
  std::vector<Distance> distances;
  for (const Figure& figure : figures_of(formulation)) {
    if (figure.norm == Norm::hcurl)
      continue;
    Distance& distance = distances.emplace_back(Distance{.key = figure.key()});
    if (figure.norm == Norm::c0)
      distance.kind = Distance::Kind::supremum;
    if (figure.norm == Norm::l2_max)
      distance.kind = Distance::Kind::largest_l2;
    for (int c = figure.field.first; c < figure.field.first + figure.field.size; ++c) {
      if (figure.norm != Norm::h1_semi) {
        distance.in_cells.push_back(less_surrogate(system, field(c)));
        distance.is_mean_free = is_mean_free(formulation, figure.field);
        continue;
      }
      distance.continuous.push_back(c);
      for (int axis = 0; axis < system.dim(); ++axis)
        distance.in_cells.push_back(less_surrogate(system, field(c, {axis})));
    }
  }
  return distances;
}

std::vector<double> scales_of(const Surrogate& surrogate) {
  std::vector<double> scales(system_of(surrogate).n_functions);
  for (const Reconstruction& step : surrogate)
    for (int c = 0; c < count(scales); ++c)
      scales[c] = std::max(scales[c], step.scale(c));
  return scales;
}

double scale_of(const Surrogate& surrogate) {
  return std::ranges::max(scales_of(surrogate));
}

double shortfall_of(const Surrogate& surrogate, const SurrogateErrors& errors,
                    const std::vector<Distance>& distances, const problem::Ansatz& ansatz, double gap) {
  const double fraction = (gap - 1) * effort::reconstruction_width(count_variables(surrogate));
  double worst = 0;
  for (const Distance& distance : bounded(distances, errors)) {
    const double goal =
        std::max(fraction * estimate_of(surrogate, distance, ansatz).size,
                 effort::min_relative_goal * scale_of(surrogate) + std::numeric_limits<float>::min());
    worst = std::max(worst, *errors.bounds.at(distance.key) / goal);
  }
  return parallel::max(worst);
}

ErrorBounds enclose_errors(const Surrogate& surrogate, const SurrogateErrors& errors,
                           const std::vector<Distance>& distances, const problem::Ansatz& ansatz,
                           const enclosure::Stopping& stopping) {
  ErrorBounds bounds;
  for (const auto& [key, error] : errors.bounds)
    bounds.figures[key] = Absence{error ? "the data may be unbounded" : error.reason()};
  const std::vector<Distance> wanted = bounded(distances, errors);
  for (int k = 0; k < count(wanted); ++k) {
    // The energy norm of Poisson's equation is `h1_semi`.
    const auto twin = std::ranges::find_if(wanted, [&](const Distance& other) {
      return other.kind == wanted[k].kind && other.in_cells == wanted[k].in_cells &&
             other.on_parts == wanted[k].on_parts;
    });
    if (twin->key != wanted[k].key) {
      bounds.figures[wanted[k].key] = bounds.figures.at(twin->key);
      continue;
    }
    const double error = *errors.bounds.at(wanted[k].key);
    bounds.figures[wanted[k].key] = attempt([&] {
      ProvenBound bound =
          enclose_error(surrogate, wanted[k], error, ansatz, stopping.part(count(wanted) - k));
      bound.hypotheses.insert(bound.hypotheses.begin(), errors.hypotheses.begin(), errors.hypotheses.end());
      return bound;
    });
  }
  return bounds;
}

} // namespace pinncheck::proof
