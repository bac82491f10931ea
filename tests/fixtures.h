#pragma once

#include "io/problems/problem_reader.h"
#include "reference/any_verifier.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include <numbers>
#include <random>

namespace pinncheck::testing {

using std::numbers::pi;

enum class Cells { lines, triangles, quadrilaterals, mixed, tetrahedra, hexahedra };

int dimension_of(Cells cells);

/// The unit cube with `n` cells along each axis. Its boundary parts are left, right, bottom, top, back and
/// front, and its regions "soft" for x < 0.5 and "hard". Inner nodes off the plane x = 0.5 are displaced by
/// up to `wobble` cells.
mesh::Mesh box_mesh(Cells cells, int n, double wobble = 0);

/// One of the project's meshes, by name.
mesh::Mesh stored_mesh(const std::string& name);

/// The text of a problem file with one scalar equation. Conditions are (part, condition).
std::string scalar_problem(const std::string& equation,
                           const std::vector<std::pair<std::string, std::string>>& conditions,
                           const std::string& definitions = "");
/// [[boundary]] tables.
std::string boundaries(const std::vector<std::pair<std::string, std::string>>& conditions);

forms::Formulation problem_of(const std::string& text, mesh::Mesh mesh);

/// Formulas that stand in for a network, one for each field.
problem::Ansatz formulas(const forms::Formulation& formulation, const std::vector<std::string>& texts);

/// A multilayer perceptron with seeded weights.
network::Network random_network(const std::vector<int>& widths, const std::string& activation, unsigned seed,
                                double scale = 1);

/// The error of an ansatz as `verify` finds it. Throws a ComputationError if there is no reference.
Verification verification_of_ansatz(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                    Expr window = 1.0);
/// The same for `formulas`.
Verification verification_of(const forms::Formulation& formulation, const std::vector<std::string>& texts);
Expected<NormError> error_in(const Verification& verification, Norm norm, int quantity = 0);

/// The L2 distance of a field of a solution from that of `exact`, by a quadrature of our own choice.
double l2_distance(const forms::Formulation& formulation, const fem::PiecewisePolynomial& solution,
                   const problem::Ansatz& exact, int field = 0);

/// The order with which that distance falls under uniform refinement.
double convergence_rate(const forms::Formulation& formulation, const std::vector<std::string>& exact,
                        int degree, int field = 0);

bool mentions(const std::vector<std::string>& texts, const std::string& words);

/// The message of the `Error` that `work` throws.
template <class Error = InputError, class Work>
std::string message_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

void check_mentions(const std::string& text, const std::vector<std::string>& words);

/// The true value must lie within the uncertainty, and that within `relative_uncertainty` of it. The default
/// is the promised 1%, with the margin at which `verify` warns.
void check_error(const Expected<NormError>& error, double exact, double relative_uncertainty = 0.0125);

} // namespace pinncheck::testing
