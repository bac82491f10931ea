// What the linear solver and the eigensolver report when they fail.

#include "fem/discretization.h"
#include "fixtures.h"
#include "linear_algebra/eigen_solver.h"
#include "linear_algebra/linear_solver.h"
#include "support/memory.h"

#include <fstream>
#include <numeric>
#include <sys/resource.h>
#include <unistd.h>

using namespace pinncheck;
using namespace pinncheck::linear_algebra;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(solver_failure_test)

/// While it lives, the process can map only `bytes` more.
class MemoryLimit {
public:
  explicit MemoryLimit(rlim_t bytes) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    ::getrlimit(RLIMIT_AS, &before_);
    const rlimit limit{pages * ::sysconf(_SC_PAGESIZE) + bytes, before_.rlim_max};
    BOOST_REQUIRE(::setrlimit(RLIMIT_AS, &limit) == 0);
  }
  ~MemoryLimit() { ::setrlimit(RLIMIT_AS, &before_); }
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;

private:
  rlimit before_{};
};

/// On the unit cube with `n` cells along each axis.
Matrix mass_matrix(Cells cells, int n, int degree, Expr weight = 1.0) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 0", {{"left", "u = 0"}}), box_mesh(cells, n));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  return fem::Discretization(forms::galerkin_problem(formulation), triangulation, degree)
      .matrix(forms::cell_form(weight * field(0) * test_function(0)));
}

BOOST_AUTO_TEST_CASE(a_factorisation_out_of_memory_is_not_singular) {
  // The factors of these 50653 unknowns take some 400 MB.
  const Matrix matrix = mass_matrix(Cells::hexahedra, 18, 2);
  // The free memory is read only once. So the limit is not foreseen, and MUMPS itself fails.
  BOOST_REQUIRE(available_memory() > 0);
  // OpenBLAS retries for ever if it cannot map its buffer, so a first factorisation must make it do so.
  const LinearSolver first(mass_matrix(Cells::hexahedra, 8, 2));
  std::string message;
  {
    const MemoryLimit limit(150'000'000);
    message = message_of<OutOfMemory>([&] { const LinearSolver solver(matrix); });
  }
  check_mentions(message, {"50653 unknowns", "does not fit in the memory"});
}

BOOST_AUTO_TEST_CASE(a_zero_pivot_is_singular) {
  // The weight vanishes on the last two cells. The first size is small enough for KLU, and the second goes to
  // MUMPS.
  for (const int cells : {20, 4000}) {
    const Matrix matrix =
        mass_matrix(Cells::lines, cells, 1, compare(Op::less, coordinate(0), 1 - 2.0 / cells));
    BOOST_CHECK_THROW(LinearSolver{matrix}, SingularMatrix);
  }
}

BOOST_AUTO_TEST_CASE(many_zero_pivots_are_no_lack_of_memory) {
  const Matrix matrix = mass_matrix(Cells::lines, 4000, 1, 0.0);
  check_mentions(message_of<ComputationError>([&] { const LinearSolver solver(matrix); }),
                 {"pivots are too small"});
}

constexpr int n_rows = 50;
/// The solver stops at a relative error of 1e-10.
constexpr double converged = 1e-9;

DofVector vector_of_ones() {
  DofVector ones(n_rows);
  std::ranges::fill(ones.values(), 1);
  return ones;
}

/// That of the matrix diag(1, 2, ..., 50).
Eigenpair smallest_eigenpair_with(const LinearMap& preconditioner) {
  DofVector diagonal(n_rows);
  std::iota(diagonal.values().begin(), diagonal.values().end(), 1.0);
  return smallest_eigenpair({.a = [&](const DofVector& x) { return entrywise_product(x, diagonal); },
                             .b = std::identity(),
                             .preconditioner = preconditioner,
                             .mask = vector_of_ones()});
}

BOOST_AUTO_TEST_CASE(a_breakdown_of_the_eigensolver_is_not_convergence) {
  const Eigenpair sound = smallest_eigenpair_with(std::identity());
  BOOST_TEST(std::abs(sound.value - 1) < converged);
  BOOST_TEST(sound.slack < converged);
  // A preconditioner of rank one gives no new direction, so the quotient stays at the mean of the diagonal.
  // The reported error, which may be infinite, must reach down to the eigenvalue.
  const Eigenpair stuck = smallest_eigenpair_with([](const DofVector&) { return vector_of_ones(); });
  BOOST_TEST(stuck.value > 2);
  BOOST_TEST(stuck.value - stuck.slack <= 1, stuck.value << " with an error of " << stuck.slack);
}

BOOST_AUTO_TEST_CASE(a_breakdown_at_the_eigenvector_is_convergence) {
  DofVector eigenvector(n_rows);
  eigenvector.values()[0] = 1;
  const Eigenpair found = smallest_eigenpair_with([&](const DofVector&) { return eigenvector; });
  BOOST_TEST(found.value == 1);
  BOOST_TEST(found.slack < converged);
}

BOOST_AUTO_TEST_SUITE_END()
