#include "proof/stationary/system_majorant.h"

#include "proof/inequalities/system_constants.h"
#include "proof/inequalities/trace.h"

namespace pinncheck::proof {
namespace {

enum SystemTerm { flux_term, source_term, natural_term };

} // namespace

std::vector<Term> system_terms(const DivergenceSystem& system) {
  std::vector<Term> terms(3);
  terms[natural_term].on_parts.resize(system.parts.size());
  for (int k = 0; k < system.n_equations(); ++k) {
    append(terms[flux_term].in_cells, flux_defect(system, k));
    terms[source_term].in_cells.push_back(source_defect(system, k));
    const std::vector<Exprs> natural = natural_defect(system, k);
    for (int part = 0; part < count(natural); ++part)
      append(terms[natural_term].on_parts[part], natural[part]);
  }
  return terms;
}

Majorant system_majorant(const forms::Formulation& formulation, const DivergenceSystem& system) {
  const SystemConstants constants = system_constants(system);
  const Interval to_gradient = 1.0 / sqrt(Interval(constants.of_gradient));
  const Interval to_value = 1.0 / sqrt(Interval(constants.of_value));
  std::optional<TraceFactors> embedding;
  if (system.dim() == 1)
    embedding = embedding_factors(system.coarse_mesh());
  Majorant majorant{.system = system,
                    .terms = system_terms(system),
                    .distances = distances_of(formulation, system),
                    .eigenvalue = constants.of_value};
  majorant.terms[flux_term].weight = to_gradient.upper;
  majorant.terms[source_term].weight = to_value.upper;
  majorant.terms[natural_term].weight = constants.trace;
  majorant.conclude = [=, fields = formulation.fields()](const Reconstruction&, const Sizes& sizes) {
    const Interval energy = to_gradient * sizes[flux_term].l2() + to_value * sizes[source_term].l2() +
                            Interval(constants.trace) * sizes[natural_term].l2();
    SurrogateErrors errors{.hypotheses = constants.hypotheses};
    for (const Field& field : fields) {
      errors.set(field, Norm::l2, (to_value * energy).upper);
      errors.set(field, Norm::h1_semi, (to_gradient * energy).upper);
      if (embedding)
        errors.set(field, Norm::c0, embedding->bound(to_value * energy, to_gradient * energy));
      else
        errors.set(field, Norm::c0, Absence{"a system has no maximum principle"});
    }
    return errors;
  };
  return majorant;
}

} // namespace pinncheck::proof
