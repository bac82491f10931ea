#pragma once

// One integrand of a weak form, compiled to give a local residual and its Jacobian.

#include "expression/tape.h"
#include "fem/shape_values.h"

#include <optional>

namespace pinncheck::fem {

/// The integrals over one cell or face, for each local DoF.
struct LocalIntegrals {
  /// Row k is what is added to global vector k. The first is the residual.
  Table vectors;
  /// The Jacobian, by test function and trial function. It has no rows if it is not wanted.
  Table matrix;
};

/// An integrand sum_k f_k(x, u) D_k v, where D_k takes a partial derivative of a component. Its residual is
/// that sum for each shape function v. Its Jacobian is sum_kl (df_k / d(D_l u)) D_l w D_k v for each pair of
/// shape functions, with the derivatives taken symbolically.
class CompiledIntegrand {
public:
  /// Components beyond those of `blocks` are data: the state gives them, and they have no DoFs.
  CompiledIntegrand(Expr integrand, const std::vector<forms::Block>& blocks, int dim);

  [[nodiscard]] bool is_zero() const { return tests_.empty(); }
  /// Whether it adds anything to the Jacobian.
  [[nodiscard]] bool depends_on_fields() const { return !couplings_.empty(); }
  /// That of the highest derivative of a field or a test function.
  [[nodiscard]] int order() const { return order_; }

  /// Adds its integral over the points of `shapes`, where the fields are `state`, to the residual and the
  /// matrix of `sums`. If it is not finite at some point, it adds nothing and returns that point.
  std::optional<Point> add_to(LocalIntegrals& sums, const ShapeValues& shapes, const Jets& state) const;

private:
  /// One D_k, as it acts on shape functions.
  struct Derivative {
    int block = 0;
    /// Counted within the block.
    int component = 0;
    /// The position in a jet.
    int partial = 0;
  };
  /// One df_k / d(D_l u).
  struct TrialTerm {
    Derivative trial;
    int tape_row = 0;
  };
  /// The terms of one test derivative whose trial functions lie in one block.
  struct TestCoupling {
    Derivative test;
    std::vector<TrialTerm> terms = {};
  };

  void add_residual(const ShapeValues& shapes, const Table& weighted_values, double* residual) const;
  static void add_matrix_block(const std::vector<TestCoupling>& couplings, const ShapeValues& shapes,
                               const Table& weighted_values, Table& matrix);

  std::vector<Derivative> tests_;
  int order_ = 0;
  /// Row k of both tapes is f_k. The second goes on with their derivatives.
  Tape residual_tape_;
  Tape jacobian_tape_;
  /// By test block and trial block.
  std::map<std::pair<int, int>, std::vector<TestCoupling>> couplings_;
};

} // namespace pinncheck::fem
