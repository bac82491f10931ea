// Proof. With sigma- = max(-sigma, 0) <= S, we have |||v|||^2 = a+(v, v) + int sigma- v^2.
//
// C_F:    |||v|||^2 >= a+(v, v) >= lambda |v|^2.
// C_T:    |v|_N^2 <= c0 |v|^2 + 2 c1 |v| |grad v| by `trace_factors` below, and k |grad v|^2 <= |||v|||^2.
// theta:  |||v|||^2 <= a+(v, v) + S |v|^2 <= (1 + S / lambda) a+(v, v), and
//         a(v, v) >= a+(v, v) - B |v|_N^2 >= a+(v, v) - B C_T^2 |||v|||^2.
//
// lambda is the better of two bounds. One is k mu + inf sigma, where |grad v|^2 >= mu |v|^2 on V; mu = 0
// always does. The other is that of coercivity_bound.h.

#include "proof/energy_constants.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/enclosed_geometry.h"
#include "expression/taylor_arithmetic.h"
#include "proof/coercivity_bound.h"
#include "proof/faces.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// Only the ranges of the Jacobian matter, and the mappings are smooth.
constexpr int geometry_taylor_order = 4;
} // namespace effort

/// A proven lower bound over the whole domain.
double infimum_of(const mesh::CoarseMesh& coarse_mesh, Expr expression) {
  return enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), expression).value;
}

/// mu, if the whole boundary is Dirichlet's. Then v extends by zero to the bounding box, where the smallest
/// Dirichlet eigenvalue of the Laplacian is the sum of (pi / width)^2 over the axes.
double eigenvalue_of_bounding_box(const mesh::CoarseMesh& coarse_mesh) {
  Interval sum;
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis) {
    const Interval upper_end = -infimum_of(coarse_mesh, -coordinate(axis));
    sum = sum + square(pi_interval() / (upper_end - infimum_of(coarse_mesh, coordinate(axis))));
  }
  return sum.lower;
}

/// lambda, and where it comes from.
struct EigenvalueBound {
  double value = 0;
  std::string evidence;
};

EigenvalueBound bound_eigenvalue(const forms::Formulation& formulation, ScalarModel model,
                                 double min_diffusion, double min_sigma) {
  for (std::optional<Expr>& beta : model.beta)
    if (beta)
      beta = Expr::make(Op::max, {*beta, 0.0});
  const bool has_natural_part = model.has_natural_part();
  const double mu = has_natural_part ? 0 : eigenvalue_of_bounding_box(formulation.coarse_mesh());
  EigenvalueBound best{(Interval(min_diffusion) * mu + min_sigma).lower,
                       has_natural_part ? "intervals on every cell" : "the box round the domain"};
  // That bound is positive here, and a better one is not worth the factorisations.
  if (!has_natural_part && min_sigma >= 0)
    return best;
  try {
    const double by_elements = prove_least_eigenvalue(formulation, model);
    if (by_elements > best.value)
      best = {by_elements, "Crouzeix-Raviart elements and a Cholesky factorisation"};
  } catch (const enclosure::Unproven&) {
    if (!(best.value > 0))
      throw;
  }
  return best;
}

/// c0 and c1.
struct TraceFactors {
  double value = 0;
  double gradient = 0;
};

/// For the chosen faces of coarse cells: the integral of v^2 over them is at most
/// c0 |v|^2 + 2 c1 |v| |grad v|.
///
/// Let t be the unit coordinate across a face F of a cell K. For any t0 and t1 in [0, 1],
/// v(t0)^2 <= v(t1)^2 + int 2 |v| |dv/dt| dt. Averaging over t1 gives v(t0)^2 <= int v^2 + 2 |v| |dv/dt| dt.
/// Take t0 on F, and integrate over the other unit coordinates. The element of area is at most r_F times that
/// of volume, with r_F = (largest element of area on F) / (smallest Jacobian determinant on K), and
/// |dv/dt| <= h_F |grad v|, with h_F = sup|dx/dt|. So
///   int_F v^2 <= r_F |v|_K^2 + 2 r_F h_F |v|_K |grad v|_K.
/// Sum over the faces of each cell, take the largest sums, and use Cauchy and Schwarz over the cells.
TraceFactors trace_factors(const mesh::CoarseMesh& coarse_mesh,
                           const std::function<bool(const mesh::Subface&)>& is_chosen) {
  const enclosure::GeometryEncloser encloser(coarse_mesh, effort::geometry_taylor_order);
  TraceFactors factors;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh)) {
    Interval value_sum;
    Interval gradient_sum;
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim())) {
      if (!is_chosen({cell, face}))
        continue;
      double min_determinant = HUGE_VAL;
      double height = 0;
      for (const mesh::Subcell& child : mesh::children(cell, coarse_mesh.dim())) {
        const enclosure::EnclosedGeometry geometry = encloser(child);
        const enclosure::ModelVector& across = geometry.tangents[face.axis()];
        min_determinant = std::min(min_determinant, geometry.stretch.range().lower);
        height = std::max(height, sqrt(dot(across, across)).range().upper);
      }
      const Interval max_area_element = encloser(mesh::Subface{cell, face}).stretch.range().upper;
      const Interval ratio = min_determinant > 0 ? max_area_element / min_determinant : Interval::whole();
      value_sum = value_sum + ratio;
      gradient_sum = gradient_sum + ratio * height;
    }
    factors = {std::max(factors.value, value_sum.upper), std::max(factors.gradient, gradient_sum.upper)};
  }
  return factors;
}

Interval trace_constant(const TraceFactors& factors, const Interval& friedrichs, const Interval& diffusion) {
  return sqrt(
      max(factors.value * square(friedrichs) + 2.0 * (factors.gradient * friedrichs) / sqrt(diffusion), 0.0));
}

/// -B.
double negative_part_of_beta(const forms::Formulation& formulation, const ScalarModel& model) {
  double minimum = 0;
  for (int set = 0; set < count(model.beta); ++set)
    if (const std::optional<Expr>& beta = model.beta[set]) {
      const std::vector<mesh::Subface> faces = enclosure::faces_of_set(formulation, set);
      minimum = std::min(minimum, enclosure::least_over(formulation.coarse_mesh(), faces, *beta).value);
    }
  return minimum;
}

} // namespace

EnergyConstants energy_constants(const forms::Formulation& formulation, const ScalarModel& model) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const double diffusion = enclosure::least_diffusion(coarse_mesh, model.diffusion);
  const double min_sigma = infimum_of(coarse_mesh, model.sigma);
  const EigenvalueBound eigenvalue = bound_eigenvalue(formulation, model, diffusion, min_sigma);
  const Interval lambda = eigenvalue.value;
  const Interval friedrichs = 1.0 / sqrt(lambda);
  const auto is_natural = [&](const mesh::Subface& face) {
    return is_on_boundary(coarse_mesh, face) && !is_dirichlet(conditions_on(formulation, face));
  };
  const Interval trace = trace_constant(trace_factors(coarse_mesh, is_natural), friedrichs, diffusion);
  const Interval theta = 1.0 / (1.0 - std::min(min_sigma, 0.0) / lambda) +
                         negative_part_of_beta(formulation, model) * square(trace);
  if (!(theta.lower > 0))
    throw enclosure::Unproven(
        "the boundary term beta + dot(b, n)/2 is too negative for coercivity to be proven");

  EnergyConstants constants{.diffusion = diffusion,
                            .friedrichs = friedrichs.upper,
                            .trace = trace.upper,
                            .coercivity = theta.lower};
  if (coarse_mesh.dim() == 1) {
    // In 1D the element of area is 1 at every t0, so the bound for one face holds at any point of its cell.
    const auto is_left_end = [](const mesh::Subface& face) { return !face.face.is_upper(); };
    constants.embedding =
        trace_constant(trace_factors(coarse_mesh, is_left_end), friedrichs, diffusion).upper;
  }
  constants.hypotheses = {
      {formulation.is_linear ? "the problem is linear and scalar"
                             : "the problem is scalar, and its nonlinear term rises with the solution",
       "the equations"},
      {fmt::format("the diffusion is at least about {:.3g}", diffusion), "intervals on every cell"},
      {fmt::format("the operator is coercive: its least eigenvalue is at least about {:.3g}",
                   eigenvalue.value),
       eigenvalue.evidence}};
  return constants;
}

} // namespace pinncheck::proof
