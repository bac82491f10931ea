#include "linear_algebra/symmetric_factorization.h"

#include "linear_algebra/mumps_codes.h"
#include "linear_algebra/solver_errors.h"
#include "support/containers.h"
#include "support/memory.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <dmumps_c.h>
#include <mpi.h>

namespace pinncheck::linear_algebra {

/// The numbers of jobs, controls and results are those of MUMPS's user's guide.
struct SymmetricFactorization::Mumps {
  enum Job { start = -1, end = -2, analysis = 1, factorization = 2, solution = 3 };

  DMUMPS_STRUC_C data = {};
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;

  Mumps() {
    constexpr int symmetric_indefinite = 2;
    constexpr int ordering_for_dense_rows = 6;
    constexpr int scaling_at_each_factorization = 7;
    data.sym = symmetric_indefinite;
    data.par = 1;
    data.comm_fortran = MPI_Comm_c2f(MPI_COMM_SELF);
    run(start);
    for (const int stream : {1, 2, 3, 4})
      control(stream) = 0;
    // The analysis goes by the pattern alone.
    control(6) = 0;
    control(12) = 1;
    control(7) = ordering_for_dense_rows;
    control(8) = scaling_at_each_factorization;
    // ScaLAPACK would not count the negative pivots of the last block.
    control(13) = 1;
  }
  Mumps(const Mumps&) = delete;
  Mumps& operator=(const Mumps&) = delete;
  ~Mumps() { run(end); }

  int& control(int number) { return data.icntl[number - 1]; }
  [[nodiscard]] int info(int number) const { return data.infog[number - 1]; }

  /// Returns the error code.
  int run(Job job) {
    data.job = job;
    dmumps_c(&data);
    return info(mumps::error_code);
  }

  [[noreturn]] void fail() const {
    mumps::throw_failure(info(mumps::error_code), info(mumps::error_detail), data.n);
  }
};

SymmetricFactorization::SymmetricFactorization(int size, std::vector<int> rows, std::vector<int> columns)
    : mumps_(std::make_unique<Mumps>()) {
  mumps_->rows = std::move(rows);
  mumps_->columns = std::move(columns);
  // Fortran counts from 1.
  for (std::vector<int>* indices : {&mumps_->rows, &mumps_->columns})
    for (int& index : *indices)
      ++index;
  DMUMPS_STRUC_C& data = mumps_->data;
  data.n = size;
  data.nnz = count(mumps_->rows);
  data.irn = mumps_->rows.data();
  data.jcn = mumps_->columns.data();
  if (mumps_->run(Mumps::analysis) < 0)
    mumps_->fail();
  if (mumps::factor_bytes(mumps_->info(mumps::predicted_factor_entries)) >
      available_memory() / parallel::ranks())
    throw_out_of_memory(size);
}

SymmetricFactorization::~SymmetricFactorization() = default;

std::optional<int> SymmetricFactorization::factorize(std::vector<double> values) {
  constexpr int spare_workspace = 14;
  constexpr int negative_pivots = 12;
  mumps_->values = std::move(values);
  mumps_->data.a = mumps_->values.data();
  for (const int spare_percent : mumps::spare_workspace_percents) {
    show_activity();
    mumps_->control(spare_workspace) = spare_percent;
    const int code = mumps_->run(Mumps::factorization);
    if (code >= 0)
      return mumps_->info(negative_pivots);
    if (contains(mumps::singular_errors, code))
      return std::nullopt;
    if (!contains(mumps::workspace_errors, code))
      break;
  }
  mumps_->fail();
}

void SymmetricFactorization::solve(std::span<double> vector) {
  mumps_->data.rhs = vector.data();
  if (mumps_->run(Mumps::solution) < 0)
    mumps_->fail();
}

} // namespace pinncheck::linear_algebra
