#pragma once

// The constants of an operator's bilinear form a(v, w); docs/constants.md defines them. This header is the
// folder's entry. The work has four stages:
//
//   spaces.h        chooses ever finer finite element spaces;
//   study.h         gathers evidence: eigenvalues in those spaces (operator_spectrum.h), and the limits that
//                   no space attains (symbol_range.h, poles.h, short_waves.h);
//   conclusions.h   makes an estimate, an error and a sign for each constant out of that evidence;
//   results.h       turns those into figures, verdicts and warnings.
//
// Only `Constants::alpha_lower` is proven, by the theorems in proof/inequalities. All else is an estimate.

#include "constants/energy_norm.h"
#include "constants/range.h"
#include "fem/piecewise.h"
#include "fem/triangulation.h"
#include <pinncheck/expected.h>

#include <complex>

namespace pinncheck::constants {

/// Where a nonlinear problem is linearised. For a linear one, leave both empty.
struct Linearization {
  /// The cells to start from, if `state` is a finite element function: it must be known on them. They are
  /// copied, and never changed. If null, the start is the coarse mesh.
  const fem::Triangulation* triangulation = nullptr;
  fem::FieldFunction state = {};
};

/// The discrete alpha in one space: a row of the refinement table.
struct Level {
  long long n_dofs = 0;
  int degree = 0;
  /// NaN if it has none.
  double alpha = 0;
  /// The longest edge of any cell.
  double cell_size = 0;
  /// Only in a space of the user's choice.
  std::optional<double> inf_sup = {};
};

/// Collective. `Level::cell_size`.
double largest_cell_size(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells);

/// An eigenvalue of the form's symmetric part, with its function in the finest space. That has the norm 1.
struct Mode {
  Expected<Estimate> value = {};
  double discrete = 0;
  /// This rank's.
  std::vector<mesh::Subcell> active_cells = {};
  fem::FieldFunction function = {};
};

/// With no value yet.
Mode mode_of(const fem::PiecewisePolynomial& function);

/// Functions on which a seminorm vanishes: see spectra/kernel.h.
struct KernelSummary {
  /// "constants", "rigid motions" or "linear functions".
  std::string name;
  int dimension = 0;
  bool is_left_out = false;
};

/// Of a sesquilinear form: see spectra/numerical_range.h.
struct NumericalRange {
  /// Its point nearest to zero. The form is coercive after a turn by minus the angle of that.
  std::complex<double> nearest = {};
  /// Points of it, counterclockwise, and directions in which it runs to infinity.
  std::vector<std::complex<double>> outline = {};
  std::vector<std::complex<double>> rays = {};
  /// Whether a mode times i is one too.
  bool is_free_in_phase = false;
};

/// A space of the user's choice.
struct GivenSpace {
  /// The name of each field, and of its element.
  std::vector<std::pair<std::string, std::string>> elements = {};
  int n_refinements = 0;
  /// At a saddle point: how many multipliers no primal function feels, and the inf-sup constant without them.
  int n_spurious_modes = 0;
  std::optional<double> reduced_inf_sup = {};
};

/// A figure is absent if the constant does not exist or did not converge, and a verdict if zero lies within
/// the error. `warnings` then gives the reason too, except for what the `Effort` did not ask for.
struct Constants {
  Norm norm = Norm::h1;
  /// From the coarsest space to the finest. Empty if the operator has no constants in this norm.
  std::vector<Level> levels = {};
  /// The coercivity constant. At a saddle point it is that of the block without the multipliers.
  Expected<Estimate> alpha = {};
  /// What rounding and the eigensolver may move alpha by. A smaller alpha cannot be told from zero.
  double rounding = 0;
  /// The best guess at alpha, even where that has no figure. It may be infinite, or NaN if there is none.
  double alpha_guess = NAN;
  /// Whether alpha is positive.
  Expected<bool> is_coercive = {};
  /// A proven lower bound on alpha. It may be negative.
  Expected<double> alpha_lower = {};
  Expected<Estimate> continuity = {};
  /// At a saddle point it is that of the constraint.
  Expected<Estimate> inf_sup = {};
  /// Whether inf-sup is positive. At a saddle point, `true` needs alpha to be so too.
  Expected<bool> is_well_posed = {};
  Expected<Estimate> poincare = {};
  /// See embedding.h.
  Expected<Estimate> embedding = {};
  /// The first minimises a(v, v) / |v|^2 in the last of `levels`. Only with `Effort::all`.
  std::vector<Mode> modes = {};
  /// False if alpha is the limit of ever shorter waves, or at a pole. No function need then attain it.
  bool is_attained = true;
  std::vector<std::string> warnings = {};

  /// If not empty, the name of the norm, in place of `norm`.
  std::string own_norm = {};
  bool is_saddle = false;
  /// Whether `modes` were asked for, and so are part of the result.
  bool lists_modes = false;
  /// Whether the spaces were only nearly conforming, so that no level need bound alpha from above.
  bool has_penalty = false;
  std::optional<KernelSummary> kernel = {};
  std::optional<NumericalRange> range = {};
  /// If set, the figures and verdicts are those of that space, and measured.
  std::optional<GivenSpace> given_space = {};

  [[nodiscard]] std::string norm_name() const { return own_norm.empty() ? name_of(norm) : own_norm; }
};

enum class Effort {
  /// One entry of `levels`, of low degree, and no figure. A given triangulation is not refined.
  coarse_estimate,
  /// alpha, extrapolated, and whether the operator is coercive.
  alpha,
  all
};

struct Evidence;

/// Collective. A proven lower bound on alpha in the norm of `evidence`, which must be l2, h1 or h1_semi and
/// have a value of alpha.
Expected<double> prove_alpha_lower(const forms::Formulation& formulation, const Evidence& evidence);

/// Collective. The norm must have no kernel. Throws a ComputationError if the problem has no weak form,
/// unless that itself shows it not to be coercive, or if even the first space cannot be computed in.
Constants compute_constants(const forms::Formulation& formulation, Norm norm, const Linearization& at,
                            Effort effort);

} // namespace pinncheck::constants
