// Proof. Derivatives are by the unit coordinates t of a coarse cell, and s is the size of an active cell.
//
// The function is w = u_h + c + z.
//  - c is the correction of conforming_correction.h, with the faces on which g_D is the constant 0 as its
//    zero faces. It has the degree p of u_h. By Markov's inequality, a polynomial of degree p on an interval
//    of length s has a derivative of at most 2 p^2 / s times its supremum.
//  - z is the lifting (lifting.h) of the misfit m = g_D - (u_h + c), which is continuous on the Dirichlet
//    faces. m vanishes on the zero faces; on the others, Taylor models bound it and its derivatives.
//
// The flux is y = (dx/dt) Y / J, Piola's transformation of a pulled-back flux Y. Then
//   div y = (sum over a of dY_a/dt_a) / J,       y . n dS = +-Y_a dt on a face that is normal to t_a.
// J is positive (enclosed_geometry.h), so the sign is that of the outward direction in unit coordinates.
// Neighbours parametrise a shared face alike, up to symmetries of the square. So y lies in H(div) if the
// outward components of Y cancel on each interior face. Those of y_h leave a jump, at most j on the faces
// that a cell is listed with (face_jumps.h). Subtract from Y_a, in that cell, the jump times the linear
// function of t_a that is 1 on the face and 0 on the opposite one. That changes no other normal flux. The two
// such functions along an axis add up to 1, and each has the derivative +-1 / s. So Y_a changes by at most j,
// and dY_a/dt_a by at most 2 j / s.
//
// Each rank encloses w and y on some cells only, so all must mean the same pair. That is fixed by u_h, by
// y_h and its list of faces, and by the lifting's width. The ranks may round the last three differently, and
// therefore agree on them.
//
// Last, J grad w = sum over a of (T_(a+1) x T_(a+2)) dw/dt_a, with the tangents T_a = dx/dt_a and their
// indices modulo 3: the cross products are the rows of the adjugate of dx/dt.

#include "proof/reconstruction.h"

#include "expression/calculus.h"
#include "expression/taylor_arithmetic.h"
#include "proof/conforming_correction.h"
#include "proof/face_jumps.h"
#include "proof/scalar_model.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// Relative to the solution. Rounding alone gives a far smaller correction, so beyond this the solver has
/// failed, and the bounds would be of no use.
constexpr double max_relative_correction = 1e-6;
/// The highest order, since the misfit is a small difference of g_D and its interpolant.
constexpr int misfit_taylor_order = 8;
/// The lifting's width is this times M / D. A wider one would hardly be less steep, as the term in D remains,
/// and a narrower one spoils fewer cells.
constexpr double width_factor = 2;
/// If the lifting covers less than this fraction of a cell, that part is enclosed as a case of its own.
constexpr double thin_layer = 1e-3;
} // namespace effort

/// A model of all functions that lie within `distance` of one in `model`. `distance` may be the result of a
/// few roundings.
TaylorModel widened(TaylorModel model, double distance) {
  model.remainder = rounded_up(model.remainder + distance);
  return model;
}

bool is_zero_face(const forms::Formulation& formulation, const mesh::Subface& face) {
  const forms::BoundaryConditions& conditions = conditions_on(formulation, face);
  return is_dirichlet(conditions) && dirichlet_value(conditions).is(0);
}

std::vector<bool> dirichlet_vertices(const forms::Formulation& formulation) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<bool> is_dirichlet_vertex(coarse_mesh.vertices.size());
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh))
    for (int vertex = 0; vertex < 1 << coarse_mesh.dim(); ++vertex)
      if (face.face.has_vertex(vertex) && is_dirichlet(conditions_on(formulation, face)))
        is_dirichlet_vertex[coarse_mesh.cells[face.cell.coarse_cell].vertices[vertex]] = true;
  return is_dirichlet_vertex;
}

/// Collective. The `items` of rank 0, on every rank.
template <class Item>
std::vector<Item> of_first_rank(std::vector<Item> items) {
  if (parallel::rank() > 0)
    items.clear();
  return parallel::gather(items);
}

/// Collective. `equilibrate`, with the same bits on every rank.
EquilibratedFlux common_flux(const forms::Formulation& formulation, const fem::PiecewisePolynomial& solution,
                             double eigenvalue) {
  EquilibratedFlux flux;
  parallel::together([&] { flux = equilibrate(formulation, solution, eigenvalue); });
  flux.faces = of_first_rank(std::move(flux.faces));
  std::vector<double> entries;
  for (const Polynomial& piece : flux.pulled_back.pieces)
    entries.insert(entries.end(), piece.coefficients[0], piece.coefficients[piece.coefficients.rows()]);
  entries = of_first_rank(std::move(entries));
  const double* next = entries.data();
  for (Polynomial& piece : flux.pulled_back.pieces) {
    const int size = piece.coefficients.rows() * piece.coefficients.points();
    std::copy_n(next, size, piece.coefficients[0]);
    next += size;
  }
  return flux;
}

} // namespace

Reconstruction::Reconstruction(const forms::Formulation& formulation, fem::PiecewisePolynomial solution,
                               double eigenvalue)
    : formulation_(formulation), solution_(std::move(solution)), index_(solution_.active_cells),
      flux_(common_flux(formulation, solution_, eigenvalue)), flux_jumps_(solution_.active_cells.size()),
      derivative_misfits_(solution_.active_cells.size()),
      is_dirichlet_vertex_(dirichlet_vertices(formulation)) {
  for (const Polynomial& piece : solution_.pieces)
    scale_ = std::max(scale_, absolute_sum(piece));
  max_correction_ =
      bound_conforming_correction(formulation.coarse_mesh(), solution_, flux_.faces,
                                  [&](const mesh::Subface& face) { return is_zero_face(formulation, face); });
  if (!(max_correction_ <= effort::max_relative_correction * scale_))
    throw enclosure::Unproven("the auxiliary finite element solution is not continuous");
  bound_flux_jumps();
  lift_misfit();
}

void Reconstruction::bound_flux_jumps() {
  std::vector<double> jumps(flux_.faces.size());
  parallel::for_each(count(jumps), [&](int k) {
    jumps[k] = bound_flux_jump(formulation_.coarse_mesh(), flux_.pulled_back, flux_.faces[k]);
  });
  for (int k = 0; k < count(jumps); ++k) {
    double& max_jump = flux_jumps_[flux_.faces[k].cell];
    max_jump = std::max(max_jump, jumps[k]);
  }
}

W1InfinityBound Reconstruction::conforming_correction(int cell) const {
  const int p = solution_.pieces[cell].degree;
  // Markov's inequality.
  return {.value = max_correction_, .derivative = 2 * p * p * max_correction_ / active_cells()[cell].size};
}

W1InfinityBound Reconstruction::misfit_on(const enclosure::EnclosedGeometry& face,
                                          const enclosure::EnclosedFormula& dirichlet) const {
  const int dim = formulation_.dim();
  const int cell = index_.at(face.on.cell);
  const Polynomial& piece = solution_.pieces[cell];
  const W1InfinityBound correction = conforming_correction(cell);
  const enclosure::PolynomialEncloser model_of(enclosure::frame_of(face.on, dim, active_cells()[cell]), dim,
                                               piece.degree, face.order);
  W1InfinityBound misfit;
  for (const enclosure::Case& branch : dirichlet(face)) {
    const TaylorModel value = branch.rows[0] - model_of(piece, scalar_component);
    misfit.value = std::max(misfit.value, widened(value, correction.value).range().magnitude());
    enclosure::ModelVector gradient;
    std::copy(branch.rows.begin() + 1, branch.rows.end(), gradient.begin());
    for (int axis = 0; axis < dim; ++axis) {
      if (face.on.is_normal_to(axis))
        continue;
      const TaylorModel tangential = dot(gradient, face.tangents[axis]) -
                                     1 / active_cells()[cell].size * model_of(piece, scalar_component, axis);
      misfit.derivative =
          std::max(misfit.derivative, widened(tangential, correction.derivative).range().magnitude());
    }
  }
  return misfit;
}

void Reconstruction::lift_misfit() {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  const int dim = coarse_mesh.dim();
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const forms::BoundaryConditions& conditions : formulation_.boundary.condition_sets)
    formulas.emplace_back(problem::Ansatz{},
                          with_partials(conditions.dirichlet_values, dim, dim > 1 ? 1 : 0));
  const enclosure::GeometryEncloser encloser(coarse_mesh, effort::misfit_taylor_order);
  std::vector<double> value_misfits(active_cells().size());
  parallel::for_each(count(value_misfits), [&](int cell) {
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, active_cells()[cell])) {
      if (!is_dirichlet(conditions_on(formulation_, face)) || is_zero_face(formulation_, face))
        continue;
      const enclosure::EnclosedFormula& dirichlet = formulas[formulation_.boundary.set_of(coarse_mesh, face)];
      // The misfit oscillates, so the models on the halves of a face give a much closer range.
      for (const mesh::Subface& child : mesh::children(face, dim)) {
        const W1InfinityBound misfit = misfit_on(encloser(child), dirichlet);
        value_misfits[cell] = std::max(value_misfits[cell], misfit.value);
        derivative_misfits_[cell] = std::max(derivative_misfits_[cell], misfit.derivative);
      }
    }
  });
  const W1InfinityBound misfit{std::ranges::max(value_misfits), std::ranges::max(derivative_misfits_)};
  if (!std::isfinite(misfit.value + misfit.derivative))
    throw enclosure::Unproven("the values on the boundary, or their derivative, may be unbounded");
  if (misfit.derivative > 0)
    lifting_width_ = std::clamp(effort::width_factor * misfit.value / misfit.derivative,
                                std::numeric_limits<double>::min(), max_lifting_width);
  lifting_width_ = parallel::max(lifting_width_);
  lifting_ = bound_lifting(misfit, lifting_width_, dim);
}

bool Reconstruction::may_meet_lifting(const mesh::Subcell& cell) const {
  const int n_vertices = 1 << formulation_.dim();
  const std::array<int, 8>& vertices = formulation_.coarse_mesh().cells[cell.coarse_cell].vertices;
  // Sets of axes have one bit for each, as the numbers of vertices do.
  int near_lower = 0;
  int near_upper = 0;
  for (int axis = 0; axis < formulation_.dim(); ++axis) {
    if (cell.lower[axis] <= lifting_width_)
      near_lower |= 1 << axis;
    if (1 - cell.lower[axis] - cell.size <= lifting_width_)
      near_upper |= 1 << axis;
  }
  // The vertex, edge or face on which the coordinates in `lower` are 0, and those in `upper` are 1, can lie
  // in a Dirichlet face only if all its vertices do.
  const auto may_be_dirichlet = [&](int lower, int upper) {
    for (int vertex = 0; vertex < n_vertices; ++vertex)
      if ((vertex & (lower | upper)) == upper && !is_dirichlet_vertex_[vertices[vertex]])
        return false;
    return true;
  };
  for (int lower = 0; lower < n_vertices; ++lower)
    for (int upper = 0; upper < n_vertices; ++upper) {
      const bool is_entity = (lower | upper) != 0 && (lower & upper) == 0;
      const bool is_near = (lower & ~near_lower) == 0 && (upper & ~near_upper) == 0;
      if (is_entity && is_near && may_be_dirichlet(lower, upper))
        return true;
    }
  return false;
}

enclosure::EnclosedGeometry Reconstruction::with_symbols(enclosure::EnclosedGeometry geometry,
                                                         const W1InfinityBound& perturbation) const {
  const int dim = formulation_.dim();
  const int cell = index_.at(geometry.on.cell);
  const Polynomial& u_h = solution_.pieces[cell];
  const Polynomial& y_h = flux_.pulled_back.pieces[cell];
  const W1InfinityBound correction = conforming_correction(cell);
  const double jump = flux_jumps_[cell];
  // A piece lives on its own unit cell, so its derivatives gain this factor. It is a power of two.
  const double inverse_size = 1 / active_cells()[cell].size;
  const enclosure::PolynomialEncloser model_of(enclosure::frame_of(geometry.on, dim, active_cells()[cell]),
                                               dim, y_h.degree, geometry.order);
  const std::array<enclosure::ModelVector, 3>& tangents = geometry.tangents;

  std::vector<TaylorModel> models(n_slots);
  models[value_slot] = widened(model_of(u_h, scalar_component), correction.value + perturbation.value);
  models[determinant_slot] = dot(tangents[0], cross(tangents[1], tangents[2]));
  for (int a = 0; a < dim; ++a) {
    const TaylorModel partial = widened(inverse_size * model_of(u_h, scalar_component, a),
                                        correction.derivative + perturbation.derivative);
    const TaylorModel flux = widened(model_of(y_h, a), jump);
    const enclosure::ModelVector adjugate_row = cross(tangents[(a + 1) % 3], tangents[(a + 2) % 3]);
    for (int i = 0; i < dim; ++i) {
      models[gradient_slot + i] = models[gradient_slot + i] + adjugate_row[i] * partial;
      models[flux_slot + i] = models[flux_slot + i] + tangents[a][i] * flux;
    }
    models[divergence_slot] = models[divergence_slot] + inverse_size * widened(model_of(y_h, a, a), 2 * jump);
    if (geometry.on.is_normal_to(a))
      models[normal_flux_slot] = (geometry.on.face->is_upper() ? flux : -flux) / geometry.stretch;
  }
  geometry.given = std::move(models);
  return geometry;
}

enclosure::Cases Reconstruction::enclose(const enclosure::EnclosedFormula& formula,
                                         const enclosure::EnclosedGeometry& geometry,
                                         const W1InfinityBound& perturbation) const {
  if (!may_meet_lifting(geometry.on.cell))
    return formula(with_symbols(geometry, perturbation));
  const W1InfinityBound with_lifting{rounded_up(perturbation.value + lifting_.value),
                                     rounded_up(perturbation.derivative + lifting_.derivative)};
  enclosure::Cases cases = formula(with_symbols(geometry, with_lifting));
  // A kink in g_D leaves a lifting that is steep, but thin. z vanishes outside 2 d slabs of the lifting's
  // width, one along each face of the coarse cell, and each covers at most width / size of this subcell.
  const double layer_fraction = rounded_up(2 * formulation_.dim() * lifting_width_ / geometry.on.cell.size);
  if (layer_fraction < effort::thin_layer && !geometry.on.is_face()) {
    for (enclosure::Case& branch : cases)
      branch.fraction = std::min(branch.fraction, layer_fraction);
    append(cases, formula(with_symbols(geometry, perturbation)));
  }
  return cases;
}

Expr Reconstruction::scaled(Expr expression) {
  expression = expanded(expression);
  const auto at_zero_gradient = [](Expr term) {
    return substitute(term, [](const Symbol& symbol) {
      if (symbol.kind != Symbol::Kind::field)
        return Expr(symbol);
      return symbol.partial.empty() ? value() : 0.0;
    });
  };
  Expr sum = determinant() * at_zero_gradient(expression);
  for (int axis = 0; axis < 3; ++axis)
    sum = sum + at_zero_gradient(derivative(expression, unknown({axis}))) * scaled_gradient(axis);
  return sum;
}

} // namespace pinncheck::proof
