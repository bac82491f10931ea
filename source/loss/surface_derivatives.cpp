#include "loss/surface_derivatives.h"

#include "expression/calculus.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"

namespace pinncheck::loss {
namespace {

Exprs tangential_part(Exprs vector, const Exprs& unit_normal) {
  const Expr normal_component = dot(vector, unit_normal);
  for (int i = 0; i < count(unit_normal); ++i)
    vector[i] = vector[i] - normal_component * unit_normal[i];
  return vector;
}

Exprs surface_gradient(Expr function, const Exprs& unit_normal) {
  Exprs gradient;
  for (int axis = 0; axis < count(unit_normal); ++axis)
    gradient.push_back(spatial_derivative(function, axis));
  return tangential_part(gradient, unit_normal);
}

} // namespace

Exprs normal_field(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  Exprs entries{normal(0), normal(1), normal(2)};
  entries.resize(coarse_mesh.dim());
  const mesh::SphericalManifold* sphere = mesh::spherical_manifold_of(coarse_mesh, face);
  if (sphere == nullptr)
    return entries;
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
    entries[axis] = coordinate(axis) - sphere->centre[axis];
  // About a hole, the outward normal points to the centre.
  const mesh::MappedPoints middle = mesh::mapped_quadrature(coarse_mesh, face, gauss(1));
  const double sign = std::copysign(1.0, dot(middle.normal[0], middle.x[0] - sphere->centre));
  const Expr scale = sign / call(Op::sqrt, dot(entries, entries));
  for (Expr& entry : entries)
    entry = scale * entry;
  return entries;
}

bool has_known_curvature(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  // Unit normals that differ by less than this differ by rounding alone.
  constexpr double same_normal = 1e-9;
  if (mesh::spherical_manifold_of(coarse_mesh, face) != nullptr)
    return true;
  const std::vector<Point> normals = mesh::mapped_quadrature(coarse_mesh, face, uniform(3)).normal;
  return std::ranges::all_of(normals,
                             [&](const Point& other) { return length(other - normals[0]) < same_normal; });
}

Exprs with_surface_derivatives(const Exprs& rows, const Exprs& unit_normal, int order) {
  Exprs all_rows = rows;
  if (order == 0 || count(unit_normal) == 1)
    return all_rows;
  const auto with_normal_field = [&](const Symbol& symbol) {
    if (symbol.kind != Symbol::Kind::normal)
      return Expr(symbol);
    const Expr component = unit_normal[symbol.index];
    return symbol.partial.empty() ? component : surface_gradient(component, unit_normal)[symbol.partial[0]];
  };
  for (const Expr& row : rows) {
    const Exprs gradient = surface_gradient(substitute(expanded(row), with_normal_field), unit_normal);
    append(all_rows, gradient);
    if (order == 1)
      continue;
    for (int axis = 0; axis < count(unit_normal); ++axis) {
      Exprs column;
      for (const Expr& entry : gradient)
        column.push_back(surface_gradient(entry, unit_normal)[axis]);
      append(all_rows, tangential_part(column, unit_normal));
    }
  }
  return all_rows;
}

} // namespace pinncheck::loss
