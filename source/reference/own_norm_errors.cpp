#include "reference/own_norm_errors.h"

#include "expression/test_functions.h"
#include "problem/time.h"
#include "reference/norms.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// By samples of its faces.
bool lies_outside_window(const problem::Problem& problem, const measure::Seminorms& seminorms,
                         const problem::OwnNorm& norm) {
  return norm.in_cells.is(0) &&
         std::ranges::none_of(problem::sample_points(
                                  problem, mesh::boundary_faces_among(problem.coarse_mesh, norm.input_faces)),
                              [&](const mesh::MappedPoints& points) { return seminorms.sees(points); });
}

} // namespace

std::vector<OwnNormError> own_norm_errors(const problem::Problem& problem,
                                          const measure::Seminorms& seminorms,
                                          const std::vector<Expected<NormError>>& by_seminorm) {
  std::vector<OwnNormError> errors = absent_own_norms(problem, seminorms, {});
  for (int k = 0; k < count(errors); ++k) {
    const problem::OwnNorm& norm = problem.own_norms[k];
    std::vector<Expected<NormError>> parts;
    for (const int m : seminorms.parts_of_own_norm(k))
      parts.push_back(by_seminorm[m]);
    if (depends_on_mesh(norm.integrands()))
      errors[k].error = Absence{"it uses the cell size h or interior faces, and a network has no mesh"};
    else if (problem.evolution && !norm.on_boundary.is(0))
      errors[k].error = Absence{"it has a term on the boundary, and in a time-dependent problem only norms "
                                "over the domain are measured"};
    else
      errors[k].error = joined_error(parts);
    if (errors[k].error && errors[k].error->value == 0 && lies_outside_window(problem, seminorms, norm))
      errors[k].error = Absence{"its part of the boundary lies outside --within"};
  }
  return errors;
}

std::vector<OwnNormError> absent_own_norms(const problem::Problem& problem,
                                           const measure::Seminorms& seminorms, const Absence& absence) {
  std::vector<OwnNormError> errors;
  if (seminorms.has_own_norms())
    for (const problem::OwnNorm& norm : problem.own_norms)
      errors.push_back({norm.name, absence});
  return errors;
}

std::vector<std::string> own_norm_warnings(const std::vector<OwnNormError>& errors) {
  std::vector<std::string> warnings;
  for (const auto& [name, error] : errors) {
    if (!error) {
      warnings.push_back(fmt::format("The error in the norm {} cannot be given: {}.", name, error.reason()));
      continue;
    }
    if (!error->relative)
      warnings.push_back(fmt::format("The relative error in the norm {} cannot be given: {}.", name,
                                     error->relative.reason()));
    if (error->uncertainty > warning_margin * promised_uncertainty(Norm::l2) * error->value)
      warnings.push_back(fmt::format("The uncertainty is above 1% of the error in the norm {}.", name));
  }
  return warnings;
}

} // namespace pinncheck::reference
