#pragma once

#include "mesh/mapped_points.h"
#include "numerics/variables.h"

#include <pinncheck/training_run.h>

#include <functional>
#include <optional>
#include <random>

/// Draws collocation points in the domain or on its boundary. No distribution of the standard library is
/// used, since those differ between implementations: a seed gives the same points everywhere.
namespace pinncheck::loss {

/// How points are spread. Only `random` gives independent points, as the probabilistic bounds need.
using Design = TrainingRecipe::Design;

/// In the order of `Design`: "random", "latin" and "sobol".
const std::vector<std::string>& design_names();
const std::string& name_of(Design design);

using Random = std::mt19937_64;

/// The streams that a seed is split into, so that a change in one use leaves the others' numbers alone.
namespace streams {
constexpr int initial_weights = 0;
constexpr int training_points = 1;
/// Points that the network was not trained on.
constexpr int fresh_points = 2;
/// This and all above it serve repeated draws, which run in parallel.
constexpr int first_repeated_draw = 100;
} // namespace streams

/// One of many independent generators that belong to a seed.
Random random_stream(unsigned long long seed, int stream);

/// Uniform in [0, 1): the highest 53 bits of one draw, which fill a double.
inline double uniform_number(Random& random) {
  return static_cast<double>(random() >> 11U) * 0x1p-53;
}

/// Draws points on the whole domain, or on some of its faces. The coarse mesh must outlive it.
class Sampler {
public:
  using PointConsumer = std::function<void(const mesh::MappedPoints&)>;

  /// `support` is either all coarse cells, or some whole faces of them. With a `span`, which may be one
  /// instant, each point gets a time in it.
  Sampler(const mesh::CoarseMesh& coarse_mesh, mesh::CellsOrFaces support,
          const std::optional<TimeSpan>& span = {});

  /// Calls `consume` with each point, one at a time, or never if the support is empty. Random points are
  /// independent and uniform in measure. The other designs fill the domain's bounding box, and keep what
  /// falls inside; they throw a ComputationError if that is too little. On faces they only stratify the
  /// choice of the face, by area, and spread the times evenly.
  void draw(int n_points, Design design, Random& random, const PointConsumer& consume) const;

  [[nodiscard]] const mesh::CellsOrFaces& support() const { return support_; }

private:
  [[nodiscard]] bool lasts() const { return span_ && span_->duration() > 0; }
  /// `point`, at this fraction of the span if there is one.
  [[nodiscard]] mesh::MappedPoints with_time(mesh::MappedPoints point, double fraction) const;
  /// One trial of rejection sampling on cell or face `k`; empty if it is rejected.
  [[nodiscard]] std::optional<mesh::MappedPoints> propose(int k, Random& random) const;
  void draw_stratified_on_faces(int n_points, Random& random, const PointConsumer& consume) const;

  const mesh::CoarseMesh& coarse_mesh_;
  mesh::CellsOrFaces support_;
  std::optional<TimeSpan> span_;
  /// For each cell or face: a proven upper bound on its element of volume or area, and the sum of the bounds
  /// up to it.
  std::vector<double> jacobian_bounds_;
  std::vector<double> cumulative_bounds_;
  /// If the support consists of faces: the sum of the areas up to each.
  std::vector<double> cumulative_areas_;
};

} // namespace pinncheck::loss
