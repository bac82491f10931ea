#include "proof/equilibration.h"

#include "expression/calculus.h"
#include "numerics/sparse.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::proof {
namespace {

/// One side of a leaf. Fluxes point outward, and are per unit of area in the box's coordinates.
struct Side {
  /// The leaf, and its side, whose flux this one takes; -1 if it keeps its own.
  int leader = -1;
  int leader_side = 0;
  bool is_natural = false;
  /// At the Gauss points: what it should be, less what it is.
  std::vector<double> mismatch = {};
  /// The mean of what it should be, and the constant that balancing adds.
  double mean = 0;
  double shift = 0;
};

struct Leaf {
  /// At the Gauss points: the pulled-back flux, and the source times the element of volume.
  Table flux;
  Table source;
  Polynomial raw;
  double volume = 0;
  double diffusion = 0;
  std::array<Side, 6> sides;
};

double outward(int side) {
  return side % 2 == 0 ? -1 : 1;
}

/// `flux` with one more degree, and terms that vanish on the sides and have `defect` as their divergence,
/// but for its mean.
Polynomial with_bubbles(const Polynomial& flux, const Polynomial& defect) {
  const int n = flux.degree + 1;
  const std::array strides{1, n + 1, (n + 1) * (n + 1)};
  Polynomial result{flux.dim, n, Table(flux.dim, strides[flux.dim - 1] * (n + 1))};
  for (int k = 0; k < flux.coefficients.points(); ++k) {
    const std::array mode{k % n, k / n % n, k / (n * n)};
    const int place = std::inner_product(mode.begin(), mode.end(), strides.begin(), 0);
    const int squares = std::inner_product(mode.begin(), mode.end(), mode.begin(), 0);
    for (int a = 0; a < flux.dim; ++a) {
      result.coefficients[a][place] += flux.coefficients[a][k];
      if (mode[a] == 0)
        continue;
      const double share = defect.coefficients[0][k] * mode[a] * mode[a] / squares / (4 * mode[a] + 2);
      result.coefficients[a][place + strides[a]] += share;
      result.coefficients[a][place - strides[a]] -= share;
    }
  }
  return result;
}

class Equilibrator {
public:
  Equilibrator(const forms::Formulation& formulation, const fem::PiecewisePolynomial& solution)
      : formulation_(formulation), coarse_mesh_(formulation.coarse_mesh()), dim_(formulation.dim()),
        solution_(solution), index_(solution.active_cells), rule_(gauss(solution.pieces[0].degree + 2)),
        leaves_(solution.active_cells.size()) {
    Exprs rows = formulation.form.flux[0];
    append(rows, {formulation.form.source[0], derivative(expanded(rows[0]), field(0, {0}))});
    std::transform(rows.begin(), rows.end(), rows.begin(), expanded);
    terms_ = Tape(rows);
    for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets)
      natural_.emplace_back(Exprs{expanded(rule.flux[0])});
  }

  EquilibratedFlux run(double stiffness) {
    const int size = count(leaves_);
    EquilibratedFlux result{std::vector<Polynomial>(size), std::vector<double>(size)};
    std::vector<double> value_jumps(size);
    parallel::for_each(size, [&](int k) { read(k); });
    parallel::for_each(size, [&](int k) {
      for (int side = 0; side < 2 * dim_; ++side)
        link(k, side);
    });
    balance(stiffness);
    parallel::for_each(size, [&](int k) { result.pieces[k] = corrected(k); });
    parallel::for_each(size, [&](int k) {
      for (int side = 0; side < 2 * dim_; ++side)
        measure_jumps(k, side, result.pieces, result.jumps[k], value_jumps[k]);
    });
    result.value_jump = *std::max_element(value_jumps.begin(), value_jumps.end());
    return result;
  }

private:
  [[nodiscard]] int points() const { return count(rule_.nodes); }

  [[nodiscard]] mesh::Subface side_of(int k, int side) const { return {solution_.active_cells[k], {side}}; }

  void read(int k) {
    const mesh::Subcell& patch = solution_.active_cells[k];
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, patch, rule_);
    const Table values = problem::evaluate(terms_, at, solution_.on(k, at, 1));
    const Grid weights = tensor_grid(dim_, rule_.weights);
    Leaf& leaf = leaves_[k];
    leaf.flux = Table(dim_, at.size());
    leaf.source = Table(1, at.size());
    for (int q = 0; q < at.size(); ++q) {
      double jacobian = at.JxW[q];
      for (int a = 0; a < dim_; ++a)
        jacobian /= patch.size * mesh::grid_point(weights, q)[a];
      for (int entry = 0; entry < dim_ * dim_; ++entry)
        leaf.flux[entry / dim_][q] += jacobian * at.inverse_jacobian[entry][q] * values[entry % dim_][q];
      leaf.source[0][q] = jacobian * values[dim_][q];
      leaf.volume += at.JxW[q];
    }
    leaf.diffusion = values[dim_ + 1][at.size() / 2];
    leaf.raw = interpolate(dim_, points() - 1, leaf.flux);
  }

  /// A function of leaf `k`'s leader at the Gauss points of the side that follows it.
  [[nodiscard]] std::vector<double> beyond(int k, int side, const Polynomial& piece, int function) const {
    const mesh::Subface own = side_of(k, side);
    const Grid grid = mesh::grid_on(own, dim_, rule_.nodes);
    std::vector<double> values(grid[0].size() * grid[1].size() * grid[2].size());
    for (int q = 0; q < count(values); ++q) {
      const Point t = mesh::point_in_neighbour(coarse_mesh_, own, mesh::grid_point(grid, q));
      const mesh::Subcell& leader = solution_.active_cells[leaves_[k].sides[side].leader];
      values[q] =
          evaluate(piece, mesh::relative_to(leader, dim_, {{{t[0]}, {t[1]}, {t[2]}}}), 0).row(function)[0];
    }
    return values;
  }

  [[nodiscard]] Jets on_side(const Polynomial& piece, int side) const {
    return evaluate(piece, mesh::grid_on(mesh::Subface{{}, {side}}, dim_, rule_.nodes), 0);
  }

  [[nodiscard]] double side_weight(int q) const {
    return (dim_ > 1 ? rule_.weights[q % points()] : 1) * (dim_ > 2 ? rule_.weights[q / points()] : 1);
  }

  /// Where the diffusion is small, an error in the flux counts most, so there the flux is left as it is.
  void find_leader(int k, const mesh::Subface& patch, Side& side) const {
    const mesh::Subface other = mesh::neighbouring_face(coarse_mesh_, patch);
    const int found = index_.holding(other.cell);
    const auto rank = [&](int j) {
      return std::tuple(solution_.active_cells[j].size, -leaves_[j].diffusion, j);
    };
    if (found >= 0 && rank(found) > rank(k))
      std::tie(side.leader, side.leader_side) = std::pair{found, other.face.number};
  }

  void link(int k, int s) {
    const mesh::Subface patch = side_of(k, s);
    Side& side = leaves_[k].sides[s];
    const Jets own = on_side(leaves_[k].raw, s);
    std::vector<double> wanted(own.row(s / 2), own.row(s / 2) + own.points());
    double sign = outward(s);
    if (!mesh::is_in_coarse_face(patch) || coarse_mesh_.cells[patch.cell.coarse_cell].neighbours[s] >= 0) {
      find_leader(k, patch, side);
    } else if (const int rule = formulation_.boundary.set_of(coarse_mesh_, patch);
               formulation_.boundary.condition_sets[rule].dirichlet_values.empty()) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, patch, rule_);
      const Table given = problem::evaluate(natural_[rule], at, solution_.on(k, at, 1));
      for (int q = 0; q < at.size(); ++q)
        wanted[q] = given[0][q] * at.JxW[q] / side_weight(q) / std::pow(patch.cell.size, dim_ - 1);
      side.is_natural = true;
      sign = 1;
    }
    if (side.leader >= 0) {
      wanted = beyond(k, s, leaves_[side.leader].raw, side.leader_side / 2);
      sign = -outward(side.leader_side);
    }
    for (int q = 0; q < own.points(); ++q) {
      side.mismatch.push_back(sign * wanted[q] - outward(s) * own.row(s / 2)[q]);
      side.mean += side_weight(q) * sign * wanted[q];
    }
  }

  [[nodiscard]] double area(int k) const { return std::pow(solution_.active_cells[k].size, dim_ - 1); }

  /// The leaves are the nodes of a network of conductors. Each side that keeps its flux is one of those.
  void balance(double stiffness) {
    std::map<std::pair<int, int>, std::vector<std::pair<int, double>>> conductors;
    std::vector<SparseEntry> entries;
    std::vector<double> defects;
    for (int k = 0; k < count(leaves_); ++k) {
      const Leaf& leaf = leaves_[k];
      entries.push_back({k, k, stiffness * leaf.volume});
      defects.push_back(interpolate(dim_, points() - 1, leaf.source).coefficients[0][0] * area(k) *
                        solution_.active_cells[k].size);
      for (int s = 0; s < 2 * dim_; ++s) {
        const Side& side = leaf.sides[s];
        defects[k] -= side.mean * area(k);
        if (side.leader >= 0)
          conductors[{side.leader, side.leader_side}].emplace_back(k, -area(k) / area(side.leader));
        else if (!side.is_natural)
          conductors[{k, s}].emplace_back(k, 1);
      }
    }
    const auto conductance = [&](int k) {
      return leaves_[k].diffusion * std::pow(leaves_[k].volume, 1 - 2.0 / dim_);
    };
    for (const auto& [side, ends] : conductors)
      for (const auto& [i, a] : ends)
        for (const auto& [j, b] : ends)
          if (i >= j)
            entries.push_back({i, j, conductance(side.first) * a * b});
    const std::vector<double> potentials = solve_definite(entries, defects);
    for (const auto& [side, ends] : conductors)
      for (const auto& [i, a] : ends)
        leaves_[side.first].sides[side.second].shift +=
            conductance(side.first) * a * potentials[i] / area(side.first);
  }

  [[nodiscard]] Polynomial corrected(int k) const {
    const Leaf& leaf = leaves_[k];
    const int n = points();
    Table values = leaf.flux;
    for (int s = 0; s < 2 * dim_; ++s) {
      const Side& side = leaf.sides[s];
      const double shift = side.leader < 0 ? side.shift : -leaves_[side.leader].sides[side.leader_side].shift;
      const int stride = s < 2 ? 1 : s < 4 ? n : n * n;
      for (int q = 0; q < values.points(); ++q)
        values[s / 2][q] += (rule_.nodes[q / stride % n] + s % 2 - 1) *
                            (side.mismatch[q % stride + q / (stride * n) * stride] + shift);
    }
    const Polynomial flux = interpolate(dim_, n - 1, values);
    const Jets slopes = evaluate(flux, tensor_grid(dim_, rule_.nodes), 1);
    Table defect = leaf.source;
    for (int q = 0; q < defect.points(); ++q) {
      defect[0][q] *= solution_.active_cells[k].size;
      for (int a = 0; a < dim_; ++a)
        defect[0][q] -= slopes.row(a, 1 + a)[q];
    }
    return with_bubbles(flux, interpolate(dim_, n - 1, defect));
  }

  void measure_jumps(int k, int s, const std::vector<Polynomial>& pieces, double& of_flux,
                     double& of_value) const {
    const Side& side = leaves_[k].sides[s];
    if (side.leader < 0)
      return;
    const std::vector<double> flux = beyond(k, s, pieces[side.leader], side.leader_side / 2);
    const std::vector<double> value = beyond(k, s, solution_.pieces[side.leader], 0);
    const Jets own_flux = on_side(pieces[k], s);
    const Jets own_value = on_side(solution_.pieces[k], s);
    // The jump is a polynomial, and so at most the Lebesgue constant times its largest value at these points.
    const double lebesgue = std::pow(8, dim_ - 1);
    const double rounding = 1e-14 * (absolute_sum(pieces[k]) + absolute_sum(pieces[side.leader]));
    for (int q = 0; q < count(flux); ++q) {
      const double jump = outward(s) * own_flux.row(s / 2)[q] + outward(side.leader_side) * flux[q];
      of_flux = std::max(of_flux, lebesgue * (std::abs(jump) + rounding));
      of_value = std::max(of_value, std::abs(own_value.row(0)[q] - value[q]));
    }
  }

  const forms::Formulation& formulation_;
  const mesh::CoarseMesh& coarse_mesh_;
  int dim_;
  const fem::PiecewisePolynomial& solution_;
  fem::ActiveCellIndex index_;
  Quadrature rule_;
  Tape terms_;
  std::vector<Tape> natural_;
  std::vector<Leaf> leaves_;
};

} // namespace

EquilibratedFlux equilibrate(const forms::Formulation& formulation, const fem::PiecewisePolynomial& solution,
                             double stiffness) {
  return Equilibrator(formulation, solution).run(stiffness);
}

} // namespace pinncheck::proof
