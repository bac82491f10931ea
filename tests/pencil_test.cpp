// Eigenvalues of pencils that are built from them: A = Q^T D Q and N = Q^T E Q have the eigenvalues D / E.

#include "fixtures.h"
#include "linear_algebra/pencil.h"

using namespace pinncheck;
using namespace pinncheck::linear_algebra;

BOOST_AUTO_TEST_SUITE(pencil_test)

/// Each of `in_kernel` is a value of A on a vector that N does not see.
Pencil pencil_of(const std::vector<double>& eigenvalues, const std::vector<double>& in_kernel,
                 std::mt19937& random) {
  const int size = count(eigenvalues) + count(in_kernel);
  LocalEntries of_q;
  LocalEntries of_d;
  LocalEntries of_e;
  for (int i = 0; i < size; ++i) {
    // Its diagonal dominates, so it is regular.
    of_q.emplace_back(i, i, 1);
    for (int k = 0; k < 3; ++k)
      of_q.emplace_back(i, std::uniform_int_distribution(0, size - 1)(random),
                        std::uniform_real_distribution(-0.3, 0.3)(random));
    const bool is_seen = i < count(eigenvalues);
    of_d.emplace_back(i, i, is_seen ? eigenvalues[i] : in_kernel[i - eigenvalues.size()]);
    of_e.emplace_back(i, i, is_seen ? 1 : 0);
  }
  const LocalMatrix q = matrix_from(size, size, of_q);
  return {.a = restricted(matrix_from(size, size, of_d), q),
          .n = restricted(matrix_from(size, size, of_e), q)};
}

BOOST_AUTO_TEST_CASE(none_is_skipped_however_they_cluster) {
  std::mt19937 random(11);
  for (int draw = 0; draw < 30; ++draw) {
    const double scale = std::pow(10, draw % 7 * 3 - 9);
    std::vector<double> eigenvalues{scale * std::uniform_real_distribution(-3.0, 3.0)(random)};
    while (eigenvalues.size() < 60) {
      const double gap = std::array{0.0, 1e-7, 1e-3, 1.0}.at(random() % 4);
      eigenvalues.push_back(eigenvalues.back() + scale * gap);
    }
    const std::vector<PencilPair> pairs =
        least_eigenpairs(pencil_of(eigenvalues, {scale, 5 * scale}, random), {.n_wanted = 6}).value();
    BOOST_REQUIRE(pairs.size() == 6);
    for (int k = 0; k < count(pairs); ++k)
      BOOST_TEST(std::abs(pairs[k].value - eigenvalues[k]) <= 1e-9 * scale,
                 "draw " << draw << ", eigenvalue " << k);
  }
}

BOOST_AUTO_TEST_CASE(the_kernel_of_the_norm_gives_no_eigenvalue_or_no_lower_bound) {
  std::mt19937 random(12);
  BOOST_TEST(least_eigenpairs(pencil_of({2, 3}, {1, 1, 1}, random), {.n_wanted = 4}).value().size() == 2);
  BOOST_TEST(!least_eigenpairs(pencil_of({2, 3}, {1, -1, 1}, random), {}));
}

BOOST_AUTO_TEST_CASE(those_above_a_shift_come_with_the_count_of_the_rest) {
  std::mt19937 random(13);
  const PairsAbove found = eigenpairs_above(pencil_of({-4, -1, 0.5, 2, 7}, {}, random), 1, {});
  BOOST_TEST(found.n_negative == 3);
  BOOST_TEST(found.pairs.at(0).value == 2.0, boost::test_tools::tolerance(1e-10));
}

BOOST_AUTO_TEST_SUITE_END()
