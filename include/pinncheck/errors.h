#pragma once

#include <stdexcept>

/// What the classes and functions of pinncheck.h throw, on all MPI ranks alike. Besides these there are
/// std::bad_alloc, and std::logic_error for a fault of the library or a broken precondition.
namespace pinncheck {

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

/// Work was given up because a Monitor, or a signal, asked for that.
class Interrupted : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace pinncheck
