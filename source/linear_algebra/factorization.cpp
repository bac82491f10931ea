#include "linear_algebra/factorization.h"

#include "linear_algebra/epetra_view.h"
#include "linear_algebra/mumps_codes.h"
#include "linear_algebra/solver_errors.h"
#include "support/containers.h"
#include "support/memory.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <Amesos_Klu.h>
#include <Amesos_Mumps.h>
#include <Epetra_LinearProblem.h>

namespace pinncheck::linear_algebra {
namespace {

/// Empirical. Up to this size, KLU's lack of overhead beats MUMPS's dense kernels.
constexpr int max_rows_for_klu = 3000;

/// The value of Amesos's "MaxProcs" that lets all ranks work.
constexpr int all_ranks = -3;

/// Collective. Whether a call of Amesos returned an error on any rank.
bool failed(int status) {
  return parallel::any(status != 0);
}

} // namespace

Factorization::Factorization(Epetra_CrsMatrix& matrix)
    : matrix_(matrix), problem_(std::make_unique<Epetra_LinearProblem>()) {
  // Failures become exceptions here, so Epetra need not print them.
  Epetra_Object::SetTracebackMode(0);
  problem_->SetOperator(&matrix);
  try {
    if (uses_mumps())
      factorize_with_mumps();
    else
      factorize_with_klu();
  } catch (const std::bad_alloc&) {
    // The other ranks cannot be told of this, so only a single rank may recover from it.
    if (parallel::ranks() > 1)
      throw;
    throw_out_of_memory(matrix_.NumGlobalRows());
  }
}

Factorization::~Factorization() = default;

DofVector Factorization::solve(const DofVector& right_side) {
  DofVector solution = right_side.zero_like();
  Epetra_Vector solution_view = epetra_view(matrix_, solution.values());
  Epetra_Vector right_side_view = epetra_view(matrix_, right_side.values());
  problem_->SetLHS(&solution_view);
  problem_->SetRHS(&right_side_view);
  const int status = solver_->Solve();
  problem_->SetLHS(nullptr);
  problem_->SetRHS(nullptr);
  if (failed(status))
    throw_failure();
  return solution;
}

bool Factorization::uses_mumps() const {
  return matrix_.NumGlobalRows() > max_rows_for_klu;
}

void Factorization::factorize_with_klu() {
  solver_ = std::make_unique<Amesos_Klu>(*problem_);
  if (failed(solver_->SymbolicFactorization()) || failed(solver_->NumericFactorization()))
    throw_failure();
}

void Factorization::factorize_with_mumps() {
  for (const int spare_percent : mumps::spare_workspace_percents) {
    solver_ = std::make_unique<Amesos_Mumps>(*problem_);
    Teuchos::ParameterList parameters;
    parameters.set("OutputLevel", 0);
    parameters.set("MaxProcs", all_ranks);
    parameters.sublist("mumps").set("ICNTL(14)", spare_percent);
    solver_->SetParameters(parameters);
    if (failed(solver_->SymbolicFactorization()))
      throw_failure();
    // The kernel grants memory that it does not have, and kills the process that then uses it.
    if (mumps::factor_bytes(mumps_info(mumps::predicted_factor_entries)) > available_memory())
      throw_out_of_memory(matrix_.NumGlobalRows());
    show_activity();
    if (!failed(solver_->NumericFactorization()))
      return;
    if (!contains(mumps::workspace_errors, mumps_info(mumps::error_code)))
      break;
  }
  throw_failure();
}

int Factorization::mumps_info(int number) const {
  return dynamic_cast<Amesos_Mumps&>(*solver_).GetINFOG()[number - 1];
}

void Factorization::throw_failure() const {
  if (!uses_mumps())
    throw SingularMatrix();
  mumps::throw_failure(mumps_info(mumps::error_code), mumps_info(mumps::error_detail),
                       matrix_.NumGlobalRows());
}

} // namespace pinncheck::linear_algebra
