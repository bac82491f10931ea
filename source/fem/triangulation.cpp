#include "fem/triangulation.h"

#include "support/assertions.h"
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

class Triangulation::Implementation {
public:
  virtual ~Implementation() = default;
  [[nodiscard]] virtual std::unique_ptr<Implementation> clone() const = 0;
  [[nodiscard]] virtual std::vector<mesh::Subcell> active_cells() const = 0;
  virtual void refine(const std::vector<bool>& marked) = 0;
  virtual void rebalance() = 0;
  [[nodiscard]] virtual Space space(const std::vector<forms::Block>& blocks, int degree,
                                    Coupling coupling) const = 0;
};

namespace {

/// The sizes of the smallest cells, in unit coordinates. p4est stops at level 29 in 2D and at 18 in 3D, and
/// these keep one level clear of that.
constexpr double min_cell_size = 0x1p-28;
constexpr double min_cell_size_in_3d = 0x1p-17;
/// With edge elements, the term of order zero that holds the gradients shrinks beside the curl by 4 with each
/// level. At level 12, rounding has taken half of its digits.
constexpr double min_cell_size_for_edges = 0x1p-12;

/// Whether p4est distributes the cells, or all ranks hold all of them and each owns some. The latter serves
/// in 1D, which p4est lacks, and for FE_NedelecSZ, which needs the same numbers of vertices on all ranks.
enum class Storage { distributed, replicated };

template <int Dim>
using Cell = typename dealii::Triangulation<Dim>::cell_iterator;

template <int Dim>
mesh::Subcell as_subcell(Cell<Dim> cell) {
  mesh::Subcell subcell;
  while (cell->level() > 0) {
    int child = 0;
    while (cell->parent()->child(child) != cell)
      ++child;
    // Child k touches vertex k, which lies at the binary digits of k.
    subcell.size /= 2;
    for (int axis = 0; axis < Dim; ++axis)
      subcell.lower[axis] = (subcell.lower[axis] + ((child >> axis) & 1)) / 2;
    cell = cell->parent();
  }
  subcell.coarse_cell = cell->index();
  return subcell;
}

/// A finite element, as deal.II has it and as a Space describes it.
template <int Dim>
struct Element {
  std::shared_ptr<const dealii::FiniteElement<Dim>> deal_ii;
  /// For each of our shape functions, deal.II's number of it.
  std::vector<unsigned> shape_numbers = {};
  BlockElement description = {};
};

template <int Dim>
std::shared_ptr<const dealii::FiniteElement<Dim>> make_deal_element(forms::Role role, int degree) {
  if constexpr (Dim == 2)
    if (role == forms::Role::edge)
      return std::make_shared<dealii::FE_Nedelec<Dim>>(degree - 1);
  // In 3D, FE_Nedelec is not conforming on faces of non-standard orientation.
  if constexpr (Dim == 3)
    if (role == forms::Role::edge)
      return std::make_shared<dealii::FE_NedelecSZ<Dim>>(degree - 1);
  return std::make_shared<dealii::FE_Q<Dim>>(degree);
}

/// FE_NedelecSZ orients its shape functions by the numbers of each cell's vertices, and so has none on the
/// unit cell.
constexpr bool has_basis_per_cell(int dim, forms::Role role) {
  return dim == 3 && role == forms::Role::edge;
}

template <int Dim>
Polynomial unit_cell_basis(const Element<Dim>& element, int degree) {
  const dealii::QGauss<Dim> points(degree + 1);
  const int n_components = static_cast<int>(element.deal_ii->n_components());
  Table values(count(element.shape_numbers) * n_components, count(points));
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < values.points(); ++q)
      values[row][q] = element.deal_ii->shape_value_component(element.shape_numbers[row / n_components],
                                                              points.point(q), row % n_components);
  return interpolate(Dim, degree, values);
}

/// The shape functions v of an edge element on a real cell, pulled back to the unit cell as J^T v.
template <int Dim>
Polynomial pulled_back_basis(const dealii::FiniteElement<Dim>& element, int degree, const Cell<Dim>& cell) {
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
Element<Dim> make_element(forms::Role role, int degree) {
  Element<Dim> element{make_deal_element<Dim>(role, degree)};
  element.description.degree = degree;
  element.description.n_dofs = static_cast<int>(element.deal_ii->n_dofs_per_cell());
  if (role == forms::Role::edge) {
    element.shape_numbers.resize(element.description.n_dofs);
    std::iota(element.shape_numbers.begin(), element.shape_numbers.end(), 0);
  } else {
    element.shape_numbers = dealii::FETools::lexicographic_to_hierarchic_numbering<Dim>(degree);
    const dealii::QGaussLobatto<1> nodes(degree + 1);
    for (const dealii::Point<1>& node : nodes.get_points())
      element.description.nodes.push_back(node[0]);
  }
  if (!has_basis_per_cell(Dim, role))
    element.description.basis = unit_cell_basis(element, degree);
  return element;
}

/// Collective. A hanging node on the far face of a ghost cell follows a cell that this rank may not know. So
/// this takes all constraints from the owners of their DoFs, and makes the DoFs that they name relevant too.
void complete_on_ghost_cells(dealii::AffineConstraints<double>& constraints, const dealii::IndexSet& owned) {
  struct Entry {
    Dof constrained;
    Dof other;
    double weight;
  };
  std::vector<Entry> entries;
  for (const auto& line : constraints.get_lines())
    if (owned.is_element(line.index))
      for (const auto& [other, weight] : line.entries)
        entries.push_back({line.index, other, weight});
  entries = parallel::gather(entries);

  dealii::IndexSet relevant = constraints.get_local_lines();
  std::erase_if(entries, [&](const Entry& entry) { return !relevant.is_element(entry.constrained); });
  std::set<Dof> others;
  for (const Entry& entry : entries)
    others.insert(entry.other);
  relevant.add_indices(others.begin(), others.end());
  constraints.reinit(relevant);
  for (const Entry& entry : entries) {
    constraints.add_line(entry.constrained);
    constraints.add_entry(entry.constrained, entry.other, entry.weight);
  }
}

template <int Dim>
class DealTriangulation : public Triangulation::Implementation {
  using Distributed = dealii::parallel::distributed::Triangulation<Dim>;
  using Replicated = dealii::parallel::shared::Triangulation<Dim>;

public:
  /// One with no cells.
  explicit DealTriangulation(Storage storage) : storage_(storage) {
    if (storage == Storage::replicated) {
      triangulation_ =
          std::make_unique<Replicated>(MPI_COMM_WORLD, Replicated::none,
                                       /*allow_artificial_cells=*/false, Replicated::partition_custom_signal);
      triangulation_->signals.create.connect([this] { partition_by_coarse_cell(); });
      triangulation_->signals.post_refinement.connect([this] { partition_by_coarse_cell(); });
    } else if constexpr (Dim > 1) {
      triangulation_ = std::make_unique<Distributed>(MPI_COMM_WORLD, Distributed::none,
                                                     Distributed::no_automatic_repartitioning);
    }
  }

  /// deal.II is asked for the topology alone, so a periodic domain is closed up by merging its vertices.
  DealTriangulation(const mesh::CoarseMesh& coarse_mesh, Storage storage) : DealTriangulation(storage) {
    const std::vector<int>& merged = coarse_mesh.periodic_ids;
    std::vector<dealii::Point<Dim>> vertices(1 + std::ranges::max(merged));
    for (int vertex = 0; vertex < count(coarse_mesh.vertices); ++vertex)
      for (int axis = 0; axis < Dim; ++axis)
        vertices[merged[vertex]][axis] = coarse_mesh.vertices[vertex][axis];
    std::vector<dealii::CellData<Dim>> cells(coarse_mesh.cells.size());
    for (int cell = 0; cell < count(cells); ++cell)
      for (int vertex = 0; vertex < 1 << Dim; ++vertex)
        cells[cell].vertices[vertex] = merged[coarse_mesh.cells[cell].vertices[vertex]];
    triangulation_->create_triangulation(vertices, cells, {});
  }

  [[nodiscard]] std::unique_ptr<Implementation> clone() const override {
    auto copy = std::make_unique<DealTriangulation>(storage_);
    copy->triangulation_->copy_triangulation(*triangulation_);
    copy->elements_ = elements_;
    return copy;
  }

  [[nodiscard]] std::vector<mesh::Subcell> active_cells() const override {
    std::vector<mesh::Subcell> subcells;
    std::ranges::transform(owned_cells(), std::back_inserter(subcells), as_subcell<Dim>);
    return subcells;
  }

  void refine(const std::vector<bool>& marked) override {
    struct CellId {
      int level;
      int index;
    };
    const std::vector<Cell<Dim>> cells = owned_cells();
    std::vector<CellId> chosen;
    for (int cell = 0; cell < count(cells); ++cell)
      if (marked[cell])
        chosen.push_back({cells[cell]->level(), cells[cell]->index()});
    if (storage_ == Storage::replicated)
      chosen = parallel::gather(chosen);
    for (const CellId& id : chosen)
      Cell<Dim>(triangulation_.get(), id.level, id.index)->set_refine_flag();
    triangulation_->execute_coarsening_and_refinement();
  }

  void rebalance() override {
    if constexpr (Dim > 1)
      if (storage_ == Storage::distributed && parallel::ranks() > 1)
        static_cast<Distributed&>(*triangulation_).repartition();
  }

  [[nodiscard]] Space space(const std::vector<forms::Block>& blocks, int degree,
                            Coupling coupling) const override {
    std::vector<Cell<Dim>> cells = owned_cells();
    Space space{.cells = {}, .n_owned_cells = count(cells), .coupling = coupling};
    if (coupling == Coupling::cells_and_faces)
      append(cells, cells_where([](const Cell<Dim>& cell) { return cell->is_ghost(); }));
    std::ranges::transform(cells, std::back_inserter(space.cells), as_subcell<Dim>);

    std::vector<const Element<Dim>*> elements;
    std::vector<const dealii::FiniteElement<Dim>*> deal_elements;
    for (const forms::Block& block : blocks) {
      if (block.role == forms::Role::eliminated) {
        space.elements.push_back({.block = block,
                                  .degree = degree,
                                  .first_dof = space.elements.empty() ? 0 : space.dofs_per_cell(),
                                  .basis = zero_polynomial(Dim, degree, 0)});
        continue;
      }
      const Element<Dim>& element =
          cached_element(block.role, block.role == forms::Role::multiplier ? degree - 1 : degree);
      BlockElement description = element.description;
      description.block = block;
      description.first_dof = space.elements.empty() ? 0 : space.dofs_per_cell();
      if (has_basis_per_cell(Dim, block.role))
        description.basis_on_cell = [deal_ii = element.deal_ii, degree, cells](int cell) {
          return pulled_back_basis<Dim>(*deal_ii, degree, cells[cell]);
        };
      space.elements.push_back(std::move(description));
      elements.push_back(&element);
      deal_elements.push_back(element.deal_ii.get());
    }

    dealii::DoFHandler<Dim> handler(*triangulation_);
    if (deal_elements.size() == 1)
      handler.distribute_dofs(*deal_elements[0]);
    else
      handler.distribute_dofs(
          dealii::FESystem<Dim>(deal_elements, std::vector<unsigned>(deal_elements.size(), 1)));
    read_dofs(handler, elements, cells, space);
    read_hanging_nodes(handler, space);
    return space;
  }

private:
  void partition_by_coarse_cell() {
    for (const auto& cell : triangulation_->active_cell_iterators()) {
      const long coarse_cell = as_subcell<Dim>(cell).coarse_cell;
      // A condition at one end of an interval may take a row at the other, so the first rank owns all of one.
      cell->set_subdomain_id(Dim == 1 ? 0 : coarse_cell * parallel::ranks() / triangulation_->n_cells(0));
    }
  }

  template <class Predicate>
  [[nodiscard]] std::vector<Cell<Dim>> cells_where(const Predicate& predicate) const {
    std::vector<Cell<Dim>> cells;
    for (const auto& cell : triangulation_->active_cell_iterators())
      if (predicate(cell))
        cells.emplace_back(cell);
    return cells;
  }

  [[nodiscard]] std::vector<Cell<Dim>> owned_cells() const {
    return cells_where([](const Cell<Dim>& cell) { return cell->is_locally_owned(); });
  }

  const Element<Dim>& cached_element(forms::Role role, int degree) const {
    const forms::Role family = role == forms::Role::edge ? role : forms::Role::primal;
    Element<Dim>& element = elements_[{family, degree}];
    if (!element.deal_ii)
      element = make_element<Dim>(family, degree);
    return element;
  }

  /// Fills in the DoFs of `space`, whose cells are `cells`.
  void read_dofs(const dealii::DoFHandler<Dim>& handler, const std::vector<const Element<Dim>*>& elements,
                 const std::vector<Cell<Dim>>& cells, Space& space) const {
    // deal.II orders a cell's DoFs by vertex, edge, face and interior, and we by block.
    const dealii::FiniteElement<Dim>& system = handler.get_fe();
    std::vector<int> block_of_element;
    for (int b = 0; b < count(space.elements); ++b)
      if (space.elements[b].n_dofs > 0)
        block_of_element.push_back(b);
    std::vector<int> by_block(space.dofs_per_cell());
    for (int i = 0; i < count(by_block); ++i) {
      const auto [base, shape] = system.system_to_base_index(i);
      by_block[space.elements[block_of_element[base.first]].first_dof + shape] = i;
    }

    const dealii::IndexSet& owned = handler.locally_owned_dofs();
    space.n_dofs = handler.n_dofs();
    space.first_owned_dof = owned.is_empty() ? 0 : owned.nth_index_in_set(0);
    space.block_of_owned_dof.resize(owned.n_elements());
    const Dof end_of_owned = space.first_owned_dof + owned.n_elements();
    std::vector<Dof> deal_dofs(by_block.size());
    for (const Cell<Dim>& cell : cells) {
      typename dealii::DoFHandler<Dim>::active_cell_iterator(triangulation_.get(), cell->level(),
                                                             cell->index(), &handler)
          ->get_dof_indices(deal_dofs);
      std::vector<Dof>& dofs = space.cell_dofs.emplace_back();
      dofs.reserve(deal_dofs.size());
      for (int k = 0; k < count(elements); ++k)
        for (const unsigned shape : elements[k]->shape_numbers) {
          const int b = block_of_element[k];
          const Dof dof = deal_dofs[by_block[space.elements[b].first_dof + shape]];
          dofs.push_back(dof);
          if (dof >= space.first_owned_dof && dof < end_of_owned)
            space.block_of_owned_dof[dof - space.first_owned_dof] = b;
        }
    }
  }

  void read_hanging_nodes(const dealii::DoFHandler<Dim>& handler, Space& space) const {
    space.constraints = std::make_shared<dealii::AffineConstraints<double>>(
        dealii::DoFTools::extract_locally_relevant_dofs(handler));
    // A replicated triangulation is in 1D or is uniform, and so has none.
    if (storage_ == Storage::replicated)
      return;
    dealii::DoFTools::make_hanging_node_constraints(handler, *space.constraints);
    if (space.coupling == Coupling::cells_and_faces && parallel::ranks() > 1)
      complete_on_ghost_cells(*space.constraints, handler.locally_owned_dofs());
  }

  Storage storage_;
  std::unique_ptr<dealii::Triangulation<Dim>> triangulation_;
  /// By role and degree. Those of high degree are slow to construct.
  mutable std::map<std::pair<forms::Role, int>, Element<Dim>> elements_;
};

} // namespace

Triangulation::Triangulation(const mesh::CoarseMesh& coarse_mesh, std::vector<forms::Block> blocks)
    : dim_(coarse_mesh.dim()), blocks_(std::move(blocks)) {
  PINNCHECK_ASSERT(parallel::is_mpi_running(), "make a pinncheck::Session first");
  const Storage storage = dim_ == 1 || is_uniform() ? Storage::replicated : Storage::distributed;
  if (dim_ == 1)
    implementation_ = std::make_unique<DealTriangulation<1>>(coarse_mesh, storage);
  else if (dim_ == 2)
    implementation_ = std::make_unique<DealTriangulation<2>>(coarse_mesh, storage);
  else
    implementation_ = std::make_unique<DealTriangulation<3>>(coarse_mesh, storage);
  active_cells_ = implementation_->active_cells();
}

Triangulation::Triangulation(const Triangulation& other)
    : dim_(other.dim_), blocks_(other.blocks_), implementation_(other.implementation_->clone()),
      active_cells_(implementation_->active_cells()) {}

Triangulation::~Triangulation() = default;

long long Triangulation::n_global_active_cells() const {
  return std::llround(parallel::sum(count(active_cells_)));
}

bool Triangulation::has_edge_elements() const {
  return std::ranges::any_of(blocks_,
                             [](const forms::Block& block) { return block.role == forms::Role::edge; });
}

bool Triangulation::is_uniform() const {
  return dim_ == 3 && has_edge_elements();
}

bool Triangulation::can_refine(const mesh::Subcell& cell) const {
  if (has_edge_elements())
    return cell.size > min_cell_size_for_edges;
  return cell.size > (dim_ == 3 ? min_cell_size_in_3d : min_cell_size);
}

void Triangulation::refine(const std::vector<bool>& marked) {
  PINNCHECK_ASSERT(marked.size() == active_cells_.size(), "{} marks for {} active cells", marked.size(),
                   active_cells_.size());
  std::vector<bool> halved(active_cells_.size());
  for (int cell = 0; cell < count(active_cells_); ++cell)
    halved[cell] = (marked[cell] || is_uniform()) && can_refine(active_cells_[cell]);
  implementation_->refine(halved);
  active_cells_ = implementation_->active_cells();
}

void Triangulation::rebalance() {
  implementation_->rebalance();
  active_cells_ = implementation_->active_cells();
}

Space Triangulation::space(const std::vector<forms::Block>& blocks, int degree, Coupling coupling) const {
  return implementation_->space(blocks, degree, coupling);
}

} // namespace pinncheck::fem
