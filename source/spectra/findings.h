#pragma once

// What the study of the limit and that of a given space share: small computations, and words for their
// results.

#include "spectra/kernel.h"
#include "spectra/space_spectrum.h"

namespace pinncheck::spectra {

/// Whether equations with an axis are taken with their weight, as r in cylindrical coordinates. They are in a
/// norm of the user's own, which is to hold that weight too.
bool is_weighted(const Request& request);

/// Collective. The Laplacian's least eigenvalue under the essential conditions, constant functions aside.
PencilPair laplacian_eigenvalue(const forms::StatedOperator& stated, const GalerkinSpace& space,
                                const constants::Linearization& at, const PencilSearch& search);

/// Collective. Each has its discrete eigenvalue, and that as its `value` too.
std::vector<constants::Mode> modes_of(const Coercivity& coercivity, const GalerkinSpace& space);

/// `coercivity` must have a range, which `points` lie in.
constants::NumericalRange range_of(const Coercivity& coercivity, std::vector<Complex> points,
                                   const RangeLimits& limits);

/// Takes back a verdict on well-posedness that the constraint's constant does not bear out.
void qualify_verdict(const InfSup& inf_sup, constants::Constants& results);

/// Adds to `results` what they are the constants of, with warnings on it.
void describe_statement(const Request& request, const forms::StatedOperator& stated, const Kernel& kernel,
                        constants::Constants& results);

} // namespace pinncheck::spectra
