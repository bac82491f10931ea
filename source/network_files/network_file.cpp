#include "network_files/network_file.h"

#include "network_files/onnx_reader.h"
#include "support/files.h"

#include "support/errors.h"

#include <algorithm>
#include <cmath>

namespace pinncheck {
namespace {

/// Constants that were folded may have become NaN although no stored one is.
void check_finite(const Program& program, const std::string& source) {
  const auto finite = [](double x) { return std::isfinite(x); };
  for (const Step& step : program.steps) {
    // A clip with an open end subtracts an infinite bound.
    const bool may_be_infinite = step.kind == Step::Kind::affine;
    if (!std::all_of(step.weights.begin(), step.weights.end(), finite) ||
        std::any_of(step.bias.begin(), step.bias.end(),
                    [&](double x) { return may_be_infinite ? std::isnan(x) : !finite(x); }))
      throw InputError(source +
                       ": the network's constants give NaN or infinity. Export an earlier checkpoint.");
  }
}

} // namespace

Network read_network(const std::filesystem::path& path) {
  Program program = read_onnx(read_file(path, "network"), path);
  check_finite(program, path.string());
  return {path.string(), std::make_shared<const Program>(std::move(program))};
}

} // namespace pinncheck
