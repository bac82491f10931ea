#pragma once

// Finite element functions, free of their space: this is how solutions leave this folder.

#include "expression/expr.h"
#include "mesh/locate.h"
#include "mesh/mapped_points.h"

#include <functional>
#include <optional>

namespace pinncheck::fem {

/// Gives all components of the fields at some points, with their derivatives in space up to `order`.
using FieldFunction = std::function<Jets(const mesh::MappedPoints&, int order)>;

/// The fields as polynomials on each of some active cells, usually those that this rank owns.
struct PiecewisePolynomial {
  std::vector<mesh::Subcell> active_cells;
  /// One for each active cell, with a function for each component, in the coordinates that make that cell the
  /// unit cell.
  std::vector<Polynomial> pieces;

  /// Piece `cell`, with its derivatives in space up to `order`, at most that of the points' mapping. The
  /// points must lie in that active cell.
  [[nodiscard]] Jets on(int cell, const mesh::MappedPoints& points, int order) const;
};

/// Whether a point lies in an active cell. One between cells belongs to the upper, so exactly one holds it.
bool holds(const mesh::Subcell& cell, const mesh::Location& location);

/// Finds, in a list of active cells, the one that contains a subcell or a point.
class ActiveCellIndex {
public:
  explicit ActiveCellIndex(const std::vector<mesh::Subcell>& active_cells);

  /// The index of the active cell that is `subcell` or an ancestor of it; nothing if the list has none.
  [[nodiscard]] std::optional<int> holding(mesh::Subcell subcell) const;
  /// The same for a point in the unit coordinates of a coarse cell. A point between active cells belongs to
  /// the upper one, so exactly one rank finds it.
  [[nodiscard]] std::optional<int> holding(int coarse_cell, const Point& unit_point) const;
  /// The same for a subcell that is known to lie in one of the active cells.
  [[nodiscard]] int at(const mesh::Subcell& subcell) const;

private:
  std::map<mesh::Subcell, int> indices_;
};

/// The result may be asked for points on any of the active cells of `fields`, or on their descendants.
FieldFunction as_function(PiecewisePolynomial fields);

/// Collective. The value of an expression in the fields at a point of the domain.
double value_at(const mesh::CoarseMesh& coarse_mesh, const PiecewisePolynomial& fields, Expr expression,
                const Point& x, double time = 0);

/// Collective. The pieces of all ranks, in order of rank. Each must have `n_functions` of `dim` variables
/// and of `degree`, which are given since a rank may have no piece.
PiecewisePolynomial gathered(const PiecewisePolynomial& fields, int dim, int degree, int n_functions = 1);

} // namespace pinncheck::fem
