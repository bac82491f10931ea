#include "fem/eliminated_fields.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {

void complete_eliminated(const forms::Formulation& formulation, PiecewisePolynomial& fields) {
  Exprs formulas;
  for (const auto& [component, formula] : formulation.form.eliminated)
    formulas.push_back(formula);
  if (formulas.empty())
    return;
  const Tape tape(formulas);
  const int order = field_order(formulas);
  parallel::for_each_together(count(fields.pieces), [&](int cell) {
    Polynomial& piece = fields.pieces[cell];
    const mesh::MappedPoints points = mesh::mapped_quadrature(
        formulation.coarse_mesh(), fields.active_cells[cell], gauss(piece.degree + 1), order);
    const Table found =
        interpolate(piece.dim, piece.degree, problem::evaluate(tape, points, fields.on(cell, points, order)))
            .coefficients;
    int row = 0;
    for (const auto& [component, formula] : formulation.form.eliminated)
      std::copy_n(found[row++], found.points(), piece.coefficients[component]);
  });
}

void raise_eliminated_amplitudes(const forms::Formulation& formulation, std::vector<double>& amplitudes) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  for (const auto& [component, formula] : formulation.form.eliminated) {
    Expr size;
    for (const Symbol& symbol : problem::field_symbols({formula}))
      size = size + call(Op::abs, problem::at_generic_state(derivative(expanded(formula), Expr(symbol)))) *
                        amplitudes[symbol.index] /
                        std::pow(mesh::diameter(coarse_mesh.input), count(symbol.partial));
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{}, gauss(1));
    amplitudes[component] = std::fmax(amplitudes[component], problem::evaluate(Tape({size}), centre)[0][0]);
  }
}

} // namespace pinncheck::fem
