#pragma once

// The limits of `coercivity --require`.

#include "constants/constants.h"
#include "reference/requirements.h"

namespace pinncheck::commands {

/// A lower limit on alpha, on its proven bound or on inf-sup; or an upper one on continuity or Poincaré's
/// constant.
struct ConstantRequirement {
  std::string key;
  double limit = 0;
};

/// Reads "alpha=0.1". Throws an InputError if a text has another form.
std::vector<ConstantRequirement> parse_constant_requirements(const std::vector<std::string>& texts);

std::vector<reference::RequirementCheck> check_constants(const std::vector<ConstantRequirement>& requirements,
                                                         const constants::Constants& constants);

} // namespace pinncheck::commands
