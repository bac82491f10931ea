#include "problem/pointwise.h"

#include "expression/calculus.h"
#include "support/containers.h"

#include <limits>

namespace pinncheck::problem {
namespace {

double generic_value(int component, int partial) {
  return 0.25 + 0.5 * std::fmod(0.6180339887 * (1 + 10 * component + partial), 1.0);
}

/// A distance that is sure to outweigh the rounding in a point's coordinates, and little more.
double rounding_depth(const mesh::MappedPoints& at, int q) {
  return 8 * std::numeric_limits<double>::epsilon() * length(at.x[q]) + 1e-13 * at.longest_edge;
}

/// A point of the boundary, moved into the domain by that distance. Any other point stays.
Point off_boundary(const mesh::MappedPoints& at, int q, const Point& x) {
  return at.normal.empty() ? x : x + rounding_depth(at, q) * at.inward_normal(q);
}

Point limit_point(const mesh::MappedPoints& at, int q) {
  const Point inward = at.inside[q] - at.x[q];
  return off_boundary(at, q, length(inward) > 0 ? at.x[q] + rounding_depth(at, q) * unit(inward) : at.x[q]);
}

} // namespace

Table evaluate(const Tape& tape, const mesh::MappedPoints& at, const Binder& unknowns) {
  return tape.run<double>(at.size(), [&](const Symbol& symbol, double* row) {
    const auto copy = [&](const std::vector<Point>& points) {
      std::transform(points.begin(), points.end(), row, [&](const Point& x) { return x[symbol.index]; });
    };
    const auto fill = [&](const auto& point) {
      for (int q = 0; q < at.size(); ++q)
        row[q] = point(q)[symbol.index];
    };
    switch (symbol.kind) {
    case Symbol::Kind::coordinate: return copy(at.x);
    case Symbol::Kind::limit: return fill([&](int q) { return limit_point(at, q); });
    case Symbol::Kind::inside: return fill([&](int q) { return off_boundary(at, q, at.inside[q]); });
    case Symbol::Kind::on_boundary: return copy(at.inside);
    case Symbol::Kind::normal: return copy(at.normal);
    case Symbol::Kind::region:
      return std::fill(row, row + at.size(), contains(*at.regions, symbol.index) ? 1 : 0);
    case Symbol::Kind::cell_size: return std::fill(row, row + at.size(), at.longest_edge);
    case Symbol::Kind::field:
    case Symbol::Kind::output: return unknowns(symbol, row);
    }
  });
}

Table evaluate(const Tape& tape, const mesh::MappedPoints& at, const Jets& fields) {
  return evaluate(tape, at, [&](const Symbol& symbol, double* row) {
    if (count(symbol.partial) > fields.order || symbol.index >= fields.functions())
      throw std::logic_error("an expression needs a derivative that was not computed");
    std::copy_n(fields.row(symbol.index, partial_position(at.dim, symbol.partial)), at.size(), row);
  });
}

Table evaluate_limits(const Tape& tape, const mesh::MappedPoints& at, const Jets& fields) {
  Table values = evaluate(tape, at, fields);
  Table inner;
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < at.size(); ++q) {
      if (std::isfinite(values[row][q]))
        continue;
      if (inner.rows() == 0) {
        mesh::MappedPoints moved = at;
        moved.x = at.inside;
        inner = evaluate(tape, moved, fields);
      }
      values[row][q] = std::isnan(values[row][q]) ? inner[row][q] : values[row][q];
    }
  return values;
}

Jets generic_state(const mesh::MappedPoints& at, int components) {
  Jets state = Jets::zero(at.dim, 2, components, at.size());
  for (int c = 0; c < components; ++c)
    for (int partial = 0; partial < state.partials(); ++partial)
      std::fill_n(state.row(c, partial), at.size(), generic_value(c, partial));
  return state;
}

Expr at_generic_state(Expr expression, int dim) {
  return substitute(expanded(expression), [&](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::field
               ? generic_value(symbol.index, partial_position(dim, symbol.partial))
               : Expr(symbol);
  });
}

std::vector<mesh::MappedPoints> sample_points(const mesh::CoarseMesh& coarse_mesh,
                                              const mesh::CellsOrFaces& patches) {
  constexpr int most = 3000;
  const int stride = 1 + count(patches) / most;
  std::vector<mesh::MappedPoints> samples;
  const std::vector<int>* regions = nullptr;
  for (int i = 0; i < count(patches); ++i) {
    const std::vector<int>& own =
        coarse_mesh.input.cells[coarse_mesh.cells[patches[i].cell.coarse_cell].input_cell].groups;
    if (i % stride == 0 || own != *regions)
      samples.push_back(mesh::mapped_quadrature(coarse_mesh, patches[i],
                                                gauss(count(patches) < 50 ? 8 - 2 * coarse_mesh.dim() : 2)));
    regions = &own;
  }
  return samples;
}

bool vanishes(Expr expression, const std::vector<mesh::MappedPoints>& points) {
  if (expression.is_constant() || points.empty())
    return expression.is(0) || points.empty();
  const int dim = points.front().dim;
  const Tape tape(
      {at_generic_state(expression, dim), at_generic_state(magnitude(expanded(expression)), dim)});
  return std::none_of(points.begin(), points.end(), [&](const mesh::MappedPoints& at) {
    const Table values = evaluate(tape, at);
    for (int q = 0; q < at.size(); ++q)
      if (std::abs(values[0][q]) > 1e-11 * values[1][q])
        return true;
    return false;
  });
}

} // namespace pinncheck::problem
