#include "proof/majorant.h"

#include "expression/calculus.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

/// The lower triangular L with L L^T = `matrix`, row by row.
Exprs cholesky(const Exprs& matrix, int dim) {
  Exprs factor(matrix.size());
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j <= i; ++j) {
      Expr rest = matrix[i * dim + j];
      for (int k = 0; k < j; ++k)
        rest = rest - factor[i * dim + k] * factor[j * dim + k];
      factor[i * dim + j] = i == j ? call(Op::sqrt, rest) : rest / factor[j * dim + j];
    }
  return factor;
}

Expr inverse_jacobian() {
  return 1.0 / Reconstruction::jacobian();
}

/// The rows are F over the root of the diffusion, F, and the defect of the source.
Exprs inner_rows(const forms::Formulation& formulation, const ScalarModel& model) {
  const int dim = formulation.dim();
  const Exprs factor = cholesky(model.diffusion, dim);
  Exprs rows(2 * dim + 1);
  for (int i = 0; i < dim; ++i) {
    rows[i] = rows[dim + i] =
        (Reconstruction::scaled_flux(i) - Reconstruction::scaled(formulation.form.flux[0][i])) *
        inverse_jacobian();
    for (int j = 0; j < i; ++j)
      rows[i] = rows[i] - factor[i * dim + j] * rows[j];
    rows[i] = rows[i] / factor[i * dim + i];
  }
  rows.back() = (Reconstruction::scaled_divergence() - Reconstruction::scaled(formulation.form.source[0])) *
                inverse_jacobian();
  return rows;
}

/// Those of the leaves' sides that lie on natural faces.
std::vector<mesh::Subface> natural_sides(const forms::Formulation& formulation, const mesh::Subcell& leaf) {
  std::vector<mesh::Subface> sides = mesh::boundary_faces(formulation.coarse_mesh(), leaf);
  std::erase_if(sides, [&](const mesh::Subface& side) {
    return !formulation.boundary.condition_sets[formulation.boundary.set_of(formulation.coarse_mesh(), side)]
                .dirichlet_values.empty();
  });
  return sides;
}

class DefectFinder {
public:
  DefectFinder(const forms::Formulation& formulation, const ScalarModel& model,
               const EnergyConstants& constants, const Reconstruction& reconstruction, double goal)
      : formulation_(formulation), constants_(constants), reconstruction_(reconstruction),
        encloser_(formulation.coarse_mesh(), formulation.dim() == 3 ? 6 : 8),
        inner_({}, inner_rows(formulation, model)),
        negligible_(0.3 * goal / std::sqrt(count(reconstruction.active_cells()))) {
    for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets)
      natural_.emplace_back(
          problem::Ansatz{},
          Exprs{Reconstruction::scaled(rule.flux[0]) * inverse_jacobian() - Reconstruction::outflow()});
  }

  [[nodiscard]] MajorantTerms on_leaf(const mesh::Subcell& leaf) const {
    MajorantTerms sum = tightened(leaf, bounds_on(leaf), 0);
    for (const mesh::Subface& side : natural_sides(formulation_, leaf))
      sum.add(tightened(side, bounds_on(side), 0));
    return sum;
  }

private:
  struct Bounds {
    MajorantTerms lower;
    MajorantTerms upper;
  };

  [[nodiscard]] Bounds bounds_on(const mesh::CellOrFace& patch) const {
    const int dim = formulation_.dim();
    const enclosure::EnclosedGeometry enclosed = encloser_(patch);
    if (patch.is_face()) {
      const Interval natural = enclosure::integral_on(
          enclosed,
          reconstruction_.enclose(
              natural_[formulation_.boundary.set_of(formulation_.coarse_mesh(), patch.as_face())], enclosed),
          0, 1);
      return {{.natural = natural.lower}, {.natural = natural.upper}};
    }
    const enclosure::Cases cases = reconstruction_.enclose(inner_, enclosed);
    const Interval weighted = enclosure::integral_on(enclosed, cases, 0, dim);
    const Interval source = enclosure::integral_on(enclosed, cases, 2 * dim, 2 * dim + 1);
    return {{.weighted_flux = weighted.lower, .source = source.lower},
            {weighted.upper, enclosure::integral_on(enclosed, cases, dim, 2 * dim).upper, source.upper, 0,
             enclosure::supremum_on(enclosed, cases, dim, 2 * dim).upper}};
  }

  /// Halves a patch for as long as the models' remainders, and not the defects, make up the bound.
  [[nodiscard]] MajorantTerms tightened(const mesh::CellOrFace& patch, const Bounds& whole, int depth) const {
    const double bound = whole.upper.energy_bound(constants_);
    if (depth == 2 || bound <= 2 * whole.lower.energy_bound(constants_) +
                                   negligible_ * std::exp2(-0.5 * formulation_.dim() * depth))
      return whole.upper;
    const mesh::CellsOrFaces parts = mesh::children(patch, formulation_.dim());
    std::vector<Bounds> bounds;
    MajorantTerms sum;
    for (const mesh::CellOrFace& part : parts)
      sum.add(bounds.emplace_back(bounds_on(part)).upper);
    if (sum.energy_bound(constants_) > bound / 4)
      return sum;
    sum = {};
    for (int k = 0; k < count(parts); ++k)
      sum.add(tightened(parts[k], bounds[k], depth + 1));
    return sum;
  }

  const forms::Formulation& formulation_;
  const EnergyConstants& constants_;
  const Reconstruction& reconstruction_;
  enclosure::GeometryEncloser encloser_;
  enclosure::EnclosedFormula inner_;
  std::vector<enclosure::EnclosedFormula> natural_;
  double negligible_;
};

Expr weighted_error(Expr weight) {
  return call(Op::sqrt, Expr::make(Op::max, {weight, 0.0})) * (field(0) - Reconstruction::value());
}

} // namespace

void MajorantTerms::add(const MajorantTerms& other) {
  for (double MajorantTerms::*part :
       {&MajorantTerms::weighted_flux, &MajorantTerms::flux, &MajorantTerms::source, &MajorantTerms::natural})
    this->*part = rounded_up(this->*part + other.*part, 1);
  largest_flux = std::max(largest_flux, other.largest_flux);
}

double MajorantTerms::energy_bound(const EnergyConstants& constants) const {
  return rounded_up((std::sqrt(weighted_flux) + constants.friedrichs * std::sqrt(source) +
                     constants.trace * std::sqrt(natural)) /
                    constants.coercivity);
}

std::vector<MajorantTerms> majorant_terms(const forms::Formulation& formulation, const ScalarModel& model,
                                          const EnergyConstants& constants,
                                          const Reconstruction& reconstruction, double goal) {
  const DefectFinder finder(formulation, model, constants, reconstruction, goal);
  const auto start = [&](long rank) {
    return static_cast<int>(rank * count(reconstruction.active_cells()) / parallel::ranks());
  };
  const int first = start(parallel::rank());
  std::vector<MajorantTerms> own(start(parallel::rank() + 1) - first);
  parallel::for_each_together(
      count(own), [&](int k) { own[k] = finder.on_leaf(reconstruction.active_cells()[first + k]); });
  return parallel::gather(own);
}

enclosure::Enclosure energy_distance(const forms::Formulation& formulation, const ScalarModel& model,
                                     const Reconstruction& reconstruction, const problem::Ansatz& ansatz,
                                     const W1InfinityBound& jumps, const enclosure::Stopping& stopping) {
  const int dim = formulation.dim();
  const Exprs factor = cholesky(model.diffusion, dim);
  Exprs rows(dim);
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j <= i; ++j)
      rows[j] =
          rows[j] + factor[i * dim + j] *
                        ((Reconstruction::jacobian() * field(0, {i}) - Reconstruction::scaled_gradient(i)) *
                         inverse_jacobian());
  rows.push_back(weighted_error(model.sigma));
  const enclosure::EnclosedFormula inner(ansatz, rows);
  std::vector<enclosure::EnclosedFormula> natural;
  for (const std::optional<Expr>& beta : model.beta)
    natural.emplace_back(ansatz, Exprs{weighted_error(beta.value_or(0.0))});
  mesh::CellsOrFaces patches = reconstruction.active_cells();
  for (const mesh::Subcell& leaf : reconstruction.active_cells())
    append(patches, mesh::CellsOrFaces(natural_sides(formulation, leaf)));
  const auto enclosing = [&](const enclosure::EnclosedGeometry& own) {
    return reconstruction.enclose(
        !own.on.is_face() ? inner
                          : natural[formulation.boundary.set_of(formulation.coarse_mesh(), own.on.as_face())],
        own, jumps);
  };
  return enclosure::enclose_l2(formulation.coarse_mesh(), patches, enclosing, stopping);
}

} // namespace pinncheck::proof
