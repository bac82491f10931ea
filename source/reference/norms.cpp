#include "reference/norms.h"

#include "expression/calculus.h"
#include "measure/maximize.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::reference {
namespace {

/// The reference's share of the 1% that an error is promised to. Second derivatives are promised to 2%.
constexpr double goal_share = 0.008;

/// Rows for each measure: the square of the error, and below those the square of the solution.
measure::Integrand error_density(const measure::Seminorms& seminorms, const Approximation& candidate,
                                 const ReferenceSolution& truth) {
  return [&, formula = problem::Formula(candidate.ansatz, seminorms.rows(candidate.ansatz))](
             int leaf, const mesh::MappedPoints& at) {
    const Table solution = truth.rows(leaf, at);
    const std::array<Table, 2> squares{seminorms.squares(formula(at) - solution, at),
                                       seminorms.squares(solution, at)};
    Table both(2 * seminorms.size(), at.size());
    for (int m = 0; m < seminorms.size(); ++m)
      for (int k = 0; k < 2 && candidate.absences[m].empty() && truth.estimates[m].absence.empty(); ++k)
        std::copy_n(squares[k][m], at.size(), both[k * seminorms.size() + m]);
    return both;
  };
}

/// The rows of `density` that belong to measures of the largest length, or to all the others.
measure::Integrand only(const measure::Integrand& density, const std::vector<int>& rows) {
  return [&density, rows](int leaf, const mesh::MappedPoints& at) {
    const Table all = density(leaf, at);
    Table chosen(count(rows), at.size());
    for (int k = 0; k < count(rows); ++k)
      std::copy_n(all[rows[k]], at.size(), chosen[k]);
    return chosen;
  };
}

/// A measure of the error or of the solution, as the quadrature or the search found it.
struct Reading {
  double value = 0;
  double error = 0;
  bool is_infinite = false;
  Point at = {};
};

std::vector<Reading> read_all(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                              const measure::Integrand& density, const ReferenceSolution& truth) {
  std::array<std::vector<int>, 2> rows;
  measure::IntegrationOptions quadrature{truth.points, 4e-4};
  for (int row = 0; row < 2 * seminorms.size(); ++row) {
    const bool is_largest = seminorms.all()[row % seminorms.size()].kind == measure::SeminormKind::largest;
    rows[is_largest ? 1 : 0].push_back(row);
    if (!is_largest)
      quadrature.floors.push_back(std::pow(truth.estimates[row % seminorms.size()].error, 2) / 4);
  }
  std::vector<measure::Piece> pieces = measure::pieces_of(truth.active_cells, formulation.dim());
  const std::vector<measure::Integral> integrals =
      measure::integrate(formulation.coarse_mesh(), pieces, only(density, rows[0]), quadrature);
  const std::vector<measure::Peak> peaks =
      measure::maximize(formulation.coarse_mesh(), pieces, only(density, rows[1]), count(rows[1]));
  std::vector<Reading> readings(2UL * seminorms.size());
  for (int k = 0; k < count(integrals); ++k)
    readings[rows[0][k]] = {integrals[k].root(), 2 * integrals[k].root_error(), integrals[k].diverges};
  for (int k = 0; k < count(peaks); ++k) {
    const double value = std::sqrt(peaks[k].value);
    readings[rows[1][k]] = {value, std::sqrt(peaks[k].value + peaks[k].error) - value, peaks[k].is_unbounded,
                            peaks[k].at};
  }
  return readings;
}

double volume_of(const mesh::CoarseMesh& coarse_mesh) {
  double volume = 0;
  for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh))
    for (const double weight : mesh::mapped_quadrature(coarse_mesh, box, gauss(2)).JxW)
      volume += weight;
  return volume;
}

void remove_mean(const problem::Problem& problem, int c, Approximation& candidate) {
  const problem::Formula formula(candidate.ansatz, {field(c), 1.0});
  std::vector<measure::Piece> pieces =
      measure::pieces_of(parallel::locally_owned(mesh::all_coarse_cells(problem.coarse_mesh)), problem.dim());
  const measure::Integrand density = [&](int, const mesh::MappedPoints& at) { return formula(at); };
  const problem::Formula size(candidate.ansatz, {call(Op::abs, field(c))});
  const double scale =
      measure::integrate(problem.coarse_mesh, pieces,
                         [&](int, const mesh::MappedPoints& at) { return size(at); }, {2, 1, {0}})[0]
          .value;
  const std::vector<measure::Integral> sums = measure::integrate(
      problem.coarse_mesh, pieces, density, {problem.dim() == 3 ? 6 : 8, 1e-11, {1e-11 * scale, 0}});
  const double mean = sums[0].value / sums[1].value;
  candidate.ansatz.components[c] = candidate.ansatz.components[c] - mean;
  candidate.mean_error += sums[0].error / sums[1].value;
  // A stress that the network gives itself holds the same constant.
  for (const problem::Quantity& quantity : problem.quantities)
    if (const auto direct = candidate.ansatz.direct_quantities.find(quantity.name);
        direct != candidate.ansatz.direct_quantities.end())
      for (int k = 0; k < count(quantity.entries); ++k)
        direct->second[k] = direct->second[k] - mean * derivative(expanded(quantity.entries[k]), field(c));
}

} // namespace

const std::vector<Norm>& all_norms() {
  static const std::vector<Norm> norms{
      {"l2", {measure::SeminormKind::value}},
      {"h1_semi", {measure::SeminormKind::gradient}},
      {"h1", {measure::SeminormKind::value, measure::SeminormKind::gradient}},
      {"h2", {measure::SeminormKind::value, measure::SeminormKind::gradient, measure::SeminormKind::hessian}},
      {"hcurl", {measure::SeminormKind::value, measure::SeminormKind::curl}},
      {"c0", {measure::SeminormKind::largest}}};
  return norms;
}

std::optional<double> NormError::relative() const {
  return absence.empty() && size > 2 * size_uncertainty ? std::optional(value / size) : std::nullopt;
}

ReferenceSolution computed_solution(const measure::Seminorms& seminorms, const fem::Solution& solution,
                                    const std::vector<ErrorEstimate>& accuracy) {
  const Exprs rows = seminorms.rows();
  const auto density = [&solution, tape = Tape(rows),
                        order = field_order(rows)](int leaf, const mesh::MappedPoints& at) {
    return problem::evaluate(tape, at, solution.fields.on(leaf, at, order));
  };
  const bool is_solid = !solution.fields.pieces.empty() && solution.fields.pieces[0].dim == 3;
  return {solution.fields.active_cells, density, solution.degree + (parallel::any(is_solid) ? 1 : 2),
          accuracy};
}

Approximation make_approximation(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                 problem::Ansatz ansatz) {
  Approximation candidate{std::move(ansatz), std::vector<std::string>(seminorms.size())};
  for (const int c : fem::mean_free_components(formulation))
    remove_mean(formulation.problem, c, candidate);
  for (int f = 0; f < count(formulation.fields()); ++f)
    for (const int order : {1, 0})
      for (const problem::Discontinuity& seam :
           measure::find_discontinuities(formulation.coarse_mesh(), candidate.ansatz,
                                         formulation.problem.quantities[f].entries, order)) {
        if (!seminorms.sees(seam.near) || !seminorms.sees(seam.far))
          continue;
        for (int m = 0; m < seminorms.size(); ++m)
          if (const measure::Seminorm& measure = seminorms.all()[m];
              measure.quantity == f && measure.order > order &&
              (measure.kind != measure::SeminormKind::curl || candidate.ansatz.graph))
            candidate.absences[m] =
                fmt::format("{} {} at {}", candidate.ansatz.graph ? "the network" : "the solution",
                            order == 0 ? "jumps" : "has a kink", describe(seam.near.x[0], formulation.dim()));
        break;
      }
  return candidate;
}

std::vector<double> goals_for(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                              const Approximation& candidate, const ReferenceSolution& truth) {
  ReferenceSolution plain = truth;
  for (ErrorEstimate& accuracy : plain.estimates)
    accuracy.absence = accuracy.is_open ? "" : accuracy.absence;
  const measure::Integrand density = error_density(seminorms, candidate, plain);
  Table squares(seminorms.size(), count(truth.active_cells));
  parallel::for_each_together(count(truth.active_cells), [&](int leaf) {
    const mesh::MappedPoints at =
        mesh::mapped_quadrature(formulation.coarse_mesh(), truth.active_cells[leaf],
                                gauss(std::min(truth.points, formulation.dim() == 3 ? 3 : 6)));
    const Table values = density(leaf, at);
    for (int m = 0; m < seminorms.size(); ++m)
      squares[m][leaf] = seminorms.all()[m].kind == measure::SeminormKind::largest
                             ? *std::max_element(values[m], values[m] + at.size())
                             : std::inner_product(at.JxW.begin(), at.JxW.end(), values[m], 0.0);
  });
  // The solution's own norm divides the error, so it must be known as well, unless it is nil beside the
  // error.
  std::vector<double> scales;
  for (int m = 0; m < seminorms.size(); ++m) {
    const double error = total(squares, m, seminorms.all()[m].kind);
    scales.push_back(std::min(error, std::max(truth.estimates[m].size, 1e-3 * error)));
  }
  std::vector<double> goals;
  for (int m = 0; m < seminorms.size(); ++m) {
    const measure::Seminorm& measure = seminorms.all()[m];
    double scale = scales[m];
    if (measure.kind == measure::SeminormKind::hessian || measure.kind == measure::SeminormKind::curl)
      scale = std::hypot(scale, scales[seminorms.find(measure.quantity, measure::SeminormKind::value)]);
    if (measure.kind == measure::SeminormKind::hessian)
      scale =
          2 * std::hypot(scale, scales[seminorms.find(measure.quantity, measure::SeminormKind::gradient)]);
    goals.push_back(candidate.absences[m].empty() ? goal_share * scale : HUGE_VAL);
  }
  return goals;
}

std::vector<QuantityErrors> measure_errors(const forms::Formulation& formulation,
                                           const measure::Seminorms& seminorms,
                                           const Approximation& candidate, const ReferenceSolution& truth) {
  const std::vector<Reading> readings =
      read_all(formulation, seminorms, error_density(seminorms, candidate, truth), truth);
  const double shift = candidate.mean_error * std::max(1.0, std::sqrt(volume_of(formulation.coarse_mesh())));
  const auto add_part = [&](int m, NormError& sum) {
    const Reading& error = readings[m];
    const Reading& size = readings[seminorms.size() + m];
    const double doubt =
        truth.estimates[m].error + truth.defect * size.value + (seminorms.all()[m].order == 0 ? shift : 0);
    sum.value = std::hypot(sum.value, error.value);
    sum.uncertainty = std::hypot(sum.uncertainty, error.error + doubt + 1e-12 * error.value);
    sum.size = std::hypot(sum.size, size.value);
    sum.size_uncertainty = std::hypot(sum.size_uncertainty, size.error + doubt);
    const std::string infinite =
        fmt::format("it is infinite for the {}", size.is_infinite ? "solution" : "network");
    for (const std::string& reason : {truth.estimates[m].absence, candidate.absences[m],
                                      error.is_infinite || size.is_infinite ? infinite : ""})
      sum.absence = sum.absence.empty() ? reason : sum.absence;
  };
  std::vector<QuantityErrors> result;
  for (int q = 0; q < count(formulation.problem.quantities); ++q) {
    result.push_back({formulation.problem.quantities[q].name,
                      formulation.problem.quantities[q].is_field,
                      {},
                      readings[seminorms.find(q, measure::SeminormKind::largest)].at});
    for (const Norm& norm : all_norms()) {
      if (seminorms.find(q, norm.parts.back()) < 0)
        continue;
      result.back().norms.push_back({norm.name});
      for (const measure::SeminormKind part : norm.parts)
        add_part(seminorms.find(q, part), result.back().norms.back());
    }
  }
  return result;
}

} // namespace pinncheck::reference
