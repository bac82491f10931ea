#include "discrete/assembly.h"

#include "discrete/element_points.h"
#include "expression/calculus.h"
#include "fem/form_assembly.h"
#include "fem/interior_faces.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::discrete {
namespace {

/// The state at points that lie on no subcell, and so must be found in the coarse mesh one by one.
class StateAtPoints {
public:
  StateAtPoints(const LagrangeSpace& space, fem::FieldFunction state)
      : space_(space), state_(std::move(state)),
        locate_(state_ ? mesh::locator_of(space.coarse_mesh) : nullptr) {}

  Jets operator()(const mesh::MappedPoints& points, int order) const {
    // Below any active cell, so that a finite element function finds the one that holds it.
    constexpr double tiny_subcell = 0x1p-45;
    Jets jets = Jets::zero(points.dim, order, count(space_.choices), points.size());
    for (int q = 0; state_ && q < points.size(); ++q) {
      const mesh::Location location = locate_(points.inside[q]).value();
      mesh::Subcell cell{.coarse_cell = location.coarse_cell, .size = tiny_subcell};
      for (int axis = 0; axis < points.dim; ++axis)
        cell.lower[axis] =
            std::min(std::floor(location.unit[axis] / tiny_subcell) * tiny_subcell, 1 - tiny_subcell);
      const Table values = state_(mesh::mapped_point(space_.coarse_mesh, cell, location.unit), order).table;
      for (int row = 0; row < jets.table.rows(); ++row)
        jets.table[row][q] = values[row][0];
    }
    return jets;
  }

private:
  const LagrangeSpace& space_;
  fem::FieldFunction state_;
  mesh::Locator locate_;
};

/// What one element or face adds.
struct Contribution {
  std::vector<int> dofs = {};
  fem::LocalIntegrals integrals = {};
};

class FormAssembler {
public:
  FormAssembler(const LagrangeSpace& space, const forms::WeakForm& form, const fem::FieldFunction& state)
      : space_(space), mesh_(space.mesh), form_(form), state_(space, state),
        vector_(linear_algebra::LocalVector::Zero(space.n_dofs)) {
    for (int c = 0; c < count(space.choices); ++c)
      blocks_.push_back({.first = c});
    for (const Element& element : mesh_.elements)
      has_distorted_elements_ = has_distorted_elements_ || !is_affine(element);
  }

  AssembledForm run() {
    add_elements(compiled(forms::unconditional_integrand(form_)));
    for (const forms::BoundaryIntegral& integral : form_.boundary_faces)
      add_boundary_faces(compiled(integral.integrand), integral.input_faces);
    if (!form_.interior_faces.empty())
      add_interior_faces();
    for (const forms::PointIntegral& integral : form_.points)
      add_point(compiled(integral.integrand), integral.at);
    const linear_algebra::LocalMatrix& free = space_.free_functions;
    return {
        linear_algebra::restricted(linear_algebra::matrix_from(space_.n_dofs, space_.n_dofs, entries_), free),
        free.transpose() * vector_};
  }

private:
  /// Shape functions on the reference cell, by degree.
  using Tabulation = std::map<int, Jets>;

  [[nodiscard]] fem::CompiledIntegrand compiled(Expr integrand) const {
    return {integrand, blocks_, mesh_.input.dim};
  }

  [[nodiscard]] bool is_affine(const Element& element) const {
    // Relative to the element: the rounding of its corners.
    constexpr double negligible_twist = 1e-12;
    if (geometry_degree(mesh_, element) > 1)
      return false;
    const Point origin = mesh_.position(element, {});
    return std::ranges::all_of(node_positions(element.shape, 1), [&](const Point& corner) {
      Point offset = mesh_.position(element, corner) - origin;
      for (int axis = 0; axis < element.shape.dim; ++axis) {
        Point along;
        along[axis] = 1;
        offset = offset - corner[axis] * (mesh_.position(element, along) - origin);
      }
      return length(offset) <= negligible_twist * mesh_.longest_edge(element);
    });
  }

  /// Along each axis. The degree and two integrate constant coefficients exactly on an affine element. The
  /// points beyond that give smooth ones, and distorted elements, to about 1e-10.
  [[nodiscard]] int n_points() const {
    const int degree = std::ranges::max(space_.choices, {}, &ElementChoice::degree).degree;
    const auto has_varying_coefficient = [](Expr integrand) {
      return !symbols_of({integrand}, Symbol::Kind::coordinate).empty() || integrand.has(uses::branch) ||
             !expression::is_affine(integrand);
    };
    if (!has_distorted_elements_ &&
        std::ranges::none_of(forms::integrands_of(form_), has_varying_coefficient))
      return degree + 2;
    return degree + (mesh_.input.dim == 3 ? 5 : 8);
  }

  [[nodiscard]] Tabulation tabulate(const Shape& shape, const WeightedPoints& rule, int order) const {
    Tabulation tables;
    for (const ElementChoice& choice : space_.choices)
      if (!tables.contains(choice.degree))
        tables[choice.degree] = shape_functions(shape, choice.degree, rule.points, order);
    return tables;
  }

  [[nodiscard]] fem::LocalValues values_at(const mesh::MappedPoints& points, const Tabulation& tables) const {
    std::map<int, std::shared_ptr<const Jets>> mapped;
    for (const auto& [degree, jets] : tables)
      mapped[degree] = std::make_shared<const Jets>(mesh::to_physical(jets, points, 1));
    fem::ShapeValues shapes{points, {}};
    int first_dof = 0;
    for (const forms::Block& block : blocks_) {
      const std::shared_ptr<const Jets>& jets = mapped.at(space_.choices[block.first].degree);
      shapes.blocks.push_back({block, first_dof, jets->functions(), jets});
      first_dof += jets->functions();
    }
    Jets state = state_(points, shapes.order());
    return {std::move(shapes), std::move(state)};
  }

  [[nodiscard]] fem::LocalValues values_on(const ElementFace& face, int n, int order,
                                           std::optional<int> input_face = {}) const {
    const WeightedPoints rule = quadrature_on_face(mesh_, face, n);
    return values_at(points_on_face(mesh_, face, rule, input_face),
                     tabulate(mesh_.elements[face.element].shape, rule, order));
  }

  static Contribution integrate(const fem::CompiledIntegrand& integrand, const fem::LocalValues& values,
                                const std::vector<int>& dofs) {
    Contribution local{dofs, {.vectors = Table(1, count(dofs)), .matrix = Table(count(dofs), count(dofs))}};
    if (const std::optional<Point> x = integrand.add_to(local.integrals, values.shapes, values.state))
      throw fem::NotFinite(fmt::format("the form or the norm gives NaN or infinity at {}",
                                       describe(*x, values.shapes.points.dim)));
    return local;
  }

  /// Computes `n_items` contributions on all threads, and adds them in their order.
  void add_all(int n_items, const std::function<Contribution(int)>& contribution_of) {
    constexpr int batch_size = 256;
    for (int first = 0; first < n_items; first += batch_size) {
      std::vector<Contribution> batch(std::min(batch_size, n_items - first));
      parallel::for_each_together(count(batch), [&](int k) { batch[k] = contribution_of(first + k); });
      for (const auto& [dofs, integrals] : batch)
        for (int i = 0; i < count(dofs); ++i) {
          vector_[dofs[i]] += integrals.vectors[0][i];
          for (int j = 0; j < count(dofs); ++j)
            if (integrals.matrix[i][j] != 0)
              entries_.emplace_back(dofs[i], dofs[j], integrals.matrix[i][j]);
        }
    }
  }

  void add_elements(const fem::CompiledIntegrand& integrand) {
    struct OnReferenceCell {
      WeightedPoints rule;
      Tabulation tables;
      Tabulation geometry = {};
    };
    if (integrand.is_zero())
      return;
    const int n = n_points();
    std::map<bool, OnReferenceCell> by_shape;
    for (const Element& element : mesh_.elements) {
      if (!by_shape.contains(element.shape.is_simplex)) {
        const WeightedPoints rule = quadrature_on(element.shape, n);
        by_shape[element.shape.is_simplex] = {rule, tabulate(element.shape, rule, integrand.order())};
      }
      OnReferenceCell& reference = by_shape.at(element.shape.is_simplex);
      if (const int degree = geometry_degree(mesh_, element); !reference.geometry.contains(degree))
        reference.geometry[degree] = shape_functions(element.shape, degree, reference.rule.points, 2);
    }
    add_all(count(mesh_.elements), [&](int e) {
      const Element& element = mesh_.elements[e];
      const OnReferenceCell& reference = by_shape.at(element.shape.is_simplex);
      const mesh::MappedPoints points = points_in_element(
          mesh_, element, reference.rule, reference.geometry.at(geometry_degree(mesh_, element)));
      return integrate(integrand, values_at(points, reference.tables), space_.element_dofs[e]);
    });
  }

  void add_boundary_faces(const fem::CompiledIntegrand& integrand, const std::vector<int>& input_faces) {
    const int n = n_points();
    add_all(integrand.is_zero() ? 0 : count(mesh_.boundary_faces), [&](int k) {
      const auto& [face, input_face] = mesh_.boundary_faces[k];
      if (!std::ranges::binary_search(input_faces, input_face))
        return Contribution();
      return integrate(integrand, values_on(face, n, integrand.order(), input_face),
                       space_.element_dofs[face.element]);
    });
  }

  void add_interior_faces() {
    const fem::CompiledForm on_pairs({.interior_faces = form_.interior_faces}, blocks_, mesh_.input.dim);
    const fem::CompiledForm::OnInteriorFaces& pair = on_pairs.on_interior_faces().value();
    const int n = n_points();
    add_all(count(mesh_.interior_faces), [&](int k) {
      const auto& [own, other] = mesh_.interior_faces[k];
      const fem::LocalValues neighbour = values_on(other, n, pair.integrand.order());
      std::vector<int> dofs = space_.element_dofs[own.element];
      append(dofs, space_.element_dofs[other.element]);
      return integrate(pair.integrand,
                       fem::join_across_face(values_on(own, n, pair.integrand.order()), neighbour,
                                             problem::evaluate(pair.neighbour_data, neighbour.shapes.points)),
                       dofs);
    });
  }

  void add_point(const fem::CompiledIntegrand& integrand, const mesh::Location& location) {
    add_all(1, [&](int) {
      const auto [e, local] = locate_in_elements(space_, location);
      const Element& element = mesh_.elements[e];
      const WeightedPoints rule{{local}, {1}};
      mesh::MappedPoints point =
          points_in_element(mesh_, element, rule,
                            shape_functions(element.shape, geometry_degree(mesh_, element), rule.points, 2));
      point.JxW = {1};
      return integrate(integrand, values_at(point, tabulate(element.shape, rule, integrand.order())),
                       space_.element_dofs[e]);
    });
  }

  const LagrangeSpace& space_;
  const ElementMesh& mesh_;
  const forms::WeakForm& form_;
  StateAtPoints state_;
  /// One for each component.
  std::vector<forms::Block> blocks_;
  bool has_distorted_elements_ = false;
  linear_algebra::LocalEntries entries_;
  linear_algebra::LocalVector vector_;
};

} // namespace

AssembledForm assemble(const LagrangeSpace& space, const forms::WeakForm& form,
                       const fem::FieldFunction& state) {
  return FormAssembler(space, form, state).run();
}

} // namespace pinncheck::discrete
