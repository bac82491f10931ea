#include "proof/common/quadratic_form.h"

#include "proof/common/faces.h"

namespace pinncheck::proof {

std::vector<mesh::Subface> QuadraticForm::faces_of(int part) const {
  std::vector<mesh::Subface> faces = mesh::boundary_faces(coarse_mesh());
  std::erase_if(faces, [&](const mesh::Subface& face) { return part_of(face) != part; });
  return faces;
}

bool QuadraticForm::has_natural_part() const {
  return std::ranges::any_of(beta, [](const std::optional<Expr>& entry) { return entry.has_value(); });
}

bool QuadraticForm::is_open(const mesh::Subface& face) const {
  return is_on_boundary(coarse_mesh(), face) ? beta[part_of(face)].has_value()
                                             : mesh::is_periodic(coarse_mesh(), face);
}

bool QuadraticForm::is_held_all_round() const {
  return !has_natural_part() && coarse_mesh().input.periods.empty();
}

Exprs QuadraticForm::diffusion_factor() const {
  const int n = dim();
  Exprs factor(diffusion.size());
  for (int i = 0; i < n; ++i)
    for (int j = 0; j <= i; ++j) {
      Expr rest = diffusion[i * n + j];
      for (int k = 0; k < j; ++k)
        rest = rest - factor[i * n + k] * factor[j * n + k];
      factor[i * n + j] = i == j ? call(Op::sqrt, rest) : rest / factor[j * n + j];
    }
  return factor;
}

QuadraticForm laplacian_form(const DivergenceSystem& system, int function) {
  QuadraticForm form{.problem = system.problem, .part_of_input_face = system.part_of_input_face};
  for (int i = 0; i < system.dim(); ++i)
    for (int j = 0; j < system.dim(); ++j)
      form.diffusion.emplace_back(i == j ? 1.0 : 0.0);
  for (const BoundaryPart& part : system.parts)
    form.beta.push_back(part.values[function] ? std::nullopt : std::optional<Expr>(0.0));
  return form;
}

} // namespace pinncheck::proof
