#pragma once

// From local integrals to global vectors and matrices and back, under the constraints of a space.

#include "fem/integrand.h"
#include "fem/scaling.h"
#include "forms/variational_problem.h"

namespace pinncheck::fem {

/// An assembled matrix, and the scaling with which it is stored.
struct Jacobian {
  linear_algebra::Matrix matrix;
  BlockScaling scaling;
};

/// What to assemble. The functions are called from several threads.
struct AssemblyTask {
  int n_vectors = 1;
  bool with_matrix = false;
  /// For each locally owned cell.
  std::function<LocalIntegrals(int cell)> on_cell;
  /// If set: for each of the space's interior faces, with the DoFs of the cell and then those of its
  /// neighbour. Only then does the matrix have entries between neighbours.
  std::function<LocalIntegrals(const InteriorFace&)> on_interior_face = {};
};

struct Assembled {
  std::vector<DofVector> vectors;
  std::optional<Jacobian> jacobian = {};
};

/// Whether constraints are applied with their Dirichlet values, or with zero in their place.
enum class Inhomogeneity { include, zero };

/// A space with its hanging-node and essential constraints, u = C u + g. Vectors and matrices are condensed,
/// as C^T r and C^T A C. A constrained DoF keeps its row: zero in a vector, and a positive diagonal in a
/// matrix.
///
/// Every vector that is passed in must descend from `zero`. Methods are collective unless they say otherwise.
class Assembler {
public:
  /// `problem` must outlive this object. A hanging node on the boundary follows its hanging-node constraint.
  Assembler(const forms::VariationalProblem& problem, Space space);
  ~Assembler();

  /// Not collective. Its constraints are closed, and hold C alone.
  [[nodiscard]] const Space& space() const { return space_; }
  /// Not collective.
  [[nodiscard]] DofVector zero() const { return dirichlet_values_.zero_like(); }
  /// Not collective. Entry i is `value_of_block[b]` if DoF i belongs to block b.
  [[nodiscard]] DofVector blockwise(const std::vector<double>& value_of_block) const;
  /// Not collective. `dof` must belong to one of the space's cells.
  [[nodiscard]] bool is_constrained(Dof dof) const;

  /// The result does not depend on the number of threads.
  [[nodiscard]] Assembled assemble(const AssemblyTask& task) const;

  /// `u` with each constrained DoF set from the free ones, which stay as they are. With
  /// `Inhomogeneity::include` it then takes the Dirichlet values: use that for a solution. With
  /// `Inhomogeneity::zero` it vanishes there: use that for a Newton update or an eigenvector.
  [[nodiscard]] DofVector distribute_constraints(DofVector u, Inhomogeneity inhomogeneity) const;

  /// The g of other essential conditions, which must differ from the problem's in their values alone. The
  /// problem must have `has_changing_values`.
  [[nodiscard]] DofVector dirichlet_values(const forms::VariationalProblem& other) const;
  /// A row for each of the space's cells, with the values of its DoFs.
  [[nodiscard]] Table cell_values(const DofVector& u) const;
  /// The reverse, from a row for each owned cell: each DoF gets the mean of the values that its cells give
  /// it.
  [[nodiscard]] DofVector average(const Table& cell_values) const;

private:
  struct Layout;

  const forms::VariationalProblem& problem_;
  Space space_;
  std::unique_ptr<Layout> layout_;
  /// g
  DofVector dirichlet_values_;
};

} // namespace pinncheck::fem
