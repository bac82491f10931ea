#pragma once

#include <stdexcept>
#include <string>

/// How a proof reports what it rests on, and how it gives up.
namespace pinncheck::enclosure {

/// A hypothesis of a proof that was found to hold. Both texts are shown to the user.
struct Hypothesis {
  /// A clause, such as "the network is continuous".
  std::string claim;
  /// How it was established, such as "it has no branch".
  std::string evidence;

  bool operator==(const Hypothesis&) const = default;
};

/// A hypothesis of a proof fails, or cannot be checked. That is no error: the caller reports the bound as
/// absent, with the message as its reason. So the message is a clause, without a capital letter or a full
/// stop.
class Unproven : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace pinncheck::enclosure
