#pragma once

// From the values of a functional to the figures that are reported, and what a reference must meet for them.

#include "fem/piecewise.h"
#include "measure/seminorms.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

/// A functional of a solution or of a network. Its `error` is all that is known to be uncertain in it.
using FunctionalEstimate = Expected<measure::Taken>;

/// Collective. Each of the `seminorms`' functionals, of an ansatz with these parameters.
std::vector<FunctionalEstimate> functionals_of(const problem::Problem& problem,
                                               const measure::Seminorms& seminorms,
                                               const problem::Ansatz& ansatz, std::optional<double> time = {},
                                               const std::vector<double>& parameters = {});

/// Collective. The same of this rank's part of a finite element function, still without that function's
/// error. With time it has rate components.
std::vector<FunctionalEstimate> functionals_of(const problem::Problem& problem,
                                               const measure::Seminorms& seminorms,
                                               const fem::PiecewisePolynomial& fields, int degree,
                                               const std::vector<double>& amplitudes,
                                               std::optional<double> time = {});

/// `estimate` with a further uncertainty. It is absent if that leaves nothing to be said.
FunctionalEstimate with_uncertainty(FunctionalEstimate estimate, double uncertainty);

/// Those of [exact], which may be off by this much relative to its size.
std::vector<FunctionalEstimate> functionals_of_exact(std::vector<FunctionalEstimate> estimates,
                                                     double relative_defect);

/// The uncertainty that a functional of the reference may have: for a solution of this relative `tolerance`
/// in L2, and for the error of a network to be known as promised.
double allowed_uncertainty(const FunctionalEstimate& reference, double tolerance);
double allowed_uncertainty(const FunctionalEstimate& reference, const FunctionalEstimate& network);

/// One for each entry of `reference`. `network` has as many entries, or none.
std::vector<FunctionalValue> functional_values(const problem::Problem& problem,
                                               const std::vector<FunctionalEstimate>& reference,
                                               const std::vector<FunctionalEstimate>& network = {});

/// Whole sentences on figures that are absent, and on errors that are known less well than promised.
std::vector<std::string> functional_warnings(const std::vector<FunctionalValue>& values, bool has_network);

} // namespace pinncheck::reference
