#pragma once

#include <pinncheck/problem_options.h>

#include <memory>
#include <string_view>

namespace pinncheck {

/// Equations and conditions on a meshed domain. It never changes, and copies share their data.
/// What makes one is collective, and throws an InputError for a mistake in the problem or its mesh.
class Problem {
public:
  static Problem read(const ProblemOptions& options);
  /// From the text of a problem file. The paths in it are relative to `folder`.
  static Problem parse(std::string_view toml, const std::filesystem::path& folder = {});

  /// The same problem with another value for an entry of [define]. A mesh file is not read again, but a
  /// [geometry] is meshed again, since that mesh follows the coefficients.
  [[nodiscard]] Problem with(std::string_view name, double value) const;

  /// That of space; 0 for a system of ODEs.
  [[nodiscard]] int dim() const;
  [[nodiscard]] bool has_time() const;
  /// The scalar components of all fields, in order, such as {"v[0]", "v[1]", "p"}.
  [[nodiscard]] std::vector<std::string> component_names() const;
  /// What the user should know of how the problem was read. Results do not repeat these.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// For the library's own use.
  struct Data;
  explicit Problem(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  [[nodiscard]] const Data& data() const { return *data_; }

private:
  std::shared_ptr<const Data> data_;
};

} // namespace pinncheck
