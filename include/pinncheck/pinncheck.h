#pragma once

/// The typed interface, which works in memory. It needs a Session. commands.h has the program's commands,
/// which work on files.
///
/// A function marked "collective" must be called by all ranks of MPI_COMM_WORLD, in the same order and with
/// the same arguments. Calls from several threads take turns. An object that has been moved from may only be
/// assigned to or destroyed. Later versions may add members at the end of a struct, and values at the end of
/// an enum. They may change what is marked "for the library's own use", and the wording of any text for
/// people.

#include <pinncheck/certificate.h>
#include <pinncheck/errors.h>
#include <pinncheck/loss_stability.h>
#include <pinncheck/operator_constants.h>
#include <pinncheck/reference.h>
#include <pinncheck/session.h>
#include <pinncheck/training_run.h>
