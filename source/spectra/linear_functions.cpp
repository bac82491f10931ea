#include "spectra/linear_functions.h"

#include "expression/calculus.h"
#include "fem/compiled_form.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::spectra {

LinearFunctions::LinearFunctions(const forms::VariationalProblem& problem, const constants::Linearization& at)
    : problem_(problem), at_(at), centre_(mesh::bounding_box_of(problem.coarse_mesh.input.nodes).centre()),
      diameter_(mesh::diameter(problem.coarse_mesh.input)) {
  for (int c = 0; c < problem.components(); ++c)
    blocks_.push_back({.first = c});
}

fem::ShapeValues LinearFunctions::shapes_at(mesh::MappedPoints points, int order) const {
  const int dim = points.dim;
  Jets jets = Jets::zero(dim, std::max(order, 1), dim + 1, points.size());
  for (int q = 0; q < points.size(); ++q) {
    jets.row(0)[q] = 1;
    for (int axis = 0; axis < dim; ++axis) {
      jets.row(1 + axis)[q] = (points.x[q][axis] - centre_[axis]) / diameter_;
      jets.row(1 + axis, 1 + axis)[q] = 1 / diameter_;
    }
  }
  const auto shared = std::make_shared<const Jets>(std::move(jets));
  fem::ShapeValues shapes{std::move(points), {}};
  for (const forms::Block& block : blocks_)
    shapes.blocks.push_back({block, index_of(block.first), dim + 1, shared});
  return shapes;
}

Table LinearFunctions::matrix(const forms::WeakForm& form) const {
  // Only zeros and signs are read from the result.
  const Quadrature& quadrature = gauss(3);
  const mesh::CoarseMesh& coarse_mesh = problem_.coarse_mesh;
  const fem::CompiledForm compiled(
      {.cells = form.cells, .boundary_faces = form.boundary_faces, .points = form.points}, blocks_,
      problem_.dim());
  fem::LocalIntegrals sums{.vectors = Table(1, size()), .matrix = Table(size(), size())};
  // What is not finite here is reported by the assembly in a space.
  const auto add = [&](const fem::CompiledIntegrand& integrand, mesh::MappedPoints points) {
    const fem::ShapeValues shapes = shapes_at(std::move(points), integrand.order());
    integrand.add_to(
        sums, shapes,
        at_.state ? at_.state(shapes.points, shapes.order())
                  : Jets::zero(problem_.dim(), shapes.order(), problem_.components(), shapes.points.size()));
  };
  const std::vector<mesh::Subcell> cells = at_.triangulation != nullptr
                                               ? at_.triangulation->active_cells()
                                               : parallel::locally_owned(mesh::all_coarse_cells(coarse_mesh));
  parallel::together([&] {
    for (const mesh::Subcell& cell : cells) {
      if (const fem::CompiledIntegrand& in_cell = compiled.on_cell(coarse_mesh, cell); !in_cell.is_zero())
        add(in_cell, mesh::mapped_quadrature(coarse_mesh, cell, quadrature));
      for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, cell))
        for (const fem::CompiledIntegrand* integrand : compiled.on_boundary_face(coarse_mesh, face))
          add(*integrand, mesh::mapped_quadrature(coarse_mesh, face, quadrature));
      for (const fem::CompiledForm::AtPoint& point : compiled.at_points())
        if (fem::holds(cell, point.at)) {
          mesh::MappedPoints at = mesh::mapped_point(coarse_mesh, cell, point.at.unit);
          at.JxW = {1};
          add(point.integrand, at);
        }
    }
  });
  std::ranges::copy(parallel::sum(std::vector(sums.matrix[0], sums.matrix[size()])), sums.matrix[0]);
  return sums.matrix;
}

Expr LinearFunctions::substituted(Expr expression, const std::vector<double>& coefficients) const {
  return substitute(expression, [&](const Symbol& symbol) {
    if (symbol.kind != Symbol::Kind::field)
      return Expr(symbol);
    Expr function = coefficients[index_of(symbol.index)];
    for (int axis = 0; axis < problem_.dim(); ++axis)
      function = function +
                 coefficients[index_of(symbol.index, axis)] / diameter_ * (coordinate(axis) - centre_[axis]);
    return total_derivative(function, in_own_cell(symbol).partial);
  });
}

} // namespace pinncheck::spectra
