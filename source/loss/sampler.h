#pragma once

#include "mesh/mapped_points.h"
#include <functional>
#include <optional>
#include <random>

namespace pinncheck::loss {

enum class Design { random, latin, sobol };

/// "random", "latin" and "sobol".
const std::vector<std::string>& design_names();

using Random = std::mt19937_64;

/// One of many independent streams of a seed.
Random random_stream(unsigned long long seed, int stream);

/// In [0, 1), and the same with every standard library.
inline double uniform_number(Random& random) {
  return static_cast<double>(random() >> 11U) * 0x1p-53;
}

/// Draws points on the whole domain, or on some sides.
class Sampler {
public:
  Sampler(const mesh::CoarseMesh& coarse_mesh, mesh::CellsOrFaces patches);

  /// Calls `take` with each point. Random ones are independent and uniform in measure. The other designs fill
  /// the box round the domain and keep what falls inside, and on sides they stratify the choice of the side.
  void draw(int points, Design design, Random& random,
            const std::function<void(const mesh::MappedPoints&)>& take) const;

  [[nodiscard]] const mesh::CellsOrFaces& patches() const { return patches_; }

private:
  /// Nothing if the point is rejected. `place`, in [0, 1), chooses the patch.
  [[nodiscard]] std::optional<mesh::MappedPoints> propose(double place, Random& random) const;
  void fill_box(int points, Design design, Random& random,
                const std::function<void(const mesh::MappedPoints&)>& take) const;

  const mesh::CoarseMesh& coarse_mesh_;
  mesh::CellsOrFaces patches_;
  /// For each patch: a proven bound on its element of measure, and the sum of those up to it.
  std::vector<double> ceilings_;
  std::vector<double> sums_;
};

} // namespace pinncheck::loss
