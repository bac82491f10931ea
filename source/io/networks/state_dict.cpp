#include "io/networks/state_dict.h"

#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <map>

namespace pinncheck::io {
namespace {

using Kind = Pickled::Kind;

class StateReader {
public:
  StateReader(const Pickle& pickle, const std::function<std::string(const std::string&)>& storage)
      : pickle_(pickle), storage_(storage) {}

  Weights run() {
    const std::map<int, std::string> found = state_dicts();
    if (found.empty())
      throw GraphError(
          "it holds no state dict. A whole pickled module cannot be read, since its forward method is code. "
          "Save model.state_dict() if the model is a plain multilayer perceptron. " +
          export_advice());
    std::vector<std::string> keys;
    for (const auto& entry : found)
      keys.push_back(entry.second.substr(0, 60));
    if (found.size() > 1)
      throw GraphError(
          fmt::format("it holds several state dicts ({}). Save the one to be checked alone", joined(keys)));
    const int state = found.begin()->first;
    Weights weights{.tensors = {}, .is_as_defined = true};
    for (const auto& [key, value] : at(state).entries)
      if (const Pickled* arguments = tensor_arguments(at(value)))
        weights.tensors.push_back({at(key).text, tensor(*arguments)});
      else
        add_unread(name_of(key), value, weights);
    // All else in the containers around the state dict.
    for (int inner = state; inner != pickle_.root; inner = parents_.at(inner)) {
      const Pickled& outer = at(parents_.at(inner));
      for (const auto& [key, value] : outer.entries)
        if (value != inner)
          add_unread(name_of(key), value, weights);
      for (int k = 0; k < count(outer.items) && outer.kind == Kind::list; ++k)
        if (outer.items[k] != inner)
          add_unread(fmt::format("item {}", k), outer.items[k], weights);
    }
    return weights;
  }

private:
  [[nodiscard]] const Pickled& at(int index) const { return pickle_.values[index]; }

  [[nodiscard]] std::string name_of(int key) const {
    return at(key).kind == Kind::number ? fmt::format("{}", at(key).number) : at(key).text.substr(0, 60);
  }

  /// The state of an optimiser or of its scheduler is told by its keys.
  void add_unread(const std::string& name, int value, Weights& weights) const {
    constexpr int keys_to_search = 100;
    const auto& entries = at(value).entries;
    for (int k = 0; k < std::min(count(entries), keys_to_search); ++k)
      if (const std::string& key = at(entries[k].first).text; key == "param_groups" || key == "last_epoch")
        return;
    if (!is_bookkeeping(name))
      weights.unread.push_back(name);
  }

  [[nodiscard]] const Pickled& item(const Pickled& value, int k) const {
    if (k >= count(value.items))
      throw GraphError("a tensor in it is damaged. Save it again with torch.save");
    return at(value.items[k]);
  }

  /// (storage, offset, shape, strides, ...) if the value is a tensor or a parameter.
  [[nodiscard]] const Pickled* tensor_arguments(const Pickled& value, bool may_be_parameter = true) const {
    if (value.kind != Kind::call)
      return nullptr;
    const std::string& function = item(value, 0).text;
    if (may_be_parameter && function.starts_with("torch._utils._rebuild_parameter"))
      return tensor_arguments(item(item(value, 1), 0), false);
    return function == "torch._utils._rebuild_tensor_v2" || function == "torch._utils._rebuild_tensor"
               ? &item(value, 1)
               : nullptr;
  }

  /// The dicts that hold a tensor named as a layer's weight is, each with the key that leads to it.
  std::map<int, std::string> state_dicts() {
    std::map<int, std::string> found;
    parents_ = {{pickle_.root, pickle_.root}};
    for (std::vector<std::pair<int, std::string>> open{{pickle_.root, "the file"}}; !open.empty();) {
      const auto [index, name] = open.back();
      open.pop_back();
      for (const auto& [key, value] : at(index).entries) {
        if (at(key).text.find("weight") != std::string::npos && tensor_arguments(at(value)) != nullptr &&
            count(item(*tensor_arguments(at(value)), 2).items) >= 2)
          found[index] = name;
        if (parents_.emplace(value, index).second)
          open.emplace_back(value, name_of(key));
      }
      for (int k = 0; k < count(at(index).items) && at(index).kind == Kind::list; ++k)
        if (parents_.emplace(at(index).items[k], index).second)
          open.emplace_back(at(index).items[k], name);
    }
    return found;
  }

  [[nodiscard]] Shape integers(const std::vector<int>& indices) const {
    network::Operands numbers;
    for (const int index : indices)
      numbers.push_back(network::constant_operand(at(index).kind == Kind::number ? at(index).number : NAN));
    return known_integers({{}, numbers});
  }

  Array tensor(const Pickled& arguments) {
    const Pickled& id = item(item(arguments, 0), 0);
    const auto type = number_type(item(id, 1).text);
    const Shape shape = integers(item(arguments, 2).items);
    const Shape strides = integers(item(arguments, 3).items);
    const long long offset = integers({arguments.items[1]})[0];
    if (!type || (total_ += size_of(shape)) > limits::parameters)
      throw GraphError("a tensor is not of a real number type, or is past the limit on parameters");
    const auto [entry, is_new] = storages_.try_emplace(item(id, 2).text);
    if (is_new) {
      const std::string bytes = storage_(entry->first);
      const Shape flat{static_cast<long long>(bytes.size()) / size_of(*type)};
      size_of(flat);
      entry->second = array_of(flat, decode(bytes, *type));
    }
    try {
      if (strides.size() == shape.size())
        return strided(entry->second, shape, strides, offset);
    } catch (const std::out_of_range&) {
      // Reported below.
    }
    throw GraphError("a tensor reaches past its storage: the file is truncated or damaged. Save it again");
  }

  const Pickle& pickle_;
  const std::function<std::string(const std::string&)>& storage_;
  /// The container in which each value was first found.
  std::map<int, int> parents_;
  std::map<std::string, Array> storages_;
  long long total_ = 0;
};

} // namespace

Weights read_state_dict(const Pickle& pickle, const std::function<std::string(const std::string&)>& storage) {
  return StateReader(pickle, storage).run();
}

} // namespace pinncheck::io
