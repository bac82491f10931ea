#include "fem/compiled_form.h"

#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::fem {
namespace {

/// Each cell integral with a condition doubles the number of sums that are compiled.
constexpr int max_cell_conditions = 4;

/// The blocks of a cell, and then those of its neighbour.
std::vector<forms::Block> blocks_of_cell_pair(const std::vector<forms::Block>& blocks) {
  std::vector<forms::Block> both = blocks;
  for (forms::Block block : blocks) {
    block.first += blocks.back().end();
    both.push_back(block);
  }
  return both;
}

} // namespace

CompiledForm::CompiledForm(const forms::WeakForm& form, const std::vector<forms::Block>& blocks, int dim) {
  const auto compile = [&](Expr integrand, const std::vector<forms::Block>& on_blocks) {
    CompiledIntegrand compiled(integrand, on_blocks, dim);
    order_ = std::max(order_, compiled.order());
    return compiled;
  };

  Exprs conditions;
  Exprs cell_sums{0.0};
  for (const forms::CellIntegral& integral : form.cells) {
    Exprs with_it;
    for (const Expr& sum : cell_sums)
      with_it.push_back(sum + integral.integrand);
    if (integral.only_where_positive) {
      conditions.push_back(*integral.only_where_positive);
      append(cell_sums, with_it);
    } else {
      cell_sums = with_it;
    }
    PINNCHECK_ASSERT(count(conditions) <= max_cell_conditions, "too many cell integrals have a condition");
  }
  cell_conditions_ = Tape(conditions);
  for (const Expr& sum : cell_sums)
    cells_.push_back(compile(sum, blocks));

  for (const forms::BoundaryIntegral& integral : form.boundary_faces) {
    PINNCHECK_ASSERT(std::ranges::is_sorted(integral.input_faces), "the faces of an integral must be sorted");
    boundary_faces_.push_back({compile(integral.integrand, blocks), integral.input_faces});
  }
  std::erase_if(boundary_faces_, [](const OnBoundary& integral) { return integral.integrand.is_zero(); });

  for (const forms::PointIntegral& integral : form.points)
    points_.push_back({compile(integral.integrand, blocks), integral.at});
  if (!form.interior_faces.empty()) {
    Expr sum;
    for (const forms::InteriorFaceIntegral& integral : form.interior_faces)
      sum = sum + integral.integrand;
    const forms::CellPairIntegrand pair = forms::on_cell_pair(sum, blocks.back().end());
    interior_faces_ = {compile(pair.integrand, blocks_of_cell_pair(blocks)), Tape(pair.neighbour_data)};
  }
}

const CompiledIntegrand& CompiledForm::on_cell(const mesh::CoarseMesh& coarse_mesh,
                                               const mesh::Subcell& cell) const {
  if (cell_conditions_.expressions().empty())
    return cells_.front();
  const Table values =
      problem::evaluate(cell_conditions_, mesh::mapped_quadrature(coarse_mesh, cell, gauss(2)));
  int subset = 0;
  for (int k = 0; k < values.rows(); ++k)
    if (*std::max_element(values[k], values[k] + values.points()) > 0)
      subset |= 1 << k;
  return cells_[subset];
}

std::vector<const CompiledIntegrand*> CompiledForm::on_boundary_face(const mesh::CoarseMesh& coarse_mesh,
                                                                     const mesh::Subface& face) const {
  std::vector<const CompiledIntegrand*> integrands;
  for (const OnBoundary& integral : boundary_faces_)
    if (std::ranges::binary_search(integral.input_faces, mesh::input_face_of(coarse_mesh, face)))
      integrands.push_back(&integral.integrand);
  return integrands;
}

} // namespace pinncheck::fem
