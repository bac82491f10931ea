#include "proof/reconstruction.h"

#include "expression/calculus.h"
#include "expression/taylor_arithmetic.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

TaylorModel widened(TaylorModel model, double by) {
  model.remainder = rounded_up(model.remainder + by);
  return model;
}

} // namespace

Reconstruction::Reconstruction(const forms::Formulation& formulation, fem::PiecewisePolynomial solution,
                               double stiffness)
    : formulation_(formulation), solution_(std::move(solution)), index_(solution_.active_cells),
      flux_(equilibrate(formulation, solution_, stiffness)), misfits_(solution_.active_cells.size()),
      has_value_(formulation.coarse_mesh().vertices.size()) {
  for (const Polynomial& piece : solution_.pieces)
    scale_ = std::max(scale_, absolute_sum(piece));
  rounding_ = 1e-13 * scale_ + 100 * flux_.value_jump;
  if (!(flux_.value_jump <= 1e-9 * scale_))
    throw enclosure::Unproven("the auxiliary finite element solution is not continuous");
  lift_misfit();
}

W1InfinityBound Reconstruction::misfit_on(const enclosure::EnclosedGeometry& side,
                                          const enclosure::EnclosedFormula& values) const {
  const int dim = formulation_.dim();
  const int leaf = index_.holding(side.on.cell);
  const Polynomial& piece = solution_.pieces[leaf];
  const double size = active_cells()[leaf].size;
  const enclosure::PolynomialEncloser model_of(enclosure::frame_of(side.on, dim, active_cells()[leaf]), dim,
                                               piece.degree, side.order);
  W1InfinityBound misfit;
  for (enclosure::Case& own : values(side)) {
    own.rows.resize(4);
    misfit.value =
        std::max(misfit.value, widened(own.rows[0] - model_of(piece, 0), rounding_).range().magnitude());
    for (int axis = 0; axis < dim; ++axis)
      if (axis != side.on.face->axis()) {
        const TaylorModel slope =
            enclosure::dot({own.rows[1], own.rows[2], own.rows[3]}, side.tangents[axis]) -
            1 / size * model_of(piece, 0, axis);
        misfit.derivative =
            std::max(misfit.derivative,
                     widened(slope, 2 * piece.degree * piece.degree * rounding_ / size).range().magnitude());
      }
  }
  return misfit;
}

void Reconstruction::lift_misfit() {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  const int dim = coarse_mesh.dim();
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const forms::BoundaryConditions& rule : formulation_.boundary.condition_sets)
    formulas.emplace_back(problem::Ansatz{}, with_partials(rule.dirichlet_values, dim, dim > 1 ? 1 : 0));
  const auto has_value = [&](const mesh::Subface& side) {
    return !formulation_.boundary.condition_sets[formulation_.boundary.set_of(coarse_mesh, side)]
                .dirichlet_values.empty();
  };
  const enclosure::GeometryEncloser encloser(coarse_mesh, 8);
  const auto is_zero_on = [&](int leaf, const mesh::Subface& side) {
    const Polynomial& piece = solution_.pieces[leaf];
    return absolute_sum(
               {dim, 0,
                evaluate(piece,
                         mesh::grid_on(mesh::Subface{{}, side.face}, dim, gauss(piece.degree + 1).nodes), 0)
                    .table}) <= rounding_;
  };
  std::vector<double> values(active_cells().size());
  parallel::for_each(count(values), [&](int leaf) {
    for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh, active_cells()[leaf])) {
      const int rule = formulation_.boundary.set_of(coarse_mesh, side);
      // Zero is met exactly, but for `rounding_`.
      if (!has_value(side) ||
          (formulation_.boundary.condition_sets[rule].dirichlet_values[0].is(0) && is_zero_on(leaf, side)))
        continue;
      for (const mesh::Subface& part : mesh::children(side, dim)) {
        const W1InfinityBound own = misfit_on(encloser(part), formulas[rule]);
        values[leaf] = std::max(values[leaf], own.value);
        misfits_[leaf] = std::max(misfits_[leaf], own.derivative);
      }
    }
  });
  const W1InfinityBound misfit{*std::max_element(values.begin(), values.end()),
                               *std::max_element(misfits_.begin(), misfits_.end())};
  if (!std::isfinite(misfit.value + misfit.derivative))
    throw enclosure::Unproven("the values on the boundary, or their slope, may be unbounded");
  if (misfit.derivative > 0)
    reach_ = std::min(0.5, 2 * misfit.value / misfit.derivative);
  lifting_ = lifted(misfit, reach_, dim);
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh))
    for (int k = 0; k < 1 << dim && has_value(side); ++k)
      if (side.face.has_vertex(k))
        has_value_[coarse_mesh.cells[side.cell.coarse_cell].vertices[k]] = true;
}

bool Reconstruction::is_within_reach(const mesh::CellOrFace& patch) const {
  const int dim = formulation_.dim();
  // A vertex, edge or side of the box is given by the axes that are fixed on it, and their ends.
  for (int fixed = 1; fixed < 1 << dim; ++fixed)
    for (int ends = 0; ends < 1 << dim; ++ends) {
      bool counts = (ends & ~fixed) == 0;
      for (int axis = 0; axis < dim; ++axis)
        counts =
            counts && (((fixed >> axis) & 1) == 0 ||
                       (((ends >> axis) & 1) == 0 ? patch.cell.lower[axis]
                                                  : 1 - patch.cell.lower[axis] - patch.cell.size) <= reach_);
      for (int k = 0; k < 1 << dim; ++k)
        counts = counts && ((k & fixed) != ends ||
                            has_value_[formulation_.coarse_mesh().cells[patch.cell.coarse_cell].vertices[k]]);
      if (counts)
        return true;
    }
  return false;
}

enclosure::EnclosedGeometry Reconstruction::bind(enclosure::EnclosedGeometry patch,
                                                 const W1InfinityBound& more) const {
  const int dim = formulation_.dim();
  const int leaf = index_.holding(patch.on.cell);
  const Polynomial& w = solution_.pieces[leaf];
  const Polynomial& y = flux_.pieces[leaf];
  const double size = active_cells()[leaf].size;
  const enclosure::PolynomialEncloser model_of(enclosure::frame_of(patch.on, dim, active_cells()[leaf]), dim,
                                               y.degree, patch.order);

  // By Markov's inequality, a polynomial's derivative is at most 2 degree^2 times its size.
  const double slope_doubt = 2 * w.degree * w.degree * rounding_ / size + more.derivative;
  // A jump in the normal flux is taken away by a term that falls linearly across the leaf.
  const double jump = flux_.jumps[leaf];

  std::vector<TaylorModel>& given = patch.given = std::vector<TaylorModel>(10);
  const std::array<enclosure::ModelVector, 3>& tangents = patch.tangents;
  given[0] = widened(model_of(w, 0), rounding_ + more.value);
  given[1] = enclosure::dot(tangents[0], enclosure::cross(tangents[1], tangents[2]));
  for (int a = 0; a < dim; ++a) {
    const TaylorModel slope = widened(1 / size * model_of(w, 0, a), slope_doubt);
    const TaylorModel flux = widened(model_of(y, a), jump);
    const enclosure::ModelVector across = enclosure::cross(tangents[(a + 1) % 3], tangents[(a + 2) % 3]);
    for (int i = 0; i < dim; ++i) {
      given[2 + i] = given[2 + i] + across[i] * slope;
      given[5 + i] = given[5 + i] + tangents[a][i] * flux;
    }
    given[8] = given[8] + 1 / size * widened(model_of(y, a, a), 2 * jump);
    if (patch.on.is_normal_to(a))
      given[9] = (!patch.on.face->is_upper() ? -flux : flux) / patch.stretch;
  }
  return patch;
}

enclosure::Cases Reconstruction::enclose(const enclosure::EnclosedFormula& formula,
                                         const enclosure::EnclosedGeometry& patch,
                                         const W1InfinityBound& more) const {
  if (!is_within_reach(patch.on))
    return formula(bind(patch, more));
  enclosure::Cases cases = formula(bind(
      patch, {rounded_up(more.value + lifting_.value), rounded_up(more.derivative + lifting_.derivative)}));
  // A kink in the given values leaves a lifting that is steep, but on a thin layer only.
  if (const double layer = rounded_up(2 * formulation_.dim() * reach_ / patch.on.cell.size);
      layer < 1e-3 && !patch.on.is_face()) {
    for (enclosure::Case& own : cases)
      own.fraction = std::min(own.fraction, layer);
    append(cases, formula(bind(patch, more)));
  }
  return cases;
}

Expr Reconstruction::scaled(Expr expression) {
  expression = expanded(expression);
  const auto at_value = [](Expr e) {
    return substitute(e, [](const Symbol& symbol) {
      return symbol.kind != Symbol::Kind::field ? Expr(symbol) : symbol.partial.empty() ? value() : 0.0;
    });
  };
  Expr sum = jacobian() * at_value(expression);
  for (int axis = 0; axis < 3; ++axis)
    sum = sum + at_value(derivative(expression, field(0, {axis}))) * scaled_gradient(axis);
  return sum;
}

} // namespace pinncheck::proof
