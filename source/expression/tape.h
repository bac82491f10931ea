#pragma once

#include "expression/arithmetic.h"
#include "expression/expr.h"
#include "numerics/table.h"

#include <array>

/// Numerical evaluation of expressions.
namespace pinncheck::inline expression {

/// Expressions compiled to one list of instructions, in which each common subexpression occurs once.
/// Compile once and run often: each instruction is a loop over a whole batch of points, which spreads the
/// cost of interpreting it. Several threads may run one tape at the same time.
class Tape {
public:
  Tape() = default;
  explicit Tape(const Exprs& expressions);

  /// Whether any expression has any of the `uses` bits in `mask`.
  [[nodiscard]] bool has(unsigned mask) const { return any_has(expressions_, mask); }
  /// Those that were given, with their divergence terms worked out.
  [[nodiscard]] const Exprs& expressions() const { return expressions_; }

  /// The values, with a row for each expression and a column for each point. `Number` is double, Interval or
  /// TaylorModel. `bind(const Symbol&, Number* values)` is called once for each symbol, and must write its
  /// `n_points` values. Both branches of an `if` are computed everywhere, and one is then discarded.
  template <class Number, class Bind>
  [[nodiscard]] BasicTable<Number> run(int n_points, const Bind& bind) const {
    BasicTable<Number> registers(n_registers_, n_points);
    for (const Instruction& instruction : instructions_) {
      const auto [a, b, c] = instruction.argument_registers;
      Number* out = registers[instruction.result_register];
      if (instruction.op == Op::constant)
        std::fill_n(out, n_points, Number(instruction.node.value()));
      else if (instruction.op == Op::symbol)
        bind(instruction.node.symbol(), out);
      else if (instruction.op == Op::given)
        apply_given<Number>(instruction.node, n_points, {registers[a], registers[b], registers[c]}, out);
      else
        apply(instruction.op, n_points, registers[a], registers[b], registers[c], out);
    }
    BasicTable<Number> results(static_cast<int>(result_registers_.size()), n_points);
    for (int row = 0; row < results.rows(); ++row)
      std::copy_n(registers[result_registers_[row]], n_points, results[row]);
    return results;
  }

private:
  /// Computes one node. A register is a row of a table, which holds one node's values at all points.
  struct Instruction {
    Expr node;
    /// A copy of `node.op()`, which is not inline.
    Op op = Op::constant;
    /// Zero for arguments that the operation does not take.
    std::array<int, 3> argument_registers = {};
    int result_register = 0;
  };
  Exprs expressions_;
  std::vector<Instruction> instructions_;
  /// Where each expression's values are at the end.
  std::vector<int> result_registers_;
  int n_registers_ = 0;
};

} // namespace pinncheck::inline expression
