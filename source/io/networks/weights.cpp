#include "io/networks/weights.h"

#include "support/containers.h"
#include "support/text.h"

#include <cmath>

namespace pinncheck::io {

bool is_bookkeeping(const std::string& name) {
  static const std::vector<std::string> names{"epoch",     "epochs", "step",      "global_step",
                                              "iteration", "loss",   "best_loss", "lr"};
  return contains(names, lower_case(name));
}

void check_trained(const std::string& name, const Array& tensor) {
  for (const network::Operand& pick : tensor.elements)
    if (!std::isfinite(pick.constant))
      throw GraphError("tensor '" + name +
                       "' holds NaN or infinity: the training diverged. Give an earlier checkpoint");
}

std::string export_advice() {
  return "Export the model as ONNX, which holds what it computes:\n"
         "    x = torch.zeros(1, inputs, dtype=next(model.parameters()).dtype)\n"
         "    torch.onnx.export(model.eval(), (x,), \"network.onnx\")\n"
         "Then give that file";
}

Array array_of(const Shape& shape, const std::vector<double>& values) {
  if (size_of(shape) != count(values))
    throw GraphError("a tensor is truncated: it has other numbers than its shape needs. Save it again");
  Array array{shape};
  std::transform(values.begin(), values.end(), std::back_inserter(array.elements), network::constant_operand);
  return array;
}

} // namespace pinncheck::io
