// Proof. v = u - w lies in V, so R(u; v) = 0, and by scalar_model.h
//   theta |||v|||^2 <= a(v, v) <= -R(w; v) = -int flux(w) . grad v - int source(w) v + int_N g_N(w) v.
// Add Green's formula, 0 = int y . grad v + int div y v - int_N y . n v. The right side becomes
//   int F . grad v + int rho v + int_N rho_N v.
// By Cauchy and Schwarz, these are at most |A^(-1/2) F| |||v|||, |rho| C_F |||v||| and |rho_N| C_T |||v|||.
// Divide by theta |||v|||. Here A is the symmetric part; with A = L L^T, |A^(-1/2) F| = |L^(-1) F|.
//
// The integrals are enclosed by Taylor models: no quadrature enters.

#include "proof/majorant.h"

#include "enclosure/branch_and_bound.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// The highest order, but for 3D, where a product of two models of order 8 costs over three times as much.
constexpr int taylor_order(int dim) {
  return dim == 3 ? 6 : 8;
}
/// The remainders of the Taylor models may use up this fraction of the goal.
constexpr double remainder_fraction = 0.3;
/// A cell is not halved once its upper bound is within this factor of its lower bound.
constexpr double close_enough = 2;
/// Halving goes on only where it has just gained this factor, and for this many levels at most. Beyond that,
/// refining the triangulation gains more.
constexpr double min_gain = 4;
constexpr int max_depth = 2;
} // namespace effort

/// The d entries of L^(-1) F, by forward substitution; then those of F; then rho.
Exprs cell_rows(const forms::Formulation& formulation, const ScalarModel& model) {
  const int dim = formulation.dim();
  const Exprs factor = model.diffusion_factor(dim);
  Exprs rows(2 * dim + 1);
  for (int i = 0; i < dim; ++i) {
    rows[dim + i] = Reconstruction::unscaled(Reconstruction::scaled_flux(i) -
                                             Reconstruction::scaled(flux_of(formulation)[i]));
    Expr rest = rows[dim + i];
    for (int j = 0; j < i; ++j)
      rest = rest - factor[i * dim + j] * rows[j];
    rows[i] = rest / factor[i * dim + i];
  }
  rows.back() = Reconstruction::unscaled(Reconstruction::scaled_divergence() -
                                         Reconstruction::scaled(source_of(formulation)));
  return rows;
}

class MajorantEncloser {
public:
  MajorantEncloser(const forms::Formulation& formulation, const ScalarModel& model,
                   const EnergyConstants& constants, const Reconstruction& reconstruction, double goal)
      : formulation_(formulation), constants_(constants), reconstruction_(reconstruction),
        encloser_(formulation.coarse_mesh(), effort::taylor_order(formulation.dim())),
        cell_formula_({}, cell_rows(formulation, model)),
        negligible_(effort::remainder_fraction * goal / std::sqrt(count(reconstruction.active_cells()))) {
    for (const forms::BoundaryConditions& conditions : formulation.boundary.condition_sets) {
      const Expr given_flux = Reconstruction::unscaled(Reconstruction::scaled(natural_flux(conditions)));
      face_formulas_.emplace_back(problem::Ansatz{}, Exprs{given_flux - Reconstruction::normal_flux()});
    }
  }

  /// With its natural faces.
  [[nodiscard]] MajorantTerms on_active_cell(const mesh::Subcell& cell) const {
    MajorantTerms sum = tightened(cell, bounds_on(cell), 0);
    for (const mesh::Subface& face : natural_faces(formulation_, cell))
      sum.add(tightened(face, bounds_on(face), 0));
    return sum;
  }

private:
  struct Bounds {
    /// Only of the terms in `energy_bound`, and only to steer the halving.
    MajorantTerms lower;
    MajorantTerms upper;
  };

  [[nodiscard]] Bounds bounds_on(const mesh::CellOrFace& piece) const {
    const int dim = formulation_.dim();
    const enclosure::EnclosedGeometry geometry = encloser_(piece);
    if (piece.is_face()) {
      const int set = formulation_.boundary.set_of(formulation_.coarse_mesh(), piece.as_face());
      const Interval natural =
          enclosure::integral_on(geometry, reconstruction_.enclose(face_formulas_[set], geometry), 0, 1);
      return {.lower = {.natural = natural.lower}, .upper = {.natural = natural.upper}};
    }
    const enclosure::Cases cases = reconstruction_.enclose(cell_formula_, geometry);
    const Interval weighted_flux = enclosure::integral_on(geometry, cases, 0, dim);
    const Interval source = enclosure::integral_on(geometry, cases, 2 * dim, 2 * dim + 1);
    return {.lower = {.weighted_flux = weighted_flux.lower, .source = source.lower},
            .upper = {.weighted_flux = weighted_flux.upper,
                      .flux = enclosure::integral_on(geometry, cases, dim, 2 * dim).upper,
                      .source = source.upper,
                      .max_flux = enclosure::supremum_on(geometry, cases, dim, 2 * dim).upper}};
  }

  /// Upper bounds on `piece`, which was halved `depth` times and has the bounds `whole`. It is halved further
  /// for as long as the remainders of the models, and not the terms themselves, make up the bound.
  [[nodiscard]] MajorantTerms tightened(const mesh::CellOrFace& piece, const Bounds& whole, int depth) const {
    const double upper = whole.upper.energy_bound(constants_);
    const double lower = whole.lower.energy_bound(constants_);
    // Squares add up, and a cell has 2^(d depth) such pieces.
    const double negligible = negligible_ * std::exp2(-0.5 * formulation_.dim() * depth);
    if (depth == effort::max_depth || upper <= effort::close_enough * lower + negligible)
      return whole.upper;
    const mesh::CellsOrFaces children = mesh::children(piece, formulation_.dim());
    std::vector<Bounds> bounds;
    MajorantTerms halved_once;
    for (const mesh::CellOrFace& child : children) {
      bounds.push_back(bounds_on(child));
      halved_once.add(bounds.back().upper);
    }
    if (halved_once.energy_bound(constants_) > upper / effort::min_gain)
      return halved_once;
    MajorantTerms sum;
    for (int k = 0; k < count(children); ++k)
      sum.add(tightened(children[k], bounds[k], depth + 1));
    return sum;
  }

  const forms::Formulation& formulation_;
  const EnergyConstants& constants_;
  const Reconstruction& reconstruction_;
  enclosure::GeometryEncloser encloser_;
  enclosure::EnclosedFormula cell_formula_;
  /// rho_N, for each set of boundary conditions.
  std::vector<enclosure::EnclosedFormula> face_formulas_;
  /// What the remainders may add to the bound of one active cell.
  double negligible_;
};

} // namespace

void MajorantTerms::add(const MajorantTerms& other) {
  weighted_flux = rounded_up(weighted_flux + other.weighted_flux, 1);
  flux = rounded_up(flux + other.flux, 1);
  source = rounded_up(source + other.source, 1);
  natural = rounded_up(natural + other.natural, 1);
  max_flux = std::max(max_flux, other.max_flux);
}

double MajorantTerms::energy_bound(const EnergyConstants& constants) const {
  return rounded_up((std::sqrt(weighted_flux) + constants.friedrichs * std::sqrt(source) +
                     constants.trace * std::sqrt(natural)) /
                    constants.coercivity);
}

std::vector<MajorantTerms> majorant_terms(const forms::Formulation& formulation, const ScalarModel& model,
                                          const EnergyConstants& constants,
                                          const Reconstruction& reconstruction, double goal) {
  const MajorantEncloser encloser(formulation, model, constants, reconstruction, goal);
  const std::vector<mesh::Subcell>& cells = reconstruction.active_cells();
  // Each rank takes one run of cells, so that gathering keeps their order.
  const auto first_cell_of = [&](long rank) {
    return static_cast<int>(rank * count(cells) / parallel::ranks());
  };
  const int first = first_cell_of(parallel::rank());
  std::vector<MajorantTerms> local(first_cell_of(parallel::rank() + 1) - first);
  parallel::for_each_together(count(local),
                              [&](int k) { local[k] = encloser.on_active_cell(cells[first + k]); });
  return parallel::gather(local);
}

} // namespace pinncheck::proof
