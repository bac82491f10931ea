#include "reference/any_verifier.h"

#include "measure/point_values.h"

namespace pinncheck::reference {

const forms::Formulation& AnyVerifier::formulation() const {
  return stationary ? stationary->formulation() : in_time->formulation();
}

const measure::Seminorms& AnyVerifier::seminorms() const {
  return stationary ? stationary->seminorms() : in_time->seminorms();
}

Expr AnyVerifier::window() const {
  return stationary ? stationary->window() : in_time->window();
}

std::optional<std::string> AnyVerifier::failure() const {
  return stationary ? stationary->failure() : in_time->failure();
}

bool AnyVerifier::uses_exact() const {
  return stationary ? stationary->uses_exact() : in_time->uses_exact();
}

std::optional<ReferenceSummary> AnyVerifier::summary() const {
  if (in_time)
    return in_time->summary();
  if (!stationary->is_refined())
    return std::nullopt;
  return summary_of(formulation(), stationary->computed().value());
}

Table AnyVerifier::values_at(const std::vector<mesh::Location>& locations) const {
  if (in_time)
    return in_time->values_at(locations);
  const fem::FieldFunction solution = stationary->usable_solution();
  return measure::values_at(formulation().coarse_mesh(), stationary->active_cells(), solution,
                            formulation().components(), locations);
}

AnyVerifier make_verifier(const forms::Formulation& formulation, const EvolutionVerifier::Options& options) {
  if (formulation.problem.evolution)
    return {.stationary = nullptr, .in_time = std::make_shared<EvolutionVerifier>(formulation, options)};
  return {.stationary = std::make_shared<Verifier>(formulation, options.window, options.norms,
                                                   options.quantities, options.functionals),
          .in_time = nullptr};
}

Comparison compare_with_solution(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                 Expr window) {
  const AnyVerifier verifier = make_verifier(formulation, {.window = window});
  Approximation approximation = verifier.visit([&](auto& one) { return one.prepare(ansatz); });
  verifier.visit([&](auto& one) { return one.refine_for({approximation}); });
  Verification verification = verifier.stationary
                                  ? verifier.stationary->verify(approximation, {.other_solutions = true})
                                  : verifier.in_time->verify(approximation, {}, 0);
  return {verifier, std::move(approximation), std::move(verification)};
}

} // namespace pinncheck::reference
