// Method. All fluxes are pulled back, so normal fluxes are per unit of area in unit coordinates.
//  1. Interpolate flux(u_h) on each cell, at p + 2 Gauss points along each axis.
//  2. Give each face a target for its normal flux. A natural face gets g_N(u_h). On an interior face, one
//     cell follows the other: the smaller one, or else that with the larger diffusion, where a change of the
//     flux costs less. All other faces are free, and keep their flux.
//  3. Add a constant to the target on each free face, from one sparse solve, so that the flux out of each
//     cell nearly equals the integral of its source.
//  4. Meet each target, by a term that falls linearly to zero at the opposite face.
//  5. Add bubbles, which have no normal flux, so that the divergence matches the rest of the source.

#include "proof/reconstruction/equilibration.h"

#include "expression/calculus.h"
#include "numerics/sparse.h"
#include "problem/pointwise.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::proof {
namespace {

/// One face of an active cell. Its fluxes point outward.
struct FaceData {
  /// Set if the cell follows its neighbour here.
  std::optional<InteriorFace> followed;
  bool is_natural = false;
  /// At the Gauss points: the target, less the normal flux of step 1.
  std::vector<double> mismatch;
  double mean_target = 0;
  /// The constant of step 3, on a free face.
  double shift = 0;
};

struct CellData {
  /// At the Gauss points: the flux, and the source times the Jacobian determinant.
  Table flux;
  Table source;
  Polynomial interpolated_flux;
  double volume = 0;
  std::array<FaceData, 6> faces;
};

/// `flux` with one more degree, plus bubbles whose divergence is `defect` less its mean.
///
/// For m > 0, the Legendre polynomial P_m on [0, 1] has the antiderivative (P_(m+1) - P_(m-1)) / (4 m + 2),
/// which vanishes at both ends. So a term of `defect` with the degrees m_a can be integrated along any axis a
/// with m_a > 0. Each axis takes the fraction m_a^2 / |m|^2, as higher degrees give smaller bubbles.
Polynomial with_bubbles(const Polynomial& flux, const Polynomial& defect) {
  const int n = flux.degree + 1;
  const std::array strides{1, n + 1, (n + 1) * (n + 1)};
  Polynomial result{flux.dim, n, Table(flux.dim, strides[flux.dim - 1] * (n + 1))};
  for (int k = 0; k < flux.coefficients.points(); ++k) {
    const std::array m{k % n, k / n % n, k / (n * n)};
    const int index = std::inner_product(m.begin(), m.end(), strides.begin(), 0);
    const int m_squared = std::inner_product(m.begin(), m.end(), m.begin(), 0);
    for (int a = 0; a < flux.dim; ++a) {
      result.coefficients[a][index] += flux.coefficients[a][k];
      if (m[a] == 0)
        continue;
      const double bubble = defect.coefficients[0][k] * m[a] * m[a] / m_squared / (4 * m[a] + 2);
      result.coefficients[a][index + strides[a]] += bubble;
      result.coefficients[a][index - strides[a]] -= bubble;
    }
  }
  return result;
}

/// For one equation.
class Equilibrator {
public:
  Equilibrator(const DivergenceSystem& system, int equation, const fem::PiecewisePolynomial& solution,
               std::optional<double> time)
      : system_(system), equation_(equation), coarse_mesh_(system.coarse_mesh()), dim_(system.dim()),
        solution_(solution), time_(time), quadrature_(gauss(solution.pieces[0].degree + 2)),
        cells_(solution.active_cells.size()), diffusions_(cells_.size()) {
    Exprs rows = system.flux[equation];
    append(rows, {system.source[equation], derivative(rows[0], field(system.unknowns[equation], {0}))});
    flux_source_diffusion_ = Tape(rows);
    for (const BoundaryPart& part : system.parts)
      natural_fluxes_.emplace_back(Exprs{part.normal_fluxes[equation].value_or(0.0)});
  }

  /// Lists the `faces`, unless they are listed already.
  std::vector<Polynomial> run(double eigenvalue, std::vector<InteriorFace>& faces) {
    const int n_cells = count(cells_);
    parallel::for_each(n_cells, [&](int cell) { interpolate_flux(cell); });
    if (faces.empty())
      faces = interior_faces(coarse_mesh_, solution_.active_cells, diffusions_);
    for (const InteriorFace& face : faces)
      cells_[face.cell].faces[face.face.number].followed = face;
    parallel::for_each(n_cells, [&](int cell) {
      for (const mesh::LocalFace face : mesh::local_faces(dim_))
        set_target(cell, face);
    });
    balance(eigenvalue);
    std::vector<Polynomial> pieces(n_cells);
    parallel::for_each(n_cells, [&](int cell) { pieces[cell] = corrected_flux(cell); });
    return pieces;
  }

private:
  [[nodiscard]] int n_nodes() const { return count(quadrature_.nodes); }
  [[nodiscard]] double size_of(int cell) const { return solution_.active_cells[cell].size; }
  /// In unit coordinates.
  [[nodiscard]] double face_area(int cell) const { return std::pow(size_of(cell), dim_ - 1); }

  /// The weight of Gauss point `q` on a face of the unit cell.
  [[nodiscard]] double face_weight(int q) const {
    const std::vector<double>& weights = quadrature_.weights;
    return (dim_ > 1 ? weights[q % n_nodes()] : 1) * (dim_ > 2 ? weights[q / n_nodes()] : 1);
  }

  [[nodiscard]] mesh::MappedPoints points_on(const mesh::CellOrFace& piece) const {
    mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh_, piece, quadrature_);
    return time_ ? mesh::at_time(std::move(points), *time_) : points;
  }

  /// Step 1.
  void interpolate_flux(int cell) {
    const mesh::MappedPoints at = points_on(solution_.active_cells[cell]);
    const Table values = problem::evaluate(flux_source_diffusion_, at, solution_.on(cell, at, 1));
    const Grid weights = tensor_grid(dim_, quadrature_.weights);
    CellData& data = cells_[cell];
    data.flux = Table(dim_, at.size());
    data.source = Table(1, at.size());
    for (int q = 0; q < at.size(); ++q) {
      double determinant = at.JxW[q];
      for (int a = 0; a < dim_; ++a)
        determinant /= size_of(cell) * mesh::grid_point(weights, q)[a];
      for (int a = 0; a < dim_; ++a)
        for (int i = 0; i < dim_; ++i)
          data.flux[a][q] += determinant * at.inverse_jacobian[a * dim_ + i][q] * values[i][q];
      data.source[0][q] = determinant * values[dim_][q];
      data.volume += at.JxW[q];
    }
    diffusions_[cell] = values[dim_ + 1][at.size() / 2];
    data.interpolated_flux = interpolate(dim_, n_nodes() - 1, data.flux);
  }

  /// The outward flux of step 1, at the Gauss points of a face.
  [[nodiscard]] std::vector<double> outward_flux(int cell, mesh::LocalFace face) const {
    const Grid grid = mesh::grid_on(mesh::Subface{{}, face}, dim_, quadrature_.nodes);
    const Jets flux = evaluate(cells_[cell].interpolated_flux, grid, 0);
    std::vector<double> values(flux.points());
    for (int q = 0; q < flux.points(); ++q)
      values[q] = face.outward_sign() * flux.row(face.axis())[q];
    return values;
  }

  /// The flux of step 1 into the neighbour, at the same points.
  [[nodiscard]] std::vector<double> flux_into_neighbour(const InteriorFace& face) const {
    const mesh::Subface subface{solution_.active_cells[face.cell], face.face};
    const Grid grid = mesh::grid_on(subface, dim_, quadrature_.nodes);
    std::vector<double> values(grid[0].size() * grid[1].size() * grid[2].size());
    for (int q = 0; q < count(values); ++q) {
      const Point unit = mesh::point_in_neighbour(coarse_mesh_, subface, mesh::grid_point(grid, q));
      const Grid point = mesh::relative_to(solution_.active_cells[face.neighbour], dim_,
                                           {{{unit[0]}, {unit[1]}, {unit[2]}}});
      const Jets flux = evaluate(cells_[face.neighbour].interpolated_flux, point, 0);
      values[q] = -face.neighbour_face.outward_sign() * flux.row(face.neighbour_face.axis())[0];
    }
    return values;
  }

  /// g_N(u_h), at the same points.
  [[nodiscard]] std::vector<double> prescribed_flux(int cell, const mesh::Subface& face) const {
    const mesh::MappedPoints at = points_on(face);
    const Tape& tape = natural_fluxes_[system_.index_of_part(face)];
    const Table flux = problem::evaluate(tape, at, solution_.on(cell, at, 1));
    std::vector<double> values(at.size());
    for (int q = 0; q < at.size(); ++q)
      values[q] = flux[0][q] * at.JxW[q] / face_weight(q) / face_area(cell);
    return values;
  }

  /// Step 2.
  void set_target(int cell, mesh::LocalFace face) {
    const mesh::Subface subface{solution_.active_cells[cell], face};
    FaceData& data = cells_[cell].faces[face.number];
    data.is_natural =
        is_on_boundary(coarse_mesh_, subface) && system_.part_of(subface).normal_fluxes[equation_];
    const std::vector<double> flux = outward_flux(cell, face);
    std::vector<double> target = flux;
    if (data.followed)
      target = flux_into_neighbour(*data.followed);
    else if (data.is_natural)
      target = prescribed_flux(cell, subface);
    for (int q = 0; q < count(flux); ++q) {
      data.mismatch.push_back(target[q] - flux[q]);
      data.mean_target += face_weight(q) * target[q];
    }
  }

  /// Step 3. Let f_F be the total flux that is added on the free face F, and B_KF the part of it that leaves
  /// the cell K: 1 for its own cell, and minus the ratio of areas for each follower. With r_K the integral of
  /// the source less the flux out of K, the squared terms of the majorant grow by about
  ///   sum of f_F^2 / C_F + sum of (r - B f)_K^2 / M_K,
  /// where C_F = diffusion * volume^(1 - 2/d) and M_K = eigenvalue * volume. The minimum has f = C B^T x,
  /// with (M + B C B^T) x = r: a finite volume method, with the conductances C.
  void balance(double eigenvalue) {
    struct Incidence {
      int cell = 0;
      double outflow = 0;
    };
    // The columns of B, by the cell and the local face of F.
    std::map<std::pair<int, mesh::LocalFace>, std::vector<Incidence>> columns;
    std::vector<SparseEntry> entries;
    std::vector<double> imbalances;
    for (int cell = 0; cell < count(cells_); ++cell) {
      entries.push_back({cell, cell, eigenvalue * cells_[cell].volume});
      const double mean_source = interpolate(dim_, n_nodes() - 1, cells_[cell].source).coefficients[0][0];
      imbalances.push_back(mean_source * face_area(cell) * size_of(cell));
      for (const mesh::LocalFace face : mesh::local_faces(dim_)) {
        const FaceData& data = cells_[cell].faces[face.number];
        imbalances[cell] -= data.mean_target * face_area(cell);
        if (data.followed)
          columns[{data.followed->neighbour, data.followed->neighbour_face}].push_back(
              {cell, -face_area(cell) / face_area(data.followed->neighbour)});
        else if (!data.is_natural)
          columns[{cell, face}].push_back({cell, 1});
      }
    }
    const auto conductance = [&](int cell) {
      return diffusions_[cell] * std::pow(cells_[cell].volume, 1 - 2.0 / dim_);
    };
    for (const auto& [free_face, column] : columns)
      for (const Incidence& a : column)
        for (const Incidence& b : column)
          if (a.cell >= b.cell)
            entries.push_back({a.cell, b.cell, conductance(free_face.first) * a.outflow * b.outflow});
    const std::vector<double> potentials = solve_definite(entries, imbalances);
    for (const auto& [free_face, column] : columns) {
      const auto [cell, face] = free_face;
      for (const Incidence& a : column)
        cells_[cell].faces[face.number].shift +=
            conductance(cell) * a.outflow * potentials[a.cell] / face_area(cell);
    }
  }

  /// Steps 4 and 5.
  [[nodiscard]] Polynomial corrected_flux(int cell) const {
    const int n = n_nodes();
    const std::array strides{1, n, n * n};
    Table values = cells_[cell].flux;
    for (const mesh::LocalFace face : mesh::local_faces(dim_)) {
      const FaceData& data = cells_[cell].faces[face.number];
      double shift = data.shift;
      if (data.followed)
        shift = -cells_[data.followed->neighbour].faces[data.followed->neighbour_face.number].shift;
      const int stride = strides[face.axis()];
      for (int q = 0; q < values.points(); ++q) {
        // t or t - 1: the outward sign on this face, and 0 on the opposite one.
        const double ramp = quadrature_.nodes[q / stride % n] + face.coordinate() - 1;
        const int point_on_face = q % stride + q / (stride * n) * stride;
        values[face.axis()][q] += ramp * (data.mismatch[point_on_face] + shift);
      }
    }
    const Polynomial flux = interpolate(dim_, n - 1, values);
    const Jets jets = evaluate(flux, tensor_grid(dim_, quadrature_.nodes), 1);
    // The source less the divergence, in the coordinates that make this cell the unit cell.
    Table defect = cells_[cell].source;
    for (int q = 0; q < defect.points(); ++q) {
      defect[0][q] *= size_of(cell);
      for (int a = 0; a < dim_; ++a)
        defect[0][q] -= jets.row(a, 1 + a)[q];
    }
    return with_bubbles(flux, interpolate(dim_, n - 1, defect));
  }

  const DivergenceSystem& system_;
  int equation_;
  const mesh::CoarseMesh& coarse_mesh_;
  int dim_;
  const fem::PiecewisePolynomial& solution_;
  std::optional<double> time_;
  Quadrature quadrature_;
  /// Its rows are the entries of the flux, the source, and the first entry of A.
  Tape flux_source_diffusion_;
  /// For each part of the boundary.
  std::vector<Tape> natural_fluxes_;
  std::vector<CellData> cells_;
  /// That entry of A, at one point of each cell.
  std::vector<double> diffusions_;
};

} // namespace

EquilibratedFlux equilibrate(const DivergenceSystem& system, const fem::PiecewisePolynomial& solution,
                             double eigenvalue, std::optional<double> time) {
  const int dim = system.dim();
  const std::vector<mesh::Subcell>& cells = solution.active_cells;
  const int degree = system.n_equations() > 0 ? solution.pieces[0].degree + 2 : 0;
  EquilibratedFlux flux{
      .pulled_back = {cells,
                      std::vector(cells.size(), zero_polynomial(dim, degree, system.n_equations() * dim))},
      .faces = {}};
  if (system.n_equations() == 0)
    flux.faces = interior_faces(system.coarse_mesh(), cells, std::vector<double>(cells.size()));
  for (int equation = 0; equation < system.n_equations(); ++equation) {
    const std::vector<Polynomial> pieces =
        Equilibrator(system, equation, solution, time).run(eigenvalue, flux.faces);
    for (int cell = 0; cell < count(cells); ++cell)
      std::copy(pieces[cell].coefficients[0], pieces[cell].coefficients[dim],
                flux.pulled_back.pieces[cell].coefficients[equation * dim]);
  }
  return flux;
}

} // namespace pinncheck::proof
