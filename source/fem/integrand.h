#pragma once

#include "expression/tape.h"
#include "fem/shape_values.h"

#include <optional>

namespace pinncheck::fem {

/// The sum over components c of dot(flux[c], grad w[c]) + source[c] * w[c], for test functions w, compiled
/// together with its derivative by the fields.
class CompiledIntegrand {
public:
  CompiledIntegrand() = default;
  /// `flux` may be empty.
  CompiledIntegrand(const std::vector<Exprs>& flux, const Exprs& source,
                    const std::vector<forms::Block>& blocks, int dim);

  [[nodiscard]] bool is_zero() const { return tests_.empty(); }

  /// Adds the integral for each shape function to `residual`, and its derivative by each unknown of the leaf
  /// to `matrix` unless that is empty. Returns a point at which the integrand is not finite, if there is one.
  std::optional<Point> add(const Space& space, const ShapeValues& shapes, const Jets& state, double* residual,
                           Table& matrix) const;

private:
  /// A component of a block's shape functions, or a derivative of it.
  struct Slot {
    int block = 0;
    int component = 0;
    int partial = 0;
  };
  /// The derivatives of one test slot's factor: (row of the tape, trial slot).
  struct Coupling {
    Slot test;
    std::vector<std::pair<int, Slot>> trials;
  };
  static void add_block(const Space& space, const ShapeValues& shapes, const Table& values,
                        std::pair<int, int> blocks, const std::vector<Coupling>& couplings, Table& matrix);

  /// Row k of both tapes is the factor of test slot k.
  std::vector<Slot> tests_;
  Tape factors_;
  Tape with_derivatives_;
  /// By test block and trial block.
  std::map<std::pair<int, int>, std::vector<Coupling>> couplings_;
};

} // namespace pinncheck::fem
