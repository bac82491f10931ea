#include "fem/discretization.h"
#include "fem/dof_vector.h"
#include "fem/eigen_solver.h"
#include "fem/linear_solver.h"
#include "fixtures.h"
#include "support/memory.h"

#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

using namespace pinncheck;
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

/// The mass matrix with a weight.
fem::Matrix matrix_of(Cells cells, int n, int degree, Expr weight = 1.0) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 0", {{"left", "u = 0"}}), box_mesh(cells, n));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  return fem::Discretization(formulation, triangulation, degree)
      .jacobian(fem::load_form(formulation, {weight * field(0)}));
}

BOOST_AUTO_TEST_CASE(a_factorisation_out_of_memory_is_not_singular) {
  // The factors of these 50653 unknowns take some 400 MB.
  const fem::Matrix matrix = matrix_of(Cells::hexahedra, 18, 2);
  // It is read once. So the limit is not foreseen, and MUMPS itself fails.
  BOOST_REQUIRE(available_memory() > 0);
  // OpenBLAS retries for ever if it cannot map its buffer, so a first factorisation must make it do so.
  const fem::LinearSolver first(matrix_of(Cells::hexahedra, 8, 2));
  std::string message;
  {
    const MemoryLimit limit(150'000'000);
    message = message_of<fem::OutOfMemory>([&] { const fem::LinearSolver solver(matrix); });
  }
  check_mentions(message, {"50653 unknowns", "does not fit in the memory"});
}

BOOST_AUTO_TEST_CASE(a_zero_pivot_is_singular) {
  // The first is small enough for KLU, and the second goes to MUMPS.
  for (const int cells : {20, 4000}) {
    const fem::Matrix matrix =
        matrix_of(Cells::lines, cells, 1, compare(Op::less, coordinate(0), 1 - 2.0 / cells));
    BOOST_CHECK_THROW(fem::LinearSolver{matrix}, fem::SingularMatrix);
  }
}

BOOST_AUTO_TEST_CASE(many_zero_pivots_are_no_lack_of_memory) {
  const fem::Matrix matrix = matrix_of(Cells::lines, 4000, 1, 0.0);
  check_mentions(message_of<ComputationError>([&] { const fem::LinearSolver solver(matrix); }),
                 {"pivots are too small"});
}

/// The matrix diag(1, 2, ..., 50).
fem::Pencil diagonal_pencil(const fem::LinearMap& preconditioner) {
  fem::DofVector diagonal(50);
  std::iota(diagonal.begin(), diagonal.end(), 1.0);
  return {[=](const fem::DofVector& x) { return fem::multiplied(x, diagonal); },
          [](const fem::DofVector& x) { return x; }, preconditioner, fem::DofVector(diagonal.size(), 1.0)};
}

BOOST_AUTO_TEST_CASE(a_breakdown_of_the_eigensolver_is_not_convergence) {
  const fem::Eigenpair sound =
      fem::least_eigenpair(diagonal_pencil([](const fem::DofVector& x) { return x; }));
  BOOST_CHECK_CLOSE(sound.value, 1, 1e-7);
  BOOST_TEST(sound.slack < 1e-9);
  // A preconditioner of rank one gives no new direction, so the quotient stays at the mean of the diagonal.
  const fem::Eigenpair stuck = fem::least_eigenpair(
      diagonal_pencil([](const fem::DofVector& x) { return fem::DofVector(x.size(), 1.0); }));
  BOOST_TEST(stuck.value - stuck.slack <= 1, stuck.value << " with a slack of " << stuck.slack);
}

BOOST_AUTO_TEST_CASE(a_breakdown_at_the_eigenvector_is_convergence) {
  fem::DofVector eigenvector(50);
  eigenvector[0] = 1;
  const fem::Eigenpair found =
      fem::least_eigenpair(diagonal_pencil([&](const fem::DofVector&) { return eigenvector; }));
  BOOST_TEST(found.value == 1);
  BOOST_TEST(found.slack < 1e-9);
}

BOOST_AUTO_TEST_SUITE_END()
