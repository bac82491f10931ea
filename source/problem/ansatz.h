#pragma once

#include "network/evaluator.h"
#include "network/network.h"
#include "problem/pointwise.h"
#include "problem/problem.h"

namespace pinncheck::problem {

/// Fields given by formulas: a network between its transforms, or plain expressions.
struct Ansatz {
  int dim = 1;
  /// Each component, in the coordinates and the network's outputs.
  Exprs components = {};
  /// Null if there is no network.
  std::shared_ptr<const network::Graph> graph = {};
  Exprs inputs = {};
  /// The quantities that the network gives itself, and not through the fields.
  std::map<std::string, Exprs> direct_quantities = {};
  /// What to call it in messages.
  std::string name = {};

  /// `expression` with the fields replaced by their formulas.
  [[nodiscard]] Expr substituted(Expr expression) const;
  /// The entries of a quantity, as this ansatz gives them.
  [[nodiscard]] Exprs entries_of(const Quantity& quantity) const;
  /// The channels of the network's inputs, as an Evaluator takes them.
  [[nodiscard]] Exprs input_rows(const network::DerivativeSet& channels) const;
  /// For each of `direct`, a sentence that the residuals do not use it.
  [[nodiscard]] std::vector<std::string> notes() const;

  /// Whether it may have kinks or jumps.
  [[nodiscard]] bool has_branches() const;
};

/// Applies the problem's [network] table, and checks that the network fits it.
Ansatz network_ansatz(const Problem& problem, const network::Network& network);

/// The derivatives of the network's outputs that these expressions need.
network::DerivativeSet derivatives_needed(const Exprs& expressions);

/// The same, but where second derivatives enter through their sum alone, as in a Laplacian, one channel
/// carries that sum, and `expressions` are rewritten to read it.
network::DerivativeSet smallest_derivative_set(Exprs& expressions);

/// What the problem feeds into a network.
Exprs network_inputs(const Problem& problem);

/// Expressions in the fields, compiled for one ansatz. The network carries only the derivatives they need.
class Formula {
public:
  Formula(const Ansatz& ansatz, const Exprs& expressions);

  /// One row for each expression. A value on a face is the limit from the sample's own cell.
  Table operator()(const mesh::MappedPoints& at) const;

private:
  [[nodiscard]] Table values_at(const mesh::MappedPoints& at) const;

  /// Whether its value on a face can be other than its limit there.
  bool needs_limits_ = false;
  Tape tape_;
  Tape inputs_;
  std::optional<network::Evaluator> evaluator_;
};

/// The first `components` components of the fields.
Exprs all_components(int components);

} // namespace pinncheck::problem
