#include "fem/wall_balance.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::fem {

WallBalance wall_balance(const forms::Formulation& formulation, const PiecewisePolynomial& fields,
                         int component, double time) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const Exprs gradient{field(component, {0}), field(component, {1})};
  std::map<int, Tape> tapes_by_set;
  for (int set = 0; set < count(formulation.boundary.condition_sets); ++set)
    for (const forms::HigherOrderConditions& given : formulation.boundary.condition_sets[set].higher_order)
      if (given.component == component && given.tangential_derivative)
        tapes_by_set.emplace(set, Exprs{given.tangential_misfit(), call(Op::sqrt, dot(gradient, gradient))});
  WallBalance balance;
  double net_misfit = 0;
  for (int cell = 0; cell < count(fields.active_cells); ++cell)
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, fields.active_cells[cell])) {
      const auto tape = tapes_by_set.find(formulation.boundary.set_of(coarse_mesh, face));
      if (tape == tapes_by_set.end())
        continue;
      // The rule of the assembly, so that the error of quadrature counts once.
      const mesh::MappedPoints points = mesh::at_time(
          mesh::mapped_quadrature(coarse_mesh, face, gauss(fields.pieces[cell].degree + 2)), time);
      const Table values = problem::evaluate(tape->second, points, fields.on(cell, points, 1));
      const double misfit = std::inner_product(points.JxW.begin(), points.JxW.end(), values[0], 0.0);
      balance.defect += std::abs(misfit);
      balance.speed += std::inner_product(points.JxW.begin(), points.JxW.end(), values[1], 0.0);
      net_misfit += misfit;
    }
  const double defect = parallel::sum(balance.defect);
  return {.defect = defect,
          .speed = parallel::sum(balance.speed),
          .give = defect - std::abs(parallel::sum(net_misfit))};
}

std::string describe_imbalance(const forms::Formulation& formulation, int component, double defect) {
  return fmt::format(
      "no single-valued {} has the given derivative along the boundary. As much must flow out of "
      "each closed wall as flows in, and the flow through an open one must be the difference of "
      "the values at its ends. The data miss that by {:.3g}",
      component_name(component, formulation.fields()), defect);
}

} // namespace pinncheck::fem
