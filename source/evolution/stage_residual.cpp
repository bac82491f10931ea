#include "evolution/stage_residual.h"

#include "expression/calculus.h"
#include "fem/interior_faces.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::evolution {

StageResidual::Integrand::Integrand(Expr integrand, int n_components) {
  const forms::CellPairIntegrand pair = forms::on_cell_pair(integrand, n_components);
  terms = forms::test_terms(pair.integrand);
  Exprs fixed;
  Exprs rows;
  for (const forms::TestTerm& term : terms) {
    rows.push_back(extract_fixed_terms(term.factor, uses::field | uses::time, fixed));
    order = std::max({order, count(term.partial), field_order({term.factor})});
  }
  fixed_terms = Tape(fixed);
  neighbour_data = Tape(pair.neighbour_data);
  factors = Tape(rows);
}

StageResidual::StageResidual(const forms::WeakForm& form, const fem::Discretization& discretization)
    : dim_(discretization.problem().dim()), dofs_per_cell_(discretization.space().dofs_per_cell()),
      elements_(discretization.space().elements), sites_(discretization.space().n_owned_cells),
      gathers_(!form.interior_faces.empty() && parallel::ranks() > 1) {
  const fem::Space& space = discretization.space();
  for (int b = 0; b < count(elements_); ++b)
    block_of_component_.insert(block_of_component_.end(), elements_[b].block.size, b);
  const fem::ActiveCellIndex index(gathers_ ? parallel::gather(space.owned_cells()) : space.cells);
  for (const mesh::Subcell& cell : space.cells)
    places_.push_back(index.at(cell));

  const Integrand& in_cells = add_integrand(forms::unconditional_integrand(form));
  std::vector<const Integrand*> on_boundary;
  for (const forms::BoundaryIntegral& integral : form.boundary_faces)
    on_boundary.push_back(&add_integrand(integral.integrand));
  std::vector<const Integrand*> at_points;
  for (const forms::PointIntegral& integral : form.points)
    at_points.push_back(&add_integrand(integral.integrand));
  Expr between_cells;
  for (const forms::InteriorFaceIntegral& integral : form.interior_faces)
    between_cells = between_cells + integral.integrand;
  const Integrand& on_faces = add_integrand(between_cells);
  std::vector<std::vector<fem::InteriorFace>> faces_of_cell(sites_.size());
  for (const fem::InteriorFace& face : space.interior_faces)
    faces_of_cell[face.cell].push_back(face);

  const mesh::CoarseMesh& coarse_mesh = discretization.problem().coarse_mesh;
  std::optional<fem::ShapeTables> second_order;
  if (!form.interior_faces.empty())
    second_order.emplace(discretization.shape_tables(2));
  const auto tables_of = [&](const Integrand& integrand) -> const fem::ShapeTables& {
    return integrand.order == 1 ? discretization.shape_tables() : second_order.value();
  };
  parallel::for_each_together(count(sites_), [&](int cell) {
    std::vector<Site>& sites = sites_[cell];
    sites.push_back(make_site(in_cells, {places_[cell]}, tables_of(in_cells).on_cell(cell)));
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, space.cells[cell]))
      for (int k = 0; k < count(on_boundary); ++k)
        if (!on_boundary[k]->terms.empty() &&
            std::ranges::binary_search(form.boundary_faces[k].input_faces,
                                       mesh::input_face_of(coarse_mesh, face)))
          sites.push_back(make_site(*on_boundary[k], {places_[cell]},
                                    tables_of(*on_boundary[k]).on_face(cell, face.face)));
    for (int k = 0; k < count(at_points); ++k)
      if (fem::holds(space.cells[cell], form.points[k].at))
        sites.push_back(make_site(*at_points[k], {places_[cell]},
                                  tables_of(*at_points[k]).at_point(cell, form.points[k].at)));
    for (const fem::InteriorFace& face : faces_of_cell[cell])
      sites.push_back(make_face_site(on_faces, face, tables_of(on_faces)));
  });
}

const StageResidual::Integrand& StageResidual::add_integrand(Expr integrand) {
  return *integrands_.emplace_back(std::make_unique<const Integrand>(integrand, count(block_of_component_)));
}

StageResidual::Site StageResidual::make_site(const Integrand& integrand, std::vector<int> cells,
                                             const fem::ShapeValues& shapes) {
  Site site{.integrand = &integrand,
            .cells = std::move(cells),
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

StageResidual::Site StageResidual::make_face_site(const Integrand& integrand, const fem::InteriorFace& face,
                                                  const fem::ShapeTables& tables) const {
  const int n = count(block_of_component_);
  const auto without_state = [&](const fem::ShapeValues& shapes) {
    return fem::LocalValues{shapes, Jets::zero(dim_, 0, n, shapes.points.size())};
  };
  const fem::LocalValues neighbour = without_state(tables.in_neighbour(face));
  const Table data = problem::evaluate(integrand.neighbour_data, neighbour.shapes.points);
  const fem::LocalValues both =
      fem::join_across_face(without_state(tables.on_face(face.cell, face.face)), neighbour, data);
  Site site = make_site(integrand, {places_[face.cell], places_[face.neighbour]}, both.shapes);
  site.neighbour_data = data;
  for (int k = 0; k < data.rows(); ++k)
    std::copy_n(both.state.row(forms::pair_component(forms::Side::neighbour_data, k, n)), data.points(),
                site.neighbour_data[k]);
  return site;
}

// The tape runs once, on the points of one stage after those of the other.
Table StageResidual::integrate(const Site& site, const StageValues& stages) const {
  const int n_stages = count(stages.times);
  const int n_points = count(site.weights);
  const int n_components = count(block_of_component_);
  const int n_blocks = count(elements_);
  const int n_partials = count_partials(dim_, site.integrand->order);
  // Both are for a component of the pair of cells, with its rates.
  const auto block_of = [&](int pair_component) {
    const auto [side, index] = forms::side_and_index(pair_component, n_components);
    return static_cast<int>(side) * n_blocks + block_of_component_[index % n_components];
  };
  const auto first_column = [&](int pair_component, const Partial& partial) {
    const int component = forms::side_and_index(pair_component, n_components).second % n_components;
    const int in_block = component - elements_[block_of_component_[component]].block.first;
    return (in_block * n_partials + partial_position(dim_, partial)) * n_points;
  };

  // For each block: a row for each order and stage, with its values in the layout of its shape functions.
  std::vector<Table> values;
  for (int b = 0; b < count(site.shapes); ++b) {
    const fem::BlockElement& element = elements_[b % n_blocks];
    Table dofs(count(stages.derivatives) * n_stages, element.n_dofs);
    for (int row = 0; row < dofs.rows(); ++row)
      std::copy_n(stages.derivatives[row / n_stages][row % n_stages] +
                      site.cells[b / n_blocks] * dofs_per_cell_ + element.first_dof,
                  dofs.points(), dofs[row]);
    values.push_back(times(dofs, *site.shapes[b]));
  }
  const auto values_of = [&](const Symbol& symbol, int stage) -> const double* {
    if (symbol.index < 0)
      return site.fixed_terms[placeholder_index(symbol.index)];
    const auto [side, index] = forms::side_and_index(symbol.index, n_components);
    if (side == forms::Side::neighbour_data)
      return site.neighbour_data[index];
    return values[block_of(symbol.index)][index / n_components * n_stages + stage] +
           first_column(symbol.index, symbol.partial);
  };
  const Table factors =
      site.integrand->factors.run<double>(n_stages * n_points, [&](const Symbol& symbol, double* row) {
        for (int stage = 0; stage < n_stages; ++stage) {
          if (symbol.kind == Symbol::Kind::time)
            std::fill_n(row + stage * n_points, n_points, stages.times[stage]);
          else
            std::copy_n(values_of(symbol, stage), n_points, row + stage * n_points);
        }
      });

  const std::vector<forms::TestTerm>& terms = site.integrand->terms;
  Table result(n_stages, count(site.cells) * dofs_per_cell_);
  for (int b = 0; b < count(site.shapes); ++b) {
    Table weighted(n_stages, site.shapes[b]->points());
    for (int k = 0; k < count(terms); ++k) {
      if (block_of(terms[k].component) != b)
        continue;
      const int first = first_column(terms[k].component, terms[k].partial);
      for (int stage = 0; stage < n_stages; ++stage)
        for (int q = 0; q < n_points; ++q)
          weighted[stage][first + q] = site.weights[q] * factors[k][stage * n_points + q];
    }
    const Table integrals = times_transposed(weighted, *site.shapes[b]);
    for (int stage = 0; stage < n_stages; ++stage)
      std::copy_n(integrals[stage], integrals.points(),
                  result[stage] + b / n_blocks * dofs_per_cell_ + elements_[b % n_blocks].first_dof);
  }
  return result;
}

// A site may add to a neighbour, so the threads only integrate.
Table StageResidual::sum_over_sites(const StageValues& stages) const {
  std::vector<std::vector<Table>> integrals(sites_.size());
  parallel::for_each_together(count(sites_), [&](int cell) {
    for (const Site& site : sites_[cell])
      integrals[cell].push_back(integrate(site, stages));
  });
  Table sums(count(stages.times), stages.derivatives[0].points());
  for (int cell = 0; cell < count(sites_); ++cell)
    for (int k = 0; k < count(sites_[cell]); ++k)
      for (int stage = 0; stage < sums.rows(); ++stage) {
        const double* integral = integrals[cell][k][stage];
        for (const int place : sites_[cell][k].cells) {
          double* sum = sums[stage] + place * dofs_per_cell_;
          std::transform(sum, sum + dofs_per_cell_, integral, sum, std::plus());
          integral += dofs_per_cell_;
        }
      }
  return sums;
}

Table StageResidual::operator()(const StageValues& stages) const {
  if (!gathers_)
    return sum_over_sites(stages);
  StageValues all{.times = stages.times, .derivatives = {}};
  for (const Table& own : stages.derivatives) {
    Table& table = all.derivatives.emplace_back();
    for (int stage = 0; stage < own.rows(); ++stage) {
      const std::vector<double> row = parallel::gather(std::vector(own[stage], own[stage + 1]));
      if (stage == 0)
        table = Table(own.rows(), count(row));
      std::ranges::copy(row, table[stage]);
    }
  }
  Table sums = sum_over_sites(all);
  std::ranges::copy(parallel::sum(std::vector(sums[0], sums[sums.rows()])), sums[0]);
  return columns_of(sums, sites_.empty() ? 0 : places_[0] * dofs_per_cell_, count(sites_) * dofs_per_cell_);
}

} // namespace pinncheck::evolution
