#pragma once

#include "shapes.h"

namespace pinncheck::testing {

/// A problem with time, as the pieces of its file. Each but `shape` and `more` is the inside of an inline
/// table, or of a list.
struct TimeProblem {
  std::string equations;
  std::string initial;
  /// For the whole boundary.
  std::string conditions = {};
  /// Empty for ODEs. The shape is named `s`.
  std::string shape = "interval(0, 1)";
  std::string time = "0, 1";
  std::string fields = "u = 'scalar'";
  /// Further keys, and then further tables.
  std::string more = {};

  [[nodiscard]] std::string text() const {
    std::string all =
        fmt::format("time = [{}]\nfields = {{ {} }}\nequations = {{ {} }}\ninitial = {{ {} }}\n{}\n", time,
                    fields, equations, initial, more);
    if (!conditions.empty())
      all += fmt::format("[[boundary]]\non = 'all'\nconditions = [{}]\n", conditions);
    return shape.empty() ? all : all + fmt::format("[geometry]\ns = '{}'\n", shape);
  }

  [[nodiscard]] forms::Formulation formulation() const {
    return forms::load_formulation(io::parse_problem_file(text(), "test.toml"));
  }
};

/// Its solution is `cooling_sine`.
inline TimeProblem heat_problem() {
  return {"u = 'u_t = u_xx'", "u = 'sin(pi*x)'", "'u = 0'"};
}

constexpr auto cooling_sine = "exp(-pi^2*t)*sin(pi*x)";

inline TimeProblem ode(const std::string& equation, const std::string& initial, const std::string& time) {
  return {.equations = "u = '" + equation + "'", .initial = initial, .shape = "", .time = time};
}

} // namespace pinncheck::testing
