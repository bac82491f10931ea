#pragma once

#include <stdexcept>
#include <string>

namespace pinncheck::enclosure {

/// A hypothesis of a proof, and how it was established.
struct Hypothesis {
  std::string claim;
  std::string evidence;

  bool operator==(const Hypothesis&) const = default;
};

/// A hypothesis of a proof fails, or cannot be checked. The message says which, as a clause.
class Unproven : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace pinncheck::enclosure
