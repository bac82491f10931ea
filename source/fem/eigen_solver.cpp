#include "fem/eigen_solver.h"

#include "fem/dof_vector.h"
#include "support/containers.h"
#include "support/errors.h"

#include <AnasaziBasicEigenproblem.hpp>
#include <AnasaziBasicOrthoManager.hpp>
#include <AnasaziBasicOutputManager.hpp>
#include <AnasaziBasicSort.hpp>
#include <AnasaziEpetraAdapter.hpp>
#include <AnasaziLOBPCG.hpp>
#include <AnasaziStatusTestMaxIters.hpp>
#include <Epetra_MpiComm.h>

#include <random>

namespace pinncheck::fem {
namespace {

using Vectors = Epetra_MultiVector;
using Teuchos::rcp;

/// Convergence is tested after this many iterations.
constexpr int stride = 5;
constexpr int most_iterations = 400;
constexpr int most_in_cluster = 40;
constexpr int most_restarts = 3;
/// For a value near zero, the iteration stops at this slack, relative to a typical value.
constexpr double absolute_slack = 1e-14;
/// A value this near to a cluster, relative to it, counts as within it.
constexpr double cluster_margin = 1e-5;

DofVector column(const Vectors& vectors, int k) {
  return {vectors[k], vectors[k] + vectors.MyLength()};
}

class Operator : public Epetra_Operator {
public:
  Operator(LinearMap map, const Epetra_Map& layout) : map_(std::move(map)), layout_(layout) {}

  int Apply(const Vectors& x, Vectors& y) const override {
    for (int k = 0; k < x.NumVectors(); ++k) {
      const DofVector result = map_(column(x, k));
      std::copy(result.begin(), result.end(), y[k]);
    }
    return 0;
  }
  int ApplyInverse(const Vectors& /*x*/, Vectors& /*y*/) const override { return -1; }
  int SetUseTranspose(bool /*use*/) override { return -1; }
  [[nodiscard]] double NormInf() const override { return 0; }
  [[nodiscard]] const char* Label() const override { return "pinncheck"; }
  [[nodiscard]] bool UseTranspose() const override { return false; }
  [[nodiscard]] bool HasNormInf() const override { return false; }
  [[nodiscard]] const Epetra_Comm& Comm() const override { return layout_.Comm(); }
  [[nodiscard]] const Epetra_Map& OperatorDomainMap() const override { return layout_; }
  [[nodiscard]] const Epetra_Map& OperatorRangeMap() const override { return layout_; }

private:
  LinearMap map_;
  const Epetra_Map& layout_;
};

/// Maps onto the masked vectors that are orthogonal to the deflated ones.
LinearMap projection(const Pencil& pencil) {
  std::vector<DofVector> duals;
  for (const DofVector& z : pencil.deflated) {
    const DofVector bz = pencil.b(z);
    duals.push_back(scaled(1 / inner_product(bz, z), bz));
  }
  return [&pencil, duals](const DofVector& given) {
    DofVector x = masked(given, pencil.mask);
    for (int k = 0; k < count(duals); ++k)
      x = plus(x, -inner_product(duals[k], x), pencil.deflated[k]);
    return x;
  };
}

/// The Rayleigh quotient of `x`, worked out anew so that it owes nothing to the iteration's recurrences.
Eigenpair pair_of(const Pencil& pencil, const DofVector& x) {
  const double size = inner_product(x, pencil.b(x));
  return {inner_product(x, pencil.a(x)) / size, scaled(1 / std::sqrt(size), x)};
}

/// Collective. Minimises the Rayleigh quotient of one pencil.
class Minimiser {
public:
  explicit Minimiser(const Pencil& pencil)
      : pencil_(pencil), project_(projection(pencil)), layout_(-1, count(pencil.mask), 0, communicator_) {
    std::mt19937 random(parallel::rank());
    DofVector start(pencil.mask.size());
    std::generate(start.begin(), start.end(),
                  [&] { return std::uniform_real_distribution(-1.0, 1.0)(random); });
    start = precondition(pencil.b(precondition(start)));
    best_ = pair_of(pencil, pencil.head_start ? project_(pencil.head_start(start)) : start);
    if (!std::isfinite(best_.value))
      throw ComputationError(
          "an eigenproblem has no free unknown, or its matrices are not finite. Refine the mesh.");
    typical_ = std::abs(best_.value);
  }

  Eigenpair run() {
    // LOBPCG fails when its search directions become dependent. They do so at convergence, but not only
    // there.
    bool is_finished = false;
    for (int attempt = 0; attempt <= most_restarts && !is_finished; ++attempt)
      is_finished = iterate() || is_stationary();
    if (!is_finished)
      best_.slack = HUGE_VAL;
    best_.typical = typical_;
    return best_;
  }

private:
  [[nodiscard]] double tolerance() const {
    return pencil_.tolerance * std::abs(best_.value) + absolute_slack * typical_;
  }

  [[nodiscard]] DofVector normalised(const DofVector& x) const {
    const double size = std::sqrt(inner_product(x, pencil_.b(x)));
    return scaled(size > 0 ? 1 / size : 1, x);
  }

  [[nodiscard]] DofVector precondition(const DofVector& x) const {
    return normalised(project_(pencil_.preconditioner(masked(x, pencil_.mask))));
  }

  /// Runs LOBPCG from the best vector so far. Returns false if it breaks down.
  bool iterate() {
    const auto within = [&](const LinearMap& map, double factor) {
      const LinearMap restricted = [this, &map, factor](const DofVector& x) {
        return scaled(factor, masked(map(masked(x, pencil_.mask)), pencil_.mask));
      };
      return rcp(new Operator(restricted, layout_));
    };
    const auto initial = rcp(new Vectors(layout_, 1));
    std::copy(best_.vector.begin(), best_.vector.end(), (*initial)[0]);
    const auto mass = within(pencil_.b, 1);
    const auto problem = rcp(new Anasazi::BasicEigenproblem<double, Vectors, Epetra_Operator>(
        within(pencil_.a, typical_ > 0 ? 1 / typical_ : 1), mass, initial));
    problem->setPrec(rcp(new Operator([&](const DofVector& x) { return precondition(x); }, layout_)));
    problem->setHermitian(true);
    problem->setNEV(1);
    problem->setProblem();
    const auto limit = rcp(new Anasazi::StatusTestMaxIters<double, Vectors, Epetra_Operator>(0));
    Teuchos::ParameterList parameters;
    parameters.set("Block Size", 1);
    parameters.set("Full Ortho", true);
    // Gram-Schmidt gives up on dependent directions. SVQB, the usual choice, can loop on them for ever.
    Anasazi::LOBPCG<double, Vectors, Epetra_Operator> solver(
        problem, rcp(new Anasazi::BasicSort<double>("SR")), rcp(new Anasazi::BasicOutputManager<double>()),
        limit, rcp(new Anasazi::BasicOrthoManager<double, Vectors, Epetra_Operator>(mass)), parameters);
    for (int done = stride; done <= most_iterations; done += stride) {
      bool has_failed = false;
      try {
        limit->setMaxIters(done);
        solver.iterate();
      } catch (const Anasazi::AnasaziError&) {
        has_failed = true;
      }
      const Eigenpair next = pair_of(pencil_, project_(column(*solver.getRitzVectors(), 0)));
      const double gain = best_.value - next.value;
      if (gain > 0)
        best_ = next;
      if (has_failed || std::isnan(gain))
        return false;
      // Near a cluster the value falls only as 1 / iterations^2, and half of `done` such gains remain.
      best_.slack = std::max(gain, 0.0) * done / stride;
      if (best_.slack <= tolerance() ||
          (done >= most_in_cluster &&
           best_.value - best_.slack / 2 > pencil_.cluster - cluster_margin * std::abs(pencil_.cluster)))
        break;
    }
    return true;
  }

  /// What the quotient falls by in the plane of the best vector and `direction`.
  [[nodiscard]] double gain_along(const DofVector& direction) const {
    const DofVector across =
        normalised(plus(direction, -inner_product(direction, pencil_.b(best_.vector)), best_.vector));
    const DofVector image = plus(pencil_.a(across), -best_.value, pencil_.b(across));
    const double half_gap = inner_product(across, image) / 2;
    return std::hypot(half_gap, inner_product(best_.vector, image)) - half_gap;
  }

  /// Whether steepest descent gains nothing, with the preconditioner or without it.
  bool is_stationary() {
    const DofVector residual =
        masked(plus(pencil_.a(best_.vector), -best_.value, pencil_.b(best_.vector)), pencil_.mask);
    best_.slack = gain_along(precondition(residual)) + gain_along(project_(residual));
    return best_.slack <= tolerance();
  }

  const Pencil& pencil_;
  LinearMap project_;
  Epetra_MpiComm communicator_{MPI_COMM_WORLD};
  Epetra_Map layout_;
  Eigenpair best_;
  double typical_ = 0;
};

} // namespace

DofVector masked(DofVector x, const DofVector& mask) {
  return multiplied(std::move(x), mask);
}

Eigenpair least_eigenpair(const Pencil& pencil) {
  return Minimiser(pencil).run();
}

} // namespace pinncheck::fem
