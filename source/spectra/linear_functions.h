#pragma once

// The fields whose components are polynomials of degree 1, as a small space in which forms are integrated.

#include "fem/shape_values.h"
#include "spectra/request.h"

namespace pinncheck::spectra {

/// Each component has dim + 1 basis functions: 1, and then the coordinates about the domain's centre, in
/// diameters.
class LinearFunctions {
public:
  /// Both must outlive this object.
  LinearFunctions(const forms::VariationalProblem& problem, const constants::Linearization& at);

  [[nodiscard]] int size() const { return problem_.components() * (problem_.dim() + 1); }
  /// The basis function of a component that is constant, or else rises along an axis.
  [[nodiscard]] int index_of(int component, std::optional<int> axis = {}) const {
    return component * (problem_.dim() + 1) + axis.value_or(-1) + 1;
  }

  /// Collective. The Jacobian of a form. These functions have no jumps, so interior faces are left out.
  [[nodiscard]] Table matrix(const forms::WeakForm& form) const;

  /// `expression` with the combination that has these `coefficients` in place of the fields.
  [[nodiscard]] Expr substituted(Expr expression, const std::vector<double>& coefficients) const;

private:
  [[nodiscard]] fem::ShapeValues shapes_at(mesh::MappedPoints points, int order) const;

  const forms::VariationalProblem& problem_;
  const constants::Linearization& at_;
  Point centre_;
  double diameter_;
  /// One for each component.
  std::vector<forms::Block> blocks_;
};

} // namespace pinncheck::spectra
