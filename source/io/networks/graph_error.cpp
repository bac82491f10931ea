#include "io/networks/graph_error.h"

#include <cmath>

namespace pinncheck::io {

void refuse_non_finite_constants() {
  throw GraphError("the network's constants give NaN or infinity. Export an earlier checkpoint");
}

void check_finite(const network::Graph& graph) {
  for (const network::Step& step : graph.steps) {
    if (std::isnan(step.exponent))
      refuse_non_finite_constants();
    for (const double weight : step.weights)
      if (!std::isfinite(weight))
        refuse_non_finite_constants();
    // A clip with an open end subtracts an infinite bound, in an affine step.
    for (const double bias : step.bias)
      if (std::isnan(bias) || (std::isinf(bias) && step.kind != network::Step::Kind::affine))
        refuse_non_finite_constants();
  }
}

} // namespace pinncheck::io
