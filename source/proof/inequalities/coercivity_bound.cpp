#include "proof/inequalities/coercivity_bound.h"

#include "proof/common/scalar_model.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// By dimension. A varying coefficient costs an error of the order of h, and each t a factorisation.
constexpr std::array<int, 3> max_simplices{4000, 50000, 30000};
/// `prove_least_eigenvalue` takes that number divided by this.
constexpr int coarsening = 4;
/// The factorisation's rounding grows with the square of the number of cells along the domain. So on a thin
/// one, a mesh with this many times fewer simplices may prove more.
constexpr int thinning = 64;

/// `prove_coercivity` steps down from its ceiling by this fraction of it, and then by a factor further at
/// each attempt: at the last, by a thousand times the ceiling. It then bisects a few times.
constexpr double first_step = 2.5e-4;
constexpr double step_growth = 4;
constexpr int max_attempts = 12;
constexpr int n_bisections = 4;
/// A ceiling near zero gives no scale for those steps. Then this fraction of a typical constant does.
constexpr double min_relative_scale = 1e-3;

/// `prove_least_eigenvalue` bisects the logarithm between these multiples of a typical constant, until the
/// two ends have this ratio. The majorant takes only the root of the result.
constexpr double min_relative_eigenvalue = 1e-12;
constexpr double max_relative_eigenvalue = 1e12;
constexpr double eigenvalue_ratio = 1.2;
} // namespace effort

using Factors = enclosure::DefinitenessTest::Factors;

FormMesh form_mesh(const QuadraticForm& form, int max_simplices) {
  return has_straight_form_mesh(form) ? straight_form_mesh(form, max_simplices)
                                      : mapped_form_mesh(form, max_simplices);
}

/// About the constant of the diffusion alone, for a function that varies once over the domain.
double typical_constant(const QuadraticForm& form, const CrouzeixRaviartTest& test, NormParts norm) {
  const double squared_diameter = std::pow(mesh::diameter(form.coarse_mesh().input), 2);
  return std::abs(test.least_diffusion()) / ((norm.gradient ? 1 : 0) + (norm.value ? squared_diameter : 0));
}

/// The search for t: it lies between one value that has passed the test, and one that has not.
struct Bracket {
  double proven = 0;
  double failed = 0;

  void narrow(double t, bool has_passed) { (has_passed ? proven : failed) = t; }
};

std::optional<double> search_down(const QuadraticForm& form, NormParts norm, double ceiling,
                                  int max_simplices) {
  const FormMesh mesh = form_mesh(form, max_simplices);
  CrouzeixRaviartTest test(mesh, norm, Factors::llt);
  // No larger t can pass, since P_K must be positive.
  const double top = norm.gradient ? std::min(ceiling, test.least_diffusion()) : ceiling;
  const double scale =
      std::max(std::abs(top), effort::min_relative_scale * typical_constant(form, test, norm));
  double failed = top;
  for (int attempt = 0; attempt < effort::max_attempts; ++attempt) {
    const double t = top - effort::first_step * scale * std::pow(effort::step_growth, attempt);
    if (test.count_below(t) == 0) {
      Bracket bracket{.proven = t, .failed = failed};
      for (int bisection = 0; bisection < effort::n_bisections; ++bisection) {
        const double middle = (bracket.proven + bracket.failed) / 2;
        bracket.narrow(middle, test.count_below(middle) == 0);
      }
      return bracket.proven;
    }
    failed = t;
  }
  return std::nullopt;
}

std::optional<double> search_least_eigenvalue(const QuadraticForm& form, int n_skipped, int max_simplices) {
  const FormMesh mesh = form_mesh(form, max_simplices);
  const NormParts norm{.gradient = false, .value = true};
  CrouzeixRaviartTest test(mesh, norm, n_skipped == 0 ? Factors::llt : Factors::ldlt);
  const auto passes = [&](double t) { return test.count_below(t).value_or(n_skipped + 1) <= n_skipped; };
  Bracket bracket{.proven = effort::min_relative_eigenvalue * typical_constant(form, test, norm),
                  .failed = effort::max_relative_eigenvalue * typical_constant(form, test, norm)};
  if (!(bracket.proven > 0) || !passes(bracket.proven))
    return std::nullopt;
  while (bracket.failed > effort::eigenvalue_ratio * bracket.proven) {
    const double middle = std::sqrt(bracket.proven * bracket.failed);
    bracket.narrow(middle, passes(middle));
  }
  return bracket.proven;
}

} // namespace

double prove_coercivity(const forms::Formulation& formulation, NormParts norm, double ceiling) {
  if (!formulation.is_linear)
    throw enclosure::Unproven("the problem is nonlinear");
  const ScalarModel model = scalar_model(formulation);
  if (norm.gradient && !has_straight_form_mesh(model))
    throw enclosure::Unproven(
        "on a curved or periodic domain, the proof of coercivity in this norm needs Dirichlet values on the "
        "whole boundary, and coefficients that do not use 'region'");
  if (model.periodic_mismatch > 0)
    throw enclosure::Unproven("the advection may differ between periodic faces");
  const int max_simplices = effort::max_simplices.at(formulation.dim() - 1);
  std::optional<double> best = search_down(model, norm, ceiling, max_simplices);
  if (ceiling > 0 && std::isfinite(ceiling) && !(best > ceiling / 2))
    best = std::max(best, search_down(model, norm, ceiling, max_simplices / effort::thinning));
  if (!best)
    throw enclosure::Unproven("the coefficients vary too fast, or come too near to zero, for the finest mesh "
                              "that the proof can afford");
  return *best;
}

double prove_least_eigenvalue(const QuadraticForm& form, int n_skipped) {
  const int max_simplices = affordable_simplices(form.dim());
  for (const int n_simplices : {max_simplices, max_simplices / effort::thinning})
    if (const std::optional<double> eigenvalue = search_least_eigenvalue(form, n_skipped, n_simplices))
      return *eigenvalue;
  throw enclosure::Unproven("the operator is not proven to be coercive");
}

int affordable_simplices(int dim) {
  return effort::max_simplices.at(dim - 1) / effort::coarsening;
}

} // namespace pinncheck::proof
