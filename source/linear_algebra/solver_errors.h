#pragma once

// The ways in which a linear solve fails that callers tell apart.

#include <pinncheck/errors.h>

namespace pinncheck::linear_algebra {

/// A factorisation met a zero pivot, or rounding decides the solution.
class SingularMatrix : public ComputationError {
public:
  SingularMatrix() : ComputationError("the linear system is singular.") {}
};

/// A factorisation does not fit in the memory. That says nothing about the matrix.
class OutOfMemory : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// Throws that error, with the advice for the user.
[[noreturn]] void throw_out_of_memory(long n_unknowns);

} // namespace pinncheck::linear_algebra
