// A network whose graph is not known, and which another program evaluates. It can be measured like any other,
// but nothing can be proven of it.

#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"
#include "numerics/table.h"

#include <functional>
#include <string>

namespace pinncheck::network {

/// A part of a function that its derivatives may lack, as when a framework's gradient is cut. Its partial a
/// is taken to be at most size / lengths^a.
struct LostPart {
  /// By output, and by input. Both are empty if nothing can be lost.
  std::vector<double> sizes = {};
  std::vector<double> lengths = {};
};

struct ExternalFunction {
  /// `points` has a row for each input. Row i * partials.size() + k of the result is partial k of output i,
  /// by the inputs. Several threads may call it at once.
  std::function<Table(const std::vector<Partial>& partials, const Table& points)> evaluate;
  /// The machine epsilon of the numbers that it computes with.
  double epsilon = 0;
  /// Why there is no graph, as a clause.
  std::string reason = {};
  LostPart lost = {};
};

Graph external_graph(int n_inputs, int n_outputs, ExternalFunction function);

/// An external graph whose derivatives are each moved by its lost part, up or down at random. A measurement
/// of its noise then shows what that part can do to any expression.
Graph with_lost_part_as_noise(const Graph& graph);

/// As an Evaluator, for an external graph. `product_rule` is that of `channels`. The items of an interleaved
/// loop share one call of the function: see support/interleaving.h.
Table evaluate_external(const Graph& graph, const DerivativeSet& channels,
                        const std::vector<Summand>& product_rule, const Table& inputs);

} // namespace pinncheck::network
