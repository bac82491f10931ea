#include "measure/network_pieces.h"

#include "fem/piecewise.h"
#include "mesh/locate.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::measure {
namespace {

/// Adds `piece`, or its descendants if it holds too many of the `centroids`, which are in unit coordinates.
void add_pieces_for(Piece piece, const std::vector<Point>& centroids, int dim, std::vector<Piece>& pieces) {
  // By dimension. With all its points, a piece has about ten times as many.
  constexpr std::array max_centroids{2.0, 20.0, 32.0};
  // Slivers may share a centroid, up to rounding.
  constexpr double min_size = 1e-9;
  const mesh::Subcell& cell = piece.on.cell;
  const double filling = count(centroids) / max_centroids.at(dim - 1);
  if (filling <= 1 || cell.size < min_size) {
    piece.point_fraction = std::max(piece.point_fraction, std::pow(filling, 1.0 / dim));
    pieces.push_back(piece);
    return;
  }
  const std::vector<mesh::Subcell> children = mesh::children(cell, dim);
  std::vector<std::vector<Point>> by_child(children.size());
  for (const Point& centroid : centroids) {
    int child = 0;
    for (int axis = 0; axis < dim; ++axis)
      if (centroid[axis] >= cell.lower[axis] + cell.size / 2)
        child += 1 << axis;
    by_child[child].push_back(centroid);
  }
  for (int child = 0; child < count(children); ++child)
    add_pieces_for(
        {.on = children[child], .origin = piece.origin, .point_fraction = piece.point_fraction / 2},
        by_child[child], dim, pieces);
}

std::vector<Piece> as_fine_as_former_cells(const mesh::CoarseMesh& coarse_mesh,
                                           const std::vector<Piece>& pieces) {
  std::vector<mesh::Subcell> cells;
  for (const Piece& piece : pieces)
    cells.push_back(piece.on.cell);
  const fem::ActiveCellIndex index(cells);
  std::vector<std::vector<Point>> by_piece(pieces.size());
  for (const auto& location : mesh::locate(coarse_mesh, coarse_mesh.input.former_centroids))
    if (const auto piece = location ? index.holding(location->coarse_cell, location->unit) : std::nullopt)
      by_piece[*piece].push_back(location->unit);

  std::vector<Piece> finer;
  for (int i = 0; i < count(pieces); ++i)
    add_pieces_for(pieces[i], by_piece[i], coarse_mesh.dim(), finer);
  return finer;
}

/// Collective.
void grade_to_point(const mesh::CoarseMesh& coarse_mesh, const Point& peak, std::vector<Piece>& pieces) {
  // The points then lie some 1e-5 of the domain apart.
  constexpr int n_levels = 10;
  // A stack of stretched cells would double the number of nearby pieces at each level.
  constexpr int max_nearby = 256;
  for (int level = 0; level < n_levels; ++level) {
    std::vector<Piece> finer;
    int n_nearby = 0;
    for (const Piece& piece : pieces) {
      const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, piece.on, gauss(1));
      if (length(centre.x[0] - peak) > centre.longest_edge) {
        finer.push_back(piece);
        continue;
      }
      ++n_nearby;
      for (const mesh::CellOrFace& child : mesh::children(piece.on, coarse_mesh.dim()))
        finer.push_back({.on = child, .origin = piece.origin});
    }
    if (parallel::sum(n_nearby) > max_nearby)
      return;
    pieces = std::move(finer);
  }
}

} // namespace

std::vector<Piece> network_pieces(const mesh::CoarseMesh& coarse_mesh,
                                  const std::vector<mesh::Subcell>& active_cells,
                                  const std::vector<Point>& narrow_peaks) {
  std::vector<Piece> pieces = pieces_of(coarse_mesh, active_cells);
  if (!coarse_mesh.input.former_centroids.empty())
    pieces = as_fine_as_former_cells(coarse_mesh, pieces);
  for (const Point& peak : narrow_peaks)
    grade_to_point(coarse_mesh, peak, pieces);
  return pieces;
}

bool has_narrow_peak(const mesh::CoarseMesh& coarse_mesh, double maximum, double l2_norm) {
  // By dimension, and relative to the domain's diameter: about a third of a first piece.
  constexpr std::array relative_width{1.0 / 400, 1.0 / 40, 1.0 / 20};
  const double width = relative_width.at(coarse_mesh.dim() - 1) * mesh::diameter(coarse_mesh.input);
  // A plateau of that width alone would have a larger norm.
  return maximum * std::pow(width, coarse_mesh.dim() / 2.0) > l2_norm;
}

} // namespace pinncheck::measure
