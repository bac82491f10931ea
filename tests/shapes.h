#pragma once

#include "fixtures.h"

namespace pinncheck::testing {

/// A problem on a shape, which is named `s`. `more` holds further tables.
inline Problem on_shape(const std::string& shape, const std::string& text, const std::string& more = "") {
  return make_problem(parse_problem_file(text + more + "\n[geometry]\ns = '" + shape + "'", "test.toml"));
}

/// A formula as a problem file would give it for a network's output.
inline Ansatz typed_formula(const Problem& problem, const std::string& text) {
  Scope scope(problem.vocabulary);
  return {
      .dim = problem.dim(), .components = read_tensor(scope, {text, "test"}, {}, 0, "it"), .name = "formula"};
}

inline Verdict verdict_of(const Problem& problem, const Ansatz& ansatz) {
  const Verification verification = verify_networks(problem, {ansatz});
  BOOST_REQUIRE_MESSAGE(verification.failure.empty(), verification.failure);
  return verification.verdicts[0];
}

/// The integral of an expression in the coordinates, by a Gauss rule on each patch.
inline double integral_of(const Problem& problem, const std::string& text,
                          const std::vector<Patch>& patches) {
  const Tape tape(Scope(problem.vocabulary).expression({text, ""}).entries);
  double sum = 0;
  for (const Patch& patch : patches) {
    const Sample at = sample(problem.domain, patch, gauss(problem.dim() == 3 ? 6 : 9));
    const Table values = evaluate(tape, at);
    for (int q = 0; q < at.size(); ++q)
      sum += at.weight[q] * values[0][q];
  }
  return sum;
}

} // namespace pinncheck::testing
