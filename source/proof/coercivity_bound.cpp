// Proof. Write v in V as v_h + r, where v_h is linear on each simplex and has the mean of v on each face. It
// is a Crouzeix-Raviart function, with mean zero on each Dirichlet face. r has mean zero on all faces, so by
// the divergence theorem grad r has mean zero on K, and is orthogonal to every constant vector. Hence
//   int_K (A - g t I) grad v . grad v >= int_K (A_K - g t I) grad v_h . grad v_h + (k_K - g t) |grad r|_K^2,
// and the last term is at least P_K |r|_K^2, by the definition of kappa. At each point, as P + Q > 0,
//   P r^2 + Q (v_h + r)^2 >= P Q / (P + Q) v_h^2,
// which is the minimum over r. On a natural face, int v^2 >= area (mean of v)^2. Adding up shows that
// a(v, v) - t ||v||^2 is at least the discrete form at v_h.
//
// All this stays true if A_K, k_K, P_K, Q_K, beta_F or P Q / (P + Q) is lowered, so each is rounded down.
// The matrix is assembled in intervals, and enclosure/definite.h proves it definite.
//
// With l_i the barycentric coordinates, the basis function of the face opposite vertex i is 1 - d l_i. Its
// gradient is -d grad l_i, and that face has the area d volume(K) |grad l_i|. The means on K are
//   mean(l_i) = 1 / (d + 1),      mean(l_i l_j) = (1 + [i = j]) / ((d + 1) (d + 2)).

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

namespace effort {
/// By dimension. A varying coefficient costs an error of the order of h, and each t a factorisation.
constexpr std::array<int, 3> max_simplices{4000, 50000, 30000};
/// `prove_least_eigenvalue` takes that number divided by this.
constexpr int coarsening = 4;
/// The grid round a curved domain has this many times as many, as some of them lie outside it.
constexpr int covering_factor = 2;

/// `prove_coercivity` steps down from its ceiling by this fraction of it, and then by a factor further at
/// each attempt: at the last, by a thousand times the ceiling. It then bisects a few times.
constexpr double first_step = 2.5e-4;
constexpr double step_growth = 4;
constexpr int max_attempts = 12;
constexpr int n_bisections = 4;
/// A ceiling near zero gives no scale for those steps. Then this fraction of a typical constant does.
constexpr double min_relative_scale = 1e-3;

/// `prove_least_eigenvalue` bisects the logarithm between these multiples of a typical constant, until the
/// two ends have this ratio. The majorant takes only the root of the result.
constexpr double min_relative_eigenvalue = 1e-12;
constexpr double max_relative_eigenvalue = 1e12;
constexpr double eigenvalue_ratio = 1.2;
} // namespace effort

/// What does not depend on t, on one simplex. Face i lies opposite vertex i.
struct SimplexData {
  /// For each face: its DoF, unless it is a Dirichlet face, and its set of conditions, if it is natural.
  std::array<std::optional<int>, 4> dofs = {};
  std::array<std::optional<int>, 4> natural_sets = {};
  Interval volume;
  /// Lower triangles, row by row: the stiffness matrix of A_K with the natural faces' terms, and that of I.
  std::vector<Interval> stiffness = {};
  std::vector<Interval> laplacian = {};
  /// k_K, and lower bounds on sigma and on 1 / (kappa h_K)^2.
  double min_diffusion = 0;
  double min_sigma = 0;
  double rest_eigenvalue = 0;
};

std::string describe_middle(const problem::IntervalPoint& x, int dim) {
  return describe({x[0].middle(), x[1].middle(), x[2].middle()}, dim);
}

/// Whether a value on a face is meant as a limit from within the cell.
bool takes_limits(const Exprs& expressions) {
  return !symbols_of(expressions, Symbol::Kind::inside).empty() ||
         !symbols_of(expressions, Symbol::Kind::limit).empty();
}

/// Straight simplices do not follow a curved interface, so a cell's regions do not tell the material on all
/// of it. This gives the coefficients with the comparisons that were typed in place of those regions.
ScalarModel for_straight_simplices(ScalarModel model, const problem::Problem& problem) {
  if (!mesh::has_curved_cells(problem.coarse_mesh.input))
    return model;
  for (Expr& entry : model.diffusion)
    entry = problem::as_typed(entry, problem.vocabulary);
  model.sigma = problem::as_typed(model.sigma, problem.vocabulary);
  if (any_has(model.diffusion, uses::region) || model.sigma.has(uses::region))
    throw enclosure::Unproven("with curved cells, the proof of coercivity needs coefficients without region");
  return model;
}

/// Simplices that fill the domain or, if it is curved, a larger one.
enclosure::Simplices simplices_for(const problem::Problem& problem, const ScalarModel& model,
                                   int max_simplices) {
  const mesh::Mesh& mesh = problem.coarse_mesh.input;
  if (enclosure::may_be_straightened(mesh)) {
    enclosure::Simplices simplices = enclosure::to_simplices(mesh);
    const int n_children = 1 << mesh.dim;
    while (n_children * count(simplices.cells) <= max_simplices)
      simplices = enclosure::refined(simplices);
    return simplices;
  }
  // A function that vanishes on the whole boundary extends by zero to any larger domain.
  if (model.has_natural_part())
    throw enclosure::Unproven(
        "on a curved domain, the proof of coercivity needs values on the whole boundary");
  return enclosure::covering(problem.coarse_mesh, effort::covering_factor * max_simplices);
}

/// Checks the hypotheses of the theorem, for one problem and any t.
class CoercivityTest {
public:
  CoercivityTest(const forms::Formulation& formulation, ScalarModel model, NormParts norm, int max_simplices)
      : formulation_(formulation), dim_(formulation.dim()), norm_(norm),
        model_(for_straight_simplices(std::move(model), formulation.problem)),
        simplices_(simplices_for(formulation.problem, model_, max_simplices)),
        cells_(simplices_.cells.size()) {
    Exprs rows = model_.diffusion;
    rows.push_back(model_.sigma);
    diffusion_and_sigma_ = Tape(rows);
    for (const std::optional<Expr>& beta : model_.beta)
      betas_.emplace_back(Exprs{beta.value_or(0.0)});
    const int n_dofs = distribute_dofs();
    parallel::for_each(count(cells_), [&](int cell) { assemble(cell); });
    std::vector<std::pair<int, int>> pattern;
    for (const SimplexData& cell : cells_)
      for_each_entry(cell, [&](int row, int column, int) {
        pattern.emplace_back(std::max(row, column), std::min(row, column));
      });
    definiteness_ = std::make_unique<enclosure::DefinitenessTest>(n_dofs, pattern);
  }

  bool proves(double t) {
    // The entries of the mass matrix, over the volume: the means of (1 - d l_i) (1 - d l_j).
    const Interval d = dim_;
    const Interval off_diagonal = 1.0 - 2.0 * d / (d + 1.0) + d * d / ((d + 1.0) * (d + 2.0));
    const Interval diagonal = off_diagonal + d * d / ((d + 1.0) * (d + 2.0));
    const double g_t = norm_.gradient ? t : 0;
    const double z_t = norm_.value ? t : 0;
    std::vector<Interval> values;
    for (const SimplexData& cell : cells_) {
      const Interval p = ((cell.min_diffusion - Interval(g_t)).lower * Interval(cell.rest_eigenvalue)).lower;
      const Interval q = (cell.min_sigma - Interval(z_t)).lower;
      if (!(p.lower > 0 && (p + q).lower > 0))
        return false;
      const Interval mass = (q * p / (q + p)).lower * cell.volume;
      for_each_entry(cell, [&](int row, int column, int k) {
        values.push_back(cell.stiffness[k] - g_t * cell.laplacian[k] +
                         mass * (row == column ? diagonal : off_diagonal));
      });
    }
    return definiteness_->proves(values);
  }

  /// No larger t can pass, since P_K must be positive.
  [[nodiscard]] double ceiling() const {
    return norm_.gradient ? std::ranges::min_element(cells_, {}, &SimplexData::min_diffusion)->min_diffusion
                          : HUGE_VAL;
  }

  /// About the constant of the diffusion alone, for a function that varies once over the domain.
  [[nodiscard]] double typical_constant() const {
    const double squared_diameter = std::pow(mesh::diameter(formulation_.coarse_mesh().input), 2);
    return std::abs(cells_[0].min_diffusion) /
           ((norm_.gradient ? 1 : 0) + (norm_.value ? squared_diameter : 0));
  }

private:
  /// Calls `body(DoF i, DoF j, position in the lower triangle)` for the faces i >= j that both have a DoF.
  template <class Body>
  void for_each_entry(const SimplexData& cell, const Body& body) const {
    for (int i = 0; i <= dim_; ++i)
      for (int j = 0; j <= i; ++j)
        if (cell.dofs[i] && cell.dofs[j])
          body(cell.dofs[i].value(), cell.dofs[j].value(), i * (i + 1) / 2 + j);
  }

  /// In rising order.
  [[nodiscard]] std::vector<int> vertices_of_face(int cell, int face) const {
    const std::array<int, 4>& all = simplices_.cells[cell].vertices;
    std::vector<int> vertices(all.begin(), all.begin() + dim_ + 1);
    vertices.erase(vertices.begin() + face);
    std::ranges::sort(vertices);
    return vertices;
  }

  /// Numbers the interior and the natural faces, and returns how many there are.
  int distribute_dofs() {
    const mesh::Mesh& input = formulation_.coarse_mesh().input;
    std::map<std::vector<int>, int> set_by_nodes;
    for (int face = 0; face < count(input.faces); ++face)
      set_by_nodes[input.faces[face].nodes] = formulation_.boundary.set_of_face[face];
    // For a face on the boundary. Its vertices are means of the nodes of one face of the input mesh.
    const auto natural_set_of = [&](const std::vector<int>& vertices) -> std::optional<int> {
      if (!model_.has_natural_part())
        return std::nullopt;
      std::set<int> nodes;
      for (const int vertex : vertices)
        nodes.insert(simplices_.supports[vertex].begin(), simplices_.supports[vertex].end());
      const int set = set_by_nodes.at({nodes.begin(), nodes.end()});
      return model_.beta[set] ? std::optional(set) : std::nullopt;
    };
    struct SimplexFace {
      int cell = 0;
      int face = 0;
    };
    std::map<std::vector<int>, std::vector<SimplexFace>> faces;
    for (int cell = 0; cell < count(cells_); ++cell)
      for (int face = 0; face <= dim_; ++face)
        faces[vertices_of_face(cell, face)].push_back({cell, face});
    int n_dofs = 0;
    for (const auto& [vertices, copies] : faces) {
      const bool is_interior = copies.size() == 2;
      const std::optional<int> natural_set = is_interior ? std::nullopt : natural_set_of(vertices);
      if (!is_interior && !natural_set)
        continue;
      for (const auto& [cell, face] : copies) {
        cells_[cell].dofs[face] = n_dofs;
        cells_[cell].natural_sets[face] = natural_set;
      }
      ++n_dofs;
    }
    return n_dofs;
  }

  /// beta_F area(F), or 0 if the face is not natural. The mean on a face is the value of its DoF.
  [[nodiscard]] Interval face_term(int cell, int face, const enclosure::SimplexGeometry& geometry,
                                   const std::vector<int>& regions) const {
    const std::optional<int> set = cells_[cell].natural_sets[face];
    if (!set)
      return 0.0;
    const problem::IntervalPoint& inward = geometry.gradients[face];
    const Interval size = sqrt(square(inward[0]) + square(inward[1]) + square(inward[2]));
    problem::IntervalPoint x = enclosure::bounds_of(simplices_, simplices_.cells[cell], face);
    // A limit from inside lies in the enclosure over any neighbourhood of the face, but not in that over the
    // face.
    if (takes_limits(betas_[*set].expressions()))
      for (Interval& range : x)
        range = {std::nextafter(range.lower, -HUGE_VAL), std::nextafter(range.upper, HUGE_VAL)};
    const problem::IntervalPoint outward_normal{-inward[0] / size, -inward[1] / size, -inward[2] / size};
    const Interval beta = problem::enclose(betas_[*set], x, outward_normal, regions)[0];
    if (!(beta.lower >= 0))
      throw enclosure::Unproven(fmt::format("the boundary term beta + dot(b, n)/2 may be negative near {}",
                                            describe_middle(x, dim_)));
    return beta.lower * size * geometry.volume * static_cast<double>(dim_);
  }

  void assemble(int cell) {
    const enclosure::Simplex& simplex = simplices_.cells[cell];
    const std::vector<int>& regions = formulation_.coarse_mesh().input.cells[simplex.cell].groups;
    const problem::IntervalPoint x = enclosure::bounds_of(simplices_, simplex);
    const std::vector<Interval> ranges = problem::enclose(diffusion_and_sigma_, x, {}, regions);
    if (!std::ranges::all_of(ranges, &Interval::is_finite))
      throw enclosure::Unproven(
          fmt::format("a coefficient may be unbounded near {}", describe_middle(x, dim_)));
    const Table diffusion = enclosure::matrix_below(ranges, dim_);
    const enclosure::SimplexGeometry geometry = enclosure::geometry_of(simplices_, simplex);
    const Interval kappa = interpolation_constants.at(dim_ - 1);
    SimplexData& data = cells_[cell];
    data.volume = geometry.volume;
    // ASSUMPTION, made in there: LAPACK finds the eigenvalues of this small matrix to 1e-13 of its norm.
    data.min_diffusion = enclosure::least_eigenvalue(diffusion);
    data.min_sigma = ranges.back().lower;
    data.rest_eigenvalue = (1.0 / (square(kappa) * geometry.squared_diameter)).lower;
    const Interval weight = geometry.volume * static_cast<double>(dim_ * dim_);
    for (int i = 0; i <= dim_; ++i) {
      problem::IntervalPoint flux;
      for (int row = 0; row < dim_; ++row)
        for (int column = 0; column < dim_; ++column)
          flux[row] = flux[row] + diffusion[row][column] * geometry.gradients[i][column];
      for (int j = 0; j <= i; ++j) {
        const Interval on_face = i == j ? face_term(cell, i, geometry, regions) : 0.0;
        data.stiffness.push_back(weight * dot(flux, geometry.gradients[j]) + on_face);
        data.laplacian.push_back(weight * dot(geometry.gradients[i], geometry.gradients[j]));
      }
    }
  }

  const forms::Formulation& formulation_;
  int dim_;
  NormParts norm_;
  ScalarModel model_;
  enclosure::Simplices simplices_;
  std::vector<SimplexData> cells_;
  Tape diffusion_and_sigma_;
  /// For each set of boundary conditions.
  std::vector<Tape> betas_;
  std::unique_ptr<enclosure::DefinitenessTest> definiteness_;
};

/// The search for t: it lies between one value that has passed the test, and one that has not.
struct Bracket {
  double proven = 0;
  double failed = 0;

  void narrow(CoercivityTest& test, double t) {
    if (test.proves(t))
      proven = t;
    else
      failed = t;
  }
};

} // namespace

double prove_coercivity(const forms::Formulation& formulation, NormParts norm, double ceiling) {
  if (!formulation.is_linear)
    throw enclosure::Unproven("the problem is nonlinear");
  CoercivityTest test(formulation, scalar_model(formulation), norm,
                      effort::max_simplices.at(formulation.dim() - 1));
  const double top = std::min(ceiling, test.ceiling());
  const double scale = std::max(std::abs(top), effort::min_relative_scale * test.typical_constant());
  double failed = top;
  for (int attempt = 0; attempt < effort::max_attempts; ++attempt) {
    const double t = top - effort::first_step * scale * std::pow(effort::step_growth, attempt);
    if (test.proves(t)) {
      Bracket bracket{.proven = t, .failed = failed};
      for (int bisection = 0; bisection < effort::n_bisections; ++bisection)
        bracket.narrow(test, (bracket.proven + bracket.failed) / 2);
      return bracket.proven;
    }
    failed = t;
  }
  throw enclosure::Unproven(
      "the coefficients vary too fast, or come too near to zero, for the simplices that it can afford");
}

double prove_least_eigenvalue(const forms::Formulation& formulation, const ScalarModel& model) {
  CoercivityTest test(formulation, model, {.gradient = false, .value = true},
                      effort::max_simplices.at(formulation.dim() - 1) / effort::coarsening);
  Bracket bracket{.proven = effort::min_relative_eigenvalue * test.typical_constant(),
                  .failed = effort::max_relative_eigenvalue * test.typical_constant()};
  if (!test.proves(bracket.proven))
    throw enclosure::Unproven("the operator is not proven to be coercive");
  while (bracket.failed > effort::eigenvalue_ratio * bracket.proven)
    bracket.narrow(test, std::sqrt(bracket.proven * bracket.failed));
  return bracket.proven;
}

} // namespace pinncheck::proof
