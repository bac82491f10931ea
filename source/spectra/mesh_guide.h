#pragma once

#include "spectra/request.h"

namespace pinncheck::spectra {

/// A formulation that is never solved, and only tells where a mesh must be fine: at corners, and at the
/// narrow features and the jumps of the coefficients of a form and a norm. It is the problem's own if that
/// has the blocks of `stated`, and else that of the Laplacian under the same essential conditions.
forms::Formulation mesh_guide(const forms::Formulation& formulation, const forms::StatedOperator& stated,
                              const forms::WeakForm& norm);

} // namespace pinncheck::spectra
