#pragma once

#include "fixtures.h"

#include <numeric>

namespace pinncheck::testing {

/// A problem on a shape, which is named `s`. `more` holds further tables.
inline forms::Formulation on_shape(const std::string& shape, const std::string& text,
                                   const std::string& more = "") {
  return forms::load_formulation(
      io::parse_problem_file(text + more + "\n[geometry]\ns = '" + shape + "'", "test.toml"));
}

/// A formula as a problem file would give it for a network's output.
inline problem::Ansatz typed_formula(const forms::Formulation& formulation, const std::string& text) {
  Scope scope(formulation.problem.vocabulary);
  return {.dim = formulation.dim(),
          .components = problem::read_tensor(scope, {text, "test"}, {}, 0, "it"),
          .name = "formula"};
}

/// The integral of an expression in the coordinates, by Gauss quadrature on each of the cells or faces.
inline double integral_of(const forms::Formulation& formulation, const std::string& text,
                          const mesh::CellsOrFaces& pieces) {
  const Tape tape(Scope(formulation.problem.vocabulary).expression({text, ""}).entries);
  double sum = 0;
  for (const mesh::CellOrFace& piece : pieces) {
    const mesh::MappedPoints at =
        mesh::mapped_quadrature(formulation.coarse_mesh(), piece, gauss(formulation.dim() == 3 ? 6 : 9));
    const Table values = problem::evaluate(tape, at);
    sum += std::inner_product(at.JxW.begin(), at.JxW.end(), values[0], 0.0);
  }
  return sum;
}

} // namespace pinncheck::testing
