#include "fem/linear_solver.h"

#include "fem/coefficients.h"
#include "support/text.h"

#include <Amesos.h>
#include <AztecOO.h>
#include <Epetra_CrsMatrix.h>
#include <Epetra_LinearProblem.h>
#include <Epetra_RowMatrixTransposer.h>
#include <Epetra_Vector.h>
#include <ml_MultiLevelPreconditioner.h>

#include <optional>

namespace pinncheck {
namespace {

/// Below this size, KLU's lack of overhead beats MUMPS's dense kernels.
constexpr int largest_for_klu = 3000;
constexpr int most_iterations = 600;

Epetra_Vector copy_of(const Coefficients& values, const Epetra_CrsMatrix& matrix) {
  Epetra_Vector vector(matrix.RangeMap());
  std::copy(values.begin(), values.end(), vector.Values());
  return vector;
}

Coefficients values_of(const Epetra_Vector& vector) {
  return {vector.Values(), vector.Values() + vector.MyLength()};
}

} // namespace

class LinearSolver::Direct {
public:
  explicit Direct(Epetra_CrsMatrix& matrix)
      : x_(matrix.DomainMap()), b_(matrix.RangeMap()), problem_(&matrix, &x_, &b_) {
    // MUMPS gives up if pivoting outgrows its estimate of the memory, as it may at a saddle point.
    for (const int spare_percent : {50, 400})
      if (matrix.NumGlobalRows() > largest_for_klu && factorise("Amesos_Mumps", spare_percent))
        return;
    if (matrix.NumGlobalRows() > 20 * largest_for_klu || !factorise("Amesos_Klu", 0))
      throw SingularMatrix();
  }

  Coefficients solve(const Coefficients& right) {
    std::copy(right.begin(), right.end(), b_.Values());
    if (parallel::any(solver_->Solve() != 0))
      throw SingularMatrix();
    return values_of(x_);
  }

private:
  bool factorise(const char* name, int spare_percent) {
    solver_.reset(Amesos().Create(name, problem_));
    Teuchos::ParameterList parameters;
    parameters.set("OutputLevel", 0);
    parameters.set("MaxProcs", -3);
    parameters.sublist("mumps").set("ICNTL(14)", spare_percent);
    solver_->SetParameters(parameters);
    return !parallel::any(solver_->SymbolicFactorization() != 0) &&
           !parallel::any(solver_->NumericFactorization() != 0);
  }

  Epetra_Vector x_;
  Epetra_Vector b_;
  Epetra_LinearProblem problem_;
  std::unique_ptr<Amesos_BaseSolver> solver_;
};

class LinearSolver::Multigrid {
public:
  Multigrid(const Matrix& matrix, const std::vector<Coefficients>& modes) : matrix_(matrix) {
    for (const Coefficients& mode : modes)
      append(modes_, mode);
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

  [[nodiscard]] Coefficients apply(const Coefficients& right) const {
    Epetra_Vector x(matrix_.entries->DomainMap());
    cycle_->ApplyInverse(copy_of(right, *matrix_.entries), x);
    return values_of(x);
  }

  /// Nothing if the iteration does not converge.
  std::optional<Coefficients> solve(const Coefficients& right, double tolerance) {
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

LinearSolver::LinearSolver(Matrix matrix, const std::vector<Coefficients>& modes)
    : matrix_(std::move(matrix)) {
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

Coefficients LinearSolver::solve(const Coefficients& right, double tolerance) {
  // The iteration has absolute thresholds for its breakdown, so it gets a right side of length one.
  const double size = euclidean_norm(right);
  if (size == 0)
    return right;
  if (!direct_) {
    if (const auto solution = multigrid_->solve(scaled(1 / size, right), tolerance))
      return scaled(size, *solution);
    multigrid_.reset();
    direct_ = std::make_unique<Direct>(*matrix_.entries);
  }
  return direct_->solve(right);
}

Coefficients LinearSolver::precondition(const Coefficients& right) {
  return direct_ ? direct_->solve(right) : multigrid_->apply(right);
}

Coefficients times(const Matrix& matrix, const Coefficients& x, bool by_transpose) {
  Epetra_Vector product(matrix.entries->RangeMap());
  matrix.entries->Multiply(by_transpose, copy_of(x, *matrix.entries), product);
  return values_of(product);
}

Matrix transposed(const Matrix& matrix) {
  Epetra_CrsMatrix* result = nullptr;
  Epetra_Map rows = matrix.entries->RowMap();
  Epetra_RowMatrixTransposer(matrix.entries.get()).CreateTranspose(true, result, &rows);
  return {std::shared_ptr<Epetra_CrsMatrix>(result), matrix.is_symmetric};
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

} // namespace pinncheck
