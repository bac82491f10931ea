#pragma once

#include "reference/differences.h"
#include "reference/hp_mesh.h"

namespace pinncheck::reference {

/// The solutions of up to three successive degrees on one mesh, whose differences estimate the error. It also
/// finds out whether the problem is singular, from the probes of `fem::Solution`.
class Levels {
public:
  /// `formulation` must outlive it.
  explicit Levels(const forms::Formulation& formulation);

  /// Collective. Solves at the degree of `hp_mesh` and the two below, as far as those are missing, and drops
  /// lower ones. A nonlinear problem starts from the best solution so far. Throws as `fem::solve_on` does.
  void complete(const HpMesh& hp_mesh);
  /// Call it when the mesh has changed.
  void clear() { solutions_.clear(); }
  /// Lets Newton's method begin anew, from [initial] or from zero.
  void forget_newton_start() { newton_start_ = {}; }

  /// See `fem::SolveSettings`.
  void set_further_starts(std::vector<fem::FieldFunction> starts) { further_starts_ = std::move(starts); }
  [[nodiscard]] bool has_used_further_start() const { return has_used_further_start_; }

  /// By rising degree.
  [[nodiscard]] const std::vector<fem::Solution>& solutions() const { return solutions_; }
  /// Between the probes of the two highest degrees, when they were last computed.
  [[nodiscard]] const FieldDistance& probe_distance() const { return probe_distance_; }
  /// Whether the probes agree, so that the solution is unique. If not, the problem is singular or not
  /// resolved.
  [[nodiscard]] bool is_well_posed() const { return is_well_posed_; }

private:
  fem::Solution solve(const HpMesh& hp_mesh, int degree);
  void compare_probes();

  const forms::Formulation& formulation_;
  bool has_piecewise_data_;
  std::vector<fem::Solution> solutions_;
  fem::FieldFunction newton_start_;
  std::vector<fem::FieldFunction> further_starts_;
  bool has_used_further_start_ = false;
  std::optional<std::vector<double>> probe_divisors_;
  FieldDistance probe_distance_;
  bool is_well_posed_ = false;
};

} // namespace pinncheck::reference
