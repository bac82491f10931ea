#include "fem/triangulation.h"

#include "numerics/quadrature.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <deal.II/base/quadrature_lib.h>
#include <deal.II/distributed/shared_tria.h>
#include <deal.II/distributed/tria.h>
#include <deal.II/dofs/dof_handler.h>
#include <deal.II/dofs/dof_tools.h>
#include <deal.II/fe/fe_nedelec.h>
#include <deal.II/fe/fe_nedelec_sz.h>
#include <deal.II/fe/fe_q.h>
#include <deal.II/fe/fe_system.h>
#include <deal.II/fe/fe_tools.h>
#include <deal.II/fe/fe_values.h>
#include <deal.II/lac/affine_constraints.h>

namespace pinncheck::fem {

/// The part of a forest whose type depends on the dimension.
class Triangulation::Trees {
public:
  virtual ~Trees() = default;
  [[nodiscard]] virtual std::vector<mesh::Subcell> active_cells() const = 0;
  virtual void refine(const std::vector<bool>& marked) = 0;
  virtual void rebalance() = 0;
  [[nodiscard]] virtual Space space(const std::vector<forms::Block>& blocks, int degree) const = 0;
};

namespace {

template <int Dim>
using Element = std::shared_ptr<const dealii::FiniteElement<Dim>>;

/// In 3D, FE_Nedelec is not conforming on faces of non-standard orientation.
template <int Dim>
Element<Dim> make_element(forms::Role role, int degree) {
  if constexpr (Dim == 2)
    if (role == forms::Role::edge)
      return std::make_shared<dealii::FE_Nedelec<Dim>>(degree - 1);
  if constexpr (Dim == 3)
    if (role == forms::Role::edge)
      return std::make_shared<dealii::FE_NedelecSZ<Dim>>(degree - 1);
  return std::make_shared<dealii::FE_Q<Dim>>(degree);
}

/// For each of our shape functions, deal.II's number of it.
template <int Dim>
std::vector<unsigned> shape_order(const dealii::FiniteElement<Dim>& element, forms::Role role) {
  if (role != forms::Role::edge)
    return dealii::FETools::lexicographic_to_hierarchic_numbering<Dim>(element.degree);
  std::vector<unsigned> order(element.n_dofs_per_cell());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

template <int Dim>
Polynomial reference_basis(const dealii::FiniteElement<Dim>& element, forms::Role role, int degree) {
  const dealii::QGauss<Dim> points(degree + 1);
  const std::vector<unsigned> order = shape_order(element, role);
  const int size = static_cast<int>(element.n_components());
  Table values(count(order) * size, count(points));
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < values.points(); ++q)
      values[row][q] = element.shape_value_component(order[row / size], points.point(q), row % size);
  return interpolate(Dim, degree, values);
}

/// FE_NedelecSZ orients its functions by the numbers of each cell's vertices, and exists on real cells only.
template <int Dim>
Polynomial pulled_back_basis(const dealii::FiniteElement<Dim>& element, int degree,
                             const typename dealii::Triangulation<Dim>::cell_iterator& cell) {
  const dealii::QGauss<Dim> points(degree + 1);
  dealii::FEValues<Dim> shapes(element, points, dealii::update_values | dealii::update_jacobians);
  shapes.reinit(cell);
  Table values(static_cast<int>(element.n_dofs_per_cell()) * Dim, count(points));
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < values.points(); ++q)
      for (int i = 0; i < Dim; ++i)
        values[row][q] += shapes.jacobian(q)[i][row % Dim] * shapes.shape_value_component(row / Dim, q, i);
  return interpolate(Dim, degree, values);
}

template <int Dim>
class TreesOf : public Triangulation::Trees {
  using Cell = typename dealii::Triangulation<Dim>::cell_iterator;
  using Distributed = dealii::parallel::distributed::Triangulation<Dim>;
  using Shared = dealii::parallel::shared::Triangulation<Dim>;

public:
  /// p4est has no 1D, and numbers vertices differently on each rank. Then all ranks hold the whole mesh.
  TreesOf(const mesh::CoarseMesh& coarse_mesh, bool is_shared) : is_shared_(is_shared) {
    if constexpr (Dim > 1)
      if (!is_shared)
        tria_ = std::make_unique<Distributed>(MPI_COMM_WORLD, Distributed::none,
                                              Distributed::no_automatic_repartitioning);
    if (is_shared) {
      tria_ = std::make_unique<Shared>(MPI_COMM_WORLD, Shared::none, false, Shared::partition_custom_signal);
      tria_->signals.create.connect([this] { share_out(); });
      tria_->signals.post_refinement.connect([this] { share_out(); });
    }
    // deal.II is asked for topology alone, so a periodic domain is simply closed up.
    std::vector<dealii::Point<Dim>> vertices(
        1 + *std::max_element(coarse_mesh.periodic_ids.begin(), coarse_mesh.periodic_ids.end()));
    for (int vertex = 0; vertex < count(coarse_mesh.vertices); ++vertex)
      for (int axis = 0; axis < Dim; ++axis)
        vertices[coarse_mesh.periodic_ids[vertex]][axis] = coarse_mesh.vertices[vertex][axis];
    std::vector<dealii::CellData<Dim>> cells(coarse_mesh.cells.size());
    for (int box = 0; box < count(cells); ++box)
      for (int vertex = 0; vertex < 1 << Dim; ++vertex)
        cells[box].vertices[vertex] = coarse_mesh.periodic_ids[coarse_mesh.cells[box].vertices[vertex]];
    tria_->create_triangulation(vertices, cells, {});
  }

  [[nodiscard]] std::vector<mesh::Subcell> active_cells() const override {
    std::vector<mesh::Subcell> patches;
    for (const Cell& cell : owned_cells())
      patches.push_back(patch_of(cell));
    return patches;
  }

  void refine(const std::vector<bool>& marked) override {
    const std::vector<Cell> cells = owned_cells();
    std::vector<std::array<int, 2>> chosen;
    for (int leaf = 0; leaf < count(cells); ++leaf)
      if (marked[leaf])
        chosen.push_back({cells[leaf]->level(), cells[leaf]->index()});
    for (const auto& [level, index] : is_shared_ ? parallel::gather(chosen) : chosen)
      Cell(tria_.get(), level, index)->set_refine_flag();
    tria_->execute_coarsening_and_refinement();
  }

  void rebalance() override {
    if constexpr (Dim > 1)
      if (!is_shared_ && parallel::ranks() > 1)
        static_cast<Distributed&>(*tria_).repartition();
  }

  [[nodiscard]] Space space(const std::vector<forms::Block>& blocks, int degree) const override {
    Space space{active_cells()};
    std::vector<const dealii::FiniteElement<Dim>*> parts;
    int offset = 0;
    for (const forms::Block& block : blocks) {
      const auto& [element, description] =
          element_for(block.role, block.role == forms::Role::multiplier ? degree - 1 : degree);
      parts.push_back(element.get());
      BlockElement& own = space.elements.emplace_back(description);
      own.block = block;
      own.offset = std::exchange(offset, offset + own.size);
      if (Dim == 3 && block.role == forms::Role::edge)
        own.basis_of = [part = element, degree, cells = owned_cells()](int leaf) {
          return pulled_back_basis<Dim>(*part, degree, cells[leaf]);
        };
    }
    dealii::DoFHandler<Dim> handler(*tria_);
    if (parts.size() == 1)
      handler.distribute_dofs(*parts[0]);
    else
      handler.distribute_dofs(dealii::FESystem<Dim>(parts, std::vector<unsigned>(parts.size(), 1)));
    copy_numbers(handler, space);
    copy_ties(handler, space);
    return space;
  }

private:
  static mesh::Subcell patch_of(Cell cell) {
    mesh::Subcell patch;
    for (; cell->level() > 0; cell = cell->parent()) {
      int child = 0;
      while (cell->parent()->child(child) != cell)
        ++child;
      patch.size /= 2;
      for (int axis = 0; axis < Dim; ++axis)
        patch.lower[axis] = (patch.lower[axis] + ((child >> axis) & 1)) / 2;
    }
    patch.coarse_cell = cell->index();
    return patch;
  }

  void share_out() {
    for (const auto& cell : tria_->active_cell_iterators())
      cell->set_subdomain_id(static_cast<long>(patch_of(cell).coarse_cell) * parallel::ranks() /
                             tria_->n_cells(0));
  }

  [[nodiscard]] std::vector<Cell> owned_cells() const {
    std::vector<Cell> cells;
    for (const auto& cell : tria_->active_cell_iterators())
      if (cell->is_locally_owned())
        cells.emplace_back(cell);
    return cells;
  }

  const std::pair<Element<Dim>, BlockElement>& element_for(forms::Role role, int degree) const {
    auto& [element, description] = elements_[{role == forms::Role::edge, degree}];
    if (!element) {
      element = make_element<Dim>(role, degree);
      description = {{}, degree, 0, static_cast<int>(element->n_dofs_per_cell())};
      const dealii::QGaussLobatto<1> nodes(degree + 1);
      for (const auto& node : nodes.get_points())
        description.nodes.push_back(node[0]);
      if (Dim < 3 || role != forms::Role::edge)
        description.basis = reference_basis(*element, role, degree);
    }
    return elements_[{role == forms::Role::edge, degree}];
  }

  static void copy_numbers(const dealii::DoFHandler<Dim>& handler, Space& space) {
    const dealii::FiniteElement<Dim>& system = handler.get_fe();
    std::vector<int> by_block(system.n_dofs_per_cell());
    for (int i = 0; i < count(by_block); ++i)
      by_block[space.elements[system.system_to_base_index(i).first.first].offset +
               system.system_to_base_index(i).second] = i;
    std::vector<int> order;
    for (int b = 0; b < count(space.elements); ++b)
      for (const unsigned shape : shape_order(system.base_element(b), space.elements[b].block.role))
        order.push_back(by_block[space.elements[b].offset + shape]);
    std::vector<dealii::types::global_dof_index> numbers(order.size());
    for (const auto& cell : handler.active_cell_iterators())
      if (cell->is_locally_owned()) {
        cell->get_dof_indices(numbers);
        std::transform(order.begin(), order.end(), std::back_inserter(space.dofs.emplace_back()),
                       [&](int i) { return numbers[i]; });
      }
    const dealii::IndexSet& owned = handler.locally_owned_dofs();
    space.n_dofs = handler.n_dofs();
    space.n_locally_owned_dofs = static_cast<int>(owned.n_elements());
    space.first_owned = space.n_locally_owned_dofs > 0 ? owned.nth_index_in_set(0) : 0;
  }

  void copy_ties(const dealii::DoFHandler<Dim>& handler, Space& space) const {
    const dealii::IndexSet relevant = dealii::DoFTools::extract_locally_relevant_dofs(handler);
    for (const auto dof : relevant)
      space.locally_relevant_dofs.push_back(dof);
    dealii::AffineConstraints<double> constraints(relevant);
    if (!is_shared_)
      dealii::DoFTools::make_hanging_node_constraints(handler, constraints);
    for (const auto& line : constraints.get_lines())
      space.hanging_node_constraints.push_back({line.index, {line.entries.begin(), line.entries.end()}});
  }

  bool is_shared_;
  std::unique_ptr<dealii::Triangulation<Dim>> tria_;
  /// By whether it is an edge element, and by degree. High degrees are slow to construct.
  mutable std::map<std::pair<bool, int>, std::pair<Element<Dim>, BlockElement>> elements_;
};

} // namespace

Triangulation::Triangulation(const mesh::CoarseMesh& coarse_mesh, std::vector<forms::Block> blocks)
    : dim_(coarse_mesh.dim()), blocks_(std::move(blocks)) {
  if (dim_ == 1)
    trees_ = std::make_unique<TreesOf<1>>(coarse_mesh, true);
  else if (dim_ == 2)
    trees_ = std::make_unique<TreesOf<2>>(coarse_mesh, false);
  else
    trees_ = std::make_unique<TreesOf<3>>(coarse_mesh, is_uniform());
  active_cells_ = trees_->active_cells();
}

Triangulation::~Triangulation() = default;

long long Triangulation::n_global_active_cells() const {
  return std::llround(parallel::sum(count(active_cells_)));
}

bool Triangulation::has_edges() const {
  return std::any_of(blocks_.begin(), blocks_.end(),
                     [](const forms::Block& b) { return b.role == forms::Role::edge; });
}

bool Triangulation::is_uniform() const {
  return dim_ == 3 && has_edges();
}

// p4est stops at level 29 in 2D and at 18 in 3D. With edge elements, rounding grows with each level by 4.
bool Triangulation::can_refine(const mesh::Subcell& leaf) const {
  return leaf.size > (has_edges() ? 0x1p-12 : dim_ == 3 ? 0x1p-17 : 0x1p-28);
}

void Triangulation::refine(const std::vector<bool>& marked) {
  std::vector<bool> allowed(active_cells_.size());
  for (int leaf = 0; leaf < count(active_cells_); ++leaf)
    allowed[leaf] = (marked[leaf] || is_uniform()) && can_refine(active_cells_[leaf]);
  trees_->refine(allowed);
  active_cells_ = trees_->active_cells();
}

void Triangulation::rebalance() {
  trees_->rebalance();
  active_cells_ = trees_->active_cells();
}

Space Triangulation::space(int degree) const {
  return trees_->space(blocks_, degree);
}

} // namespace pinncheck::fem
