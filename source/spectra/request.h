#pragma once

// The constants of an operator as an analyst states it: any weak form, real or sesquilinear, in any norm.
// They are eigenvalues of assembled matrices, which each rank holds whole. constants/ serves the usual case,
// a real operator of second order in a built-in norm, with distributed matrices and a proof.
//
//   kernel.h          finds what a seminorm does not see;
//   galerkin_space.h  gives the matrices of one space: the program's choice, or the user's;
//   space_spectrum.h  computes the constants in it, with numerical_range.h for a sesquilinear form;
//   limit_study.h     follows them to their limits, which limit_results.h turns into figures;
//   wave_limits.h, pole_limits.h and boundary_terms.h tell it what no space shows;
//   given_space.h     reports those of the user's space.

#include "constants/constants.h"
#include "forms/stated_operator.h"

namespace pinncheck::spectra {

struct Request {
  /// It must outlive the result.
  const forms::Formulation& formulation;
  Norm norm = Norm::h1;
  /// If not null, it takes the place of `norm`.
  const problem::OwnNorm* own_norm = nullptr;
  constants::Linearization at = {};
  constants::Effort effort = constants::Effort::all;
  /// How many of the least eigenvalues are wanted.
  int n_modes = 1;

  [[nodiscard]] forms::WeakForm inner_product(const std::vector<forms::Block>& blocks) const {
    return own_norm != nullptr
               ? forms::inner_product_form(blocks, *own_norm,
                                           formulation.problem.typed_form ? 1.0 : formulation.form.weight)
               : forms::inner_product_form(blocks, formulation.dim(), norm);
  }
};

} // namespace pinncheck::spectra
