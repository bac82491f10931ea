#include "linear_algebra/eigen_solver.h"

#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <AnasaziBasicEigenproblem.hpp>
#include <AnasaziBasicOrthoManager.hpp>
#include <AnasaziBasicOutputManager.hpp>
#include <AnasaziBasicSort.hpp>
#include <AnasaziEpetraAdapter.hpp>
#include <AnasaziLOBPCG.hpp>
#include <AnasaziStatusTestMaxIters.hpp>
#include <Epetra_MpiComm.h>

#include <random>

namespace pinncheck::linear_algebra {
namespace {

using Teuchos::rcp;
using Lobpcg = Anasazi::LOBPCG<double, Epetra_MultiVector, Epetra_Operator>;
using IterationLimit = Anasazi::StatusTestMaxIters<double, Epetra_MultiVector, Epetra_Operator>;

/// Convergence is judged by the fall of the quotient over this many iterations, since a single one may gain
/// little by chance.
constexpr int iterations_per_check = 5;
/// An isolated eigenvalue takes some tens of iterations. At this cap, the error that is left is reported.
constexpr int max_iterations = 400;
/// Empirical. By then an eigenvalue that is clearly below a cluster has shown itself.
constexpr int max_iterations_in_cluster = 40;
/// A value this near to a cluster, relative to it, counts as within it. Empirical: a smaller margin spends
/// iterations on digits that the discretisation lacks.
constexpr double cluster_margin = 1e-5;
/// A breakdown that recurs this often will not be cured by another restart.
constexpr int max_restarts = 3;
/// Some tens of roundings. Relative to a typical quotient, it ends the iteration on an eigenvalue near zero.
constexpr double absolute_tolerance = 1e-14;

/// The product of a mask with a column of Anasazi's storage.
DofVector masked_column(const Epetra_MultiVector& vectors, int column, DofVector mask) {
  const std::span<double> values = mask.values();
  std::transform(values.begin(), values.end(), vectors[column], values.begin(), std::multiplies());
  return mask;
}

/// x -> factor * M map(M x), with the mask M, as an operator for Anasazi. Applying the mask also carries the
/// entries between Anasazi's storage and ours.
class MaskedOperator : public Epetra_Operator {
public:
  MaskedOperator(LinearMap map, double factor, const DofVector& mask, const Epetra_Map& layout)
      : map_(std::move(map)), factor_(factor), mask_(mask), layout_(layout) {}

  int Apply(const Epetra_MultiVector& x, Epetra_MultiVector& y) const override {
    for (int column = 0; column < x.NumVectors(); ++column) {
      const DofVector image = map_(masked_column(x, column, mask_));
      std::ranges::transform(image.values(), mask_.values(), y[column],
                             [this](double value, double kept) { return factor_ * (value * kept); });
    }
    return 0;
  }
  int ApplyInverse(const Epetra_MultiVector& /*x*/, Epetra_MultiVector& /*y*/) const override {
    return unsupported;
  }
  int SetUseTranspose(bool /*use*/) override { return unsupported; }
  [[nodiscard]] double NormInf() const override { return 0; }
  [[nodiscard]] const char* Label() const override { return "pinncheck"; }
  [[nodiscard]] bool UseTranspose() const override { return false; }
  [[nodiscard]] bool HasNormInf() const override { return false; }
  [[nodiscard]] const Epetra_Comm& Comm() const override { return layout_.Comm(); }
  [[nodiscard]] const Epetra_Map& OperatorDomainMap() const override { return layout_; }
  [[nodiscard]] const Epetra_Map& OperatorRangeMap() const override { return layout_; }

private:
  static constexpr int unsupported = -1;

  LinearMap map_;
  double factor_;
  const DofVector& mask_;
  const Epetra_Map& layout_;
};

/// Minimises the Rayleigh quotient x^T A x / x^T B x. All methods are collective.
class RayleighMinimizer {
public:
  explicit RayleighMinimizer(const Eigenproblem& problem)
      : problem_(problem), layout_(sum_of_local_sizes, count(problem.mask.values()), 0, communicator_) {
    for (const DofVector& z : problem.deflated) {
      const DofVector bz = problem.b(z);
      deflation_functionals_.push_back(1 / inner_product(bz, z) * bz);
    }
    best_ = eigenpair_of(start());
    if (!std::isfinite(best_.value))
      throw ComputationError(
          "an eigenproblem has no free unknown, or its matrices are not finite. Refine the mesh.");
    typical_value_ = std::abs(best_.value);
  }

  Eigenpair run() {
    if (!iterate_with_restarts())
      best_.slack = HUGE_VAL;
    best_.typical_value = typical_value_;
    return best_;
  }

private:
  /// Asks Epetra to work out the global size.
  static constexpr int sum_of_local_sizes = -1;

  [[nodiscard]] double tolerance() const {
    return problem_.tolerance * std::abs(best_.value) + absolute_tolerance * typical_value_;
  }

  [[nodiscard]] DofVector masked(DofVector x) const { return entrywise_product(std::move(x), problem_.mask); }

  /// Projects onto the masked vectors that are B-orthogonal to the deflated ones.
  [[nodiscard]] DofVector projected(DofVector x) const {
    x = masked(std::move(x));
    for (int k = 0; k < count(deflation_functionals_); ++k)
      x -= inner_product(deflation_functionals_[k], x) * problem_.deflated[k];
    return x;
  }

  [[nodiscard]] DofVector normalized(DofVector x) const {
    const double norm = std::sqrt(inner_product(x, problem_.b(x)));
    if (norm > 0)
      x *= 1 / norm;
    return x;
  }

  [[nodiscard]] DofVector preconditioned(const DofVector& x) const {
    return normalized(projected(problem_.preconditioner(masked(x))));
  }

  /// A random vector, smoothed by two steps of approximate inverse iteration.
  [[nodiscard]] DofVector start() const {
    std::mt19937 random(parallel::rank());
    DofVector x = problem_.mask.zero_like();
    for (double& value : x.values())
      value = std::uniform_real_distribution(-1.0, 1.0)(random);
    x = preconditioned(problem_.b(preconditioned(x)));
    return problem_.improve_start ? projected(problem_.improve_start(x)) : x;
  }

  /// The Rayleigh quotient is worked out anew, so that it owes nothing to the iteration's recurrences.
  [[nodiscard]] Eigenpair eigenpair_of(const DofVector& x) const {
    const double squared_norm = inner_product(x, problem_.b(x));
    return {.value = inner_product(x, problem_.a(x)) / squared_norm,
            .vector = 1 / std::sqrt(squared_norm) * x};
  }

  /// LOBPCG breaks down when its search directions become dependent. They do so at convergence, but not only
  /// there. Returns false if every attempt broke down short of a stationary point.
  bool iterate_with_restarts() {
    for (int attempt = 0; attempt <= max_restarts; ++attempt)
      if (iterate() || is_stationary())
        return true;
    return false;
  }

  /// LOBPCG, set to start from the best vector so far.
  [[nodiscard]] std::unique_ptr<Lobpcg> make_solver(const Teuchos::RCP<IterationLimit>& limit) const {
    const auto as_operator = [&](const LinearMap& map, double factor) {
      return rcp(new MaskedOperator(map, factor, problem_.mask, layout_));
    };
    // Anasazi's thresholds are absolute, so A is scaled to quotients of about 1.
    const auto a = as_operator(problem_.a, typical_value_ > 0 ? 1 / typical_value_ : 1);
    const auto b = as_operator(problem_.b, 1);
    const auto initial = rcp(new Epetra_MultiVector(layout_, 1));
    std::ranges::copy(best_.vector.values(), (*initial)[0]);
    const auto problem =
        rcp(new Anasazi::BasicEigenproblem<double, Epetra_MultiVector, Epetra_Operator>(a, b, initial));
    problem->setPrec(as_operator([this](const DofVector& x) { return preconditioned(x); }, 1));
    problem->setHermitian(true);
    problem->setNEV(1);
    problem->setProblem();

    Teuchos::ParameterList parameters;
    parameters.set("Block Size", 1);
    parameters.set("Full Ortho", true);
    const auto smallest_first = rcp(new Anasazi::BasicSort<double>("SR"));
    // Gram-Schmidt gives up on dependent directions. SVQB, the usual choice, can loop on them for ever.
    const auto gram_schmidt =
        rcp(new Anasazi::BasicOrthoManager<double, Epetra_MultiVector, Epetra_Operator>(b));
    return std::make_unique<Lobpcg>(problem, smallest_first, rcp(new Anasazi::BasicOutputManager<double>()),
                                    limit, gram_schmidt, parameters);
  }

  /// Improves `best_` by one run of LOBPCG. Returns false if that breaks down or stalls.
  bool iterate() {
    const auto limit = rcp(new IterationLimit(0));
    const std::unique_ptr<Lobpcg> solver = make_solver(limit);
    for (int iterations = iterations_per_check; iterations <= max_iterations;
         iterations += iterations_per_check) {
      bool broke_down = false;
      try {
        limit->setMaxIters(iterations);
        solver->iterate();
      } catch (const Anasazi::AnasaziError&) {
        broke_down = true;
      }
      Eigenpair next = eigenpair_of(projected(masked_column(*solver->getRitzVectors(), 0, problem_.mask)));
      const double decrease = best_.value - next.value;
      if (decrease > 0)
        best_ = std::move(next);
      // Dependent directions need not break it down: what rounding leaves of them may pass for a new one. It
      // then stalls, which says as little of convergence.
      const bool has_stalled = !(decrease > absolute_tolerance * typical_value_);
      if (broke_down || has_stalled)
        return false;
      // In the slowest case, near a cluster, the error after n iterations is c / n^2. It then falls by
      // 2 c / n^3 an iteration, so n times that fall is twice the error.
      best_.slack = std::max(decrease, 0.0) * iterations / iterations_per_check;
      if (best_.slack <= tolerance() || (iterations >= max_iterations_in_cluster && tends_into_cluster()))
        break;
    }
    return true;
  }

  [[nodiscard]] bool tends_into_cluster() const {
    const double extrapolated = best_.value - best_.slack / 2;
    return extrapolated > problem_.cluster_start - cluster_margin * std::abs(problem_.cluster_start);
  }

  /// (A - lambda B) x, with the best lambda so far.
  [[nodiscard]] DofVector shifted_product(const DofVector& x) const {
    return problem_.a(x) - best_.value * problem_.b(x);
  }

  /// What the quotient falls by in the plane of the best vector x and `direction`. In a B-orthonormal basis
  /// (x, y) of that plane, A - lambda B is [[0, c], [c, 2 d]], whose smaller eigenvalue is d - hypot(d, c).
  [[nodiscard]] double decrease_along(const DofVector& direction) const {
    const DofVector& x = best_.vector;
    const DofVector y = normalized(direction - inner_product(direction, problem_.b(x)) * x);
    const DofVector image = shifted_product(y);
    const double d = inner_product(y, image) / 2;
    return std::hypot(d, inner_product(x, image)) - d;
  }

  /// Whether steepest descent gains nothing, with the preconditioner or without it.
  bool is_stationary() {
    const DofVector residual = masked(shifted_product(best_.vector));
    best_.slack = decrease_along(preconditioned(residual)) + decrease_along(projected(residual));
    return best_.slack <= tolerance();
  }

  const Eigenproblem& problem_;
  Epetra_MpiComm communicator_{MPI_COMM_WORLD};
  Epetra_Map layout_;
  /// B z / z^T B z for each deflated vector z.
  std::vector<DofVector> deflation_functionals_;
  Eigenpair best_;
  double typical_value_ = 0;
};

} // namespace

Eigenpair smallest_eigenpair(const Eigenproblem& problem) {
  return RayleighMinimizer(problem).run();
}

} // namespace pinncheck::linear_algebra
