#include "fem/eigen_solver.h"

#include "fem/coefficients.h"
#include "support/errors.h"
#include "support/text.h"

#include <AnasaziBasicEigenproblem.hpp>
#include <AnasaziBasicOutputManager.hpp>
#include <AnasaziBasicSort.hpp>
#include <AnasaziEpetraAdapter.hpp>
#include <AnasaziLOBPCG.hpp>
#include <AnasaziSVQBOrthoManager.hpp>
#include <AnasaziStatusTestMaxIters.hpp>
#include <Epetra_MpiComm.h>

#include <random>

namespace pinncheck {
namespace {

using Vectors = Epetra_MultiVector;
using Teuchos::rcp;

constexpr int stride = 5;
constexpr int most_iterations = 400;
constexpr int most_in_cluster = 40;

Coefficients column(const Vectors& vectors, int k) {
  return {vectors[k], vectors[k] + vectors.MyLength()};
}

class Operator : public Epetra_Operator {
public:
  Operator(LinearMap map, const Epetra_Map& layout) : map_(std::move(map)), layout_(layout) {}

  int Apply(const Vectors& x, Vectors& y) const override {
    for (int k = 0; k < x.NumVectors(); ++k) {
      const Coefficients result = map_(column(x, k));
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
  std::vector<Coefficients> duals;
  for (const Coefficients& z : pencil.deflated) {
    const Coefficients bz = pencil.b(z);
    duals.push_back(scaled(1 / inner_product(bz, z), bz));
  }
  return [&pencil, duals](const Coefficients& given) {
    Coefficients x = masked(given, pencil.mask);
    for (int k = 0; k < count(duals); ++k)
      x = plus(x, -inner_product(duals[k], x), pencil.deflated[k]);
    return x;
  };
}

/// The Rayleigh quotient of `x`, worked out anew so that it owes nothing to the iteration's recurrences.
Eigenpair pair_of(const Pencil& pencil, const Coefficients& x) {
  const double size = inner_product(x, pencil.b(x));
  return {inner_product(x, pencil.a(x)) / size, scaled(1 / std::sqrt(size), x)};
}

} // namespace

Coefficients masked(Coefficients x, const Coefficients& mask) {
  std::transform(x.begin(), x.end(), mask.begin(), x.begin(), std::multiplies());
  return x;
}

Eigenpair least_eigenpair(const Pencil& pencil) {
  const LinearMap project = projection(pencil);
  const auto within = [&](const LinearMap& map) -> LinearMap {
    return [&](const Coefficients& x) { return masked(map(masked(x, pencil.mask)), pencil.mask); };
  };
  const LinearMap precondition = [&](const Coefficients& x) {
    const Coefficients y = project(pencil.preconditioner(masked(x, pencil.mask)));
    const double size = std::sqrt(inner_product(y, pencil.b(y)));
    return scaled(size > 0 ? 1 / size : 1, y);
  };
  std::mt19937 random(parallel::rank());
  Coefficients start(pencil.mask.size());
  std::generate(start.begin(), start.end(),
                [&] { return std::uniform_real_distribution(-1.0, 1.0)(random); });
  Eigenpair best = pair_of(pencil, precondition(pencil.b(precondition(start))));
  if (!std::isfinite(best.value))
    throw ComputationError(
        "an eigenproblem has no free unknown, or its matrices are not finite. Refine the mesh.");
  const double scale = std::abs(best.value);

  const Epetra_MpiComm communicator(MPI_COMM_WORLD);
  const Epetra_Map layout(-1, count(start), 0, communicator);
  const auto initial = rcp(new Vectors(layout, 1));
  std::copy(best.vector.begin(), best.vector.end(), (*initial)[0]);
  const auto mass = rcp(new Operator(within(pencil.b), layout));
  const auto problem = rcp(new Anasazi::BasicEigenproblem<double, Vectors, Epetra_Operator>(
      rcp(new Operator(within(pencil.a), layout)), mass, initial));
  problem->setPrec(rcp(new Operator(precondition, layout)));
  problem->setHermitian(true);
  problem->setNEV(1);
  problem->setProblem();
  const auto limit = rcp(new Anasazi::StatusTestMaxIters<double, Vectors, Epetra_Operator>(0));
  Teuchos::ParameterList parameters;
  parameters.set("Block Size", 1);
  parameters.set("Full Ortho", true);
  Anasazi::LOBPCG<double, Vectors, Epetra_Operator> solver(
      problem, rcp(new Anasazi::BasicSort<double>("SR")), rcp(new Anasazi::BasicOutputManager<double>()),
      limit, rcp(new Anasazi::SVQBOrthoManager<double, Vectors, Epetra_Operator>(mass)), parameters);
  for (int done = stride; done <= most_iterations; done += stride) {
    bool is_exhausted = false;
    try {
      limit->setMaxIters(done);
      solver.iterate();
    } catch (const Anasazi::AnasaziError&) {
      is_exhausted = true; // The search directions have become dependent, as they do at convergence.
    }
    const Eigenpair next = pair_of(pencil, project(column(*solver.getRitzVectors(), 0)));
    const double gain = best.value - next.value;
    best = gain > 0 ? next : best;
    // Near a cluster the value falls only as 1 / iterations^2, and half of `done` such gains remain.
    best.slack = std::fmax(gain, 0) * done / stride;
    if (is_exhausted || best.slack <= 1e-10 * std::abs(best.value) + 1e-14 * scale ||
        (done >= most_in_cluster &&
         best.value - best.slack / 2 > pencil.cluster - 1e-5 * std::abs(pencil.cluster)))
      break;
  }
  return best;
}

} // namespace pinncheck
