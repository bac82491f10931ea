#include "proof/coercivity_bound.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/definite.h"
#include "enclosure/simplices.h"
#include "mesh/cell_shape.h"
#include "problem/materials.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// The interpolation constants by dimension, rounded up: 1/pi, and those of X. Liu, A framework of verified
/// eigenvalue bounds for self-adjoint differential operators, Appl. Math. Comput. 267 (2015).
constexpr std::array<double, 3> kappa{0.31831, 0.1893, 0.3804};
constexpr std::array<int, 3> most_simplices{4000, 50000, 30000};

/// What the form is at least on one simplex. Pairs of its faces run i >= j; face i lies opposite vertex i.
struct CellBound {
  /// The unknown of each face, or -1 where the value is given.
  std::array<int, 4> unknowns = {};
  Interval volume;
  /// Of a constant matrix below A, with the natural faces' terms; and of the identity.
  std::vector<Interval> stiffness = {};
  std::vector<Interval> laplacian = {};
  /// Lower bounds of that matrix's eigenvalues, of sigma, and of 1 / (kappa h)^2.
  double least_diffusion = 0;
  double least_sigma = 0;
  double resolution = 0;
};

std::string place_of(const problem::IntervalPoint& x, int dim) {
  return describe({x[0].middle(), x[1].middle(), x[2].middle()}, dim);
}

bool takes_limits(const Exprs& expressions) {
  return !symbols_of(expressions, Symbol::Kind::inside).empty() ||
         !symbols_of(expressions, Symbol::Kind::limit).empty();
}

/// Straight simplices do not follow a curved interface, so there the materials are told by their tests again.
ScalarModel for_straight_simplices(ScalarModel model, const problem::Problem& problem) {
  if (!mesh::has_curved_cells(problem.coarse_mesh.input))
    return model;
  const auto restore_tests = [&](Expr& coefficient) {
    coefficient = problem::as_typed(coefficient, problem.vocabulary);
  };
  std::for_each(model.diffusion.begin(), model.diffusion.end(), restore_tests);
  restore_tests(model.sigma);
  if (any_has(model.diffusion, uses::region) || model.sigma.has(uses::region))
    throw enclosure::Unproven("with curved cells, the proof of coercivity needs coefficients without region");
  return model;
}

enclosure::Simplices simplices_for(const problem::Problem& problem, const ScalarModel& model, int most) {
  const mesh::Mesh& mesh = problem.coarse_mesh.input;
  if (enclosure::may_be_straightened(mesh)) {
    enclosure::Simplices simplices = enclosure::to_simplices(mesh);
    while (count(simplices.cells) << mesh.dim <= most)
      simplices = enclosure::refined(simplices);
    return simplices;
  }
  // A function that vanishes on the whole boundary extends by zero to any larger domain.
  if (model.has_natural_part())
    throw enclosure::Unproven(
        "on a curved domain, the proof of coercivity needs values on the whole boundary");
  return enclosure::covering(problem.coarse_mesh, 2 * most);
}

class Prover {
public:
  Prover(const forms::Formulation& formulation, ScalarModel model, NormParts norm, int most)
      : formulation_(formulation), dim_(formulation.dim()), norm_(norm),
        model_(for_straight_simplices(std::move(model), formulation.problem)),
        simplices_(simplices_for(formulation.problem, model_, most)) {
    Exprs rows = model_.diffusion;
    rows.push_back(model_.sigma);
    coefficients_ = Tape(rows);
    for (const auto& beta : model_.beta)
      betas_.emplace_back(Exprs{beta.value_or(0.0)});
    number_faces();
    parallel::for_each(count(cells_), [&](int k) { bound_cell(k); });
    std::vector<std::pair<int, int>> entries;
    for (const CellBound& cell : cells_)
      for_pairs(cell, [&](int i, int j, int) {
        entries.emplace_back(std::max(cell.unknowns[i], cell.unknowns[j]),
                             std::min(cell.unknowns[i], cell.unknowns[j]));
      });
    test_ = std::make_unique<enclosure::DefinitenessTest>(unknowns_, entries);
  }

  bool proves(double t) {
    // The mass matrix of the Crouzeix-Raviart functions 1 - dim * (barycentric coordinate), over the volume.
    const Interval d = dim_;
    const Interval mixed = 1.0 - 2.0 * d / (d + 1.0) + d * d / ((d + 1.0) * (d + 2.0));
    const Interval own = mixed + d * d / ((d + 1.0) * (d + 2.0));
    const double on_gradient = norm_.gradient ? t : 0;
    std::vector<Interval> values;
    for (const CellBound& cell : cells_) {
      const Interval rest = (cell.least_diffusion - Interval(on_gradient)).lower * Interval(cell.resolution);
      const Interval reaction = (cell.least_sigma - Interval(norm_.value ? t : 0)).lower;
      if (!(rest.lower > 0 && (rest.lower + reaction).lower > 0))
        return false;
      const Interval mass = (reaction * rest.lower / (reaction + rest.lower)).lower * cell.volume;
      for_pairs(cell, [&](int i, int j, int k) {
        values.push_back(cell.stiffness[k] - on_gradient * cell.laplacian[k] + mass * (i == j ? own : mixed));
      });
    }
    return test_->proves(values);
  }

  /// No larger t can pass.
  [[nodiscard]] double limit() const {
    double least = HUGE_VAL;
    for (const CellBound& cell : cells_)
      least = std::min(least, cell.least_diffusion);
    return norm_.gradient ? least : HUGE_VAL;
  }

  /// About the quotient of the diffusion alone, for a function as smooth as the domain allows.
  [[nodiscard]] double scale() const {
    return std::abs(cells_[0].least_diffusion) /
           ((norm_.gradient ? 1 : 0) +
            (norm_.value ? std::pow(mesh::diameter(formulation_.coarse_mesh().input), 2) : 0));
  }

private:
  /// Calls `body(i, j, position)` for the pairs of faces that both have an unknown.
  template <class Body>
  void for_pairs(const CellBound& cell, const Body& body) const {
    for (int i = 0, k = 0; i <= dim_; ++i)
      for (int j = 0; j <= i; ++j, ++k)
        if (cell.unknowns[i] >= 0 && cell.unknowns[j] >= 0)
          body(i, j, k);
  }

  [[nodiscard]] std::vector<int> face_vertices(int cell, int opposite) const {
    std::vector<int> vertices(simplices_.cells[cell].vertices.begin(),
                              simplices_.cells[cell].vertices.begin() + dim_ + 1);
    vertices.erase(vertices.begin() + opposite);
    std::sort(vertices.begin(), vertices.end());
    return vertices;
  }

  void number_faces() {
    std::map<std::vector<int>, int> rules;
    for (int face = 0; face < count(formulation_.coarse_mesh().input.faces); ++face)
      rules[formulation_.coarse_mesh().input.faces[face].nodes] = formulation_.boundary.set_of_face[face];
    std::map<std::vector<int>, std::vector<std::pair<int, int>>> faces;
    cells_.resize(simplices_.cells.size());
    for (int cell = 0; cell < count(cells_); ++cell)
      for (int i = 0; i <= dim_; ++i)
        faces[face_vertices(cell, i)].emplace_back(cell, i);
    for (const auto& [vertices, sides] : faces) {
      bool is_free = sides.size() == 2;
      if (!is_free && !simplices_.supports.empty()) {
        std::vector<int> nodes;
        for (const int vertex : vertices)
          append(nodes, simplices_.supports[vertex]);
        std::sort(nodes.begin(), nodes.end());
        nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
        is_free = model_.beta[rules.at(nodes)].has_value();
        if (is_free)
          natural_[sides[0]] = rules.at(nodes);
      }
      for (const auto& [cell, i] : sides)
        cells_[cell].unknowns[i] = is_free ? unknowns_ : -1;
      unknowns_ += is_free ? 1 : 0;
    }
  }

  /// The least beta on a natural face, times its area. A face's mean is the value of its unknown.
  [[nodiscard]] Interval face_term(int k, int i, const enclosure::SimplexGeometry& geometry,
                                   const std::vector<int>& regions) const {
    const auto found = natural_.find({k, i});
    if (found == natural_.end())
      return 0.0;
    const problem::IntervalPoint& inward = geometry.gradients[i];
    const Interval size = sqrt(square(inward[0]) + square(inward[1]) + square(inward[2]));
    problem::IntervalPoint x = enclosure::bounds_of(simplices_, simplices_.cells[k], i);
    // A limit from inside lies in the enclosure over any neighbourhood of the face, but not in that over the
    // face.
    if (takes_limits(betas_[found->second].expressions()))
      for (Interval& range : x)
        range = {std::nextafter(range.lower, -HUGE_VAL), std::nextafter(range.upper, HUGE_VAL)};
    const Interval beta = problem::enclose(
        betas_[found->second], x, {-inward[0] / size, -inward[1] / size, -inward[2] / size}, regions)[0];
    if (!(beta.lower >= 0))
      throw enclosure::Unproven(
          fmt::format("the boundary term beta + dot(b, n)/2 may be negative near {}", place_of(x, dim_)));
    return beta.lower * size * geometry.volume * static_cast<double>(dim_);
  }

  void bound_cell(int k) {
    const enclosure::Simplex& simplex = simplices_.cells[k];
    const std::vector<int>& regions = formulation_.coarse_mesh().input.cells[simplex.cell].groups;
    const problem::IntervalPoint x = enclosure::bounds_of(simplices_, simplex);
    const std::vector<Interval> ranges = problem::enclose(coefficients_, x, {}, regions);
    if (!std::all_of(ranges.begin(), ranges.end(), [](const Interval& range) { return range.is_finite(); }))
      throw enclosure::Unproven(fmt::format("a coefficient may be unbounded near {}", place_of(x, dim_)));
    const Table below = enclosure::matrix_below(ranges, dim_);
    const enclosure::SimplexGeometry geometry = enclosure::geometry_of(simplices_, simplex);
    CellBound& cell = cells_[k];
    cell.volume = geometry.volume;
    cell.least_diffusion = enclosure::least_eigenvalue(below);
    cell.least_sigma = ranges.back().lower;
    cell.resolution = (1.0 / (square(Interval(kappa.at(dim_ - 1))) * geometry.squared_diameter)).lower;
    const Interval weight = geometry.volume * static_cast<double>(dim_ * dim_);
    for (int i = 0; i <= dim_; ++i) {
      problem::IntervalPoint flux;
      for (int entry = 0; entry < dim_ * dim_; ++entry)
        flux[entry / dim_] = flux[entry / dim_] + below[0][entry] * geometry.gradients[i][entry % dim_];
      for (int j = 0; j <= i; ++j) {
        cell.stiffness.push_back(weight * enclosure::dot(flux, geometry.gradients[j]) +
                                 (i == j ? face_term(k, i, geometry, regions) : 0.0));
        cell.laplacian.push_back(weight * enclosure::dot(geometry.gradients[i], geometry.gradients[j]));
      }
    }
  }

  const forms::Formulation& formulation_;
  int dim_;
  NormParts norm_;
  ScalarModel model_;
  enclosure::Simplices simplices_;
  Tape coefficients_;
  std::vector<Tape> betas_;
  std::vector<CellBound> cells_;
  /// The rule of each natural face, by cell and opposite vertex.
  std::map<std::pair<int, int>, int> natural_;
  int unknowns_ = 0;
  std::unique_ptr<enclosure::DefinitenessTest> test_;
};

} // namespace

double prove_coercivity(const forms::Formulation& formulation, NormParts norm, double ceiling) {
  if (!formulation.is_linear)
    throw enclosure::Unproven("the problem is nonlinear");
  Prover prover(formulation, scalar_model(formulation), norm, most_simplices.at(formulation.dim() - 1));
  double failed = std::min(ceiling, prover.limit());
  const double scale = std::max(std::abs(failed), 1e-3 * prover.scale());
  const double top = failed;
  for (int attempt = 0; attempt < 12; ++attempt) {
    double proven = top - 2.5e-4 * scale * std::pow(4, attempt);
    if (!prover.proves(proven)) {
      failed = proven;
      continue;
    }
    for (int halving = 0; halving < 4; ++halving) {
      const double middle = (proven + failed) / 2;
      (prover.proves(middle) ? proven : failed) = middle;
    }
    return proven;
  }
  throw enclosure::Unproven(
      "the coefficients vary too fast, or come too near to zero, for the simplices that it can afford");
}

double prove_least_eigenvalue(const forms::Formulation& formulation, const ScalarModel& model) {
  Prover prover(formulation, model, {false, true}, most_simplices.at(formulation.dim() - 1) / 4);
  // Bisection of the logarithm, over 24 powers of ten.
  double proven = 1e-12 * prover.scale();
  double failed = 1e12 * prover.scale();
  if (!prover.proves(proven))
    throw enclosure::Unproven("the operator is not proven to be coercive");
  while (failed > 1.2 * proven) {
    const double middle = std::sqrt(proven * failed);
    (prover.proves(middle) ? proven : failed) = middle;
  }
  return proven;
}

} // namespace pinncheck::proof
