#pragma once

// Makes figures, verdicts and warnings out of what limit_study.h has gathered.

#include "constants/operator_cuts.h"
#include "spectra/kernel.h"
#include "spectra/space_spectrum.h"

namespace pinncheck::spectra {

struct LimitEvidence {
  /// For elements of some degree: only the penalties depend on that.
  Statement statement;
  Kernel kernel;
  /// What the usual case has too.
  constants::Evidence evidence = {};
  constants::OperatorCuts cuts = {};
  /// Set if the discrete values tell nothing of the limit but an upper bound on alpha: why.
  std::optional<std::string> why_no_limit = {};
  bool is_unbounded = false;
  /// The values of each eigenvalue that is wanted.
  std::vector<constants::Sequence> modes = {};
  /// In the last space that each was computed in.
  Coercivity last = {};
  InfSup last_inf_sup = {};
  RangeLimits range_limits = {};
  std::vector<Complex> range_points = {};
};

constants::Conclusion conclude_continuity(const LimitEvidence& seen);

/// Eigenvalue k, counted from 0.
constants::Conclusion conclude_mode(const LimitEvidence& seen, int k);

/// For a form that has no lower bound. `reason` is a clause. Throws a ComputationError if the form is
/// sesquilinear.
constants::Constants unbounded_below(const Request& request, const LimitEvidence& seen,
                                     const std::string& reason);

/// Collective. `guide` is the `mesh_guide`, and `active_cells` are those of the last space.
constants::Constants limit_results(const Request& request, const LimitEvidence& seen,
                                   const forms::Formulation& guide,
                                   const std::vector<mesh::Subcell>& active_cells);

} // namespace pinncheck::spectra
