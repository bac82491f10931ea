#include "proof/inequalities/form_mesh.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/unproven.h"
#include "expression/taylor_arithmetic.h"
#include "mesh/cell_shape.h"
#include "problem/materials.h"
#include "proof/common/faces.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::proof {
namespace {

namespace effort {
/// The grid round a curved domain has this many times as many simplices, as some of them lie outside it.
constexpr int covering_factor = 2;
/// The geometry's models are reduced to their ranges on small subcells.
constexpr int geometry_order = 2;
/// A subcell is halved, so many times at most, unless its ranges show this fraction of the least eigenvalue
/// of A.
constexpr int max_depth = 3;
constexpr double min_definiteness = 0.05;
} // namespace effort

std::string describe_middle(const problem::IntervalPoint& x, int dim) {
  return describe({x[0].middle(), x[1].middle(), x[2].middle()}, dim);
}

/// The coefficients of a form, compiled for intervals.
class Coefficients {
public:
  explicit Coefficients(const QuadraticForm& form) : dim_(form.dim()) {
    Exprs rows = form.diffusion;
    rows.push_back(form.sigma);
    in_cells_ = Tape(rows);
    for (const std::optional<Expr>& beta : form.beta)
      betas_.emplace_back(Exprs{beta.value_or(0.0)});
  }

  /// Sets the diffusion and sigma.
  void fill(FormSimplex& simplex, const problem::IntervalPoint& x, const std::vector<int>& regions,
            const problem::FurtherRanges& further = {}) const {
    simplex.diffusion = problem::enclose(in_cells_, x, {}, regions, further);
    if (!std::ranges::all_of(simplex.diffusion, &Interval::is_finite))
      throw enclosure::Unproven(
          fmt::format("a coefficient may be unbounded near {}", describe_middle(x, dim_)));
    simplex.sigma = simplex.diffusion.back();
    simplex.diffusion.pop_back();
  }

  [[nodiscard]] Interval beta(int part, problem::IntervalPoint x, const problem::IntervalPoint& normal,
                              const std::vector<int>& regions) const {
    // A limit from inside lies in the enclosure over any neighbourhood of the face, but not in that over the
    // face.
    const Exprs& rows = betas_[part].expressions();
    if (!symbols_of(rows, Symbol::Kind::inside).empty() || !symbols_of(rows, Symbol::Kind::limit).empty())
      for (Interval& range : x)
        range = {std::nextafter(range.lower, -HUGE_VAL), std::nextafter(range.upper, HUGE_VAL)};
    const Interval range = problem::enclose(betas_[part], x, normal, regions)[0];
    if (!range.is_finite())
      throw enclosure::Unproven(
          fmt::format("a coefficient may be unbounded near {}", describe_middle(x, dim_)));
    return range;
  }

private:
  int dim_;
  Tape in_cells_;
  std::vector<Tape> betas_;
};

/// In rising order.
std::vector<int> vertices_of_face(const std::array<int, 4>& all, int face, int dim) {
  std::vector<int> vertices(all.begin(), all.begin() + dim + 1);
  vertices.erase(vertices.begin() + face);
  std::ranges::sort(vertices);
  return vertices;
}

/// Numbers the faces that two simplices share, and those of the others for which `is_natural(cell, face)`.
void number_faces(FormMesh& mesh, const std::function<bool(int, int)>& is_natural) {
  std::map<std::vector<int>, std::vector<std::pair<int, int>>> faces;
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    for (int face = 0; face <= mesh.dim; ++face)
      faces[vertices_of_face(mesh.cells[cell].vertices, face, mesh.dim)].emplace_back(cell, face);
  for (const auto& [vertices, copies] : faces) {
    if (copies.size() > 2)
      throw enclosure::Unproven("the simplices of the auxiliary mesh do not fit together");
    if (copies.size() == 1 && !is_natural(copies[0].first, copies[0].second))
      continue;
    for (const auto& [cell, face] : copies)
      mesh.cells[cell].faces[face] = mesh.n_faces;
    ++mesh.n_faces;
  }
}

/// Straight simplices do not follow a curved interface, so a cell's regions do not tell the material on all
/// of it. This gives the coefficients with the comparisons that were typed in place of those regions.
QuadraticForm for_straight_simplices(QuadraticForm form) {
  if (!mesh::has_curved_cells(form.coarse_mesh().input))
    return form;
  for (Expr& entry : form.diffusion)
    entry = problem::as_typed(entry, form.problem->vocabulary);
  form.sigma = problem::as_typed(form.sigma, form.problem->vocabulary);
  return form;
}

enclosure::Simplices straight_simplices(const QuadraticForm& form, int max_simplices) {
  const mesh::Mesh& mesh = form.coarse_mesh().input;
  // A function that vanishes on the whole boundary extends by zero to any larger domain.
  if (!enclosure::may_be_straightened(mesh))
    return enclosure::covering(form.coarse_mesh(), effort::covering_factor * max_simplices);
  enclosure::Simplices simplices = enclosure::to_simplices(mesh);
  while ((1 << mesh.dim) * count(simplices.cells) <= max_simplices)
    simplices = enclosure::refined(simplices);
  return simplices;
}

/// Cuts each subcell of one size into the d! simplices of Kuhn: for each order of the axes, the path that
/// runs from the lowest corner along them in that order. Neighbours run along their common edges in the same
/// direction, so they cut their common face alike.
///
/// On a subcell, y = B t, where t are the unit coordinates and B is about the Jacobian G = dx/dt in its
/// middle. Then grad_x = (B G^-1)^T grad_y and dx = omega dy, with omega = det G / det B. Both factors are
/// near 1.
class MappedMesher {
public:
  MappedMesher(const QuadraticForm& form, double size, const ValuesOn& values_on)
      : form_(form), dim_(form.dim()), values_on_(values_on), coefficients_(form),
        encloser_(form.coarse_mesh(), effort::geometry_order),
        subcells_(mesh::all_coarse_cells(form.coarse_mesh())) {
    while (subcells_[0].size > size) {
      std::vector<mesh::Subcell> halves;
      for (const mesh::Subcell& subcell : subcells_)
        append(halves, mesh::children(subcell, dim_));
      subcells_ = halves;
    }
    std::array<int, 3> axes{0, 1, 2};
    do
      paths_.push_back(axes);
    while (std::next_permutation(axes.begin(), axes.begin() + dim_));
  }

  FormMesh run() {
    FormMesh mesh{.dim = dim_, .cells = std::vector<FormSimplex>(subcells_.size() * paths_.size())};
    const std::vector<std::array<int, 8>> corners = number_corners();
    parallel::for_each(count(subcells_), [&](int k) {
      std::ranges::move(simplices_of(subcells_[k], corners[k]), mesh.cells.begin() + k * std::ssize(paths_));
    });
    number_faces(mesh, [&](int cell, int face) {
      const std::optional<mesh::Subface> outer =
          outer_face(subcells_[cell / count(paths_)], paths_[cell % count(paths_)], face);
      if (!outer || !is_on_boundary(form_.coarse_mesh(), *outer))
        throw enclosure::Unproven("the simplices of the auxiliary mesh do not fit together");
      return form_.is_open(*outer);
    });
    return mesh;
  }

private:
  using Path = std::array<int, 3>;
  using Edges = std::array<problem::IntervalPoint, 3>;

  /// For each subcell and corner.
  [[nodiscard]] std::vector<std::array<int, 8>> number_corners() const {
    std::map<std::pair<int, Point>, int> numbers;
    std::vector<std::array<int, 8>> corners;
    int n_vertices = 0;
    for (const mesh::Subcell& subcell : subcells_) {
      corners.emplace_back();
      for (int corner = 0; corner < 1 << dim_; ++corner) {
        const Point unit = mesh::grid_point(mesh::grid_on(subcell, dim_, {0, 1}), corner);
        if (!numbers.contains({subcell.coarse_cell, unit})) {
          for (const mesh::PointInCell& copy : mesh::copies_of(form_.coarse_mesh(), {subcell, unit}))
            numbers[{copy.cell.coarse_cell, copy.unit}] = n_vertices;
          ++n_vertices;
        }
        corners.back()[corner] = numbers.at({subcell.coarse_cell, unit});
      }
    }
    return corners;
  }

  /// The face of the subcell that a face of a simplex lies in. All vertices but the first lie on the upper
  /// face along the first axis of the path, and all but the last on the lower face along its last axis.
  [[nodiscard]] std::optional<mesh::Subface> outer_face(const mesh::Subcell& subcell, const Path& path,
                                                        int face) const {
    if (face == 0)
      return mesh::Subface{subcell, {2 * path[0] + 1}};
    if (face == dim_)
      return mesh::Subface{subcell, {2 * path[dim_ - 1]}};
    return std::nullopt;
  }

  /// In unit coordinates, a face of a simplex has the area size^(d-1) / (d-1)!.
  [[nodiscard]] Interval face_term(const mesh::Subface& face) const {
    const mesh::CoarseMesh& coarse_mesh = form_.coarse_mesh();
    if (!is_on_boundary(coarse_mesh, face) || !form_.is_open(face))
      return 0.0;
    std::optional<Interval> density;
    for (const mesh::Subface& part : mesh::children(face, dim_)) {
      const enclosure::EnclosedGeometry geometry = encloser_(part);
      const Interval on_part =
          max(geometry.stretch.range(), 0.0) *
          coefficients_.beta(form_.part_of(face), enclosure::coordinate_ranges(coarse_mesh, geometry),
                             enclosure::normal_ranges(geometry), *geometry.regions);
      density = hull(density.value_or(on_part), on_part);
    }
    return density.value() * std::pow(face.cell.size, dim_ - 1) / (dim_ == 3 ? 2.0 : 1.0);
  }

  /// A, sigma and omega, on a subcell or a part of it. Entry a of `edges` is column a of B.
  [[nodiscard]] FormSimplex with_coefficients(const enclosure::EnclosedGeometry& geometry,
                                              const Edges& edges) const {
    FormSimplex in_x;
    problem::FurtherRanges further;
    if (values_on_)
      further.values = {values_on_(geometry.on.cell)};
    coefficients_.fill(in_x, enclosure::coordinate_ranges(form_.coarse_mesh(), geometry), *geometry.regions,
                       further);
    // The rows of adjugate(G) are cross products of the tangents. With C = B adjugate(G), A becomes
    //   C A C^T / (det B det G).
    std::array<enclosure::ModelVector, 3> change;
    for (int a = 0; a < dim_; ++a) {
      const enclosure::ModelVector row =
          cross(geometry.tangents[(a + 1) % 3], geometry.tangents[(a + 2) % 3]);
      for (int i = 0; i < dim_; ++i)
        for (int j = 0; j < dim_; ++j)
          change[i][j] = change[i][j] + TaylorModel(edges[a][i]) * row[j];
    }
    const Interval determinant = dot(edges[0], cross(edges[1], edges[2]));
    const TaylorModel scale = 1.0 / (TaylorModel(determinant) * geometry.stretch);
    FormSimplex in_y{.weight = geometry.stretch.range() / determinant};
    in_y.sigma = in_x.sigma * in_y.weight;
    for (int entry = 0; entry < dim_ * dim_; ++entry) {
      TaylorModel sum;
      for (int k = 0; k < dim_ * dim_; ++k)
        if (in_x.diffusion[k].magnitude() > 0)
          sum = sum + change[entry / dim_][k / dim_] * TaylorModel(in_x.diffusion[k]) *
                          change[entry % dim_][k % dim_];
      in_y.diffusion.push_back((scale * sum).range());
    }
    // (B G^-1)^T shortens no vector by more than the Frobenius norm of its inverse. So if A has eigenvalues
    // of at least k, the new matrix has ones of at least k omega / |G B^-1|^2. This bound has no
    // cancellation.
    TaylorModel squared_norm;
    for (int i = 0; i < dim_; ++i)
      for (int j = 0; j < dim_; ++j) {
        TaylorModel entry;
        for (int a = 0; a < dim_; ++a)
          entry = entry + geometry.tangents[a][i] *
                              TaylorModel(cross(edges[(a + 1) % 3], edges[(a + 2) % 3])[j] / determinant);
        squared_norm = squared_norm + entry * entry;
      }
    const double least_in_x = enclosure::least_eigenvalue(enclosure::matrix_below(in_x.diffusion, dim_));
    if (least_in_x > 0)
      in_y.least_diffusion = (least_in_x * in_y.weight / Interval(squared_norm.range().upper)).lower;
    return in_y;
  }

  /// Those on a subcell. On a distorted cell the ranges are wide, and do not show that A is definite. They
  /// are then narrowed, and its least eigenvalue bounded, on the parts of the subcell.
  [[nodiscard]] FormSimplex coefficients_on(const mesh::Subcell& subcell, const Edges& edges,
                                            int depth) const {
    FormSimplex simplex = with_coefficients(encloser_(subcell), edges);
    if (std::ranges::all_of(simplex.diffusion, &Interval::is_finite)) {
      simplex.least_diffusion =
          std::max(simplex.least_diffusion,
                   enclosure::least_eigenvalue(enclosure::matrix_below(simplex.diffusion, dim_)));
      std::vector<Interval> middles;
      for (const Interval& range : simplex.diffusion)
        middles.emplace_back(range.middle());
      if (simplex.least_diffusion > effort::min_definiteness *
                                        enclosure::least_eigenvalue(enclosure::matrix_below(middles, dim_)) &&
          simplex.least_diffusion > 0)
        return simplex;
    }
    if (depth == effort::max_depth)
      return simplex;
    const std::vector<mesh::Subcell> parts = mesh::children(subcell, dim_);
    simplex = coefficients_on(parts[0], edges, depth + 1);
    for (int k = 1; k < count(parts); ++k) {
      const FormSimplex part = coefficients_on(parts[k], edges, depth + 1);
      std::ranges::transform(simplex.diffusion, part.diffusion, simplex.diffusion.begin(),
                             [](const Interval& a, const Interval& b) { return hull(a, b); });
      simplex.sigma = hull(simplex.sigma, part.sigma);
      simplex.weight = hull(simplex.weight, part.weight);
      simplex.least_diffusion = std::min(simplex.least_diffusion, part.least_diffusion);
    }
    return simplex;
  }

  [[nodiscard]] std::vector<FormSimplex> simplices_of(const mesh::Subcell& subcell,
                                                      const std::array<int, 8>& corners) const {
    const enclosure::EnclosedGeometry geometry = encloser_(subcell);
    Edges edges;
    for (int a = 0; a < 3; ++a)
      for (int i = 0; i < 3; ++i)
        edges[a][i] = geometry.tangents[a][i].coefficients[0];
    std::vector<FormSimplex> simplices(paths_.size(), coefficients_on(subcell, edges, 0));
    if (!std::ranges::all_of(simplices[0].diffusion, &Interval::is_finite) ||
        !simplices[0].sigma.is_finite() || !(dot(edges[0], cross(edges[1], edges[2])).lower > 0))
      throw enclosure::Unproven("a cell is too distorted for the finest mesh that the proof can afford");
    for (int k = 0; k < count(paths_); ++k) {
      enclosure::Simplices alone{.dim = dim_, .vertices = {problem::IntervalPoint{}}};
      int corner = 0;
      simplices[k].vertices[0] = corners[0];
      for (int step = 0; step < dim_; ++step) {
        const int axis = paths_[k][step];
        problem::IntervalPoint y = alone.vertices.back();
        for (int i = 0; i < dim_; ++i)
          y[i] = y[i] + subcell.size * edges[axis][i];
        alone.vertices.push_back(y);
        corner |= 1 << axis;
        simplices[k].vertices[step + 1] = corners[corner];
      }
      simplices[k].geometry = enclosure::geometry_of(alone, {.vertices = {0, 1, 2, 3}});
      for (const int face : {0, dim_})
        simplices[k].face_terms[face] = face_term(outer_face(subcell, paths_[k], face).value());
    }
    return simplices;
  }

  const QuadraticForm& form_;
  int dim_;
  const ValuesOn& values_on_;
  Coefficients coefficients_;
  enclosure::GeometryEncloser encloser_;
  std::vector<mesh::Subcell> subcells_;
  std::vector<Path> paths_;
};

} // namespace

problem::IntervalPoint times(const Table& matrix, const problem::IntervalPoint& vector) {
  problem::IntervalPoint product;
  for (int row = 0; row < matrix.rows(); ++row)
    for (int column = 0; column < matrix.points(); ++column)
      product[row] = product[row] + matrix[row][column] * vector[column];
  return product;
}

bool has_straight_form_mesh(const QuadraticForm& form) {
  const mesh::Mesh& mesh = form.coarse_mesh().input;
  const QuadraticForm typed = for_straight_simplices(form);
  if (mesh::has_curved_cells(mesh) &&
      (any_has(typed.diffusion, uses::region) || typed.sigma.has(uses::region)))
    return false;
  return form.is_held_all_round() || (mesh.periods.empty() && enclosure::may_be_straightened(mesh));
}

// With l_i the barycentric coordinates, the face opposite vertex i has the area d volume(K) |grad l_i|.
FormMesh straight_form_mesh(const QuadraticForm& form, int max_simplices) {
  const mesh::Mesh& input = form.coarse_mesh().input;
  const enclosure::Simplices simplices = straight_simplices(form, max_simplices);
  const Coefficients coefficients(for_straight_simplices(form));
  FormMesh mesh{.dim = form.dim(), .cells = std::vector<FormSimplex>(simplices.cells.size())};
  parallel::for_each(count(mesh.cells), [&](int cell) {
    const enclosure::Simplex& simplex = simplices.cells[cell];
    mesh.cells[cell].vertices = simplex.vertices;
    mesh.cells[cell].geometry = enclosure::geometry_of(simplices, simplex);
    coefficients.fill(mesh.cells[cell], enclosure::bounds_of(simplices, simplex),
                      input.cells[simplex.cell].groups);
  });
  std::map<std::vector<int>, int> part_by_nodes;
  for (int face = 0; face < count(input.faces); ++face)
    part_by_nodes[input.faces[face].nodes] = form.part_of_input_face[face];
  number_faces(mesh, [&](int cell, int face) {
    if (!form.has_natural_part())
      return false;
    // Its vertices are means of the nodes of one face of the input mesh.
    const enclosure::Simplex& simplex = simplices.cells[cell];
    std::set<int> nodes;
    for (const int vertex : vertices_of_face(simplex.vertices, face, mesh.dim))
      nodes.insert(simplices.supports[vertex].begin(), simplices.supports[vertex].end());
    const int part = part_by_nodes.at({nodes.begin(), nodes.end()});
    if (!form.beta[part])
      return false;
    const enclosure::SimplexGeometry& geometry = mesh.cells[cell].geometry;
    const problem::IntervalPoint& inward = geometry.gradients[face];
    const Interval size = sqrt(square(inward[0]) + square(inward[1]) + square(inward[2]));
    const Interval beta = coefficients.beta(part, enclosure::bounds_of(simplices, simplex, face),
                                            {-inward[0] / size, -inward[1] / size, -inward[2] / size},
                                            input.cells[simplex.cell].groups);
    mesh.cells[cell].face_terms[face] = beta * size * geometry.volume * static_cast<double>(mesh.dim);
    return true;
  });
  return mesh;
}

FormMesh mapped_form_mesh(const QuadraticForm& form, int max_simplices, const ValuesOn& values_on) {
  const int dim = form.dim();
  const double per_subcell = dim == 3 ? 6 : dim;
  double size = 1;
  while (count(form.coarse_mesh().cells) * per_subcell * std::pow(2 / size, dim) <= max_simplices)
    size /= 2;
  return MappedMesher(form, size, values_on).run();
}

} // namespace pinncheck::proof
