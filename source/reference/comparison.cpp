#include "reference/comparison.h"

#include "expression/calculus.h"
#include "measure/maximize.h"
#include "measure/network_pieces.h"
#include "measure/rounding.h"
#include "reference/exact.h"
#include "reference/own_norm_errors.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <numbers>

namespace pinncheck::reference {
namespace {

using measure::RowsFor;
using measure::SeminormKind;

/// Of a squared seminorm. With `quadrature_safety` it uses 4% of the promised uncertainty.
constexpr double quadrature_tolerance = 4e-4;
/// Relative. It covers the rounding in a sum over millions of points.
constexpr double summation_rounding = 1e-12;
/// With n seminorms, row m is the square of seminorm m's integrand for the error, and row n + m that for the
/// solution. Both are zero where `is_skipped`.
measure::Integrand squares_integrand(const measure::Seminorms& seminorms, const Approximation& approximation,
                                     const ReferenceSolution& solution, const std::vector<bool>& is_skipped,
                                     RowsFor where = RowsFor::cells) {
  // The network then carries no derivative that only a skipped seminorm needs.
  Exprs rows = seminorms.rows(approximation.ansatz, where);
  for (int m = 0; m < seminorms.size(); ++m)
    if (is_skipped[m])
      std::fill_n(rows.begin() + seminorms[m].first, seminorms[m].size, Expr(0.0));
  const problem::Formula formula(approximation.ansatz, rows);
  const measure::Integrand& of_solution_at =
      where == RowsFor::cells ? solution.rows : solution.rows_on_boundary;
  return [&seminorms, &of_solution_at, formula, is_skipped](int cell, const mesh::MappedPoints& at) {
    const Table solution_rows = of_solution_at(cell, at);
    const Table of_error = seminorms.squares(formula(at) - solution_rows, at);
    const Table of_solution = seminorms.squares(solution_rows, at);
    Table both(2 * seminorms.size(), at.size());
    for (int m = 0; m < seminorms.size(); ++m) {
      if (is_skipped[m])
        continue;
      std::copy_n(of_error[m], at.size(), both[m]);
      std::copy_n(of_solution[m], at.size(), both[seminorms.size() + m]);
    }
    return both;
  };
}

/// The result refers to `integrand`.
measure::Integrand some_rows(const measure::Integrand& integrand, const std::vector<int>& rows) {
  return [&integrand, rows](int cell, const mesh::MappedPoints& at) {
    const Table all = integrand(cell, at);
    Table chosen(count(rows), at.size());
    for (int k = 0; k < count(rows); ++k)
      std::copy_n(all[rows[k]], at.size(), chosen[k]);
    return chosen;
  };
}

/// A seminorm of the error or of the solution, as the quadrature or the search for the maximum found it.
struct Measurement {
  double value = 0;
  double uncertainty = 0;
  bool is_infinite = false;
  /// Of a maximum.
  Point at = {};
};

/// For each seminorm: how far the rounding in an external network, and the error in the removed means, can
/// move it. A function that is at most c has an L2 norm of at most c sqrt(volume).
std::vector<double> own_uncertainties(const problem::Problem& problem, const measure::Seminorms& seminorms,
                                      const Approximation& approximation) {
  std::vector<double> uncertainties = measure::rounding_by_seminorm(problem, approximation.ansatz, seminorms);
  if (approximation.mean_error == 0 && std::ranges::max(uncertainties) == 0)
    return uncertainties;
  double volume = 0;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(problem.coarse_mesh))
    for (const double weight : mesh::mapped_quadrature(problem.coarse_mesh, cell, gauss(2)).JxW)
      volume += weight;
  for (int m = 0; m < seminorms.size(); ++m) {
    uncertainties[m] += seminorms[m].order == 0 ? approximation.mean_error : 0;
    uncertainties[m] *= seminorms[m].kind == SeminormKind::largest ? 1 : std::sqrt(volume);
  }
  return uncertainties;
}

/// The seminorms that the approximation or the solution does not have.
std::vector<bool> absent_seminorms(const measure::Seminorms& seminorms, const Approximation& approximation,
                                   const ReferenceSolution& solution) {
  std::vector<bool> is_absent;
  for (int m = 0; m < seminorms.size(); ++m)
    is_absent.push_back(approximation.absence(seminorms[m]) || solution.estimates[m].absence);
  return is_absent;
}

/// Nothing is gained by integrating a square more closely than half of what is uncertain anyway.
double floor_of_square(const ErrorEstimate& of_reference, double own_uncertainty) {
  return std::pow((of_reference.error + own_uncertainty) / 2, 2);
}

/// Collective. The integrals of the rows of `squares_integrand` over the faces of the seminorms on the
/// boundary. The list is empty if there are none such.
std::vector<measure::Integral> integrals_on_boundary(const mesh::CoarseMesh& coarse_mesh,
                                                     const measure::Seminorms& seminorms,
                                                     const Approximation& approximation,
                                                     const ReferenceSolution& solution,
                                                     std::vector<bool> is_skipped) {
  measure::IntegrationOptions options{.points = solution.n_points, .tolerance = quadrature_tolerance};
  for (int m = 0; m < seminorms.size(); ++m)
    is_skipped[m] = is_skipped[m] || !seminorms[m].is_on_boundary;
  if (!contains(is_skipped, false))
    return {};
  for (int row = 0; row < 2 * seminorms.size(); ++row)
    options.floors.push_back(floor_of_square(solution.estimates[row % seminorms.size()], 0));
  mesh::CellsOrFaces faces;
  std::vector<int> cell_of_face;
  for (int cell = 0; cell < count(solution.active_cells); ++cell) {
    append(faces, mesh::CellsOrFaces(seminorms.measured_faces(solution.active_cells[cell])));
    cell_of_face.resize(faces.size(), cell);
  }
  const measure::Integrand squares =
      squares_integrand(seminorms, approximation, solution, is_skipped, RowsFor::boundary_faces);
  std::vector<measure::Piece> pieces = measure::pieces_of(coarse_mesh, faces);
  return measure::integrate(
      coarse_mesh, pieces,
      [&](int face, const mesh::MappedPoints& at) { return squares(cell_of_face[face], at); }, options);
}

Measurement measurement_of(const measure::Integral& integral) {
  return {.value = integral.root(),
          .uncertainty = quadrature_safety * integral.root_error(),
          .is_infinite = integral.diverges};
}

/// Collective. One for each row of `squares_integrand`. `own` holds the `own_uncertainties`.
std::vector<Measurement> measure_seminorms(const problem::Problem& problem,
                                           const measure::Seminorms& seminorms,
                                           const Approximation& approximation,
                                           const ReferenceSolution& solution,
                                           const std::vector<double>& own) {
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  std::vector<bool> is_skipped = absent_seminorms(seminorms, approximation, solution);
  const measure::Integrand squares = squares_integrand(seminorms, approximation, solution, is_skipped);

  std::vector<int> integrated_rows;
  std::vector<int> maximized_rows;
  measure::IntegrationOptions options{.points = solution.n_points, .tolerance = quadrature_tolerance};
  for (int row = 0; row < 2 * seminorms.size(); ++row) {
    const int m = row % seminorms.size();
    if (seminorms[m].kind == SeminormKind::largest) {
      maximized_rows.push_back(row);
    } else {
      integrated_rows.push_back(row);
      options.floors.push_back(floor_of_square(solution.estimates[m], own[m]));
    }
  }

  std::vector<Measurement> measurements(2UL * seminorms.size());
  std::vector<measure::Piece> pieces =
      measure::network_pieces(coarse_mesh, solution.active_cells, solution.narrow_peaks);
  const std::vector<measure::Integral> integrals =
      measure::integrate(coarse_mesh, pieces, some_rows(squares, integrated_rows), options);
  for (int k = 0; k < count(integrals); ++k)
    measurements[integrated_rows[k]] = measurement_of(integrals[k]);
  const std::vector<measure::Integral> on_boundary =
      integrals_on_boundary(coarse_mesh, seminorms, approximation, solution, is_skipped);
  for (int row = 0; row < count(on_boundary); ++row)
    if (seminorms[row % seminorms.size()].is_on_boundary)
      measurements[row] = measurement_of(on_boundary[row]);
  if (maximized_rows.empty())
    return measurements;
  for (int m = 0; m < seminorms.size(); ++m)
    if (seminorms[m].kind != SeminormKind::largest)
      is_skipped[m] = true;
  const measure::Integrand maximized = squares_integrand(seminorms, approximation, solution, is_skipped);
  const std::vector<measure::Peak> peaks = measure::maximize(
      coarse_mesh, pieces, some_rows(maximized, maximized_rows), count(maximized_rows), problem.table_points);
  for (int k = 0; k < count(peaks); ++k) {
    const double value = std::sqrt(peaks[k].value);
    measurements[maximized_rows[k]] = {.value = value,
                                       .uncertainty = std::sqrt(peaks[k].value + peaks[k].error) - value,
                                       .is_infinite = peaks[k].is_unbounded,
                                       .at = peaks[k].at};
  }
  return measurements;
}

/// For each seminorm: the error in it alone.
std::vector<Expected<NormError>> seminorm_errors(const measure::Seminorms& seminorms,
                                                 const Approximation& approximation,
                                                 const ReferenceSolution& solution,
                                                 const std::vector<Measurement>& measurements,
                                                 const std::vector<double>& own) {
  std::vector<Expected<NormError>> errors;
  for (int m = 0; m < seminorms.size(); ++m) {
    const Measurement& error = measurements[m];
    const Measurement& size = measurements[seminorms.size() + m];
    const ErrorEstimate& estimate = solution.estimates[m];
    // By the triangle inequality, the reference's error moves both seminorms by at most its own.
    const double from_reference =
        underflow_floor + estimate.error + solution.relative_defect * size.value + own[m];
    if (estimate.absence)
      errors.emplace_back(Absence{*estimate.absence});
    else if (const std::optional<std::string> absence = approximation.absence(seminorms[m]))
      errors.emplace_back(Absence{*absence});
    else if (error.is_infinite || size.is_infinite)
      errors.emplace_back(
          Absence{fmt::format("it is infinite for the {}", size.is_infinite ? "solution" : "network")});
    else
      errors.emplace_back(
          NormError{.value = error.value,
                    .uncertainty = error.uncertainty + from_reference + summation_rounding * error.value,
                    .solution_norm = size.value,
                    .solution_uncertainty = size.uncertainty + from_reference});
  }
  return errors;
}

/// Collective. For each seminorm: that of the error, from one Gauss quadrature on each cell.
std::vector<double> rough_errors(const mesh::CoarseMesh& coarse_mesh, const measure::Seminorms& seminorms,
                                 const Approximation& approximation, const ReferenceSolution& solution) {
  // A seminorm that may yet turn out to exist needs a goal too.
  std::vector<bool> is_skipped;
  for (int m = 0; m < seminorms.size(); ++m)
    is_skipped.push_back(approximation.absence(seminorms[m]) || solution.estimates[m].is_known_absent());
  const measure::Integrand integrand = squares_integrand(seminorms, approximation, solution, is_skipped);
  // A goal needs one digit, and this runs in every cycle.
  constexpr double wanted_points = 2000;
  const int n_cells = static_cast<int>(parallel::sum(count(solution.active_cells)));
  const int max_points = std::min(coarse_mesh.dim() == 3 ? 3 : 6,
                                  mesh::points_per_axis(n_cells, coarse_mesh.dim(), wanted_points));
  Table squares(seminorms.size(), count(solution.active_cells));
  parallel::for_each_together(count(solution.active_cells), [&](int cell) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, solution.active_cells[cell],
                                                          gauss(std::min(solution.n_points, max_points)));
    const Table values = integrand(cell, at);
    for (int m = 0; m < seminorms.size(); ++m)
      squares[m][cell] = square_on_cell(values[m], at, seminorms[m].kind);
  });
  const std::vector<measure::Integral> on_boundary =
      integrals_on_boundary(coarse_mesh, seminorms, approximation, solution, is_skipped);
  std::vector<double> errors;
  for (int m = 0; m < seminorms.size(); ++m) {
    const bool is_on_boundary = seminorms[m].is_on_boundary && !on_boundary.empty();
    errors.push_back(is_on_boundary ? on_boundary[m].root() : total(squares, m, seminorms[m].kind));
  }
  return errors;
}

/// The smallest norm that a seminorm is reported in.
Norm smallest_norm_with(SeminormKind kind) {
  const auto ends_with_kind = [&](const NormDefinition& definition) {
    return definition.parts.back() == kind;
  };
  return std::ranges::find_if(norm_definitions(), ends_with_kind)->norm;
}

} // namespace

ReferenceSolution reference_of(const measure::Seminorms& seminorms, const fem::Solution& solution, int dim,
                               std::vector<ErrorEstimate> estimates) {
  const auto evaluator = [&](RowsFor where) -> measure::Integrand {
    const Exprs rows = seminorms.rows({}, where);
    return [&solution, tape = Tape(rows), order = field_order(rows)](int cell, const mesh::MappedPoints& at) {
      return problem::evaluate(tape, at, solution.fields.on(cell, at, order));
    };
  };
  // degree + 1 points integrate its square exactly on an affine cell. One more is cheap, but for 3D.
  return {.active_cells = solution.fields.active_cells,
          .rows = evaluator(RowsFor::cells),
          .rows_on_boundary =
              seminorms.has_parts_on_boundary() ? evaluator(RowsFor::boundary_faces) : nullptr,
          .n_points = solution.degree + (dim == 3 ? 1 : 2),
          .estimates = std::move(estimates)};
}

ReferenceSolution reference_of(const measure::Seminorms& seminorms, const Approximation& exact,
                               std::vector<mesh::Subcell> active_cells, double defect) {
  const auto evaluator = [&](RowsFor where) -> measure::Integrand {
    const problem::Formula formula(exact.ansatz, seminorms.rows({}, where));
    return [formula](int, const mesh::MappedPoints& at) { return formula(at); };
  };
  ReferenceSolution solution{
      .active_cells = std::move(active_cells),
      .rows = evaluator(RowsFor::cells),
      .rows_on_boundary = seminorms.has_parts_on_boundary() ? evaluator(RowsFor::boundary_faces) : nullptr,
      .n_points = measure::usual_gauss_points(exact.ansatz.dim) + 1,
      .relative_defect = relative_error_of_exact(defect)};
  for (int m = 0; m < seminorms.size(); ++m)
    solution.estimates.push_back(
        {.error = seminorms[m].order == 0 ? exact.mean_error : 0, .absence = exact.absence(seminorms[m])});
  return solution;
}

std::vector<double> allowed_errors(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                   const Approximation& approximation, const ReferenceSolution& solution) {
  // The solution's norm divides the error, so the smaller of the two must be known as promised.
  std::vector<double> scales = rough_errors(formulation.coarse_mesh(), seminorms, approximation, solution);
  for (int m = 0; m < seminorms.size(); ++m)
    scales[m] = std::min(scales[m], std::max(solution.estimates[m].size, negligible_solution * scales[m]));

  std::vector<double> allowed;
  for (int m = 0; m < seminorms.size(); ++m) {
    // A Hessian and a curl are reported only within a whole norm, so they are needed only relative to that.
    const Norm norm = smallest_norm_with(seminorms[m].kind);
    double scale = 0;
    for (const SeminormKind part : definition_of(norm).parts)
      scale = std::hypot(scale, scales[seminorms.index_of(seminorms[m].quantity, part)]);
    // So is a part of a norm of the user's own, which may share its goal with one other.
    if (const std::optional<int>& own = seminorms[m].own_norm)
      for (const int part : seminorms.parts_of_own_norm(*own))
        scale = std::max(scale, scales[part] / std::numbers::sqrt2);
    if (approximation.absence(seminorms[m]))
      allowed.push_back(HUGE_VAL);
    else
      allowed.push_back(reference_fraction * promised_uncertainty(norm) * scale);
  }
  return allowed;
}

Expected<NormError> norm_error(const measure::Seminorms& seminorms, int quantity, Norm norm,
                               const std::vector<Expected<NormError>>& by_seminorm) {
  std::vector<Expected<NormError>> parts;
  for (const SeminormKind kind : definition_of(norm).parts)
    parts.push_back(by_seminorm[seminorms.index_of(quantity, kind)]);
  return joined_error(parts);
}

std::vector<FieldErrors> absent_errors(const problem::Problem& problem, const measure::Seminorms& seminorms,
                                       const std::vector<Norm>& norms, const Absence& absence) {
  std::vector<FieldErrors> errors;
  for (int q = 0; q < count(problem.quantities); ++q) {
    if (!seminorms.find(q, SeminormKind::value))
      continue;
    FieldErrors& quantity = errors.emplace_back();
    quantity.name = problem.quantities[q].name;
    quantity.is_field = problem.quantities[q].is_field;
    for (const NormDefinition& definition : norm_definitions())
      if ((norms.empty() || contains(norms, definition.norm)) && seminorms.find(q, definition.parts.back()))
        quantity.norms[definition.norm] = absence;
    if (!has_l2_max(problem))
      quantity.norms.erase(Norm::l2_max);
  }
  return errors;
}

MeasuredErrors measure_errors(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                              const std::vector<Norm>& norms, const Approximation& approximation,
                              const ReferenceSolution& solution) {
  const std::vector<double> own = own_uncertainties(formulation.problem, seminorms, approximation);
  const std::vector<Measurement> measurements =
      measure_seminorms(formulation.problem, seminorms, approximation, solution, own);
  const std::vector<Expected<NormError>> by_seminorm =
      seminorm_errors(seminorms, approximation, solution, measurements, own);
  std::vector<FieldErrors> errors = absent_errors(formulation.problem, seminorms, norms, {});
  for (int q = 0; q < count(errors); ++q)
    for (auto& [norm, error] : errors[q].norms) {
      error = norm_error(seminorms, q, norm, by_seminorm);
      if (norm == Norm::c0 && error)
        errors[q].worst_point =
            coordinates_of(measurements[seminorms.index_of(q, SeminormKind::largest)].at, formulation.dim());
    }
  return {errors, own_norm_errors(formulation.problem, seminorms, by_seminorm)};
}

measure::Partition partition_of_errors(const problem::Problem& problem, const measure::Seminorms& seminorms,
                                       const Approximation& approximation,
                                       const ReferenceSolution& solution) {
  const std::vector<double> own = own_uncertainties(problem, seminorms, approximation);
  measure::IntegrationOptions options{.points = solution.n_points, .tolerance = quadrature_tolerance};
  for (int m = 0; m < seminorms.size(); ++m)
    options.floors.push_back(floor_of_square(solution.estimates[m], own[m]));
  measure::Partition partition{measure::network_pieces(problem.coarse_mesh, solution.active_cells, {})};
  measure::integrate(problem.coarse_mesh, partition.pieces,
                     squares_integrand(seminorms, approximation, solution,
                                       absent_seminorms(seminorms, approximation, solution)),
                     options, &partition.integrals);
  return partition;
}

} // namespace pinncheck::reference
