#pragma once

// Problems with files beside them, for tests that run the program.

#include "program.h"
#include "typed_problems.h"
#include <bit>

namespace pinncheck::testing {

/// A folder with a problem on a shape, which is named `s`.
class ProblemFolder {
public:
  /// Returns the file's path.
  std::string store(const std::string& name, const std::string& text) {
    return folder_.store(name, text).string();
  }

  /// An empty shape stands for none.
  Run run(const std::string& command, const std::string& shape, const std::string& text,
          const std::string& options = "", int ranks = 1) {
    const std::string geometry = shape.empty() ? "" : "\n[geometry]\ns = '" + shape + "'";
    return run_program(
        fmt::format("{} {} {} --json", command, store("problem.toml", text + geometry), options), ranks);
  }

  /// The same for a run that must succeed.
  nlohmann::json result(const std::string& command, const std::string& shape, const std::string& text,
                        const std::string& options = "", int ranks = 1) {
    const Run done = run(command, shape, text, options, ranks);
    BOOST_REQUIRE_MESSAGE(done.status == 0, done.err);
    return done.json();
  }

  /// A file of weights. Each tensor is (name, rows).
  std::string
  store_weights(const std::string& name,
                const std::vector<std::pair<std::string, std::vector<std::vector<double>>>>& tensors) {
    nlohmann::json header;
    std::string numbers;
    for (const auto& [tensor, rows] : tensors) {
      const std::size_t start = numbers.size();
      for (const std::vector<double>& row : rows)
        for (const double value : row) {
          const auto bytes = std::bit_cast<std::array<char, sizeof(double)>>(value);
          numbers.append(bytes.begin(), bytes.end());
        }
      const auto shape =
          tensor.ends_with("weight") ? std::vector{rows.size(), rows[0].size()} : std::vector{rows[0].size()};
      header[tensor] = {{"dtype", "F64"}, {"shape", shape}, {"data_offsets", {start, numbers.size()}}};
    }
    const std::string text = header.dump();
    const auto size =
        std::bit_cast<std::array<char, sizeof(std::uint64_t)>>(static_cast<std::uint64_t>(text.size()));
    return store(name, std::string(size.begin(), size.end()) + text + numbers);
  }

private:
  TemporaryFolder folder_;
};

inline std::string warnings_of(const nlohmann::json& result) {
  return result.at("warnings").dump();
}

/// The true value must lie within the uncertainty, and that below `largest_uncertainty`.
inline void check_functional(const nlohmann::json& functional, double exact, double largest_uncertainty,
                             const std::string& key = "reference") {
  BOOST_REQUIRE_MESSAGE(functional.at(key).is_number(),
                        "it should be " << exact << ", and is " << functional);
  const double uncertainty = functional.at("uncertainty");
  BOOST_TEST((std::abs(functional.at(key).get<double>() - exact) <= uncertainty &&
              uncertainty <= largest_uncertainty),
             key << " should be " << exact << " in " << functional);
}

} // namespace pinncheck::testing
