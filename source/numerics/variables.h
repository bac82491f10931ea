#pragma once

#include <array>
#include <string>

/// What the functions of a problem depend on.
namespace pinncheck::inline numerics {

/// The independent variables, numbered as a Partial names them: first the axes of space, then time. For a
/// function of (x, t), the partial {0, 1} is u_xt; for one of (x, y, t), it is u_xy.
///
/// Time is no axis of a mesh or a Point, and no operator such as `grad` differentiates by it.
struct Variables {
  /// The dimension of space, from 1 to 3.
  int space = 1;
  bool has_time = false;
  /// False for a system of ODEs. That is posed on the unit interval, so that all code for a domain serves it
  /// too. Nothing depends on that axis, it has no name, and no result shows it.
  bool has_domain = true;
  /// What the user calls the axes of space.
  std::array<std::string, 3> axes = {"x", "y", "z"};

  [[nodiscard]] int size() const { return has_time ? space + 1 : space; }
  [[nodiscard]] bool is_time(int variable) const { return has_time && variable == space; }
  /// The number of coordinates that the user knows, and the first variable that has a name.
  [[nodiscard]] int named_axes() const { return has_domain ? space : 0; }
  [[nodiscard]] int first_named() const { return space - named_axes(); }
  [[nodiscard]] std::string name(int variable) const { return is_time(variable) ? "t" : axes.at(variable); }
};

/// A closed interval of time.
struct TimeSpan {
  double start = 0;
  double end = 0;

  [[nodiscard]] constexpr double duration() const { return end - start; }
  /// It is exact at both ends.
  [[nodiscard]] constexpr double at(double fraction) const {
    return fraction == 1 ? end : start + fraction * duration();
  }
};

} // namespace pinncheck::inline numerics
