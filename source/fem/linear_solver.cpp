#include "fem/linear_solver.h"

#include "fem/dof_vector.h"
#include "support/containers.h"
#include "support/memory.h"

// Before Amesos, whose header opens the namespace Teuchos and so hides names that fmt uses.
#include <fmt/format.h>

#include <Amesos_Klu.h>
#include <Amesos_Mumps.h>
#include <AztecOO.h>
#include <Epetra_CrsMatrix.h>
#include <Epetra_LinearProblem.h>
#include <Epetra_RowMatrixTransposer.h>
#include <Epetra_Vector.h>
#include <ml_MultiLevelPreconditioner.h>

#include <optional>

namespace pinncheck::fem {
namespace {

/// Below this size, KLU's lack of overhead beats MUMPS's dense kernels.
constexpr int largest_for_klu = 3000;
constexpr int most_iterations = 600;

/// The values of INFOG(1), from "Error diagnostics" in MUMPS's user's guide.
constexpr std::array singular_errors{-6, -10};
constexpr std::array allocation_errors{-5, -7, -13, -19};
constexpr std::array workspace_errors{-8, -9, -11, -12, -14, -15, -17, -20};

Epetra_Vector copy_of(const DofVector& values, const Epetra_CrsMatrix& matrix) {
  Epetra_Vector vector(matrix.RangeMap());
  std::copy(values.begin(), values.end(), vector.Values());
  return vector;
}

DofVector values_of(const Epetra_Vector& vector) {
  return {vector.Values(), vector.Values() + vector.MyLength()};
}

} // namespace

class LinearSolver::Direct {
public:
  explicit Direct(Epetra_CrsMatrix& matrix)
      : x_(matrix.DomainMap()), b_(matrix.RangeMap()), problem_(&matrix, &x_, &b_) {
    try {
      if (matrix.NumGlobalRows() > largest_for_klu)
        factorise_with_mumps();
      else
        factorise_with_klu();
    } catch (const std::bad_alloc&) {
      // Another rank cannot be told of this, so only a single one may go on.
      if (parallel::ranks() > 1)
        throw;
      throw out_of_memory();
    }
  }

  DofVector solve(const DofVector& right) {
    std::copy(right.begin(), right.end(), b_.Values());
    if (parallel::any(solver_->Solve() != 0))
      throw_failure();
    return values_of(x_);
  }

private:
  void factorise_with_klu() {
    solver_ = std::make_unique<Amesos_Klu>(problem_);
    if (parallel::any(solver_->SymbolicFactorization() != 0) ||
        parallel::any(solver_->NumericFactorization() != 0))
      throw SingularMatrix();
  }

  void factorise_with_mumps() {
    // MUMPS gives up if pivoting outgrows its estimate of the workspace, as it may at a saddle point.
    for (const int spare_percent : {50, 400, 2000}) {
      solver_ = std::make_unique<Amesos_Mumps>(problem_);
      Teuchos::ParameterList parameters;
      parameters.set("OutputLevel", 0);
      parameters.set("MaxProcs", -3);
      parameters.sublist("mumps").set("ICNTL(14)", spare_percent);
      solver_->SetParameters(parameters);
      if (parallel::any(solver_->SymbolicFactorization() != 0))
        throw_failure();
      // The kernel grants memory that it does not have, and kills the process that then uses it.
      if (sizeof(double) * mumps_factor_entries() > available_memory())
        throw out_of_memory();
      if (!parallel::any(solver_->NumericFactorization() != 0))
        return;
      if (!contains(workspace_errors, mumps_info(1)))
        break;
    }
    throw_failure();
  }

  /// INFOG(`number`), which all ranks share.
  [[nodiscard]] int mumps_info(int number) const {
    return dynamic_cast<Amesos_Mumps&>(*solver_).GetINFOG()[number - 1];
  }

  /// As the analysis estimates them. A negative count is in millions.
  [[nodiscard]] double mumps_factor_entries() const {
    const double entries = mumps_info(3);
    return entries < 0 ? -1e6 * entries : entries;
  }

  [[nodiscard]] OutOfMemory out_of_memory() const {
    return OutOfMemory(
        fmt::format("the factorisation of a system with {} unknowns does not fit in the memory. "
                    "Lower --max-unknowns, or give a coarser mesh or more memory.",
                    x_.GlobalLength()));
  }

  [[noreturn]] void throw_failure() const {
    if (x_.GlobalLength() <= largest_for_klu)
      throw SingularMatrix();
    const int code = mumps_info(1);
    if (contains(singular_errors, code))
      throw SingularMatrix();
    if (contains(allocation_errors, code))
      throw out_of_memory();
    if (contains(workspace_errors, code))
      throw ComputationError(
          fmt::format("MUMPS ran out of workspace on a system with {} unknowns, as most of its pivots are "
                      "too small. Check that no coefficient vanishes where it should not.",
                      x_.GlobalLength()));
    throw ComputationError(fmt::format("MUMPS failed on a system with {} unknowns, with INFOG(1) = {} and "
                                       "INFOG(2) = {}.",
                                       x_.GlobalLength(), code, mumps_info(2)));
  }

  Epetra_Vector x_;
  Epetra_Vector b_;
  Epetra_LinearProblem problem_;
  std::unique_ptr<Amesos_BaseSolver> solver_;
};

class LinearSolver::Multigrid {
public:
  Multigrid(const Matrix& matrix, const std::vector<DofVector>& modes) : matrix_(matrix) {
    for (const DofVector& mode : modes)
      append(modes_, divided(mode, matrix.scaling.columns));
    modes_.push_back(0); // ML needs an address even on a rank with no rows.
    Teuchos::ParameterList parameters;
    ML_Epetra::SetDefaults(matrix.is_symmetric ? "SA" : "NSSA", parameters);
    parameters.set("ML output", 0);
    parameters.set("initialize random seed", true);
    parameters.set("aggregation: type", "Uncoupled");
    parameters.set("aggregation: threshold", 0.02);
    parameters.set("smoother: type", matrix.is_symmetric ? "Chebyshev" : "symmetric Gauss-Seidel");
    parameters.set("smoother: sweeps", matrix.is_symmetric ? 2 : 1);
    parameters.set("smoother: Chebyshev alpha", 10.0);
    parameters.set("coarse: type", "Amesos-KLU");
    parameters.set("coarse: max size", 1000);
    if (modes.size() == 6 && matrix.entries->NumGlobalRows() % 3 == 0)
      parameters.set("PDE equations", 3);
    parameters.set("null space: type", "pre-computed");
    parameters.set("null space: dimension", count(modes));
    parameters.set("null space: vectors", modes_.data());
    cycle_ = std::make_unique<ML_Epetra::MultiLevelPreconditioner>(*matrix.entries, parameters);
  }

  [[nodiscard]] DofVector apply(const DofVector& right) const {
    Epetra_Vector x(matrix_.entries->DomainMap());
    cycle_->ApplyInverse(copy_of(right, *matrix_.entries), x);
    return values_of(x);
  }

  /// Nothing if the iteration does not converge.
  std::optional<DofVector> solve(const DofVector& right, double tolerance) {
    Epetra_Vector b = copy_of(right, *matrix_.entries);
    Epetra_Vector x(matrix_.entries->DomainMap());
    AztecOO solver(matrix_.entries.get(), &x, &b);
    solver.SetPrecOperator(cycle_.get());
    solver.SetAztecOption(AZ_solver, matrix_.is_symmetric ? AZ_cg : AZ_gmres);
    solver.SetAztecOption(AZ_kspace, 100);
    solver.SetAztecOption(AZ_output, AZ_none);
    solver.SetAztecOption(AZ_diagnostics, AZ_none);
    solver.Iterate(most_iterations, tolerance);
    const bool converged = solver.TrueResidual() <= std::max(100 * tolerance, 1e-9) * euclidean_norm(right);
    return converged ? std::optional(values_of(x)) : std::nullopt;
  }

private:
  const Matrix& matrix_;
  std::vector<double> modes_;
  std::unique_ptr<ML_Epetra::MultiLevelPreconditioner> cycle_;
};

LinearSolver::LinearSolver(Matrix matrix, const std::vector<DofVector>& modes) : matrix_(std::move(matrix)) {
  Epetra_Object::SetTracebackMode(0);
  if (modes.empty())
    direct_ = std::make_unique<Direct>(*matrix_.entries);
  else
    multigrid_ = std::make_unique<Multigrid>(matrix_, modes);
}

LinearSolver::~LinearSolver() = default;

bool LinearSolver::is_direct() const {
  return direct_ != nullptr;
}

DofVector LinearSolver::solve(const DofVector& right, double tolerance) {
  // The iteration has absolute thresholds for its breakdown, so it gets a right side of length one.
  const DofVector balanced = multiplied(right, matrix_.scaling.rows);
  const double size = euclidean_norm(balanced);
  if (size == 0)
    return right;
  if (!direct_) {
    if (const auto solution = multigrid_->solve(scaled(1 / size, balanced), tolerance))
      return multiplied(scaled(size, *solution), matrix_.scaling.columns);
    multigrid_.reset();
    direct_ = std::make_unique<Direct>(*matrix_.entries);
  }
  return precondition(right);
}

DofVector LinearSolver::precondition(const DofVector& right) {
  const DofVector balanced = multiplied(right, matrix_.scaling.rows);
  return multiplied(direct_ ? direct_->solve(balanced) : multigrid_->apply(balanced),
                    matrix_.scaling.columns);
}

DofVector times(const Matrix& matrix, const DofVector& x, bool by_transpose) {
  Epetra_Vector product(matrix.entries->RangeMap());
  const DofVector& before = by_transpose ? matrix.scaling.rows : matrix.scaling.columns;
  const DofVector& after = by_transpose ? matrix.scaling.columns : matrix.scaling.rows;
  matrix.entries->Multiply(by_transpose, copy_of(divided(x, before), *matrix.entries), product);
  return divided(values_of(product), after);
}

DofVector diagonal_of(const Matrix& matrix) {
  Epetra_Vector diagonal(matrix.entries->RowMap());
  matrix.entries->ExtractDiagonalCopy(diagonal);
  return divided(divided(values_of(diagonal), matrix.scaling.rows), matrix.scaling.columns);
}

Matrix transposed(const Matrix& matrix) {
  Epetra_CrsMatrix* result = nullptr;
  Epetra_Map rows = matrix.entries->RowMap();
  Epetra_RowMatrixTransposer(matrix.entries.get()).CreateTranspose(true, result, &rows);
  return {std::shared_ptr<Epetra_CrsMatrix>(result),
          matrix.is_symmetric,
          {matrix.scaling.columns, matrix.scaling.rows}};
}

void stiffen(Matrix& matrix, Dof row) {
  const int global = static_cast<int>(row);
  if (!matrix.entries->MyGRID(global))
    return;
  int size = 0;
  double* values = nullptr;
  matrix.entries->ExtractMyRowView(matrix.entries->LRID(global), size, values);
  const double largest = std::abs(
      *std::max_element(values, values + size, [](double a, double b) { return std::abs(a) < std::abs(b); }));
  matrix.entries->SumIntoGlobalValues(global, 1, &largest, &global);
}

} // namespace pinncheck::fem
