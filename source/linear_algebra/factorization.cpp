#include "linear_algebra/factorization.h"

#include "linear_algebra/epetra_view.h"
#include "linear_algebra/solver_errors.h"
#include "support/containers.h"
#include "support/memory.h"
#include "support/parallel.h"
#include "support/progress.h"

// Before Amesos, whose header opens the namespace Teuchos and so hides names that fmt uses.
#include <fmt/format.h>

#include <Amesos_Klu.h>
#include <Amesos_Mumps.h>
#include <Epetra_LinearProblem.h>

#include <array>

namespace pinncheck::linear_algebra {
namespace {

/// Empirical. Up to this size, KLU's lack of overhead beats MUMPS's dense kernels.
constexpr int max_rows_for_klu = 3000;

/// MUMPS gives up if pivoting outgrows its estimate of the workspace, as it may at a saddle point. These are
/// the percentages by which successive attempts exceed that estimate.
constexpr std::array spare_workspace_percents{50, 400, 2000};
/// The value of Amesos's "MaxProcs" that lets all ranks work.
constexpr int all_ranks = -3;

/// Entries of INFOG, and values of its error code, from MUMPS's user's guide.
constexpr int error_code = 1;
constexpr int error_detail = 2;
constexpr int predicted_factor_entries = 3;
constexpr std::array singular_errors{-6, -10};
constexpr std::array allocation_errors{-5, -7, -13, -19};
constexpr std::array workspace_errors{-8, -9, -11, -12, -14, -15, -17, -20};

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
    throw_out_of_memory();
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
  for (const int spare_percent : spare_workspace_percents) {
    solver_ = std::make_unique<Amesos_Mumps>(*problem_);
    Teuchos::ParameterList parameters;
    parameters.set("OutputLevel", 0);
    parameters.set("MaxProcs", all_ranks);
    parameters.sublist("mumps").set("ICNTL(14)", spare_percent);
    solver_->SetParameters(parameters);
    if (failed(solver_->SymbolicFactorization()))
      throw_failure();
    // The kernel grants memory that it does not have, and kills the process that then uses it.
    if (predicted_bytes() > available_memory())
      throw_out_of_memory();
    show_activity();
    if (!failed(solver_->NumericFactorization()))
      return;
    if (!contains(workspace_errors, mumps_info(error_code)))
      break;
  }
  throw_failure();
}

int Factorization::mumps_info(int number) const {
  return dynamic_cast<Amesos_Mumps&>(*solver_).GetINFOG()[number - 1];
}

double Factorization::predicted_bytes() const {
  // A count that would overflow an int is given negative, in millions.
  constexpr double million = 1e6;
  const double entries = mumps_info(predicted_factor_entries);
  return sizeof(double) * (entries < 0 ? -million * entries : entries);
}

void Factorization::throw_out_of_memory() const {
  throw OutOfMemory(fmt::format("the factorisation of a system with {} unknowns does not fit in the memory. "
                                "Lower --max-unknowns, or give a coarser mesh or more memory.",
                                matrix_.NumGlobalRows()));
}

void Factorization::throw_failure() const {
  if (!uses_mumps())
    throw SingularMatrix();
  const int code = mumps_info(error_code);
  if (contains(singular_errors, code))
    throw SingularMatrix();
  if (contains(allocation_errors, code))
    throw_out_of_memory();
  if (contains(workspace_errors, code))
    throw ComputationError(
        fmt::format("MUMPS ran out of workspace on a system with {} unknowns, as most of its pivots are "
                    "too small. Check that no coefficient vanishes where it should not.",
                    matrix_.NumGlobalRows()));
  throw ComputationError(
      fmt::format("MUMPS failed on a system with {} unknowns, with INFOG(1) = {} and INFOG(2) = {}.",
                  matrix_.NumGlobalRows(), code, mumps_info(error_detail)));
}

} // namespace pinncheck::linear_algebra
