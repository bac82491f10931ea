#include "proof/reconstruction/draft.h"

#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

/// Collective. Gives the pieces the coefficients that they have on rank 0.
void take_from_first_rank(std::vector<Polynomial>& pieces) {
  std::vector<double> entries;
  for (const Polynomial& piece : pieces)
    entries.insert(entries.end(), piece.coefficients[0], piece.coefficients[piece.coefficients.rows()]);
  entries = parallel::of_first_rank(std::move(entries));
  const double* next = entries.data();
  for (Polynomial& piece : pieces) {
    const int size = piece.coefficients.rows() * piece.coefficients.points();
    std::copy_n(next, size, piece.coefficients[0]);
    next += size;
  }
}

/// Collective. The ranks may have rounded differently.
Draft agreed(Draft draft) {
  if (parallel::ranks() > 1) {
    take_from_first_rank(draft.functions.pieces);
    take_from_first_rank(draft.flux.pulled_back.pieces);
    draft.flux.faces = parallel::of_first_rank(std::move(draft.flux.faces));
  }
  return draft;
}

/// The polynomial in space and time that has `in_space[k]` as its coefficient of the Legendre polynomial k in
/// time. It has `degree` in all its variables.
Polynomial with_time(const std::vector<Polynomial>& in_space, int degree) {
  const int n_functions = in_space[0].coefficients.rows();
  Polynomial result = zero_polynomial(in_space[0].dim + 1, degree, n_functions);
  for (int k = 0; k < count(in_space); ++k) {
    const Table coefficients = with_degree(in_space[k], degree).coefficients;
    for (int function = 0; function < n_functions; ++function)
      std::copy_n(coefficients[function], coefficients.points(),
                  result.coefficients[function] + k * coefficients.points());
  }
  return result;
}

/// The coefficients of a step's piece, one for each Legendre polynomial in time.
std::vector<Polynomial> time_coefficients(const evolution::Step& step, int cell) {
  const Polynomial& piece = step.pieces[cell];
  std::vector<Polynomial> coefficients;
  for (int k = 0; k <= step.time_degree(); ++k) {
    coefficients.push_back(zero_polynomial(piece.dim, piece.degree, step.n_components));
    std::copy(piece.coefficients[k * step.n_components], piece.coefficients[(k + 1) * step.n_components],
              coefficients.back().coefficients[0]);
  }
  return coefficients;
}

/// The same for the interpolant of fluxes that are given at the Gauss points of the step.
std::vector<Polynomial> time_coefficients(const std::vector<EquilibratedFlux>& fluxes, int cell) {
  const Quadrature& quadrature = gauss(count(fluxes));
  const Polynomial& first = fluxes[0].pulled_back.pieces[cell];
  const int n_entries = first.coefficients.rows() * first.coefficients.points();
  std::vector coefficients(fluxes.size(),
                           zero_polynomial(first.dim, first.degree, first.coefficients.rows()));
  for (int q = 0; q < count(fluxes); ++q) {
    const std::vector<double> basis = legendre(count(fluxes) - 1, 0, quadrature.nodes[q]);
    const double* values = fluxes[q].pulled_back.pieces[cell].coefficients[0];
    for (int k = 0; k < count(fluxes); ++k)
      for (int i = 0; i < n_entries; ++i)
        coefficients[k].coefficients[0][i] += (2 * k + 1) * quadrature.weights[q] * basis[k] * values[i];
  }
  return coefficients;
}

} // namespace

Draft draft_of(const DivergenceSystem& system, fem::PiecewisePolynomial functions, double eigenvalue) {
  EquilibratedFlux flux;
  parallel::together([&] { flux = equilibrate(system, functions, eigenvalue); });
  return agreed({std::move(functions), std::move(flux)});
}

Draft draft_of(const DivergenceSystem& system, const evolution::Step& step, double eigenvalue) {
  const std::vector<mesh::Subcell>& cells = step.mesh->cells;
  const int degree = std::max(step.pieces[0].degree, step.time_degree());
  std::vector<EquilibratedFlux> fluxes;
  parallel::together([&] {
    for (const double fraction : gauss(system.n_equations() > 0 ? step.time_degree() + 1 : 1).nodes) {
      const double time = step.span.at(fraction);
      fluxes.push_back(equilibrate(system, step.at(time, 1), eigenvalue, time));
    }
  });
  Draft draft{.functions = {cells, {}}, .flux = {.pulled_back = {cells, {}}, .faces = fluxes[0].faces}};
  for (int cell = 0; cell < count(cells); ++cell) {
    draft.functions.pieces.push_back(with_time(time_coefficients(step, cell), degree));
    const int flux_degree = std::max(degree, fluxes[0].pulled_back.pieces[cell].degree);
    draft.flux.pulled_back.pieces.push_back(with_time(time_coefficients(fluxes, cell), flux_degree));
  }
  return agreed(std::move(draft));
}

Draft frozen_at(Draft draft, double fraction) {
  for (fem::PiecewisePolynomial* polynomials : {&draft.functions, &draft.flux.pulled_back})
    for (Polynomial& piece : polynomials->pieces) {
      const std::vector<double> basis = legendre(piece.degree, 0, fraction);
      const int n_in_space = piece.coefficients.points() / (piece.degree + 1);
      for (int row = 0; row < piece.coefficients.rows(); ++row)
        for (int k = n_in_space; k < piece.coefficients.points(); ++k)
          piece.coefficients[row][k % n_in_space] +=
              basis[k / n_in_space] * std::exchange(piece.coefficients[row][k], 0);
    }
  return agreed(std::move(draft));
}

} // namespace pinncheck::proof
