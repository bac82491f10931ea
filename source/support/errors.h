#pragma once

#include <stdexcept>

namespace pinncheck::inline support {

/// A file or an option is wrong. The message names the file, the place and the mend.
class InputError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The input is well formed, but no trustworthy answer was reached.
class ComputationError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace pinncheck::inline support
