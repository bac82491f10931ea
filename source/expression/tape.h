#pragma once

#include "expression/arithmetic.h"
#include "expression/expr.h"
#include "numerics/table.h"

#include <array>

namespace pinncheck::inline expression {

/// Expressions compiled to one list of instructions, which runs on a batch of points over any number type.
class Tape {
public:
  Tape() = default;
  explicit Tape(const Exprs& expressions);

  /// Whether any expression has any of the `uses` bits in `mask`.
  [[nodiscard]] bool has(unsigned mask) const { return any_has(expressions_, mask); }
  [[nodiscard]] const Exprs& expressions() const { return expressions_; }

  /// One row for each expression. `bind(symbol, row)` fills `points` values of a symbol.
  template <class Number, class Bind>
  [[nodiscard]] BasicTable<Number> run(int points, const Bind& bind) const {
    BasicTable<Number> slots(slots_, points);
    for (const Instruction& step : steps_) {
      Number* out = slots[step.out];
      if (step.op == Op::constant)
        std::fill_n(out, points, Number(step.node.value()));
      else if (step.op == Op::symbol)
        bind(step.node.symbol(), out);
      else
        apply(step.op, points, slots[step.in[0]], slots[step.in[1]], slots[step.in[2]], out);
    }
    BasicTable<Number> results(static_cast<int>(results_.size()), points);
    for (int row = 0; row < results.rows(); ++row)
      std::copy_n(slots[results_[row]], points, results[row]);
    return results;
  }

private:
  struct Instruction {
    Expr node;
    Op op = Op::constant;
    std::array<int, 3> in = {};
    int out = 0;
  };
  Exprs expressions_;
  std::vector<Instruction> steps_;
  std::vector<int> results_;
  int slots_ = 0;
};

} // namespace pinncheck::inline expression
