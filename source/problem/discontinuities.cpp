#include "problem/discontinuities.h"

#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::problem {
namespace {

/// Jumps below this share of a function's size are put down to rounded constants.
constexpr double negligible = 1e-7;
/// In unit coordinates: how closely a jump is bracketed.
constexpr double bracket = 1e-9;
constexpr int most_segments = 400;

/// A point of a sample, with the functions there.
struct End {
  const mesh::MappedPoints* at;
  const Jets* jets;
  int q = 0;

  [[nodiscard]] Point x() const { return at->x[q]; }
  [[nodiscard]] double value(int f) const { return jets->row(f)[q]; }
  [[nodiscard]] Point gradient(int f) const {
    Point result;
    for (int i = 0; i < at->dim; ++i)
      result[i] = jets->row(f, 1 + i)[q];
    return result;
  }
};

/// What the trapezoid rule on the gradient leaves unexplained. A jump keeps it up as the ends close in.
double defect(const End& a, const End& b) {
  double largest = 0;
  for (int f = 0; f < a.jets->functions(); ++f)
    largest = std::fmax(
        largest, std::abs(b.value(f) - a.value(f) - dot(a.gradient(f) + b.gradient(f), b.x() - a.x()) / 2));
  return largest;
}

bool jumps(const End& a, const End& b, double scale, double blur) {
  for (int f = 0; f < a.jets->functions(); ++f) {
    const double slope = std::max(length(a.gradient(f)), length(b.gradient(f)));
    if (std::abs(b.value(f) - a.value(f)) >
        negligible * scale + slope * (10 * length(b.x() - a.x()) + 2 * blur))
      return true;
  }
  return false;
}

struct Segment {
  double defect = 0;
  mesh::CellOrFace patch;
  Point from;
  Point to;
};

struct Probe {
  Point unit;
  mesh::MappedPoints at;
  Jets jets;

  [[nodiscard]] End end() const { return {&at, &jets}; }
};

Probe probe(const mesh::CoarseMesh& coarse_mesh, const mesh::CellOrFace& patch, const Point& unit,
            const Differentiable& f) {
  mesh::MappedPoints at = mesh::mapped_point(coarse_mesh, patch, unit);
  at.inside = at.x;
  Jets jets = f(at);
  return {unit, std::move(at), std::move(jets)};
}

std::optional<Discontinuity> bisect(const mesh::CoarseMesh& coarse_mesh, const Segment& segment,
                                    const Differentiable& f, double scale, double blur) {
  Probe a = probe(coarse_mesh, segment.patch, segment.from, f);
  Probe b = probe(coarse_mesh, segment.patch, segment.to, f);
  while (length(b.unit - a.unit) > bracket) {
    if (defect(a.end(), b.end()) <= negligible * scale)
      return std::nullopt;
    Probe middle = probe(coarse_mesh, segment.patch, 0.5 * (a.unit + b.unit), f);
    const bool is_left = defect(a.end(), middle.end()) > defect(middle.end(), b.end());
    (is_left ? b : a) = std::move(middle);
  }
  return jumps(a.end(), b.end(), scale, blur) ? std::optional(Discontinuity{a.at, b.at}) : std::nullopt;
}

/// The segments between neighbouring grid points that are least well explained, and the size of `f`.
std::pair<std::vector<Segment>, double> suspects(const mesh::CoarseMesh& coarse_mesh,
                                                 const mesh::CellsOrFaces& patches, const Differentiable& f) {
  std::vector<Segment> segments;
  const auto keep_worst = [&] {
    std::stable_sort(segments.begin(), segments.end(),
                     [](const auto& a, const auto& b) { return a.defect > b.defect; });
    segments.resize(std::min(count(segments), most_segments));
  };
  double scale = 0;
  for (const mesh::CellOrFace& patch : patches) {
    // Points keep off the faces, where a branch may hold for the face alone.
    const double margin = mesh::interface_tolerance(coarse_mesh, patch.cell.coarse_cell);
    Quadrature rule = uniform(coarse_mesh.dim() == 3 ? 4 : 9);
    for (double& node : rule.nodes)
      node = std::clamp(node + 0.03 * node * (1 - node), margin, 1 - margin);
    mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, patch, rule);
    at.inside = at.x;
    const Jets jets = f(at);
    for (int q = 0; q < at.size(); ++q) {
      for (int k = 0; k < jets.functions(); ++k)
        scale = std::isfinite(jets.row(k)[q]) ? std::max(scale, std::abs(jets.row(k)[q])) : scale;
      for (int axis = 0, stride = 1; axis < at.dim; stride *= count(at.grid[axis++]))
        if (q / stride % count(at.grid[axis]) > 0)
          segments.push_back({defect({&at, &jets, q - stride}, {&at, &jets, q}), patch,
                              mesh::grid_point(at.grid, q - stride), mesh::grid_point(at.grid, q)});
    }
    if (count(segments) > 10 * most_segments)
      keep_worst();
  }
  keep_worst();
  return {segments, scale};
}

std::vector<Discontinuity> bisect_all(const mesh::CoarseMesh& coarse_mesh,
                                      const std::vector<Segment>& segments, const Differentiable& f,
                                      double scale, double blur) {
  std::vector<Discontinuity> seams;
  for (const Segment& segment : segments)
    if (auto seam = bisect(coarse_mesh, segment, f, scale, blur))
      seams.push_back(std::move(*seam));
  return seams;
}

/// Points a hair's breadth inside the box from one of its sides.
mesh::MappedPoints beside(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& side) {
  const double margin = mesh::interface_tolerance(coarse_mesh, side.cell.coarse_cell);
  mesh::Subface moved = side;
  moved.cell.lower[side.face.axis()] += !side.face.is_upper() ? margin : -margin;
  mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, moved, gauss(3));
  at.inside = at.x;
  return at;
}

std::optional<Discontinuity> across(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& side,
                                    const Differentiable& f, double scale, double blur) {
  const mesh::Subface other = mesh::neighbouring_coarse_face(coarse_mesh, side);
  const mesh::MappedPoints near = beside(coarse_mesh, side);
  const mesh::MappedPoints far = beside(coarse_mesh, other);
  const Jets near_jets = f(near);
  const Jets far_jets = f(far);
  const std::vector<int> matches = mesh::matching_points(near, far);
  for (int q = 0; q < near.size(); ++q)
    if (jumps({&near, &near_jets, q}, {&far, &far_jets, matches[q]}, scale, blur))
      return Discontinuity{mesh::mapped_point(coarse_mesh, side, mesh::grid_point(near.grid, q)),
                           mesh::mapped_point(coarse_mesh, other, mesh::grid_point(far.grid, matches[q])),
                           true};
  return std::nullopt;
}

} // namespace

std::vector<Discontinuity> discontinuities_within(const mesh::CoarseMesh& coarse_mesh,
                                                  const mesh::CellsOrFaces& patches,
                                                  const Differentiable& f) {
  const auto [segments, scale] = suspects(coarse_mesh, patches, f);
  return bisect_all(coarse_mesh, segments, f, scale, 0);
}

std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh, const Differentiable& f,
                                                double blur) {
  const auto [segments, scale] = suspects(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), f);
  std::vector<Discontinuity> seams = bisect_all(coarse_mesh, segments, f, scale, blur);
  for (int box = 0; box < count(coarse_mesh.cells); ++box)
    for (int side = 0; side < 2 * coarse_mesh.dim(); ++side)
      if (coarse_mesh.cells[box].neighbours[side] > box)
        if (auto seam = across(coarse_mesh, mesh::Subface{{box}, {side}}, f, scale, blur))
          seams.push_back(std::move(*seam));
  return seams;
}

std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                const Exprs& expressions) {
  if (!any_has(expressions, uses::branch | uses::region))
    return {};
  return find_discontinuities(coarse_mesh, differentiable(expressions, coarse_mesh.dim()));
}

Differentiable differentiable(const Exprs& expressions, int dim) {
  Exprs frozen;
  for (const Expr expression : expressions)
    frozen.push_back(at_generic_state(expression, dim));
  return [tape = Tape(with_partials(frozen, dim, 1))](const mesh::MappedPoints& at) {
    return Jets{at.dim, 1, evaluate(tape, at)};
  };
}

} // namespace pinncheck::problem
