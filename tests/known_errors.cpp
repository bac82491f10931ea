#include "known_errors.h"

#include "expression/calculus.h"
#include "proof/stationary/classes.h"
#include "proof/stationary/error_bounds.h"
#include "proof/time/classes.h"
#include "proof/time/steps.h"
#include "proof/time/time_bounds.h"

#include <boost/algorithm/string/replace.hpp>

namespace pinncheck::testing {
namespace {

/// In seconds. No search here ends by it, so results do not depend on the machine.
constexpr double no_time_limit = 600;

/// The quadrature has about so many panels in space and in time, by the number of variables, of five Gauss
/// points along each axis.
constexpr std::array panels_along_axis{512, 64, 16};

/// By key, for the formulas `errors`.
class TrueNorms {
public:
  TrueNorms(const forms::Formulation& formulation, const std::vector<std::string>& errors)
      : formulation_(formulation), dim_(formulation.dim()),
        formula_(formulas(formulation, errors),
                 with_partials(problem::all_components(formulation.components()), dim_, 1)) {
    const Variables& variables = formulation.problem.variables();
    const int n_panels = panels_along_axis.at(variables.size() - 1 - variables.first_named());
    std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(formulation.coarse_mesh());
    while (variables.has_domain && 2 * count(cells) < std::pow(n_panels, dim_)) {
      std::vector<mesh::Subcell> halves;
      for (const mesh::Subcell& cell : cells)
        append(halves, mesh::children(cell, dim_));
      cells = halves;
    }
    for (const mesh::Subcell& cell : cells) {
      gauss_points_.push_back(mesh::mapped_quadrature(formulation.coarse_mesh(), cell, gauss(5)));
      grids_.push_back(mesh::mapped_quadrature(formulation.coarse_mesh(), cell, uniform(5)));
    }
    if (!variables.has_time)
      add_instant(0, 1);
    for (int panel = 0; panel < n_panels && variables.has_time; ++panel)
      for (int q = 0; q < 5; ++q)
        add_instant((panel + gauss(5).nodes[q]) / n_panels, gauss(5).weights[q] / n_panels);
    for (const double end : {0, 1})
      add_instant(end, 0);
  }

  [[nodiscard]] double operator()(const proof::Figure& figure) const {
    return std::sqrt(squares_.at(figure.key()));
  }

private:
  /// The square of one norm's integrand at a point.
  [[nodiscard]] double integrand(const proof::Figure& figure, const Table& values, int q, double mean) const {
    const auto entry = [&](int component, int partial) {
      return values[(figure.field.first + component) * (dim_ + 1) + partial][q];
    };
    double sum = 0;
    for (int c = 0; c < figure.field.size; ++c) {
      sum += figure.norm == Norm::h1_semi ? 0 : std::pow(entry(c, 0) - mean, 2);
      for (int axis = 0; axis < dim_; ++axis)
        if (figure.norm == Norm::h1_semi)
          sum += std::pow(entry(c, 1 + axis), 2);
        else if (figure.norm == Norm::hcurl && axis < c)
          sum += std::pow(entry(c, 1 + axis) - entry(axis, 1 + c), 2);
    }
    return sum;
  }

  void add_instant(double time, double weight) {
    std::vector<Table> at_gauss;
    std::vector<Table> on_grid;
    for (int cell = 0; cell < count(grids_); ++cell) {
      at_gauss.push_back(formula_(mesh::at_time(gauss_points_[cell], time)));
      on_grid.push_back(formula_(mesh::at_time(grids_[cell], time)));
    }
    const auto integral = [&](const auto& function) {
      double sum = 0;
      for (int cell = 0; cell < count(grids_); ++cell)
        for (int q = 0; q < at_gauss[cell].points(); ++q)
          sum += gauss_points_[cell].JxW[q] * function(at_gauss[cell], q);
      return sum;
    };
    for (const proof::Figure& figure : proof::figures_of(formulation_)) {
      double mean = 0;
      if (proof::is_mean_free(formulation_, figure.field))
        mean =
            integral([&](const Table& values, int q) { return values[figure.field.first * (dim_ + 1)][q]; }) /
            integral([](const Table&, int) { return 1; });
      const double squared =
          integral([&](const Table& values, int q) { return integrand(figure, values, q, mean); });
      double& total = squares_[figure.key()];
      if (figure.norm == Norm::c0) {
        for (const Table& values : on_grid)
          for (int q = 0; q < values.points(); ++q)
            total = std::max(total, integrand(figure, values, q, mean));
      } else {
        total = figure.norm == Norm::l2_max ? std::max(total, squared) : total + weight * squared;
      }
    }
  }

  const forms::Formulation& formulation_;
  int dim_;
  problem::Formula formula_;
  std::vector<mesh::MappedPoints> gauss_points_;
  std::vector<mesh::MappedPoints> grids_;
  std::map<std::string, double> squares_;
};

/// By how much the true norm may exceed what `TrueNorms` finds, and fall short of it. A maximum on a grid can
/// miss a peak.
void check_holds(const enclosure::Enclosure& found, const proof::Figure& figure, double expected) {
  constexpr double quadrature_error = 1e-4;
  constexpr double missed_peak = 0.03;
  const bool is_maximum = figure.norm == Norm::c0 || figure.norm == Norm::l2_max;
  BOOST_TEST((found.lower <= expected * (1 + (is_maximum ? missed_peak : quadrature_error)) &&
              expected * (1 - quadrature_error) <= found.upper),
             figure.key() << ": [" << found.lower << ", " << found.upper << "] for " << expected);
}

problem::Ansatz network_of(const Manufactured& problem, const forms::Formulation& formulation,
                           const std::vector<std::string>& errors) {
  std::vector<std::string> texts;
  for (int k = 0; k < count(errors); ++k)
    texts.push_back(fmt::format("s{} + ({})", problem.solution[k].first, errors[k]));
  return formulas(formulation, texts);
}

proof::Draft scaled(proof::Draft draft, const Excess& excess) {
  const auto scale = [](Polynomial& piece, int row, double by) {
    for (int k = 0; k < piece.coefficients.points(); ++k)
      piece.coefficients[row][k] *= 1 + by;
  };
  for (Polynomial& piece : draft.functions.pieces)
    for (int row = 0; row < count(excess.of_functions); ++row)
      scale(piece, row, excess.of_functions[row]);
  for (Polynomial& piece : draft.flux.pulled_back.pieces)
    for (int row = 0; row < piece.coefficients.rows(); ++row)
      scale(piece, row, excess.of_fluxes);
  return draft;
}

/// How a surrogate is made: it solves one problem, has its fluxes equilibrated for one, and is then scaled.
struct Spoiling {
  const forms::Formulation& solved;
  const forms::Formulation& of_fluxes;
  Excess excess = {};
};

proof::ErrorBounds spoiled_stationary_bounds(const forms::Formulation& formulation, const Spoiling& spoiling,
                                             const problem::Ansatz& network) {
  const proof::Majorant majorant = proof::stationary_majorant(formulation);
  const proof::Majorant for_draft = proof::stationary_majorant(spoiling.of_fluxes);
  const int degree = formulation.dim() == 3 ? 4 : 6;
  fem::PiecewisePolynomial solution = proof::auxiliary_solver(spoiling.solved, network)(
      fem::Triangulation(spoiling.solved.coarse_mesh(), spoiling.solved.form.blocks), degree);
  if (for_draft.functions_of)
    solution = for_draft.functions_of(for_draft.system, solution);
  proof::Surrogate surrogate;
  surrogate.emplace_back(
      majorant.system,
      scaled(proof::draft_of(for_draft.system, solution, for_draft.eigenvalue), spoiling.excess));
  const proof::Sizes sizes = proof::sum_of(proof::sizes_by_cell(surrogate[0], majorant.terms, 0));
  return proof::enclose_errors(surrogate, majorant.conclude(surrogate[0], sizes), majorant.distances, network,
                               {.gap = 1.1});
}

proof::ErrorBounds spoiled_bounds_in_time(const forms::Formulation& formulation, const Spoiling& spoiling,
                                          const problem::Ansatz& network) {
  constexpr double tolerance = 1e-7;
  const proof::TimeMajorant majorant = proof::time_majorant(formulation);
  const evolution::Steps steps =
      proof::auxiliary_steps(spoiling.solved, evolution::make_schedule(spoiling.solved), tolerance);
  std::vector<proof::Draft> drafts = proof::drafts_of(proof::time_majorant(spoiling.of_fluxes), steps);
  for (proof::Draft& draft : drafts)
    draft = scaled(draft, spoiling.excess);
  const proof::Surrogate surrogate = proof::reconstruct(majorant, drafts);
  return proof::enclose_errors(surrogate, proof::assess(majorant, surrogate, tolerance).errors.value(),
                               majorant.distances, network, {.gap = 1.1});
}

/// The surrogate is about the solution plus `changes`.
void check_covered(const Manufactured& problem, const forms::Formulation& formulation,
                   const Spoiling& spoiling, const std::vector<std::string>& changes) {
  const problem::Ansatz network = network_of(problem, formulation, changes);
  const TrueNorms true_norm(formulation, changes);
  const proof::ErrorBounds bounds = formulation.problem.evolution
                                        ? spoiled_bounds_in_time(formulation, spoiling, network)
                                        : spoiled_stationary_bounds(formulation, spoiling, network);
  BOOST_TEST_CONTEXT(problem.head << " spoiled by " << joined(changes)) {
    for (const proof::Figure& figure : proof::figures_of(formulation)) {
      if (!contains(problem.proven, figure.key()))
        continue;
      const Expected<proof::ProvenBound> found = bounds.at(figure.key());
      BOOST_TEST_REQUIRE((found && std::isfinite(found->bounds.upper)), figure.key()
                                                                            << ": " << found.reason());
      BOOST_TEST_MESSAGE(figure.key()
                         << " is bounded by " << found->bounds.upper / true_norm(figure) << " times itself");
      check_holds(found->bounds, figure, true_norm(figure));
    }
  }
}

} // namespace

std::string equation_of(const std::string& left_side) {
  return boost::replace_all_copy(left_side, "@", "u") + " = " + boost::replace_all_copy(left_side, "@", "su");
}

forms::Formulation Manufactured::formulation(const std::vector<std::string>& changes) const {
  std::string text = (cells ? "mesh = 'box.msh'\n" : "") + head + "\n[define]\n" + definitions + "\n";
  for (int k = 0; k < count(solution); ++k)
    text += fmt::format("s{} = '{}{}'\n", solution[k].first, solution[k].second,
                        changes.empty() ? "" : " + (" + changes[k] + ")");
  text += boundaries(conditions);
  if (cells)
    return problem_of(text, box_mesh(*cells, 2, *cells == Cells::mixed ? 0.2 : 0));
  if (!shape.empty())
    text += "\n[geometry]\n" + (mentions({shape}, "=") ? shape : "g = '" + shape + "'");
  return forms::load_formulation(io::parse_problem_file(text, "test.toml"));
}

proof::Certificate check_known_error(const Manufactured& problem, const std::vector<std::string>& errors,
                                     double ratio) {
  const forms::Formulation formulation = problem.formulation();
  proof::Certificate found =
      proof::certify_network(formulation, network_of(problem, formulation, errors), 1.02, no_time_limit);
  const TrueNorms true_norm(formulation, errors);
  BOOST_TEST_CONTEXT(problem.head << " with the error " << joined(errors) << "; " << joined(found.warnings)) {
    for (const auto& [figure, bounds] : found.errors)
      check_holds(bounds, figure, true_norm(figure));
    for (const std::string& key : problem.proven)
      BOOST_TEST(found.error(key).upper <= ratio * found.error(key).lower,
                 key << ": [" << found.error(key).lower << ", " << found.error(key).upper << "]");
  }
  return found;
}

void check_kinds_of_error(const Manufactured& problem, unsigned seed, double ratio) {
  const forms::Formulation formulation = problem.formulation();
  const Variables& variables = formulation.problem.variables();
  std::mt19937 random(seed);
  const auto between = [&](double from, double to) {
    return std::uniform_real_distribution(from, to)(random);
  };
  // Two panels of the quadrature wide.
  const double width =
      std::max(0.01, 2.0 / panels_along_axis.at(variables.size() - 1 - variables.first_named()));
  std::string phase = "1";
  std::string squared_distance = "0";
  for (int k = variables.first_named(); k < variables.size(); ++k) {
    phase += fmt::format(" + {:.3f}*{}", between(1, 4), variables.name(k));
    squared_distance += fmt::format(" + ({} - {:.3f})^2", variables.name(k), between(0.35, 0.65));
  }
  std::vector<std::string> shapes{fmt::format("sin({})", phase),
                                  fmt::format("exp(-({})/{}^2)", squared_distance, width),
                                  fmt::format("exp(-{}/{})", variables.name(variables.first_named()), width)};
  if (variables.has_time)
    shapes.push_back(fmt::format("exp(5*t - 5)*cos({})", phase));
  for (const std::string& shape : shapes) {
    std::vector<std::string> errors;
    for (const Field& field : formulation.fields()) {
      std::vector<std::string> entries(field.size);
      for (std::string& entry : entries)
        entry = fmt::format("{:.4f}*{}", between(0.002, 0.02), shape);
      errors.push_back(field.is_vector ? "[" + joined(entries) + "]" : entries[0]);
    }
    check_known_error(problem, errors, ratio);
  }
}

void check_spoiled_surrogate(const Manufactured& problem, const std::vector<std::string>& changes) {
  const forms::Formulation formulation = problem.formulation();
  const forms::Formulation spoiled = problem.formulation(changes);
  check_covered(problem, formulation, {spoiled, formulation}, changes);
  check_covered(problem, formulation, {spoiled, spoiled}, changes);
}

void check_scaled_surrogate(const Manufactured& problem, const Excess& excess) {
  const forms::Formulation formulation = problem.formulation();
  std::vector<std::string> changes;
  for (const Field& field : formulation.fields())
    changes.push_back(fmt::format("{}*s{}", excess.of_functions.at(field.first), field.name));
  check_covered(problem, formulation, {formulation, formulation, excess}, changes);
}

void check_unproven(const Manufactured& problem, const std::string& key, const std::string& words) {
  const forms::Formulation formulation = problem.formulation();
  std::vector<std::string> solutions;
  for (const auto& [field, formula] : problem.solution)
    solutions.push_back("2*s" + field); // A residual of zero would take long to enclose.
  const proof::Certificate found =
      proof::certify_network(formulation, formulas(formulation, solutions), 2, no_time_limit);
  BOOST_TEST_CONTEXT(problem.head) {
    BOOST_TEST_REQUIRE(std::isinf(found.error(key).upper));
    check_mentions(found.why_unbounded.at(key), {words});
  }
}

} // namespace pinncheck::testing
