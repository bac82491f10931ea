#include "problem/pointwise.h"

#include "expression/calculus.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <cstdint>
#include <limits>

namespace pinncheck::problem {
namespace {

/// A distance that is sure to outweigh the rounding in a point's coordinates, and little more.
double rounding_depth(const mesh::MappedPoints& points, int q) {
  // A few roundings of the position itself, and some hundred of the cell's size for the sums of a curved
  // mapping.
  constexpr double by_position = 8 * std::numeric_limits<double>::epsilon();
  constexpr double by_cell_size = 1e-13;
  return by_position * length(points.x[q]) + by_cell_size * points.longest_edge;
}

/// On a face: `x` moved into the cell by the rounding depth of point q. On a cell: `x` itself.
Point off_face(const mesh::MappedPoints& points, int q, const Point& x) {
  return points.normal.empty() ? x : x + rounding_depth(points, q) * points.inward_normal(q);
}

/// Point q, moved off the cell's boundary by no more than the rounding depth: see `Symbol::Kind::limit`.
Point limit_point(const mesh::MappedPoints& points, int q) {
  Point x = points.x[q];
  const Point inward = points.inside[q] - x;
  if (length(inward) > 0)
    x = x + rounding_depth(points, q) * unit(inward);
  return off_face(points, q, x);
}

/// The longest edge, but on a stretched cell a few times its thickness: that limits the derivatives of its
/// polynomials, and so what a stabilisation may add.
double cell_size(const mesh::MappedPoints& points) {
  constexpr double max_aspect_ratio = 4;
  double size = points.longest_edge;
  for (int axis = 0; axis < points.dim; ++axis) {
    const double thickness =
        points.on.cell.size / length(points.coordinate_gradient(axis, points.size() / 2));
    size = std::min(size, max_aspect_ratio * thickness);
  }
  return size;
}

/// That of the cell across a face, at point q.
double thickness(const mesh::MappedPoints& face, int q) {
  return face.on.cell.size / length(face.coordinate_gradient(face.on.as_face().face.axis(), q));
}

/// The derivative along a face of component i of its normal n, by x_j. The tangents x_a are orthogonal to n,
/// so dot(n_a, x_b) = -dot(n, x_ab). The tangential parts of the unit coordinates' gradients are dual to
/// them.
double curvature(const mesh::MappedPoints& face, int q, int i, int j) {
  const Point& n = face.normal[q];
  const auto dual = [&](int a) {
    const Point gradient = face.coordinate_gradient(a, q);
    return gradient - dot(gradient, n) * n;
  };
  double sum = 0;
  for (int a = 0; a < face.dim; ++a)
    for (int b = 0; b < face.dim; ++b)
      for (int k = 0; k < face.dim; ++k)
        sum -= n[k] * face.mapping.row(k, partial_position(face.dim, with_variable({a}, b)))[q] * dual(a)[i] *
               dual(b)[j];
  return sum;
}

} // namespace

Table evaluate(const Tape& tape, const mesh::MappedPoints& points, const Binder& unknowns) {
  const int n = points.size();
  return tape.run<double>(n, [&](const Symbol& symbol, double* row) {
    const auto copy_coordinate = [&](const std::vector<Point>& vectors) {
      std::ranges::transform(vectors, row, [&](const Point& vector) { return vector[symbol.index]; });
    };
    switch (symbol.kind) {
    case Symbol::Kind::coordinate: copy_coordinate(points.x); break;
    case Symbol::Kind::limit:
      for (int q = 0; q < n; ++q)
        row[q] = limit_point(points, q)[symbol.index];
      break;
    case Symbol::Kind::inside:
      for (int q = 0; q < n; ++q)
        row[q] = off_face(points, q, points.inside[q])[symbol.index];
      break;
    case Symbol::Kind::on_boundary: copy_coordinate(points.inside); break;
    case Symbol::Kind::normal:
      for (int q = 0; q < n; ++q)
        row[q] = symbol.partial.empty() ? points.normal[q][symbol.index]
                                        : curvature(points, q, symbol.index, symbol.partial[0]);
      break;
    case Symbol::Kind::region: std::fill_n(row, n, contains(*points.regions, symbol.index) ? 1 : 0); break;
    case Symbol::Kind::cell_size:
      if (symbol.index == cell_sizes::thickness)
        for (int q = 0; q < n; ++q)
          row[q] = thickness(points, q);
      else
        std::fill_n(row, n,
                    symbol.index == cell_sizes::for_upwinding ? cell_size(points) : points.longest_edge);
      break;
    case Symbol::Kind::time:
      PINNCHECK_ASSERT(count(points.times) == n, "an expression uses the time, but its points have none");
      std::ranges::copy(points.times, row);
      break;
    case Symbol::Kind::parameter:
    case Symbol::Kind::test_function:
    case Symbol::Kind::field:
    case Symbol::Kind::output: unknowns(symbol, row); break;
    }
  });
}

Table evaluate(const Tape& tape, const mesh::MappedPoints& points, const Jets& fields) {
  return evaluate(tape, points, [&](const Symbol& symbol, double* row) {
    PINNCHECK_ASSERT(symbol.kind == Symbol::Kind::field, "jets give no symbol of the kind {}",
                     static_cast<int>(symbol.kind));
    PINNCHECK_ASSERT(symbol.partial.empty() || symbol.partial.back() < fields.variables,
                     "the jets lack a variable");
    PINNCHECK_ASSERT(count(symbol.partial) <= fields.order && symbol.index < fields.functions(),
                     "order {} of component {} is needed, but was not computed", symbol.partial.size(),
                     symbol.index);
    std::copy_n(fields.row(symbol.index, partial_position(fields.variables, symbol.partial)), points.size(),
                row);
  });
}

Table evaluate_limits(const Tape& tape, const mesh::MappedPoints& points, const Jets& fields) {
  Table values = evaluate(tape, points, fields);
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (std::none_of(values[0], values[values.rows()], is_nan))
    return values;
  mesh::MappedPoints moved = points;
  moved.x = points.inside;
  const Table inner_values = evaluate(tape, moved, fields);
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < points.size(); ++q)
      if (is_nan(values[row][q]))
        values[row][q] = inner_values[row][q];
  return values;
}

double generic_value(int component, const Partial& partial) {
  // Among the most variables that a problem can have, so that one numbering serves all.
  constexpr int max_variables = 4;
  const int position = partial_position(max_variables, partial);
  const std::uint64_t number =
      static_cast<std::uint64_t>(component) << 32U | static_cast<std::uint64_t>(position);
  // The output of this number of the generator SplitMix64. Unlike those of <random>, it needs no costly
  // seeding, and this is called for each boundary face.
  std::uint64_t bits = (number + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  bits ^= bits >> 31U;
  return 0.25 + 0.5 * std::ldexp(static_cast<double>(bits), -64);
}

Jets generic_state(const mesh::MappedPoints& points, int n_components, int order) {
  const int n_variables = points.variables().size();
  Jets state = Jets::zero(n_variables, order, n_components, points.size());
  const std::vector<Partial> partials = partials_up_to(n_variables, order);
  for (int component = 0; component < n_components; ++component)
    for (int k = 0; k < count(partials); ++k)
      std::fill_n(state.row(component, k), points.size(), generic_value(component, partials[k]));
  return state;
}

Expr at_generic_state(Expr expression) {
  return substitute(expanded(expression), [&](const Symbol& symbol) {
    if (symbol.kind != Symbol::Kind::field)
      return Expr(symbol);
    return Expr(generic_value(symbol.index, symbol.partial));
  });
}

std::vector<mesh::MappedPoints> sample_points(const mesh::CoarseMesh& coarse_mesh,
                                              const mesh::CellsOrFaces& entities) {
  // All empirical. More points cost time in every symbolic test, and fewer overlook more of a small feature.
  constexpr int max_entities = 3000;
  constexpr int max_points_per_axis = 8;
  // In all, by the dimension of the entities.
  constexpr std::array n_points{1.0, 50.0, 500.0, 3000.0};
  const bool are_faces = !entities.empty() && entities[0].is_face();
  const int dim = coarse_mesh.dim() - (are_faces ? 1 : 0);
  const Quadrature& quadrature =
      gauss(std::min(max_points_per_axis, mesh::points_per_axis(count(entities), dim, n_points.at(dim))));
  const int stride = 1 + count(entities) / max_entities;
  const auto regions_of = [&](int k) -> const std::vector<int>& {
    return coarse_mesh.input_cell_of(entities[k].cell.coarse_cell).groups;
  };
  std::vector<mesh::MappedPoints> samples;
  for (int k = 0; k < count(entities); ++k)
    if (k % stride == 0 || regions_of(k) != regions_of(k - 1))
      samples.push_back(mesh::mapped_quadrature(coarse_mesh, entities[k], quadrature));
  return samples;
}

bool vanishes(Expr expression, const std::vector<mesh::MappedPoints>& samples) {
  if (samples.empty())
    return true;
  if (expression.is_constant())
    return expression.is(0);
  const Tape tape({at_generic_state(expression), at_generic_state(magnitude(expanded(expression)))});
  for (const mesh::MappedPoints& points : samples) {
    const Table values = evaluate(tape, points);
    for (int q = 0; q < points.size(); ++q)
      if (std::abs(values[0][q]) > cancellation_tolerance * values[1][q])
        return false;
  }
  return true;
}

} // namespace pinncheck::problem
