#pragma once

#include "measure/regularity.h"

namespace pinncheck::measure {

/// What the norms are made of: the L2 norms of a quantity and of its derivatives, and its largest length.
enum class SeminormKind { value, gradient, hessian, curl, largest };

/// One part of one quantity.
struct Seminorm {
  int quantity = 0;
  SeminormKind kind = SeminormKind::value;
  /// Its rows in `Measures::rows`.
  int first = 0;
  int size = 0;
  /// The derivatives that it needs beyond those that every solution has. With none or fewer, it exists.
  int excess = 0;
  /// The order of the fields' derivatives in it.
  int order = 0;
  /// If not empty: why it does not exist.
  std::string absence = {};
};

/// What is measured of a problem's solution and of a network's error, and where.
class Seminorms {
public:
  /// Only points where `window` is not zero count. With `values_only`, just the fields' L2 norms are
  /// measured.
  Seminorms(const forms::Formulation& formulation, const Regularity& regularity, Expr window = 1.0,
            bool values_only = false);

  [[nodiscard]] const std::vector<Seminorm>& all() const { return measures_; }
  [[nodiscard]] int size() const { return static_cast<int>(measures_.size()); }
  /// The place of a part in `all`, or -1.
  [[nodiscard]] int find(int quantity, SeminormKind part) const;

  /// "the gradient of u"
  [[nodiscard]] std::string name(int measure) const;

  /// The expressions whose squares add up to each measure, for fields given by `ansatz`.
  [[nodiscard]] Exprs rows(const problem::Ansatz& ansatz = {}) const;
  /// For each measure, the sum of squares of its rows in `values`. It is zero outside the window.
  [[nodiscard]] Table squares(const Table& values, const mesh::MappedPoints& at) const;
  [[nodiscard]] bool sees(const mesh::MappedPoints& at) const;

  /// Within this distance of a jump in the boundary values, where no mesh converges, `largest` is not sought.
  [[nodiscard]] double hole_radius() const { return hole_radius_; }

private:
  void add(int quantity, SeminormKind part);
  [[nodiscard]] std::string why_absent(const Seminorm& measure) const;
  [[nodiscard]] bool sees_near(const Point& x) const;

  const forms::Formulation& formulation_;
  const Regularity& regularity_;
  Tape window_;
  double hole_radius_;
  std::vector<Seminorm> measures_;
};

} // namespace pinncheck::measure
