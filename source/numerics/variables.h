#pragma once

/// What the functions of a problem depend on.
namespace pinncheck::inline numerics {

/// The independent variables, numbered as a Partial names them: first the axes of space, then time. For a
/// function of (x, t), the partial {0, 1} is u_xt; for one of (x, y, t), it is u_xy.
///
/// Time is no axis of a mesh or a Point, and no operator such as `grad` differentiates by it.
struct Variables {
  /// The dimension of space, from 0 to 3.
  int space = 1;
  bool has_time = false;

  [[nodiscard]] constexpr int size() const { return has_time ? space + 1 : space; }
  [[nodiscard]] constexpr bool is_time(int variable) const { return has_time && variable == space; }
  /// 'x', 'y', 'z' or 't'.
  [[nodiscard]] constexpr char letter(int variable) const {
    return is_time(variable) ? 't' : static_cast<char>('x' + variable);
  }
};

} // namespace pinncheck::inline numerics
