#include "fitting/forward_model.h"

#include "expression/printer.h"
#include "measure/point_values.h"
#include "reference/any_verifier.h"
#include "reference/point_derivatives.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::fitting {
namespace {

/// Whether a triangulation of one serves the other.
bool have_same_cells(const forms::Formulation& a, const forms::Formulation& b) {
  const mesh::Mesh& first = a.coarse_mesh().input;
  const mesh::Mesh& second = b.coarse_mesh().input;
  const auto are_alike = [](const mesh::Cell& one, const mesh::Cell& other) {
    return one.nodes == other.nodes && one.groups == other.groups;
  };
  return first.nodes == second.nodes && std::ranges::equal(first.cells, second.cells, are_alike) &&
         !b.obstacle && a.form.roles == b.form.roles && a.form.orders == b.form.orders;
}

/// Nothing if `work` finds that there is no solution, or that the problem cannot be posed with some
/// constants.
template <class Work>
auto if_solvable(const Work& work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const ComputationError&) {
    return std::nullopt;
  }
}

} // namespace

ForwardModel::ForwardModel(problem::ProblemFile file, Loader load)
    : file_(std::move(file)), load_(std::move(load)) {
  // [exact] holds for one value of the constants at most.
  file_.exact.clear();
  file_.overridden.insert(file_.unknowns.begin(), file_.unknowns.end());
  const std::shared_ptr<const forms::Formulation> formulation = load_(file_);
  const problem::Problem& problem = formulation->problem;
  Scope scope(problem.vocabulary);
  for (const std::string& name : file_.unknowns)
    start_.push_back(scope.definition(name).entries[0].value());
  data_ = reference::read_predictions(problem, file_.loss.data, io::ValueKind::measured);
  for (const mesh::Location& place : data_.places) {
    const mesh::MappedPoints point = measure::mapped_point_at(problem.coarse_mesh, place);
    coordinates_.push_back(coordinates_of(point.x[0], point.time(0), problem.variables()));
    append(components_, data_.components);
  }
  warnings_ = formulation->warnings;
  append(warnings_, data_.notes);
  for (const int c : fem::mean_free_components(*formulation))
    if (contains(data_.components, c))
      warnings_.push_back(
          fmt::format("{} is fixed only up to a constant, so the fit removes its mean over the points{}.",
                      component_name(c, problem.fields()), problem.evolution ? " at each time" : ""));
}

std::shared_ptr<const forms::Formulation> ForwardModel::formulation_for(const Vector& constants) const {
  problem::ProblemFile file = file_;
  for (int j = 0; j < count(constants); ++j)
    problem::override_definition(file, fmt::format("{}={}", file.unknowns[j], constants[j]),
                                 "the fit's value of");
  return load_(file);
}

std::vector<mesh::Location> ForwardModel::places_in(const problem::Problem& problem) const {
  std::vector<mesh::Location> places;
  for (const std::optional<mesh::Location>& place : measure::locate(problem, coordinates_)) {
    if (!place)
      throw ComputationError(data_.source + ": with these constants, a point lies outside the domain.");
    places.push_back(*place);
  }
  return places;
}

/// The entries of `values`, with a row for each point, that the data have too.
Vector ForwardModel::compared(const forms::Formulation& formulation, Table values) const {
  reference::remove_means(formulation, data_.places, values);
  Vector entries;
  for (int i = 0; i < values.rows(); ++i)
    for (const int c : data_.components) {
      if (!std::isfinite(values[i][c]))
        throw ComputationError(
            fmt::format("{}:{}: the model has no value at this point. 'pinncheck solve' says why.",
                        data_.source, data_.lines[i]));
      entries.push_back(values[i][c]);
    }
  return entries;
}

Misfit ForwardModel::solve(const Vector& constants, double tolerance) const {
  // The error at the points of the data may be larger than that over the domain, which is the one that is
  // estimated.
  constexpr double pointwise_margin = 3;
  const std::shared_ptr<const forms::Formulation> formulation = formulation_for(constants);
  const reference::AnyVerifier verifier =
      reference::make_verifier(*formulation, {.norms = {Norm::l2},
                                              .quantities = reference::Quantities::fields,
                                              .max_kept_bytes = reference::usual_kept_bytes});
  verifier.visit([&](auto& one) { return one.refine_to(tolerance); });
  const std::vector<mesh::Location> places = places_in(formulation->problem);
  Table values = verifier.values_at(places);
  reference::mask_infinite_values(*formulation, places, values);

  Misfit misfit{.residuals = compared(*formulation, values - data_.values),
                .nearby = {},
                .size = length_of(compared(*formulation, values))};
  misfit.model_error = pointwise_margin * verifier.summary().value().relative_l2_error * misfit.size;
  misfit.nearby = [this, tolerance](const Vector& near) {
    return if_solvable([&] { return solve(near, tolerance).residuals; });
  };
  if (!verifier.stationary)
    return misfit;

  // A stationary problem is solved again on the same mesh, unless the constants move that.
  constexpr double trial_change = 1e-3;
  Vector moved = constants;
  for (int j = 0; j < count(moved); ++j)
    moved[j] += trial_change / (1 + j) * (moved[j] == 0 ? 1 : moved[j]);
  misfit.is_smooth =
      if_solvable([&] { return have_same_cells(*formulation, *formulation_for(moved)); }).value_or(false);
  if (misfit.is_smooth)
    misfit.nearby = [this, formulation, verifier, places, tolerance](const Vector& near) {
      return if_solvable([&] {
        const std::shared_ptr<const forms::Formulation> other = formulation_for(near);
        if (!have_same_cells(*formulation, *other))
          return solve(near, tolerance).residuals;
        const reference::ComputedSolution& computed = verifier.stationary->computed().value();
        const fem::Solution solution = fem::solve_on(
            *other, *computed.triangulation, computed.solution.degree,
            {.start = other->is_linear ? fem::FieldFunction() : fem::as_function(computed.solution.fields)});
        return compared(*other,
                        measure::values_at(other->coarse_mesh(), solution.fields.active_cells,
                                           fem::as_function(solution.fields), other->components(), places) -
                            data_.values);
      });
    };
  return misfit;
}

double ForwardModel::variation() const {
  Vector deviations;
  for (const int c : data_.components) {
    // Differences from the first value are exactly zero if all are alike.
    double mean = 0;
    for (int i = 0; i < data_.values.rows(); ++i)
      mean += (data_.values[i][c] - data_.values[0][c]) / data_.values.rows();
    for (int i = 0; i < data_.values.rows(); ++i)
      deviations.push_back(data_.values[i][c] - data_.values[0][c] - mean);
  }
  return length_of(deviations);
}

std::optional<Misfit> ForwardModel::try_solve(const Vector& constants, double tolerance) const {
  return if_solvable([&] { return solve(constants, tolerance); });
}

} // namespace pinncheck::fitting
