#include "linear_algebra/multigrid.h"

#include "linear_algebra/epetra_view.h"
#include "linear_algebra/low_order_correction.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <deal.II/lac/la_parallel_vector.h>
#include <deal.II/lac/solver_cg.h>
#include <deal.II/lac/solver_gmres.h>
#include <deal.II/lac/trilinos_precondition.h>

namespace pinncheck::linear_algebra {
namespace {

using dealii::TrilinosWrappers::PreconditionAMG;

/// Where multigrid works it needs some tens of iterations. Far beyond that, the caller had better factorise.
constexpr int max_iterations = 600;
/// Long enough that a solve which converges is seldom restarted.
constexpr int gmres_restart = 100;
/// Empirical. Weaker couplings join no aggregate. With deal.II's default, Poisson's equation takes 20 to 45%
/// more iterations.
constexpr double aggregation_threshold = 0.02;
/// Empirical. The coarsest level is factorised, and solved in each cycle.
constexpr int max_coarse_size = 1000;
/// The three translations and three rotations of an elastic body.
constexpr int n_rigid_motions = 6;

/// Empirical. The iterations update their residual by a recurrence, from which the true one drifts away by
/// rounding. The true one is accepted up to this factor above the tolerance, and always below this floor.
constexpr double residual_drift = 100;
constexpr double residual_floor = 1e-9;

/// CG met a direction p with p^T A p < 0.
struct IndefiniteMatrix {};

/// The equilibrated matrix, as deal.II's solvers take it.
struct Product {
  const Epetra_CrsMatrix& matrix;

  void vmult(DealVector& result, const DealVector& x) const {
    Epetra_Vector result_view = epetra_view(matrix, {result.begin(), result.end()});
    matrix.Apply(epetra_view(matrix, {x.begin(), x.end()}), result_view);
  }
};

/// deal.II's CG goes on with an indefinite matrix. Such a matrix may be nearly singular, which only a
/// factorisation shows, so this product ends the iteration.
struct DefiniteProduct {
  Product product;

  void vmult(DealVector& result, const DealVector& x) const {
    product.vmult(result, x);
    if (x * result < 0)
      throw IndefiniteMatrix();
  }
};

/// `Multigrid::apply_cycle`, as deal.II's solvers take a preconditioner.
struct Cycle {
  const Multigrid& multigrid;
  /// Any vector of the system.
  const DofVector& right_side;

  void vmult(DealVector& result, const DealVector& x) const {
    parallel::together(throw_if_stop_requested);
    DofVector copy = right_side;
    copy.deal_ii() = x;
    result = multigrid.apply_cycle(copy).deal_ii();
  }
};

/// All but the near null space.
Teuchos::ParameterList ml_parameters(const Matrix& matrix) {
  PreconditionAMG::AdditionalData settings;
  settings.elliptic = matrix.is_symmetric();
  settings.higher_order_elements = true;
  settings.aggregation_threshold = aggregation_threshold;
  if (!matrix.is_symmetric()) {
    // Chebyshev's smoother, the default, needs real eigenvalues.
    settings.smoother_type = "symmetric Gauss-Seidel";
    settings.smoother_sweeps = 1;
    settings.w_cycle = true;
  }
  Teuchos::ParameterList parameters;
  std::unique_ptr<Epetra_MultiVector> no_constant_modes;
  settings.set_parameters(parameters, no_constant_modes, matrix.equilibrated());
  parameters.set("coarse: max size", max_coarse_size);
  // The matrix is equilibrated already.
  parameters.set("aggregation: block scaling", false);
  return parameters;
}

} // namespace

Multigrid::Multigrid(const Matrix& matrix, const std::vector<DofVector>& near_null_space)
    : matrix_(matrix), preconditioner_(std::make_unique<PreconditionAMG>()) {
  for (const DofVector& mode : near_null_space) {
    const DofVector scaled = entrywise_quotient(mode, matrix.column_scales());
    std::ranges::copy(scaled.values(), std::back_inserter(near_null_space_));
  }
  near_null_space_.push_back(0); // ML needs an address even on a rank with no rows.

  // deal.II's own settings take modes of zeros and ones only, and so no rotations.
  Teuchos::ParameterList parameters = ml_parameters(matrix);
  parameters.set("null space: type", "pre-computed");
  parameters.set("null space: dimension", count(near_null_space));
  parameters.set("null space: vectors", near_null_space_.data());
  // For elasticity, ML is to aggregate whole nodes of three consecutive rows.
  if (count(near_null_space) == n_rigid_motions && matrix.equilibrated().NumGlobalRows() % 3 == 0)
    parameters.set("PDE equations", 3);
  Epetra_Object::SetTracebackMode(0); // Keeps Epetra from printing error codes.
  preconditioner_->initialize(matrix.equilibrated(), parameters);
}

Multigrid::Multigrid(const Matrix& matrix, const DofVector& is_low_order)
    : matrix_(matrix), low_order_correction_(std::make_unique<LowOrderCorrection>(matrix, is_low_order)) {}

Multigrid::~Multigrid() = default;

DofVector Multigrid::apply_cycle(const DofVector& right_side) const {
  if (low_order_correction_)
    return low_order_correction_->apply(right_side);
  DofVector result = right_side.zero_like();
  preconditioner_->vmult(result.deal_ii(), right_side.deal_ii());
  return result;
}

std::optional<DofVector> Multigrid::solve(const DofVector& right_side, double tolerance) const {
  const Product product{matrix_.equilibrated()};
  const double right_side_norm = l2_norm(right_side);
  dealii::SolverControl control(max_iterations, tolerance * right_side_norm, /*log_history=*/false,
                                /*log_result=*/false);
  // The default pool would keep the Krylov vectors until the program ends.
  dealii::PrimitiveVectorMemory<DealVector> memory;
  DofVector solution = right_side.zero_like();
  try {
    if (matrix_.is_symmetric() && !low_order_correction_) {
      dealii::SolverCG<DealVector>(control, memory)
          .solve(DefiniteProduct{product}, solution.deal_ii(), right_side.deal_ii(),
                 Cycle{*this, right_side});
    } else {
      // deal.II counts two work vectors with the basis. Preconditioning from the right makes it test the
      // residual of the system itself.
      const dealii::SolverGMRES<DealVector>::AdditionalData settings(gmres_restart + 2,
                                                                     /*right_preconditioning=*/true);
      dealii::SolverGMRES<DealVector>(control, memory, settings)
          .solve(product, solution.deal_ii(), right_side.deal_ii(), Cycle{*this, right_side});
    }
  } catch (const IndefiniteMatrix&) {
    return std::nullopt;
  } catch (const dealii::SolverControl::NoConvergence&) {
    // It may have come near enough: the true residual decides.
  }

  DofVector image = right_side.zero_like();
  product.vmult(image.deal_ii(), solution.deal_ii());
  const double accepted = std::max(residual_drift * tolerance, residual_floor);
  if (l2_norm(right_side - image) <= accepted * right_side_norm)
    return solution;
  return std::nullopt;
}

} // namespace pinncheck::linear_algebra
