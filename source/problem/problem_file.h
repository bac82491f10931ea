#pragma once

#include "expression/source_text.h"

#include <array>
#include <filesystem>
#include <optional>
#include <vector>

namespace pinncheck::problem {

struct NamedText {
  std::string name;
  SourceText source;
};

/// One [[boundary]] table.
struct BoundaryEntry {
  std::string place;
  std::vector<SourceText> on = {};
  std::optional<SourceText> where = {};
  std::vector<SourceText> conditions = {};
  std::vector<SourceText> checks = {};
};

struct NetworkTable {
  std::vector<SourceText> inputs;
  std::vector<NamedText> outputs;
  std::optional<SourceText> activation;
};

struct DiscretizationTable {
  std::optional<int> degree;
  std::optional<long long> max_unknowns;
  /// "lagrange" or "nedelec", by field.
  std::vector<NamedText> elements;
};

/// One term of a PINN's loss: its weight times the mean square of its residual over some points.
struct LossWeight {
  double weight = 1;
  int points = 0;
};

struct LossTable {
  LossWeight residual = {1, 1000};
  LossWeight boundary = {1, 200};
  double data_weight = 1;
  /// Supervised values. Empty if there are none.
  std::filesystem::path data = {};
};

/// A problem file with its keys and types checked, and its expressions still text. Lists keep the file's
/// order.
struct ProblemFile {
  std::filesystem::path path;
  /// Empty if the file names none.
  std::filesystem::path mesh = {};
  std::vector<NamedText> geometry = {};
  std::vector<std::array<SourceText, 2>> periodic = {};
  /// "scalar" or "vector", by field.
  std::vector<NamedText> fields = {};
  std::vector<NamedText> equations = {};
  std::vector<NamedText> definitions = {};
  std::vector<BoundaryEntry> boundaries = {};
  std::vector<NamedText> exact = {};
  std::vector<NamedText> initial = {};
  std::vector<NamedText> quantities = {};
  NetworkTable network = {};
  DiscretizationTable discretization = {};
  LossTable loss = {};
};

/// Replaces a definition, given as "NAME=VALUE". `option` names where that came from.
void override_definition(ProblemFile& file, const std::string& setting, const std::string& option = "--set");

/// The entry called `name`, or null.
const NamedText* find_named(const std::vector<NamedText>& entries, const std::string& name);

std::vector<std::string> names_of(const std::vector<NamedText>& entries);

} // namespace pinncheck::problem
