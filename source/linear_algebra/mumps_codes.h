#pragma once

// What MUMPS reports, from its user's guide, and the errors that follow from it.

#include <array>

namespace pinncheck::linear_algebra::mumps {

/// Entries of INFOG.
constexpr int error_code = 1;
constexpr int error_detail = 2;
constexpr int predicted_factor_entries = 3;

/// Values of the error code.
inline constexpr std::array singular_errors{-6, -10};
inline constexpr std::array workspace_errors{-8, -9, -11, -12, -14, -15, -17, -20};

/// MUMPS gives up if pivoting outgrows its estimate of the workspace, as it may at a saddle point. These are
/// the percentages by which successive attempts exceed that estimate.
inline constexpr std::array spare_workspace_percents{50, 400, 2000};

/// From the entry `predicted_factor_entries`.
double factor_bytes(int entries);

/// Throws SingularMatrix, OutOfMemory or a ComputationError.
[[noreturn]] void throw_failure(int code, int detail, int n_unknowns);

} // namespace pinncheck::linear_algebra::mumps
