#pragma once

/// The refinement loop for problems with time. It solves with a falling tolerance, reconstructs and bounds,
/// until the error of the reconstruction is small beside that of the network. distances.h then encloses the
/// latter.

#include "evolution/schedule.h"
#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// Collective. A solution for the whole interval, from which a reconstruction is made. No bound relies on its
/// being right. Throws Unproven if there is none by the deadline of `stopping`.
evolution::Steps auxiliary_steps(const forms::Formulation& formulation, const evolution::Schedule& schedule,
                                 double tolerance, const enclosure::Stopping& stopping = {});

/// Collective. Refines until the bounds can come near the gap of `stopping`, or the time runs out. Throws
/// only an InputError: any other failure becomes the reason why a bound is absent.
ErrorBounds bound_errors_in_time(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                 const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
