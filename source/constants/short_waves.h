#pragma once

#include "constants/energy_norm.h"
#include "fem/piecewise.h"

namespace pinncheck::constants {

/// What a mesh misses of an operator's constants because it cannot carry short waves. Successive spaces do
/// not show that: they agree on what none of them sees. So it is estimated from plane waves, leaf by leaf.
/// All methods are collective.
class ShortWaves {
public:
  /// A nonlinear problem is linearised at `state`.
  ShortWaves(const forms::Formulation& formulation, EnergyNorm norm,
             const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state);

  /// The error of elements of one degree in the waves that the operator annihilates, as Helmholtz's does.
  struct Dispersion {
    /// In the square of their wave number.
    double relative = 0;
    /// In their Rayleigh quotient, and so in the inf-sup constant.
    double absolute = 0;
  };
  [[nodiscard]] Dispersion dispersion(int degree) const;

  /// The largest |a(v, w)| / (|v| |w|) among waves too short for elements of this degree.
  [[nodiscard]] double continuity(int degree) const;

  /// The least coefficient of order zero that is found inside the domain.
  [[nodiscard]] double least_reaction() const { return least_reaction_; }
  /// Whether there are terms of order zero, inside or on the boundary, and none is negative.
  [[nodiscard]] bool only_absorbs() const { return only_absorbs_; }
  /// Whether there is advection, or a natural condition that feeds the solution.
  [[nodiscard]] bool has_other_sources() const { return has_other_sources_; }

private:
  /// The coefficients of -a laplacian + b . grad + c on one leaf, and of a natural condition's term beta u.
  struct Leaf {
    double size = 0;
    /// Its lengths along each of its axes, at a few points.
    std::vector<double> edges = {};
    double volume = 0;
    double a = 0;
    double b = 0;
    std::array<double, 2> c = {HUGE_VAL, -HUGE_VAL};
    std::array<double, 2> beta = {0, 0};
    /// The largest -c / a of any component, and that component's -c.
    double squared_wave_number = 0;
    double gain = 0;
  };

  [[nodiscard]] double squared_norm(double wave_number) const;
  void read_inside(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells,
                   const fem::FieldFunction& state);
  void read_boundary(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells,
                     const fem::FieldFunction& state);

  EnergyNorm norm_;
  std::vector<Leaf> leaves_;
  double least_reaction_ = 0;
  bool only_absorbs_ = false;
  bool has_other_sources_ = false;
};

} // namespace pinncheck::constants
