// Reads Python's pickle format as plain data.
//
// A pickle is a list of instructions that rebuild Python objects, and may call any function to do so. Here
// nothing is imported or called: a call is only written down, with the name of its function and its
// arguments.

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pinncheck::io {

/// Values refer to each other by their index in `Pickle::values`.
struct PickleValue {
  enum class Kind {
    /// None, a boolean, or an integer of more than 64 bits.
    other,
    number,
    /// A string, or bytes.
    text,
    /// A list, a tuple or a set.
    list,
    dict,
    /// A class or a function. Its `text` is "module.name".
    global,
    /// Its `items` are the function and the tuple of its arguments.
    call,
    /// An object that is stored outside the pickle. Its one item is the id by which to find it.
    persistent
  };
  struct Entry {
    int key = 0;
    int value = 0;
  };

  Kind kind = Kind::other;
  double number = 0;
  std::string text = {};
  std::vector<int> items = {};
  /// Of a dict, or of a call whose result had entries set, as an OrderedDict has.
  std::vector<Entry> entries = {};
};

/// All values of a pickle. They may refer to each other in cycles.
struct Pickle {
  std::vector<PickleValue> values;
  int root = 0;
};

/// Reads the protocols 2 to 5. Throws GraphError.
Pickle read_pickle(std::string_view bytes);

} // namespace pinncheck::io
