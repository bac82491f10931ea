#pragma once

#include "fem/piecewise.h"

#include <memory>

// The solution on one step of time: this is how it leaves this folder.
namespace pinncheck::evolution {

/// The active cells of all ranks. Steps on the same mesh share them.
struct StepMesh {
  explicit StepMesh(std::vector<mesh::Subcell> active_cells) : cells(std::move(active_cells)), index(cells) {}

  std::vector<mesh::Subcell> cells;
  fem::ActiveCellIndex index;
};

/// A polynomial in space and time on each active cell. Every rank holds all of it. A component with a time
/// derivative continues from one step to the next, unless the mesh or a Dirichlet value changes between them.
struct Step {
  TimeSpan span;
  std::shared_ptr<const StepMesh> mesh;
  int n_components = 0;
  /// One for each cell. Function k n + c is the coefficient of the Legendre polynomial k of the step in
  /// component c.
  std::vector<Polynomial> pieces;

  [[nodiscard]] int time_degree() const { return pieces.front().coefficients.rows() / n_components - 1; }
  /// The fields on one cell, followed by their time derivatives up to `order` as rate components.
  [[nodiscard]] Polynomial on_cell(int cell, double time, int order = 0) const;
  /// The same on all cells.
  [[nodiscard]] fem::PiecewisePolynomial at(double time, int order = 0) const;
  [[nodiscard]] double bytes() const;
};

/// Consecutive steps.
using Steps = std::vector<std::shared_ptr<const Step>>;

/// The first that ends at `time` or later; else the last.
const Step& step_at(const Steps& steps, double time);

/// The same functions on other cells, which may be finer or coarser. Onto a coarser one they are projected.
fem::PiecewisePolynomial restricted_to(const std::vector<mesh::Subcell>& cells,
                                       const fem::PiecewisePolynomial& fields);

/// The polynomial on `part`, a descendant of the `cell` that it is given on.
Polynomial on_part(const Polynomial& polynomial, const mesh::Subcell& cell, const mesh::Subcell& part);

/// The L2 projection of the polynomials on the `mesh::children` of a cell onto that cell.
Polynomial merged(const std::vector<const Polynomial*>& children);

} // namespace pinncheck::evolution
