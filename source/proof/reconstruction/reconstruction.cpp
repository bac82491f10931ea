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
// outward components of Y cancel on each interior face. Those of y_h leave a jump, which face_jumps.h bounds.
// Each interior face is assigned to one of its cells, and j bounds the jumps on those of a cell. Subtract
// from Y_a, in that cell, the jump times the linear function of t_a that is 1 on the face and 0 on the
// opposite one. That changes no other normal flux. The two such functions along an axis add up to 1, and each
// has the derivative +-1 / s. So Y_a changes by at most j, and dY_a/dt_a by at most 2 j / s.
//
// If y is to meet the natural conditions exactly, the misfit of Y_a on a natural face is taken away likewise.
//
// With time, all this is done at each instant. c, and the corrections of y for its jumps, are linear in u_h
// and y_h, and so polynomials in time, to which Markov's inequality applies too. z is linear in m, so its
// time derivative is the lifting of that of m.
// Other Dirichlet values within twice the bounds on m have a misfit within three times those bounds. Where
// two formulas differ by J, the continuous u_h + c misses one by J / 2, so J is at most twice the bound on
// the value of m. In 1D no two formulas meet, and there is no need for this.
//
// Each rank encloses w and y on some cells only, so all must mean the same pair. That is fixed by the draft,
// and by the lifting's width, on which the ranks agree.
//
// Last, J grad w = sum over a of (T_(a+1) x T_(a+2)) dw/dt_a, with the tangents T_a = dx/dt_a and their
// indices modulo 3: the cross products are the rows of the adjugate of dx/dt.

#include "proof/reconstruction/reconstruction.h"

#include "enclosure/unproven.h"
#include "expression/calculus.h"
#include "expression/taylor_arithmetic.h"
#include "proof/reconstruction/conforming_correction.h"
#include "proof/reconstruction/face_jumps.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// Relative to the solution. Rounding alone gives a far smaller correction, so beyond this the solver has
/// failed, and the bounds would be of no use.
constexpr double max_relative_correction = 1e-6;
/// The highest order, since the misfit is a small difference of g_D and its interpolant.
constexpr int misfit_taylor_order = 8;
/// The lifting's width is this times the M / D of lifting.h. A wider one would hardly be less steep, as the
/// term in D remains, and a narrower one spoils fewer cells.
constexpr double width_factor = 2;
/// If the lifting covers less than this fraction of a cell, that part is enclosed as a case of its own.
constexpr double thin_layer = 1e-3;
/// For the range of a function.
constexpr int range_taylor_order = 4;
} // namespace effort

/// A model of all functions that lie within `distance` of one in `model`. `distance` may be the result of a
/// few roundings.
TaylorModel widened(TaylorModel model, double distance) {
  model.remainder = rounded_up(model.remainder + distance);
  return model;
}

bool is_zero_face(const DivergenceSystem& system, int function, const mesh::Subface& face) {
  const std::optional<Expr>& value = system.part_of(face).values[function];
  return value && value->is(0);
}

std::vector<bool> dirichlet_vertices(const DivergenceSystem& system) {
  const mesh::CoarseMesh& coarse_mesh = system.coarse_mesh();
  std::vector<bool> is_dirichlet_vertex(coarse_mesh.vertices.size());
  for (const BoundaryPart& part : system.parts) {
    if (std::ranges::count(part.values, std::optional<Expr>()) == system.n_functions)
      continue;
    for (const mesh::Subface& face : part.faces)
      for (int vertex = 0; vertex < 1 << coarse_mesh.dim(); ++vertex)
        if (face.face.has_vertex(vertex))
          is_dirichlet_vertex[coarse_mesh
                                  .periodic_ids[coarse_mesh.cells[face.cell.coarse_cell].vertices[vertex]]] =
              true;
  }
  return is_dirichlet_vertex;
}

/// A datum on the boundary, its time derivative, and its gradient beyond 1D.
enclosure::EnclosedFormula with_derivatives(const DivergenceSystem& system, Expr datum) {
  Exprs rows{datum, system.problem->evolution ? total_derivative(datum, {system.dim()}) : 0.0};
  for (int axis = 0; axis < system.dim() && system.dim() > 1; ++axis)
    rows.push_back(spatial_derivative(datum, axis));
  return {{}, rows};
}

} // namespace

/// The models of the symbols on one prism.
class Reconstruction::Models {
public:
  Models(const Reconstruction& owner, const enclosure::EnclosedGeometry& geometry)
      : owner_(owner), geometry_(geometry), dim_(owner.system().dim()),
        cell_(owner.index_.at(geometry.on.cell)), u_h_(owner.draft_.functions.pieces[cell_]),
        y_h_(owner.draft_.flux.pulled_back.pieces[cell_]),
        inverse_size_(1 / owner.active_cells()[cell_].size),
        model_of_(owner.encloser_on(geometry, cell_, std::max(u_h_.degree, y_h_.degree))) {}

  /// The geometry with those that `formula` reads, for w - z plus any functions within `perturbations`.
  [[nodiscard]] enclosure::EnclosedGeometry for_formula(const enclosure::EnclosedFormula& formula,
                                                        const std::vector<W1InfinityBound>& perturbations) {
    enclosure::EnclosedGeometry geometry = geometry_;
    for (const int entry : formula.given_entries()) {
      geometry.given.resize(std::max(count(geometry.given), entry + 1));
      geometry.given[entry] = of_symbol(SurrogateSymbol::of_entry(entry), perturbations);
    }
    return geometry;
  }

private:
  using Kind = SurrogateSymbol::Kind;
  static constexpr int no_derivative = -1;

  /// Row `row` of a piece, or its derivative by a variable of the active cell or of the step.
  const TaylorModel& stored(const Polynomial& piece, int row, int variable = no_derivative) {
    const auto [known, is_new] = models_.try_emplace({&piece, row, variable});
    if (is_new)
      known->second = model_of_(piece, row, variable);
    return known->second;
  }

  TaylorModel of_symbol(const SurrogateSymbol& symbol, const std::vector<W1InfinityBound>& perturbations) {
    const std::array<enclosure::ModelVector, 3>& tangents = geometry_.tangents;
    if (symbol.kind == Kind::determinant)
      return dot(tangents[0], cross(tangents[1], tangents[2]));
    if (symbol.kind != Kind::value && symbol.kind != Kind::rate && symbol.kind != Kind::scaled_gradient)
      return of_flux(symbol);
    const int c = symbol.index;
    const W1InfinityBound slack = owner_.conforming_correction(c, cell_) + perturbations[c];
    if (symbol.kind == Kind::value)
      return widened(stored(u_h_, c), slack.value);
    if (symbol.kind == Kind::rate)
      return widened(TaylorModel(1.0 / owner_.duration()) * stored(u_h_, c, dim_), slack.rate);
    TaylorModel sum;
    for (int a = 0; a < dim_; ++a) {
      // Entry `axis` of the cross product of the two other tangents.
      const enclosure::ModelVector& first = tangents[(a + 1) % 3];
      const enclosure::ModelVector& second = tangents[(a + 2) % 3];
      const int j = (symbol.axis + 1) % 3;
      const int k = (symbol.axis + 2) % 3;
      sum = sum + (first[j] * second[k] - first[k] * second[j]) *
                      widened(inverse_size_ * stored(u_h_, c, a), slack.derivative);
    }
    return sum;
  }

  TaylorModel of_flux(const SurrogateSymbol& symbol) {
    const FluxJump jump = owner_.flux_jumps_[symbol.index][cell_];
    TaylorModel sum;
    for (int a = 0; a < dim_; ++a) {
      const int row = symbol.index * dim_ + a;
      const TaylorModel& tangent = geometry_.tangents[a][symbol.axis];
      if (symbol.kind == Kind::scaled_flux)
        sum = sum + tangent * widened(stored(y_h_, row), jump.value);
      else if (symbol.kind == Kind::scaled_flux_rate)
        sum = sum +
              tangent * widened(TaylorModel(1.0 / owner_.duration()) * stored(y_h_, row, dim_), jump.rate);
      else if (symbol.kind == Kind::scaled_divergence)
        sum = sum + inverse_size_ * widened(stored(y_h_, row, a), 2 * jump.value);
      else if (geometry_.on.is_normal_to(a))
        sum = static_cast<double>(geometry_.on.as_face().face.outward_sign()) *
              widened(stored(y_h_, row), jump.value) / geometry_.stretch;
    }
    return sum;
  }

  const Reconstruction& owner_;
  const enclosure::EnclosedGeometry& geometry_;
  int dim_;
  int cell_;
  const Polynomial& u_h_;
  const Polynomial& y_h_;
  /// A piece lives on its own unit cell, so its derivatives gain this factor. It is a power of two.
  double inverse_size_;
  enclosure::PolynomialEncloser model_of_;
  std::map<std::tuple<const Polynomial*, int, int>, TaylorModel> models_;
};

Reconstruction::Reconstruction(const DivergenceSystem& system, Draft draft)
    : system_(&system), draft_(std::move(draft)), index_(active_cells()), corrections_(system.n_functions),
      derivative_misfits_(active_cells().size()), is_dirichlet_vertex_(dirichlet_vertices(system)) {
  const double factor = conforming_factor(system.coarse_mesh(), draft_.functions);
  for (int c = 0; c < system.n_functions; ++c) {
    for (const Polynomial& piece : draft_.functions.pieces) {
      double sum = 0;
      for (int k = 0; k < piece.coefficients.points(); ++k)
        sum += std::abs(piece.coefficients[c][k]);
      corrections_[c].scale = std::max(corrections_[c].scale, sum);
    }
    const auto is_zero = [&](const mesh::Subface& face) { return is_zero_face(system, c, face); };
    corrections_[c].conforming = (Interval(factor) * bound_jumps(system.coarse_mesh(), draft_.functions, c,
                                                                 draft_.flux.faces, is_zero))
                                     .upper;
  }
  for (const Corrections& of_function : corrections_)
    if (!(of_function.conforming <=
          effort::max_relative_correction * scale() + std::numeric_limits<float>::min()))
      throw enclosure::Unproven("the auxiliary finite element solution is not continuous");
  bound_flux_jumps();
  lift_misfits();
}

double Reconstruction::scale() const {
  return std::ranges::max(corrections_, {}, &Corrections::scale).scale;
}

enclosure::PolynomialEncloser Reconstruction::encloser_on(const enclosure::EnclosedGeometry& geometry,
                                                          int cell, int degree) const {
  const int dim = system_->dim();
  enclosure::Frame frame = enclosure::frame_of(geometry.on, dim, active_cells()[cell]);
  if (!geometry.during)
    return {frame, dim, degree, geometry.order};
  frame.half[dim] = geometry.during->size / 2;
  frame.centre[dim] = geometry.during->lower + frame.half[dim];
  return {frame, dim + 1, degree, geometry.order};
}

Interval Reconstruction::duration() const {
  return Interval(during().value().whole.end) - during().value().whole.start;
}

double Reconstruction::markov_in_time(int degree) const {
  return during() ? (2.0 * degree * degree / duration()).upper : 0;
}

W1InfinityBound Reconstruction::conforming_correction(int function, int cell) const {
  const int p = draft_.functions.pieces[cell].degree;
  const double size = corrections_[function].conforming;
  // Markov's inequality.
  return {.value = size,
          .derivative = 2 * p * p * size / active_cells()[cell].size,
          .rate = markov_in_time(p) * size};
}

void Reconstruction::bound_flux_jumps() {
  const std::vector<InteriorFace>& faces = draft_.flux.faces;
  const double markov = markov_in_time(draft_.flux.pulled_back.pieces[0].degree);
  for (int equation = 0; equation < system_->n_equations(); ++equation) {
    std::vector<double> jumps(faces.size());
    parallel::for_each(count(jumps), [&](int k) {
      jumps[k] = bound_flux_jump(system_->coarse_mesh(), draft_.flux.pulled_back, equation, faces[k]);
    });
    std::vector<FluxJump>& by_cell = flux_jumps_.emplace_back(active_cells().size());
    for (int k = 0; k < count(jumps); ++k) {
      const double largest = std::max(by_cell[faces[k].cell].value, jumps[k]);
      by_cell[faces[k].cell] = {largest, markov * largest};
    }
    if (system_->has_exact_normal_fluxes)
      bound_natural_misfits(equation);
  }
}

void Reconstruction::bound_natural_misfits(int equation) {
  const int dim = system_->dim();
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const BoundaryPart& part : system_->parts)
    formulas.push_back(with_derivatives(*system_, part.normal_fluxes[equation].value_or(0.0)));
  const enclosure::GeometryEncloser encloser(system_->coarse_mesh(), effort::misfit_taylor_order,
                                             system_->mapping_error);
  parallel::for_each(count(active_cells()), [&](int cell) {
    const Polynomial& y_h = draft_.flux.pulled_back.pieces[cell];
    FluxJump& jump = flux_jumps_[equation][cell];
    for (const mesh::Subface& face : mesh::boundary_faces(system_->coarse_mesh(), active_cells()[cell])) {
      if (!system_->part_of(face).normal_fluxes[equation])
        continue;
      const int row = equation * dim + face.face.axis();
      for (const enclosure::Prism& child : enclosure::children({face, during()}, dim)) {
        const enclosure::EnclosedGeometry geometry = encloser(child);
        const enclosure::PolynomialEncloser model_of = encloser_on(geometry, cell, y_h.degree);
        const TaylorModel area = static_cast<double>(face.face.outward_sign()) * geometry.stretch;
        const std::vector<TaylorModel> given =
            enclosure::hull_of(formulas[system_->index_of_part(face)](geometry));
        jump.value = std::max(jump.value, (area * given[0] - model_of(y_h, row)).range().magnitude());
        if (during()) {
          const TaylorModel rate = TaylorModel(1.0 / duration()) * model_of(y_h, row, dim);
          jump.rate = std::max(jump.rate, (area * given[1] - rate).range().magnitude());
        }
      }
    }
  });
}

W1InfinityBound Reconstruction::misfit_on(int function, const enclosure::EnclosedGeometry& face,
                                          const enclosure::EnclosedFormula& dirichlet) const {
  const int dim = system_->dim();
  const int cell = index_.at(face.on.cell);
  const Polynomial& piece = draft_.functions.pieces[cell];
  const enclosure::PolynomialEncloser model_of = encloser_on(face, cell, piece.degree);
  W1InfinityBound misfit;
  for (const enclosure::Case& branch : dirichlet(face)) {
    misfit.value = std::max(misfit.value, (branch.rows[0] - model_of(piece, function)).range().magnitude());
    if (during()) {
      const TaylorModel rate = TaylorModel(1.0 / duration()) * model_of(piece, function, dim);
      misfit.rate = std::max(misfit.rate, (branch.rows[1] - rate).range().magnitude());
    }
    enclosure::ModelVector gradient;
    std::copy(branch.rows.begin() + 2, branch.rows.end(), gradient.begin());
    for (int axis = 0; axis < dim; ++axis) {
      if (face.on.is_normal_to(axis))
        continue;
      const TaylorModel tangential = dot(gradient, face.tangents[axis]) -
                                     1 / active_cells()[cell].size * model_of(piece, function, axis);
      misfit.derivative = std::max(misfit.derivative, tangential.range().magnitude());
    }
  }
  W1InfinityBound correction = conforming_correction(function, cell);
  if (dim == 1)
    correction.derivative = 0;
  return misfit + correction;
}

/// Bounds m on all Dirichlet faces, and updates `derivative_misfits_`.
W1InfinityBound Reconstruction::bound_misfit(int function) {
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const BoundaryPart& part : system_->parts)
    formulas.push_back(with_derivatives(*system_, part.values[function].value_or(0.0)));
  const enclosure::GeometryEncloser encloser(system_->coarse_mesh(), effort::misfit_taylor_order,
                                             system_->mapping_error);
  std::vector<W1InfinityBound> misfits(active_cells().size());
  parallel::for_each(count(misfits), [&](int cell) {
    for (const mesh::Subface& face : mesh::boundary_faces(system_->coarse_mesh(), active_cells()[cell])) {
      if (!system_->is_held(function, face) || is_zero_face(*system_, function, face))
        continue;
      // The misfit oscillates, so the models on the halves of a face give a much closer range.
      for (const enclosure::Prism& child : enclosure::children({face, during()}, system_->dim()))
        misfits[cell] = larger(misfits[cell],
                               misfit_on(function, encloser(child), formulas[system_->index_of_part(face)]));
    }
    derivative_misfits_[cell] = std::max(derivative_misfits_[cell], misfits[cell].derivative);
  });
  W1InfinityBound misfit;
  for (const W1InfinityBound& on_cell : misfits)
    misfit = larger(misfit, on_cell);
  if (!std::isfinite(misfit.value + misfit.derivative + misfit.rate))
    throw enclosure::Unproven("the values on the boundary, or their derivative, may be unbounded");
  // This allows for the other Dirichlet values of the theorem.
  return system_->dim() > 1 ? misfit + misfit + misfit : misfit;
}

void Reconstruction::lift_misfits() {
  std::vector<W1InfinityBound> misfits;
  W1InfinityBound largest;
  for (int c = 0; c < system_->n_functions; ++c) {
    misfits.push_back(bound_misfit(c));
    largest = larger(largest, misfits.back());
  }
  if (system_->dim() > 1 && largest.derivative > 0)
    lifting_width_ = std::clamp(effort::width_factor * largest.value / largest.derivative,
                                std::numeric_limits<double>::min(), max_lifting_width);
  lifting_width_ = parallel::max(lifting_width_);
  for (int c = 0; c < system_->n_functions; ++c)
    corrections_[c].lifting = bound_lifting(misfits[c], lifting_width_, system_->dim());
}

bool Reconstruction::may_meet_lifting(const mesh::Subcell& cell) const {
  const int n_vertices = 1 << system_->dim();
  const std::array<int, 8>& vertices = system_->coarse_mesh().cells[cell.coarse_cell].vertices;
  // Sets of axes have one bit for each, as the numbers of vertices do.
  int near_lower = 0;
  int near_upper = 0;
  for (int axis = 0; axis < system_->dim(); ++axis) {
    if (cell.lower[axis] <= lifting_width_)
      near_lower |= 1 << axis;
    if (1 - cell.lower[axis] - cell.size <= lifting_width_)
      near_upper |= 1 << axis;
  }
  // The vertex, edge or face on which the coordinates in `lower` are 0, and those in `upper` are 1, can lie
  // in a Dirichlet face only if all its vertices do.
  const auto may_be_dirichlet = [&](int lower, int upper) {
    for (int vertex = 0; vertex < n_vertices; ++vertex)
      if ((vertex & (lower | upper)) == upper &&
          !is_dirichlet_vertex_[system_->coarse_mesh().periodic_ids[vertices[vertex]]])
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

enclosure::Cases Reconstruction::enclose(const enclosure::EnclosedFormula& formula,
                                         const enclosure::EnclosedGeometry& geometry,
                                         const std::vector<W1InfinityBound>& perturbations) const {
  PINNCHECK_ASSERT(geometry.during.has_value() == during().has_value(),
                   "the prism is not one of this problem");
  Models models(*this, geometry);
  std::vector<W1InfinityBound> without_lifting = perturbations;
  without_lifting.resize(system_->n_functions);
  if (!may_meet_lifting(geometry.on.cell))
    return formula(models.for_formula(formula, without_lifting));
  std::vector<W1InfinityBound> with_lifting;
  for (int c = 0; c < system_->n_functions; ++c)
    with_lifting.push_back(without_lifting[c] + corrections_[c].lifting);
  enclosure::Cases cases = formula(models.for_formula(formula, with_lifting));
  // A kink in g_D leaves a lifting that is steep, but thin. z vanishes outside 2 d slabs of the lifting's
  // width, one along each face of the coarse cell, and each covers at most width / size of this subcell.
  const double layer_fraction = rounded_up(2 * system_->dim() * lifting_width_ / geometry.on.cell.size);
  if (layer_fraction < effort::thin_layer && !geometry.on.is_face()) {
    for (enclosure::Case& branch : cases)
      branch.fraction = std::min(branch.fraction, layer_fraction);
    append(cases, formula(models.for_formula(formula, without_lifting)));
  }
  return cases;
}

Interval Reconstruction::range_on(int function, const mesh::Subcell& subcell) const {
  const std::optional<int> cell = index_.holding(subcell);
  // On the halves of an active cell, the range of a polynomial is overestimated much less.
  if (!cell || active_cells()[*cell].size == subcell.size) {
    const std::vector<mesh::Subcell> children = mesh::children(subcell, system_->dim());
    Interval values = range_on(function, children[0]);
    for (int k = 1; k < count(children); ++k)
      values = hull(values, range_on(function, children[k]));
    return values;
  }
  const Polynomial& piece = draft_.functions.pieces[*cell];
  const enclosure::EnclosedGeometry prism{
      .on = subcell, .order = effort::range_taylor_order, .during = during()};
  const Corrections& corrections = corrections_[function];
  return widened(encloser_on(prism, *cell, piece.degree)(piece, function),
                 corrections.conforming + corrections.lifting.value)
      .range();
}

Interval Reconstruction::range(int function) const {
  std::vector<Interval> ranges(active_cells().size());
  parallel::for_each(count(ranges),
                     [&](int cell) { ranges[cell] = range_on(function, active_cells()[cell]); });
  Interval values = ranges[0];
  for (const Interval& on_cell : ranges)
    values = hull(values, on_cell);
  return values;
}

} // namespace pinncheck::proof
