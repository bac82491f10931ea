#pragma once

#include "evolution/stepper.h"

// Two solutions of one problem, computed side by side. The coarse one has a larger tolerance and lower
// degrees, and chooses its own steps and meshes. So their difference shows all that the coarse one misses, in
// space and in time, between the ends of steps too, and as the equations have amplified it since.
namespace pinncheck::evolution {

/// Both solutions on a few steps of the fine one. No switch of the data and no jump lies within it.
struct Stretch {
  TimeSpan span;
  Steps fine;
  /// They cover the span, and may reach beyond it.
  Steps coarse;
};

using StretchVisitor = std::function<void(const Stretch&)>;

struct PairSettings {
  StepperSettings fine;
  StepperSettings coarse;
  double end = 0;
  /// Where the differences count.
  Expr window = 1.0;
};

struct PairStatistics {
  StepperStatistics fine;
  StepperStatistics coarse;
  /// For each field, in L2 over space and time: the fine solution, and its difference from the coarse one.
  /// Each stretch is sampled at a few times only.
  std::vector<double> sizes = {};
  std::vector<double> differences = {};
};

/// Collective. Shows each stretch to `visit` in turn, and then forgets it. The same arguments give the same
/// steps. Throws what Stepper throws, and a Breakdown if the two solutions drift apart.
PairStatistics solve_in_lockstep(const forms::Formulation& formulation, const Schedule& schedule,
                                 const PairSettings& settings, const StretchVisitor& visit);

/// The cells on which two steps are both polynomials.
struct Overlay {
  Overlay(const mesh::CoarseMesh& domain, const Step& fine, const Step& coarse);

  [[nodiscard]] bool fits(const Step& fine, const Step& coarse) const {
    return fine.mesh == fine_mesh && coarse.mesh == coarse_mesh;
  }

  std::shared_ptr<const StepMesh> fine_mesh;
  std::shared_ptr<const StepMesh> coarse_mesh;
  /// This rank's part, and for each the cell of either step that holds it.
  std::vector<mesh::Subcell> cells;
  std::vector<int> in_fine;
  std::vector<int> in_coarse;
};

} // namespace pinncheck::evolution
