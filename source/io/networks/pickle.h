#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pinncheck::io {

/// A value in a pickle. Nothing is imported or called: a call is only written down.
struct Pickled {
  enum class Kind { other, number, text, list, dict, global, call, persistent };
  Kind kind = Kind::other;
  double number = 0;
  /// A string, or a global's "module.name".
  std::string text = {};
  /// Indices of values: a list's or a tuple's items; a call's function and arguments; a persistent id.
  std::vector<int> items = {};
  /// (key, value) of a dict, or of an object that had items set.
  std::vector<std::pair<int, int>> entries = {};
};

/// All values of a pickle of protocol 2 to 5. They may refer to each other in cycles.
struct Pickle {
  std::vector<Pickled> values;
  int root = 0;
};

/// Throws GraphError.
Pickle read_pickle(std::string_view bytes);

} // namespace pinncheck::io
