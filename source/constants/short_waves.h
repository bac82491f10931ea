#pragma once

// What a space misses of the constants because it cannot carry short waves. Successive spaces do not show
// that, as they agree on what none of them sees. So it is estimated from plane waves, cell by cell, with the
// coefficients frozen. All of it is heuristic: the coefficients are sampled at two Gauss points an axis, and
// a system is taken for one scalar equation with the extreme coefficients of its components.

#include "constants/energy_norm.h"
#include "constants/range.h"
#include "fem/piecewise.h"

namespace pinncheck::constants {

/// The model -a laplacian(u) + b . grad(u) + c u on one cell. A natural condition adds beta u v to the form.
struct CellCoefficients {
  double longest_edge = 0;
  /// The cell's lengths along each of its axes, at each sample point.
  std::vector<double> edge_lengths = {};
  double volume = 0;
  /// The largest a and |b|.
  double diffusion = 0;
  double advection = 0;
  /// c, and beta together with zero.
  Range reaction = {};
  Range robin = {0, 0};
  /// Where c < 0, the operator annihilates waves with k^2 = -c / a. This is the largest such k^2, or zero.
  double squared_wave_number = 0;
  /// The -c that belongs to it.
  double wave_reaction = 0;
};

/// Empirical. A space with a larger relative dispersion error says nothing of the inf-sup constant.
constexpr double max_useful_dispersion = 0.05;

class ShortWaves {
public:
  /// Collective. A nonlinear problem is linearised at `state`.
  ShortWaves(const forms::Formulation& formulation, Norm norm, const std::vector<mesh::Subcell>& active_cells,
             const fem::FieldFunction& state);

  /// The error of the elements in the waves that the operator annihilates, as Helmholtz's does. It is zero if
  /// there are none.
  struct Dispersion {
    /// In the square of their wave number. It is at most 1.
    double relative = 0;
    /// In their Rayleigh quotient, and so in the inf-sup constant.
    double absolute = 0;
  };
  /// Collective.
  [[nodiscard]] Dispersion dispersion(int degree) const;

  /// Collective. The largest |a(v, w)| / (|v| |w|) among waves too short for elements of this degree.
  [[nodiscard]] double continuity(int degree) const;

  // These hold for the cells of all ranks.

  /// The least c.
  [[nodiscard]] double least_reaction() const { return least_reaction_; }
  /// Whether some c or beta is positive, and none is negative.
  [[nodiscard]] bool only_absorbs() const { return only_absorbs_; }
  /// Whether some b is not zero, or some beta is negative.
  [[nodiscard]] bool has_advection_or_boundary_source() const { return has_advection_or_boundary_source_; }

private:
  Norm norm_;
  std::vector<CellCoefficients> cells_;
  double least_reaction_ = 0;
  bool only_absorbs_ = false;
  bool has_advection_or_boundary_source_ = false;
};

} // namespace pinncheck::constants
