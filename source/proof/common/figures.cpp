#include "proof/common/figures.h"

#include "fem/solution.h"
#include "reference/norms.h"
#include "support/containers.h"

namespace pinncheck::proof {

std::string Figure::key() const {
  return field.name + "." + reference::name_of(norm);
}

std::vector<Figure> figures_of(const forms::Formulation& formulation) {
  std::vector<Figure> figures;
  for (const Field& field : formulation.fields()) {
    append(figures, {{field, Norm::l2}, {field, Norm::h1_semi}});
    if (contains(formulation.form.curl_components, field.first))
      figures.push_back({field, Norm::hcurl});
    figures.push_back({field, Norm::c0});
    if (reference::has_l2_max(formulation.problem))
      figures.push_back({field, Norm::l2_max});
  }
  return figures;
}

bool is_mean_free(const forms::Formulation& formulation, const Field& field) {
  return contains(fem::mean_free_components(formulation), field.first);
}

} // namespace pinncheck::proof
