// Proof. By the trace inequality and Young's,
//   a(v, v) >= a0 |grad v|^2 - b' |grad v| |v| + (r - B0 c0) |v|^2 >= a1 |grad v|^2 + r1 |v|^2.
// Bounding either term by the other gives the two claims. Nothing is integrated by parts, so all coefficients
// may jump.
//
// For a0: C g : g = C S g : S g + (C - S C S) g : g >= gamma |S g|^2 - eta |g|^2. S is an orthogonal
// projector, so the eigenvalues of S C S + m (I - S) are m and those of C on the range of S.

#include "proof/inequalities/system_constants.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/inequalities/coercivity_bound.h"
#include "proof/inequalities/korn.h"
#include "proof/inequalities/trace.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::proof {
namespace {

namespace effort {
/// An eigenvalue of C below this fraction of its norm is taken for one that Korn's inequality has to make up
/// for.
constexpr double min_relative_eigenvalue = 1e-9;
/// The values of s / a0 that are tried.
constexpr std::array young_fractions{1e-6, 0.1, 0.3, 0.5, 0.7, 0.9};
} // namespace effort

Expr mean_of(Expr a, Expr b) {
  return a == b ? a : 0.5 * (a + b);
}

/// The matrix of `size` rows with the entries `entry(row, column)`, row by row.
Exprs matrix_of(int size, const std::function<Expr(int, int)>& entry) {
  Exprs matrix;
  for (int row = 0; row < size; ++row)
    for (int column = 0; column < size; ++column)
      matrix.push_back(entry(row, column));
  return matrix;
}

Exprs symmetric_part(int size, const std::function<Expr(int, int)>& entry) {
  return matrix_of(size, [&](int i, int j) {
    return mean_of(entry(std::min(i, j), std::max(i, j)), entry(std::max(i, j), std::min(i, j)));
  });
}

/// Entry k d + i of a gradient is the derivative of unknown k along axis i.
class Estimator {
public:
  explicit Estimator(const DivergenceSystem& system)
      : system_(system), problem_(*system.problem), dim_(system.dim()), n_(system.n_equations()),
        cells_(mesh::all_coarse_cells(system.coarse_mesh())) {}

  SystemConstants run() {
    const Interval a0 = principal_constant();
    const Interval mu = poincare_eigenvalue();
    const TraceFactors trace = trace_factors(system_.coarse_mesh(), [&](const mesh::Subface& face) {
      return std::ranges::any_of(system_.unknowns, [&](int c) { return system_.is_open(c, face); });
    });
    const Interval robin = negative_robin();
    const auto reaction = [&](int k, int l) {
      return derivative(system_.source[k], field(system_.unknowns[l]));
    };
    const Interval r =
        enclosure::least_eigenvalue_of(problem_, symmetric_part(n_, reaction)).value - robin * trace.value;
    const Interval convection =
        Interval(norm_of(first_order_terms(true))) + norm_of(first_order_terms(false));
    const Interval b = convection + 2.0 * robin * trace.gradient;

    SystemConstants constants{.hypotheses = hypotheses_};
    for (const double fraction : effort::young_fractions) {
      const Interval s = (fraction * a0).upper;
      const Interval r1 = (r - square(b) / (4.0 * s)).lower;
      constants.of_value = std::max(constants.of_value, ((a0 - s) * mu + r1).lower);
      constants.of_gradient =
          std::max(constants.of_gradient, (r1.lower >= 0 ? a0 - s : a0 - s + r1 / mu).lower);
    }
    if (!(constants.of_value > 0 && constants.of_gradient > 0))
      throw enclosure::Unproven("the system is not proven to be coercive: it lacks Dirichlet conditions, or "
                                "its terms of lower order are too large");
    constants.trace =
        trace.bound(1.0 / sqrt(Interval(constants.of_value)), 1.0 / sqrt(Interval(constants.of_gradient)));
    if (trace.value == 0)
      constants.continuity =
          (stiffness_norm_ + convection / sqrt(mu) + norm_of(matrix_of(n_, reaction)) / mu).upper;
    constants.hypotheses.push_back(
        {fmt::format("the system is linear and coercive, with a constant of at least about {:.3g} in h1_semi",
                     constants.of_gradient),
         "intervals on every cell, and Poincare's inequality"});
    return constants;
  }

private:
  /// At least the Frobenius norm, and so the operator norm, at any point.
  [[nodiscard]] double norm_of(const Exprs& matrix) const {
    return enclosure::greatest_length(problem_, cells_, matrix);
  }

  [[nodiscard]] Expr gradient_entry(int entry) const {
    return field(system_.unknowns[entry / dim_], {entry % dim_});
  }

  /// An entry of C.
  [[nodiscard]] Expr stiffness(int row, int column) const {
    return derivative(system_.flux[row / dim_][row % dim_], gradient_entry(column));
  }

  /// The entries of P, or of Q.
  [[nodiscard]] Exprs first_order_terms(bool is_in_flux) const {
    Exprs entries;
    for (int entry = 0; entry < n_ * dim_; ++entry)
      for (int k = 0; k < n_; ++k)
        entries.push_back(
            is_in_flux ? derivative(system_.flux[entry / dim_][entry % dim_], field(system_.unknowns[k]))
                       : derivative(system_.source[k], gradient_entry(entry)));
    return entries;
  }

  /// The equations at which the vector fields among the unknowns start.
  [[nodiscard]] std::vector<int> vector_starts() const {
    std::vector<int> starts;
    for (const Field& field : problem_.fields())
      for (int k = 0; k + dim_ <= n_; ++k)
        if (field.is_vector && field.size == dim_ && dim_ > 1 && system_.unknowns[k] == field.first)
          starts.push_back(k);
    return starts;
  }

  /// a0.
  double principal_constant() {
    const int size = n_ * dim_;
    const auto entry = std::bind_front(&Estimator::stiffness, this);
    stiffness_norm_ = norm_of(matrix_of(size, entry));
    const double least = enclosure::least_eigenvalue_of(problem_, symmetric_part(size, entry)).value;
    if (least > effort::min_relative_eigenvalue * stiffness_norm_)
      return least;

    // S takes the mean of each entry of a gradient and its mirror image.
    std::vector<int> mirror(size);
    std::iota(mirror.begin(), mirror.end(), 0);
    for (const int start : vector_starts())
      for (int k = 0; k < dim_ * dim_; ++k)
        mirror[start * dim_ + k] = (start + k % dim_) * dim_ + k / dim_;
    const auto projected = [&](int row, int column) {
      return mean_of(mean_of(stiffness(row, column), stiffness(row, mirror[column])),
                     mean_of(stiffness(mirror[row], column), stiffness(mirror[row], mirror[column])));
    };
    const auto filled = [&](int row, int column) {
      const double skew = (row == column ? 0.5 : 0) - (mirror[row] == column ? 0.5 : 0);
      return projected(row, column) + skew * stiffness_norm_;
    };
    const double gamma = enclosure::least_eigenvalue_of(problem_, symmetric_part(size, filled)).value;
    if (!(gamma > 0))
      throw enclosure::Unproven(
          "the system's stiffness is not proven to be positive, even for strains alone");
    const double eta =
        norm_of(matrix_of(size, [&](int i, int j) { return stiffness(i, j) - projected(i, j); }));
    double korn = 1;
    for (const int start : vector_starts())
      korn = std::max(korn, squared_korn_constant(system_, system_.unknowns[start]));
    const double a0 = (gamma / Interval(korn) - eta).lower;
    if (!(a0 > 0))
      throw enclosure::Unproven("the flux may depend on the rotation, and not on the strain alone");
    hypotheses_.push_back(
        {fmt::format("Korn's inequality holds, with a constant of at most about {:.3g}", std::sqrt(korn)),
         korn == 2 ? "the whole boundary is clamped" : "star-shaped cells, and a factorisation"});
    return a0;
  }

  /// mu. It is zero if some unknown is not proven to be held.
  [[nodiscard]] double poincare_eigenvalue() const {
    double least = HUGE_VAL;
    std::vector<std::vector<std::optional<Expr>>> seen;
    for (const int c : system_.unknowns) {
      const QuadraticForm form = laplacian_form(system_, c);
      if (contains(seen, form.beta))
        continue;
      seen.push_back(form.beta);
      try {
        least = std::min(least, form.is_held_all_round() ? eigenvalue_of_bounding_box(system_.coarse_mesh())
                                                         : prove_least_eigenvalue(form));
      } catch (const enclosure::Unproven&) {
        return 0;
      }
    }
    return least;
  }

  /// B0. The rows and columns of held unknowns do not count.
  [[nodiscard]] double negative_robin() const {
    double largest = 0;
    for (const BoundaryPart& part : system_.parts) {
      const Exprs robin = symmetric_part(n_, [&](int k, int l) {
        const bool are_open = part.normal_fluxes[k] && part.normal_fluxes[l];
        return are_open ? -derivative(part.normal_fluxes[k].value(), field(system_.unknowns[l])) : 0.0;
      });
      if (std::ranges::all_of(robin, [](Expr entry) { return entry.is(0); }))
        continue;
      const auto least = [&](const std::vector<Interval>& ranges) {
        return enclosure::least_eigenvalue(enclosure::matrix_below(ranges, n_));
      };
      largest = std::max(largest, -enclosure::least_over(problem_, part.faces, robin, least).value);
    }
    return largest;
  }

  const DivergenceSystem& system_;
  const problem::Problem& problem_;
  int dim_;
  int n_;
  std::vector<mesh::Subcell> cells_;
  double stiffness_norm_ = 0;
  std::vector<enclosure::Hypothesis> hypotheses_;
};

} // namespace

SystemConstants system_constants(const DivergenceSystem& system) {
  for (int k = 0; k < system.n_equations(); ++k)
    if (!std::ranges::all_of(system.flux[k], is_affine) || !is_affine(system.source[k]))
      throw enclosure::Unproven("the system is nonlinear");
  return Estimator(system).run();
}

// g |grad v|^2 + z |v|^2 <= (g / alpha + z / lambda) a(v, v).
double prove_system_coercivity(const forms::Formulation& formulation, NormParts norm) {
  if (formulation.problem.evolution || formulation.form.has(forms::Role::multiplier) ||
      !formulation.form.curl_components.empty())
    throw enclosure::Unproven(
        "the proof for systems covers stationary ones without a pressure or a curl-curl part");
  const SystemConstants constants = system_constants(divergence_system(formulation));
  return (1.0 / ((norm.gradient ? 1.0 : 0.0) / Interval(constants.of_gradient) +
                 (norm.value ? 1.0 : 0.0) / Interval(constants.of_value)))
      .lower;
}

} // namespace pinncheck::proof
