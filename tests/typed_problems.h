#pragma once

// Stationary problems in few words, for the tests of the many ways in which they may be typed.

#include "shapes.h"

#include "fem/piecewise.h"
#include "reference/verifier.h"
#include "support/text.h"

namespace pinncheck::testing {

/// One [[boundary]] table.
inline std::string on(const std::string& part, const std::vector<std::string>& conditions) {
  return fmt::format("[[boundary]]\non = '{}'\nconditions = ['{}']\n", part, joined(conditions, "', '"));
}

/// One [[point]] table.
inline std::string at(const std::string& point, const std::vector<std::string>& conditions) {
  return fmt::format("[[point]]\nat = [{}]\nconditions = ['{}']\n", point, joined(conditions, "', '"));
}

/// Each is (field, equation). A field is a vector if its name ends in "[]".
inline std::string equations(const std::vector<std::pair<std::string, std::string>>& by_field) {
  std::vector<std::string> fields;
  std::vector<std::string> texts;
  for (const auto& [name, equation] : by_field) {
    const std::string plain = name.substr(0, name.find('['));
    fields.push_back(fmt::format("{} = '{}'", plain, plain == name ? "scalar" : "vector"));
    texts.push_back(fmt::format("{} = '{}'", plain, equation));
  }
  return fmt::format("fields = {{ {} }}\nequations = {{ {} }}\n", joined(fields), joined(texts));
}

constexpr auto unit_interval = "interval(0, 1)";
constexpr auto unit_square = "rectangle([0, 0], [1, 1])";
constexpr auto unit_disk = "disk([0, 0], 1)";

/// A component of the reference at a point, from a solution to this tolerance.
inline double solved_at(const forms::Formulation& formulation, const Point& x, int component = 0,
                        double tolerance = 1e-5) {
  std::vector<std::string> warnings;
  const reference::ComputedSolution computed = reference::solve_problem(formulation, tolerance, warnings);
  return fem::value_at(formulation.coarse_mesh(), computed.solution.fields, field(component), x);
}

inline std::string obstacle_of(const forms::Formulation& formulation) {
  return formulation.obstacle ? formulation.obstacle->reason : "(there is no obstacle)";
}

} // namespace pinncheck::testing
