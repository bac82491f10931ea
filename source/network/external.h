// A network whose graph is not known, and which another program evaluates. It can be measured like any other,
// but nothing can be proven of it.

#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"
#include "numerics/table.h"

#include <functional>
#include <string>

namespace pinncheck::network {

struct ExternalFunction {
  /// `points` has a row for each input. Row i * partials.size() + k of the result is partial k of output i,
  /// by the inputs. Several threads may call it at once.
  std::function<Table(const std::vector<Partial>& partials, const Table& points)> evaluate;
  /// The machine epsilon of the numbers that it computes with.
  double epsilon = 0;
  /// Why there is no graph, as a clause.
  std::string reason = {};
};

Graph external_graph(int n_inputs, int n_outputs, ExternalFunction function);

/// As an Evaluator, for an external graph. `product_rule` is that of `channels`. The items of an interleaved
/// loop share one call of the function: see support/interleaving.h.
Table evaluate_external(const Graph& graph, const DerivativeSet& channels,
                        const std::vector<Summand>& product_rule, const Table& inputs);

} // namespace pinncheck::network
