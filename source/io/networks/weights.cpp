#include "io/networks/weights.h"

#include "support/containers.h"
#include "support/text.h"

#include <climits>
#include <cmath>

namespace pinncheck::io {

bool is_training_record(const std::string& name) {
  static const std::vector<std::string> names{"epoch",     "epochs", "step",      "global_step",
                                              "iteration", "loss",   "best_loss", "lr"};
  return contains(names, lower_case(name));
}

void restore_unsigned(std::vector<double>& values, NumberType type) {
  for (double& value : values)
    if (value < 0)
      value += std::ldexp(1, CHAR_BIT * size_of(type));
}

void check_finite(const NamedTensor& tensor) {
  for (const network::Operand& element : tensor.array.elements)
    if (!std::isfinite(element.constant))
      throw GraphError("tensor '" + tensor.name +
                       "' holds NaN or infinity: the training diverged. Give an earlier checkpoint");
}

std::string pytorch_export_advice() {
  return "Export the model as ONNX, which holds what it computes:\n"
         "    x = torch.zeros(1, inputs, dtype=next(model.parameters()).dtype)\n"
         "    torch.onnx.export(model.eval(), (x,), \"network.onnx\")\n"
         "Then give that file";
}

} // namespace pinncheck::io
