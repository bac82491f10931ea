#include "constants/short_waves.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::constants {
namespace {

/// For each component that is no multiplier, 2 + dim rows: c, |b|^2, and a along each axis.
Tape interior_coefficients(const forms::DivergenceForm& form) {
  std::vector<int> components;
  for (int component = 0; component < form.components(); ++component)
    if (!form.is_multiplier(component))
      components.push_back(component);
  Exprs rows;
  for (const int component : components) {
    const Expr source = form.source[component];
    const Exprs& flux = form.flux[component];
    Exprs advection;
    for (const int other : components)
      for (int axis = 0; axis < form.dim(); ++axis)
        append(advection, {derivative(source, field(other, {axis})), derivative(flux[axis], field(other))});
    append(rows, {derivative(source, field(component)), dot(advection, advection)});
    for (int axis = 0; axis < form.dim(); ++axis)
      rows.push_back(derivative(flux[axis], field(component, {axis})));
  }
  return Tape(rows);
}

/// For each set of boundary conditions: the beta of each primal component.
std::vector<Tape> robin_coefficients(const forms::Formulation& formulation) {
  std::vector<Tape> tapes;
  for (const forms::BoundaryConditions& conditions : formulation.boundary.condition_sets) {
    Exprs betas;
    for (int component = 0; component < count(conditions.flux); ++component)
      if (formulation.form.roles[component] == forms::Role::primal)
        betas.push_back(-derivative(conditions.flux[component], field(component)));
    tapes.emplace_back(betas);
  }
  return tapes;
}

/// `values` are those of `interior_coefficients` at `points`.
CellCoefficients cell_coefficients(const mesh::MappedPoints& points, const Table& values) {
  CellCoefficients cell{.longest_edge = points.longest_edge,
                        .volume = std::accumulate(points.JxW.begin(), points.JxW.end(), 0.0)};
  for (int q = 0; q < points.size(); ++q)
    for (int axis = 0; axis < points.dim; ++axis)
      cell.edge_lengths.push_back(points.on.cell.size * length(points.tangent(axis, q)));
  for (int first_row = 0; first_row < values.rows(); first_row += 2 + points.dim)
    for (int q = 0; q < points.size(); ++q) {
      const double c = values[first_row][q];
      cell.reaction.add(c);
      cell.advection = std::fmax(cell.advection, std::sqrt(values[first_row + 1][q]));
      for (int axis = 0; axis < points.dim; ++axis) {
        const double a = values[first_row + 2 + axis][q];
        cell.diffusion = std::fmax(cell.diffusion, a);
        // a is zero along an edge component's axis, as a curl does not see that derivative.
        if (a > 0 && -c / a > cell.squared_wave_number) {
          cell.squared_wave_number = -c / a;
          cell.wave_reaction = -c;
        }
      }
    }
  return cell;
}

/// Collective.
std::vector<CellCoefficients> sample_coefficients(const forms::Formulation& formulation,
                                                  const std::vector<mesh::Subcell>& active_cells,
                                                  const fem::FieldFunction& state) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const Tape interior = interior_coefficients(formulation.form);
  const std::vector<Tape> robin = robin_coefficients(formulation);
  const auto evaluate = [&](const Tape& tape, const mesh::MappedPoints& points) {
    return problem::evaluate(tape, points, state ? state(points, 1) : Jets{});
  };
  std::vector<CellCoefficients> cells(active_cells.size());
  parallel::for_each_together(count(active_cells), [&](int i) {
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, active_cells[i], gauss(2));
    cells[i] = cell_coefficients(points, evaluate(interior, points));
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, active_cells[i])) {
      const mesh::MappedPoints face_points = mesh::mapped_quadrature(coarse_mesh, face, gauss(2));
      const Table betas = evaluate(robin[formulation.boundary.set_of(coarse_mesh, face)], face_points);
      for (int row = 0; row < betas.rows(); ++row)
        for (int q = 0; q < face_points.size(); ++q)
          cells[i].robin.add(betas[row][q]);
    }
  });
  return cells;
}

/// The squared norm of a wave over its squared L2 norm.
double squared_norm(Norm norm, double wave_number) {
  const double from_gradient = norm == Norm::l2 ? 0 : wave_number * wave_number;
  const double from_value = norm == Norm::h1_semi ? 0 : 1;
  return from_gradient + from_value;
}

/// The relative error of elements of degree p and size h in the eigenvalue k^2 of -u'', to leading order.
///
/// It is |u' - P u'|^2 / |u'|^2, where P projects onto the degree p - 1 on each cell. What P leaves begins
/// with the Taylor term k^p x^p / p!, relative to the amplitude of u'. It turns x^p into the monic Legendre
/// polynomial, whose mean square on a length h is h^(2p) p!^4 / ((2p)!^2 (2p + 1)). So the error is
///
///   (p! / (2p)!)^2 (k h)^(2p) / (2p + 1),
///
/// and for p = 1 the familiar (k h)^2 / 12. Beyond 1 it means nothing, and is cut off.
double eigenvalue_error(double kh, int degree) {
  double factor = 1;
  for (int i = degree + 1; i <= 2 * degree; ++i)
    factor *= kh / i;
  return std::min(1.0, factor * factor / (2 * degree + 1));
}

/// The largest |a(v, w)| / (|v| |w|) for waves of one wave number on a cell.
///
/// Inside, the operator multiplies exp(i k x) by a k^2 + i b k + c. At the boundary take exp(-k x), whose
/// squared value there is 2 k times its squared L2 norm: that adds 2 k beta. The real part is linear in c and
/// beta, so it is extreme where both are least, or both largest.
double wave_quotient(const CellCoefficients& cell, Norm norm, double k) {
  const auto quotient = [&](double c, double beta) {
    return std::hypot(cell.diffusion * k * k + c + 2 * k * beta, cell.advection * k) / squared_norm(norm, k);
  };
  return std::fmax(quotient(cell.reaction.lower, cell.robin.lower),
                   quotient(cell.reaction.upper, cell.robin.upper));
}

} // namespace

ShortWaves::ShortWaves(const forms::Formulation& formulation, Norm norm,
                       const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state)
    : norm_(norm), cells_(sample_coefficients(formulation, active_cells, state)) {
  Range reaction;
  Range robin;
  bool has_advection = false;
  for (const CellCoefficients& cell : cells_) {
    reaction = {std::min(reaction.lower, cell.reaction.lower), std::max(reaction.upper, cell.reaction.upper)};
    robin.add(cell.robin.lower);
    robin.add(cell.robin.upper);
    has_advection = has_advection || cell.advection > 0;
  }
  least_reaction_ = -parallel::max(-reaction.lower);
  const bool has_sink = parallel::any(reaction.upper > 0 || robin.upper > 0);
  const bool has_source = parallel::any(reaction.lower < 0 || robin.lower < 0);
  only_absorbs_ = has_sink && !has_source;
  has_advection_or_boundary_source_ = parallel::any(has_advection || robin.lower < 0);
}

// A relative error e in k^2 changes a k^2 + c, which was zero, by e |c|. A standing wave fills the part of
// the domain in which it can live, so the cells there count by their volume.
ShortWaves::Dispersion ShortWaves::dispersion(int degree) const {
  enum Integral { of_one, of_error, of_error_in_form, of_squared_norm, n_integrals };
  std::vector<double> integrals(n_integrals);
  for (const CellCoefficients& cell : cells_) {
    if (cell.squared_wave_number == 0)
      continue;
    const double k = std::sqrt(cell.squared_wave_number);
    // The mean over waves along the axes. On a cube no other direction errs more.
    double error = 0;
    for (const double edge_length : cell.edge_lengths)
      error += eigenvalue_error(k * edge_length, degree) / count(cell.edge_lengths);
    integrals[of_one] += cell.volume;
    integrals[of_error] += cell.volume * error;
    integrals[of_error_in_form] += cell.volume * error * cell.wave_reaction;
    integrals[of_squared_norm] += cell.volume * squared_norm(norm_, k);
  }
  integrals = parallel::sum(integrals);
  if (integrals[of_one] == 0)
    return {};
  return {.relative = integrals[of_error] / integrals[of_one],
          .absolute = integrals[of_error_in_form] / integrals[of_squared_norm]};
}

double ShortWaves::continuity(int degree) const {
  // Elements of degree p on cells of size h carry wave numbers up to about this times p / h: that is pi nodes
  // for each wavelength.
  constexpr double carried_wave_number = 2;
  // From here on the squared norm is k^2 to 1e-4. The quotient is then the modulus of a polynomial in 1 / k,
  // and is taken to be largest at an end: here, or in the limit, which the symbol gives.
  constexpr double asymptotic_wave_number = 100;
  // The ratio of successive samples.
  constexpr double step = 1.2;
  double largest = 0;
  for (const CellCoefficients& cell : cells_) {
    const double first = carried_wave_number * degree / cell.longest_edge;
    const double last = std::max(first, asymptotic_wave_number);
    const int n_steps = static_cast<int>(std::log(last / first) / std::log(step));
    for (int i = 0; i <= n_steps; ++i)
      largest = std::fmax(largest, wave_quotient(cell, norm_, first * std::pow(step, i)));
  }
  return parallel::max(largest);
}

} // namespace pinncheck::constants
