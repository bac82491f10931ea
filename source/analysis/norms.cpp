#include "analysis/norms.h"

#include "analysis/maximize.h"
#include "expression/calculus.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck {
namespace {

/// The reference's share of the 1% that an error is promised to. Second derivatives are promised to 2%.
constexpr double goal_share = 0.008;

/// Rows for each measure: the square of the error, and below those the square of the solution.
Density error_density(const Measures& measures, const Candidate& candidate, const Truth& truth) {
  return
      [&, formula = Formula(candidate.ansatz, measures.rows(candidate.ansatz))](int leaf, const Sample& at) {
        const Table solution = truth.rows(leaf, at);
        const std::array<Table, 2> squares{measures.squares(formula(at) - solution, at),
                                           measures.squares(solution, at)};
        Table both(2 * measures.size(), at.size());
        for (int m = 0; m < measures.size(); ++m)
          for (int k = 0; k < 2 && candidate.absences[m].empty() && truth.accuracy[m].absence.empty(); ++k)
            std::copy_n(squares[k][m], at.size(), both[k * measures.size() + m]);
        return both;
      };
}

/// The rows of `density` that belong to measures of the largest length, or to all the others.
Density only(const Density& density, const std::vector<int>& rows) {
  return [&density, rows](int leaf, const Sample& at) {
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

std::vector<Reading> read_all(const Problem& problem, const Measures& measures, const Density& density,
                              const Truth& truth) {
  std::array<std::vector<int>, 2> rows;
  Quadrature quadrature{truth.points, 4e-4};
  for (int row = 0; row < 2 * measures.size(); ++row) {
    const bool is_largest = measures.all()[row % measures.size()].part == Part::largest;
    rows[is_largest ? 1 : 0].push_back(row);
    if (!is_largest)
      quadrature.floors.push_back(std::pow(truth.accuracy[row % measures.size()].error, 2) / 4);
  }
  std::vector<Piece> pieces = pieces_of(truth.leaves, problem.dim());
  const std::vector<Integral> integrals =
      integrate(problem.domain, pieces, only(density, rows[0]), quadrature);
  const std::vector<Peak> peaks = maximize(problem.domain, pieces, only(density, rows[1]), count(rows[1]));
  std::vector<Reading> readings(2UL * measures.size());
  for (int k = 0; k < count(integrals); ++k)
    readings[rows[0][k]] = {integrals[k].root(), 2 * integrals[k].root_error(), integrals[k].diverges};
  for (int k = 0; k < count(peaks); ++k) {
    const double value = std::sqrt(peaks[k].value);
    readings[rows[1][k]] = {value, std::sqrt(peaks[k].value + peaks[k].error) - value, peaks[k].is_unbounded,
                            peaks[k].at};
  }
  return readings;
}

double volume_of(const Domain& domain) {
  double volume = 0;
  for (const Patch& box : all_boxes(domain))
    for (const double weight : sample(domain, box, gauss(2)).weight)
      volume += weight;
  return volume;
}

void remove_mean(const Problem& problem, int c, Candidate& candidate) {
  const Formula formula(candidate.ansatz, {field(c), 1.0});
  std::vector<Piece> pieces = pieces_of(parallel::share(all_boxes(problem.domain)), problem.dim());
  const Density density = [&](int, const Sample& at) { return formula(at); };
  const Formula size(candidate.ansatz, {call(Op::abs, field(c))});
  const double scale =
      integrate(problem.domain, pieces, [&](int, const Sample& at) { return size(at); }, {2, 1, {0}})[0]
          .value;
  const std::vector<Integral> sums =
      integrate(problem.domain, pieces, density, {problem.dim() == 3 ? 6 : 8, 1e-11, {1e-11 * scale, 0}});
  const double mean = sums[0].value / sums[1].value;
  candidate.ansatz.components[c] = candidate.ansatz.components[c] - mean;
  candidate.mean_error += sums[0].error / sums[1].value;
  // A stress that the network gives itself holds the same constant.
  for (const Quantity& quantity : problem.quantities)
    if (const auto direct = candidate.ansatz.direct.find(quantity.name);
        direct != candidate.ansatz.direct.end())
      for (int k = 0; k < count(quantity.entries); ++k)
        direct->second[k] = direct->second[k] - mean * derivative(expanded(quantity.entries[k]), field(c));
}

} // namespace

const std::vector<Norm>& all_norms() {
  static const std::vector<Norm> norms{{"l2", {Part::value}},
                                       {"h1_semi", {Part::gradient}},
                                       {"h1", {Part::value, Part::gradient}},
                                       {"h2", {Part::value, Part::gradient, Part::hessian}},
                                       {"hcurl", {Part::value, Part::curl}},
                                       {"c0", {Part::largest}}};
  return norms;
}

std::optional<double> NormError::relative() const {
  return absence.empty() && size > 2 * size_uncertainty ? std::optional(value / size) : std::nullopt;
}

Truth computed_truth(const Measures& measures, const Solution& solution,
                     const std::vector<Accuracy>& accuracy) {
  const Exprs rows = measures.rows();
  const auto density = [&solution, tape = Tape(rows), order = field_order(rows)](int leaf, const Sample& at) {
    return evaluate(tape, at, solution.fields.on(leaf, at, order));
  };
  const bool is_solid = !solution.fields.pieces.empty() && solution.fields.pieces[0].dim == 3;
  return {solution.fields.leaves, density, solution.degree + (parallel::any(is_solid) ? 1 : 2), accuracy};
}

Candidate make_candidate(const Problem& problem, const Measures& measures, Ansatz ansatz) {
  Candidate candidate{std::move(ansatz), std::vector<std::string>(measures.size())};
  for (const int c : mean_free_components(problem))
    remove_mean(problem, c, candidate);
  for (int f = 0; f < count(problem.fields()); ++f)
    for (const int order : {1, 0})
      for (const Seam& seam :
           seams_of(problem.domain, candidate.ansatz, problem.quantities[f].entries, order)) {
        if (!measures.sees(seam.near) || !measures.sees(seam.far))
          continue;
        for (int m = 0; m < measures.size(); ++m)
          if (const Measure& measure = measures.all()[m];
              measure.quantity == f && measure.order > order &&
              (measure.part != Part::curl || candidate.ansatz.program))
            candidate.absences[m] =
                fmt::format("{} {} at {}", candidate.ansatz.program ? "the network" : "the solution",
                            order == 0 ? "jumps" : "has a kink", describe(seam.near.x[0], problem.dim()));
        break;
      }
  return candidate;
}

std::vector<double> goals_for(const Problem& problem, const Measures& measures, const Candidate& candidate,
                              const Truth& truth) {
  Truth plain = truth;
  for (Accuracy& accuracy : plain.accuracy)
    accuracy.absence = accuracy.is_open ? "" : accuracy.absence;
  const Density density = error_density(measures, candidate, plain);
  Table squares(measures.size(), count(truth.leaves));
  parallel::for_each_together(count(truth.leaves), [&](int leaf) {
    const Sample at =
        sample(problem.domain, truth.leaves[leaf], gauss(std::min(truth.points, problem.dim() == 3 ? 3 : 6)));
    const Table values = density(leaf, at);
    for (int m = 0; m < measures.size(); ++m)
      squares[m][leaf] = measures.all()[m].part == Part::largest
                             ? *std::max_element(values[m], values[m] + at.size())
                             : std::inner_product(at.weight.begin(), at.weight.end(), values[m], 0.0);
  });
  // The solution's own norm divides the error, so it must be known as well, unless it is nil beside the
  // error.
  std::vector<double> scales;
  for (int m = 0; m < measures.size(); ++m) {
    const double error = total(squares, m, measures.all()[m].part);
    scales.push_back(std::min(error, std::max(truth.accuracy[m].size, 1e-3 * error)));
  }
  std::vector<double> goals;
  for (int m = 0; m < measures.size(); ++m) {
    const Measure& measure = measures.all()[m];
    double scale = scales[m];
    if (measure.part == Part::hessian || measure.part == Part::curl)
      scale = std::hypot(scale, scales[measures.find(measure.quantity, Part::value)]);
    if (measure.part == Part::hessian)
      scale = 2 * std::hypot(scale, scales[measures.find(measure.quantity, Part::gradient)]);
    goals.push_back(candidate.absences[m].empty() ? goal_share * scale : HUGE_VAL);
  }
  return goals;
}

std::vector<QuantityErrors> measure_errors(const Problem& problem, const Measures& measures,
                                           const Candidate& candidate, const Truth& truth) {
  const std::vector<Reading> readings =
      read_all(problem, measures, error_density(measures, candidate, truth), truth);
  const double shift = candidate.mean_error * std::max(1.0, std::sqrt(volume_of(problem.domain)));
  const auto add_part = [&](int m, NormError& sum) {
    const Reading& error = readings[m];
    const Reading& size = readings[measures.size() + m];
    const double doubt =
        truth.accuracy[m].error + truth.defect * size.value + (measures.all()[m].order == 0 ? shift : 0);
    sum.value = std::hypot(sum.value, error.value);
    sum.uncertainty = std::hypot(sum.uncertainty, error.error + doubt + 1e-12 * error.value);
    sum.size = std::hypot(sum.size, size.value);
    sum.size_uncertainty = std::hypot(sum.size_uncertainty, size.error + doubt);
    const std::string infinite =
        fmt::format("it is infinite for the {}", size.is_infinite ? "solution" : "network");
    for (const std::string& reason : {truth.accuracy[m].absence, candidate.absences[m],
                                      error.is_infinite || size.is_infinite ? infinite : ""})
      sum.absence = sum.absence.empty() ? reason : sum.absence;
  };
  std::vector<QuantityErrors> result;
  for (int q = 0; q < count(problem.quantities); ++q) {
    result.push_back({problem.quantities[q].name,
                      problem.quantities[q].is_field,
                      {},
                      readings[measures.find(q, Part::largest)].at});
    for (const Norm& norm : all_norms()) {
      if (measures.find(q, norm.parts.back()) < 0)
        continue;
      result.back().norms.push_back({norm.name});
      for (const Part part : norm.parts)
        add_part(measures.find(q, part), result.back().norms.back());
    }
  }
  return result;
}

} // namespace pinncheck
