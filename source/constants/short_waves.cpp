#include "constants/short_waves.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::constants {
namespace {

/// Elements of degree p on cells of size h carry wave numbers up to about this times p / h.
constexpr double carried_waves = 2;

std::vector<int> components_with_flux(const forms::DivergenceForm& form) {
  std::vector<int> components;
  for (int c = 0; c < form.components(); ++c)
    if (form.roles[c] != forms::Role::multiplier)
      components.push_back(c);
  return components;
}

/// The relative error of elements of degree p in the eigenvalue k^2, to leading order in k h:
/// (p! / (2p)!)^2 (k h)^(2p) / (2p + 1). For p = 1 that is the familiar (k h)^2 / 12.
double eigenvalue_error(double kh, int degree) {
  double factor = 1;
  for (int i = degree + 1; i <= 2 * degree; ++i)
    factor *= kh / i;
  return std::min(1.0, factor * factor / (2 * degree + 1));
}

} // namespace

ShortWaves::ShortWaves(const forms::Formulation& formulation, EnergyNorm norm,
                       const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state)
    : norm_(norm), leaves_(active_cells.size()) {
  read_inside(formulation, active_cells, state);
  read_boundary(formulation, active_cells, state);
  double least = HUGE_VAL;
  bool has_source = false;
  bool has_sink = false;
  for (const Leaf& leaf : leaves_) {
    least = std::min(least, leaf.c[0]);
    has_other_sources_ = has_other_sources_ || leaf.b > 0 || leaf.beta[0] < 0;
    has_source = has_source || leaf.c[0] < 0 || leaf.beta[0] < 0;
    has_sink = has_sink || leaf.c[1] > 0 || leaf.beta[1] > 0;
  }
  has_other_sources_ = parallel::any(has_other_sources_);
  least_reaction_ = -parallel::max(-least);
  only_absorbs_ = parallel::any(has_sink) && !parallel::any(has_source);
}

void ShortWaves::read_inside(const forms::Formulation& formulation,
                             const std::vector<mesh::Subcell>& active_cells,
                             const fem::FieldFunction& state) {
  const forms::DivergenceForm& form = formulation.form;
  const int dim = formulation.dim();
  const std::vector<int> components = components_with_flux(form);
  // For each component: c, the square of b, and a along each axis.
  Exprs rows;
  for (const int c : components) {
    Exprs advection;
    for (const int k : components)
      for (int axis = 0; axis < dim; ++axis)
        append(advection,
               {derivative(form.source[c], field(k, {axis})), derivative(form.flux[c][axis], field(k))});
    append(rows, {derivative(form.source[c], field(c)), dot(advection, advection)});
    for (int axis = 0; axis < dim; ++axis)
      rows.push_back(derivative(form.flux[c][axis], field(c, {axis})));
  }
  const Tape tape(rows);
  parallel::for_each_together(count(active_cells), [&](int i) {
    const mesh::MappedPoints at =
        mesh::mapped_quadrature(formulation.coarse_mesh(), active_cells[i], gauss(2));
    const Table values = problem::evaluate(tape, at, state ? state(at, 1) : Jets{});
    Leaf& leaf = leaves_[i];
    leaf.size = at.longest_edge;
    for (int k = 0; k < dim * at.size(); ++k) {
      Point edge;
      for (int axis = 0; axis < dim; ++axis)
        edge[axis] = at.mapping.row(axis, 1 + k % dim)[k / dim];
      leaf.edges.push_back(active_cells[i].size * length(edge));
    }
    leaf.volume = std::accumulate(at.JxW.begin(), at.JxW.end(), 0.0);
    for (int first = 0; first < values.rows(); first += 2 + dim)
      for (int q = 0; q < at.size(); ++q) {
        const double c = values[first][q];
        leaf.c = {std::fmin(leaf.c[0], c), std::fmax(leaf.c[1], c)};
        leaf.b = std::fmax(leaf.b, std::sqrt(values[first + 1][q]));
        for (int axis = 0; axis < dim; ++axis) {
          const double a = values[first + 2 + axis][q];
          leaf.a = std::fmax(leaf.a, a);
          // A curl does not see the derivative of a component along itself.
          if (a > 0 && -c / a > leaf.squared_wave_number) {
            leaf.squared_wave_number = -c / a;
            leaf.gain = -c;
          }
        }
      }
  });
}

void ShortWaves::read_boundary(const forms::Formulation& formulation,
                               const std::vector<mesh::Subcell>& active_cells,
                               const fem::FieldFunction& state) {
  std::vector<Tape> tapes;
  for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets) {
    Exprs betas;
    for (int c = 0; c < count(rule.flux); ++c)
      if (formulation.form.roles[c] == forms::Role::primal)
        betas.push_back(-derivative(rule.flux[c], field(c)));
    tapes.emplace_back(betas);
  }
  parallel::for_each_together(count(active_cells), [&](int i) {
    for (const mesh::Subface& side : mesh::boundary_faces(formulation.coarse_mesh(), active_cells[i])) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(formulation.coarse_mesh(), side, gauss(2));
      const Table values =
          problem::evaluate(tapes[formulation.boundary.set_of(formulation.coarse_mesh(), side)], at,
                            state ? state(at, 1) : Jets{});
      std::array<double, 2>& beta = leaves_[i].beta;
      for (int k = 0; k < values.rows() * at.size(); ++k)
        beta = {std::fmin(beta[0], values[0][k]), std::fmax(beta[1], values[0][k])};
    }
  });
}

double ShortWaves::squared_norm(double wave_number) const {
  return (norm_ == EnergyNorm::l2 ? 0 : wave_number * wave_number) + (norm_ == EnergyNorm::h1_semi ? 0 : 1);
}

ShortWaves::Dispersion ShortWaves::dispersion(int degree) const {
  // A standing wave fills the part of the domain in which it can live, so the leaves count by their volume.
  std::vector<double> sums(4);
  for (const Leaf& leaf : leaves_) {
    if (leaf.squared_wave_number == 0)
      continue;
    const double k = std::sqrt(leaf.squared_wave_number);
    // A wave along an edge errs most, so the mean over the edges is more than a wave of any direction gets.
    double error = 0;
    for (const double edge : leaf.edges)
      error += eigenvalue_error(k * edge, degree) / count(leaf.edges);
    sums[0] += leaf.volume * error;
    sums[1] += leaf.volume;
    sums[2] += leaf.volume * error * leaf.gain;
    sums[3] += leaf.volume * squared_norm(k);
  }
  sums = parallel::sum(sums);
  if (sums[1] == 0)
    return {};
  return {sums[0] / sums[1], sums[2] / sums[3]};
}

double ShortWaves::continuity(int degree) const {
  constexpr double step = 1.2;
  double largest = 0;
  for (const Leaf& leaf : leaves_) {
    // The quotient is monotone beyond the last of the wave numbers at which two of its terms balance.
    const double first = carried_waves * degree / leaf.size;
    const double last = std::max(first, 100.0);
    const int steps = static_cast<int>(std::log(last / first) / std::log(step));
    for (int i = 0; i <= steps; ++i) {
      const double k = first * std::pow(step, i);
      for (const int end : {0, 1}) {
        // On the boundary the wave is exp(-k x), whose value there squared is 2 k times its squared norm.
        const double real = leaf.a * k * k + leaf.c.at(end) + 2 * k * leaf.beta.at(end);
        largest = std::fmax(largest, std::hypot(real, leaf.b * k) / squared_norm(k));
      }
    }
  }
  return parallel::max(largest);
}

} // namespace pinncheck::constants
