#include "fem/form_assembly.h"

#include "fem/interior_faces.h"
#include "fem/piecewise.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <mutex>
#include <numeric>

namespace pinncheck::fem {
namespace {

/// Its `on_` methods may be called from several threads.
class LocalIntegrator {
public:
  LocalIntegrator(const mesh::CoarseMesh& coarse_mesh, const Space& space, const TablesByOrder& tables,
                  const FormAssembly& assembly)
      : coarse_mesh_(coarse_mesh), space_(space), tables_(tables), assembly_(assembly) {}

  [[nodiscard]] int n_vectors() const { return assembly_.direction ? 2 : 1; }

  /// Over a cell and its faces on the boundary.
  LocalIntegrals on_cell(int cell) {
    LocalIntegrals sums = zeros(space_.dofs_per_cell());
    const CompiledIntegrand& in_cell = assembly_.form.on_cell(coarse_mesh_, space_.cells[cell]);
    const ShapeTables& tables = tables_.of(in_cell);
    if (!in_cell.is_zero())
      add(in_cell,
          with_state(cell, assembly_.with_matrix ? tables.on_cell(cell) : tables.on_cell_for_vectors(cell)),
          sums);
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh_, space_.cells[cell]))
      for (const CompiledIntegrand* integrand : assembly_.form.on_boundary_face(coarse_mesh_, face))
        add(*integrand, with_state(cell, tables_.of(*integrand).on_face(cell, face.face)), sums);
    if (assembly_.collocation != nullptr)
      sums = assembly_.collocation->moments(cell, sums);
    else
      for (const CompiledForm::AtPoint& point : assembly_.form.at_points())
        if (holds(space_.cells[cell], point.at))
          add_point(cell, point, sums);
    multiply_by_direction({cell}, sums);
    return sums;
  }

  /// For one of the `CollocationRows::couplings`.
  LocalIntegrals on_coupling(const InteriorFace& coupling) {
    const CollocationRows& rows = *assembly_.collocation;
    const int index = static_cast<int>(&coupling - space_.interior_faces.data());
    const int condition = index - rows.n_inner_nodes();
    LocalIntegrals pair = zeros(2 * space_.dofs_per_cell());
    if (condition < 0) {
      const ShapeTables& tables = tables_.highest_order;
      rows.set_continuity(index, with_state(coupling.cell, tables.on_face(coupling.cell, coupling.face)),
                          with_state(coupling.neighbour, tables.in_neighbour(coupling)), pair);
    } else if (!assembly_.form.at_points().empty()) {
      LocalIntegrals at_point = zeros(space_.dofs_per_cell());
      add_point(coupling.neighbour, assembly_.form.at_points().at(condition), at_point);
      rows.set_side_condition(condition, at_point, pair);
    }
    multiply_by_direction({coupling.cell, coupling.neighbour}, pair);
    return pair;
  }

  LocalIntegrals on_interior_face(const InteriorFace& face) {
    const CompiledForm::OnInteriorFaces& form = assembly_.form.on_interior_faces().value();
    const ShapeTables& tables = tables_.of(form.integrand);
    const LocalValues neighbour = with_state(face.neighbour, tables.in_neighbour(face));
    const LocalValues both =
        join_across_face(with_state(face.cell, tables.on_face(face.cell, face.face)), neighbour,
                         problem::evaluate(form.neighbour_data, neighbour.shapes.points));
    LocalIntegrals sums = zeros(2 * space_.dofs_per_cell());
    add(form.integrand, both, sums);
    multiply_by_direction({face.cell, face.neighbour}, sums);
    return sums;
  }

  /// Collective.
  void throw_if_not_finite() const {
    const std::vector<Point> points =
        parallel::gather(not_finite_at_ ? std::vector{*not_finite_at_} : std::vector<Point>());
    if (!points.empty())
      throw NotFinite(fmt::format("an equation or a condition gives NaN or infinity at {}",
                                  describe(points.front(), coarse_mesh_.dim())));
  }

private:
  [[nodiscard]] LocalIntegrals zeros(int n_dofs) const {
    return {.vectors = Table(n_vectors(), n_dofs),
            .matrix = Table(assembly_.with_matrix ? n_dofs : 0, n_dofs)};
  }

  [[nodiscard]] LocalValues with_state(int cell, ShapeValues shapes) const {
    Jets state = assembly_.state(cell, shapes);
    return {std::move(shapes), std::move(state)};
  }

  void add_point(int cell, const CompiledForm::AtPoint& point, LocalIntegrals& sums) {
    add(point.integrand, with_state(cell, tables_.of(point.integrand).at_point(cell, point.at)), sums);
  }

  void add(const CompiledIntegrand& integrand, const LocalValues& values, LocalIntegrals& sums) {
    const std::optional<Point> point = integrand.add_to(sums, values.shapes, values.state);
    if (!point)
      return;
    // The lowest point is kept, so that the message does not depend on the threads.
    const std::lock_guard lock(mutex_);
    not_finite_at_ = std::min(not_finite_at_.value_or(*point), *point);
  }

  /// Fills in the second vector of `sums`, whose DoFs are those of `cells`, if that is wanted.
  void multiply_by_direction(std::initializer_list<int> cells, LocalIntegrals& sums) const {
    if (!assembly_.direction)
      return;
    const int n = space_.dofs_per_cell();
    for (int i = 0; i < sums.matrix.rows(); ++i) {
      const double* entries = sums.matrix[i];
      for (const int cell : cells) {
        sums.vectors[1][i] += std::inner_product(entries, entries + n, (*assembly_.direction)[cell], 0.0);
        entries += n;
      }
    }
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const Space& space_;
  const TablesByOrder& tables_;
  const FormAssembly& assembly_;
  std::mutex mutex_;
  std::optional<Point> not_finite_at_;
};

} // namespace

Assembled assemble_form(const mesh::CoarseMesh& coarse_mesh, const Assembler& assembler,
                        const TablesByOrder& tables, const FormAssembly& assembly) {
  PINNCHECK_ASSERT(assembly.with_matrix || !assembly.direction, "a directional derivative needs the matrix");
  LocalIntegrator integrator(coarse_mesh, assembler.space(), tables, assembly);
  AssemblyTask task{.n_vectors = integrator.n_vectors(),
                    .with_matrix = assembly.with_matrix,
                    .on_cell = [&](int cell) { return integrator.on_cell(cell); }};
  if (assembly.collocation != nullptr)
    task.on_interior_face = [&](const InteriorFace& coupling) { return integrator.on_coupling(coupling); };
  else if (assembly.form.on_interior_faces())
    task.on_interior_face = [&](const InteriorFace& face) { return integrator.on_interior_face(face); };
  Assembled result = assembler.assemble(task);
  integrator.throw_if_not_finite();
  return result;
}

} // namespace pinncheck::fem
