#include "evolution/stage_residual.h"

#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <algorithm>

namespace pinncheck::evolution {

StageResidual::Integrand::Integrand(Expr integrand) : terms(forms::test_terms(integrand)) {
  Exprs fixed;
  Exprs rows;
  for (const forms::TestTerm& term : terms)
    rows.push_back(extract_fixed_terms(term.factor, uses::field | uses::time, fixed));
  PINNCHECK_ASSERT(field_order(rows) <= 1, "the shape functions have first derivatives only");
  fixed_terms = Tape(fixed);
  factors = Tape(rows);
}

StageResidual::StageResidual(const forms::WeakForm& form, const fem::Discretization& discretization)
    : dim_(discretization.problem().dim()), dofs_per_cell_(discretization.space().dofs_per_cell()),
      elements_(discretization.space().elements), sites_(discretization.space().n_owned_cells) {
  PINNCHECK_ASSERT(form.interior_faces.empty(), "a site has the DoFs of one cell");
  for (int b = 0; b < count(elements_); ++b)
    block_of_component_.insert(block_of_component_.end(), elements_[b].block.size, b);
  integrands_.push_back(std::make_unique<const Integrand>(forms::unconditional_integrand(form)));
  for (const forms::BoundaryIntegral& integral : form.boundary_faces)
    integrands_.push_back(std::make_unique<const Integrand>(integral.integrand));

  const mesh::CoarseMesh& coarse_mesh = discretization.problem().coarse_mesh;
  const fem::ShapeTables& tables = discretization.shape_tables();
  parallel::for_each_together(count(sites_), [&](int cell) {
    sites_[cell].push_back(make_site(*integrands_[0], tables.on_cell(cell)));
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, discretization.space().cells[cell]))
      for (int k = 0; k < count(form.boundary_faces); ++k)
        if (!integrands_[1 + k]->terms.empty() &&
            std::ranges::binary_search(form.boundary_faces[k].input_faces,
                                       mesh::input_face_of(coarse_mesh, face)))
          sites_[cell].push_back(make_site(*integrands_[1 + k], tables.on_face(cell, face.face)));
  });
}

StageResidual::Site StageResidual::make_site(const Integrand& integrand, const fem::ShapeValues& shapes) {
  Site site{.integrand = &integrand,
            .weights = shapes.points.JxW,
            .fixed_terms = problem::evaluate(integrand.fixed_terms, shapes.points)};
  for (const fem::BlockShapes& block : shapes.blocks) {
    const auto alike = std::ranges::find(shapes.blocks, block.jets, &fem::BlockShapes::jets);
    if (&*alike != &block) {
      site.shapes.push_back(site.shapes[alike - shapes.blocks.begin()]);
      continue;
    }
    const Table& jets = block.jets->table;
    const auto table = std::make_shared<Table>(block.n_dofs, jets.rows() / block.n_dofs * jets.points());
    std::copy(jets[0], jets[jets.rows()], (*table)[0]);
    site.shapes.push_back(table);
  }
  return site;
}

// The tape runs once, on the points of one stage after those of the other.
void StageResidual::add_integral(int cell, const Site& site, const StageValues& stages, Table& sums) const {
  const int n_stages = count(stages.times);
  const int n_points = count(site.weights);
  const int n_components = count(block_of_component_);
  const auto first_column = [&](int component, const Partial& partial) {
    const int in_block = component - elements_[block_of_component_[component]].block.first;
    return (in_block * (1 + dim_) + partial_position(dim_, partial)) * n_points;
  };

  // For each block: a row for each order and stage, with its values in the layout of its shape functions.
  std::vector<Table> values;
  for (int b = 0; b < count(elements_); ++b) {
    Table dofs(count(stages.derivatives) * n_stages, elements_[b].n_dofs);
    for (int row = 0; row < dofs.rows(); ++row)
      std::copy_n(stages.derivatives[row / n_stages][row % n_stages] + cell * dofs_per_cell_ +
                      elements_[b].first_dof,
                  dofs.points(), dofs[row]);
    values.push_back(times(dofs, *site.shapes[b]));
  }
  const Table factors =
      site.integrand->factors.run<double>(n_stages * n_points, [&](const Symbol& symbol, double* row) {
        for (int stage = 0; stage < n_stages; ++stage) {
          double* out = row + stage * n_points;
          if (symbol.kind == Symbol::Kind::time) {
            std::fill_n(out, n_points, stages.times[stage]);
          } else if (symbol.index < 0) {
            std::copy_n(site.fixed_terms[placeholder_index(symbol.index)], n_points, out);
          } else {
            const int component = symbol.index % n_components;
            const double* of_block =
                values[block_of_component_[component]][symbol.index / n_components * n_stages + stage];
            std::copy_n(of_block + first_column(component, symbol.partial), n_points, out);
          }
        }
      });

  const std::vector<forms::TestTerm>& terms = site.integrand->terms;
  for (int b = 0; b < count(elements_); ++b) {
    Table weighted(n_stages, site.shapes[b]->points());
    for (int k = 0; k < count(terms); ++k) {
      if (block_of_component_[terms[k].component] != b)
        continue;
      const int first = first_column(terms[k].component, terms[k].partial);
      for (int stage = 0; stage < n_stages; ++stage)
        for (int q = 0; q < n_points; ++q)
          weighted[stage][first + q] = site.weights[q] * factors[k][stage * n_points + q];
    }
    const Table integrals = times_transposed(weighted, *site.shapes[b]);
    for (int stage = 0; stage < n_stages; ++stage)
      for (int i = 0; i < integrals.points(); ++i)
        sums[stage][cell * dofs_per_cell_ + elements_[b].first_dof + i] += integrals[stage][i];
  }
}

Table StageResidual::operator()(const StageValues& stages) const {
  Table sums(count(stages.times), count(sites_) * dofs_per_cell_);
  parallel::for_each_together(count(sites_), [&](int cell) {
    for (const Site& site : sites_[cell])
      add_integral(cell, site, stages, sums);
  });
  return sums;
}

} // namespace pinncheck::evolution
