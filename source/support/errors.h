#pragma once

#include <stdexcept>

/// The two failures that a user is told of. A fault of the program itself is neither: see assertions.h.
namespace pinncheck::inline support {

/// A file or an option is wrong. The message names the file, the place in it, and what to change.
/// The program ends with status 2.
class InputError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The input is well formed, but no trustworthy answer was reached, as when a solver does not converge.
/// Unless a caller can do without that answer, the program ends with status 3.
class ComputationError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace pinncheck::inline support
