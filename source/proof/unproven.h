#pragma once

#include <stdexcept>

namespace pinncheck {

/// A hypothesis of a proof fails, or cannot be checked. The message says which, as a clause.
class Unproven : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace pinncheck
