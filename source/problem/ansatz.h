#pragma once

// An ansatz gives the fields by formulas: a network between its input and output transforms, or plain
// expressions such as an exact solution. A Formula evaluates expressions in the fields, such as residuals,
// for one ansatz.

#include "network/evaluator.h"
#include "network/network.h"
#include "problem/pointwise.h"
#include "problem/problem.h"

namespace pinncheck::problem {

struct Ansatz {
  /// The dimension of space.
  int dim = 1;
  /// The formula of each component, in the variables, the parameters and the network's outputs.
  Exprs components = {};
  /// Null if there is no network.
  std::shared_ptr<const network::Graph> graph = {};
  /// The formula of each of the network's inputs, in the variables and the parameters.
  Exprs inputs = {};
  /// By name: the entries of those quantities that the network gives as outputs of their own, such as a
  /// stress.
  std::map<std::string, Exprs> direct_quantities = {};
  /// What to call it in messages.
  std::string name = {};
  bool has_time = false;

  [[nodiscard]] Variables variables() const { return {.space = dim, .has_time = has_time}; }
  /// `expression` with its divergences worked out, and the fields and their derivatives replaced by their
  /// formulas. It takes the rate components of time.h too, and the placeholders of own_outputs.h.
  [[nodiscard]] Expr substituted(Expr expression) const;
  /// The entries of a quantity: its direct output if there is one, and else its definition in the fields.
  [[nodiscard]] Exprs entries_of(const Quantity& quantity) const;
  [[nodiscard]] Expr expression_of(const Functional& functional) const;
  /// The inputs with their derivatives, in the rows that an Evaluator takes: row i * channels.size() + k is
  /// channel k of input i.
  [[nodiscard]] Exprs input_rows(const network::DerivativeSet& channels) const;
  /// Sentences for the user: on each direct quantity, that the usual residuals do not use it; and on an
  /// external network.
  [[nodiscard]] std::vector<std::string> notes() const;
  /// Those of the components, the inputs and the direct quantities together.
  [[nodiscard]] Exprs formulas() const;
  /// Whether it may have kinks or jumps.
  [[nodiscard]] bool has_branches() const;
};

/// Applies the problem's [network] table to a network. Throws an InputError if the two do not fit.
Ansatz network_ansatz(const Problem& problem, const network::Network& network);

/// The formulas of the inputs that the problem gives a network: those of [network], or else the variables.
Exprs network_inputs(const Problem& problem);

/// The channels that hold all derivatives of the network's outputs that occur in `expressions`.
network::DerivativeSet derivatives_needed(const Exprs& expressions);

/// The same, but if the second derivatives enter through their sum alone, as in a Laplacian, one channel
/// carries that sum. `expressions` are then rewritten: the first of those derivatives stands for the sum, and
/// the others become zero.
network::DerivativeSet smallest_derivative_set(Exprs& expressions);

/// Expressions in the fields, compiled for one ansatz. The network carries only the derivatives that they
/// need.
class Formula {
public:
  Formula(const Ansatz& ansatz, const Exprs& expressions);

  /// One row for each expression, with one value for each point. On a face, a value is the limit from the
  /// cell that the points belong to. `parameters` must hold a number for each parameter symbol that is used.
  Table operator()(const mesh::MappedPoints& points, const std::vector<double>& parameters = {}) const;

private:
  /// The values right at the points, without taking limits.
  [[nodiscard]] Table values_at(const mesh::MappedPoints& points,
                                const std::vector<double>& parameters) const;

  /// Whether a value on a face can differ from its limit there.
  bool needs_limits_ = false;
  /// The expressions, with the fields replaced by their formulas.
  Tape tape_;
  /// These two are empty if the expressions use no output.
  Tape inputs_;
  std::optional<network::Evaluator> evaluator_;
};

/// The symbols of the first `n_components` components of the fields.
Exprs all_components(int n_components);

} // namespace pinncheck::problem
