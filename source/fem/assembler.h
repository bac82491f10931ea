#pragma once

#include "fem/scaling.h"

#include <memory>

class Epetra_CrsMatrix;

namespace pinncheck::fem {

/// A Trilinos matrix, shared out by rows.
struct Matrix {
  /// They are stored with `scaling` applied. The functions of linear_solver.h take it off again.
  std::shared_ptr<Epetra_CrsMatrix> entries;
  bool is_symmetric = true;
  Scaling scaling = {};
};

/// What one leaf adds to a matrix, and to some vectors: one row of `vectors` for each.
struct Contribution {
  Table matrix;
  Table vectors;
};

struct Assembled {
  Matrix matrix;
  std::vector<DofVector> vectors;
};

/// The vectors and matrices of a space under constraints. All methods are collective.
///
/// A constrained unknown keeps its row: a positive diagonal in a matrix, and zero in a vector.
class Assembler {
public:
  /// A hanging node ignores its entry in `essential`.
  Assembler(const Space& space, const std::vector<Constraint>& essential);
  ~Assembler();
  Assembler(const Assembler&) = delete;
  Assembler& operator=(const Assembler&) = delete;

  /// Not collective. `dof` must be relevant.
  [[nodiscard]] bool is_constrained(Dof dof) const;

  /// Not collective. Those of the relevant unknowns, each in terms of free ones.
  [[nodiscard]] std::vector<Constraint> constraints() const;

  /// Calls `contribute` for each leaf, on all threads. It must give a matrix exactly if `with_matrix`.
  [[nodiscard]] Assembled assemble(bool with_matrix, int vectors,
                                   const std::function<Contribution(int)>& contribute) const;

  /// `u` with its constrained entries worked out from the others, and `share` of their constants.
  [[nodiscard]] DofVector completed(const DofVector& u, double share) const;

  /// One row for each leaf, with the values of its unknowns.
  [[nodiscard]] Table by_cell(const DofVector& u) const;
  /// The reverse: each unknown gets the mean of the values that its leaves give it.
  [[nodiscard]] DofVector averaged(const Table& by_leaf) const;

private:
  struct Data;
  const Space& space_;
  std::unique_ptr<Data> data_;
};

} // namespace pinncheck::fem
