#include "io/networks/state_dict.h"

#include "io/networks/zip_archive.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

namespace pinncheck::io {
namespace {

using Kind = PickleValue::Kind;

/// A tensor is pickled as the call torch._utils._rebuild_tensor_v2(storage, offset, shape, strides, ...).
constexpr int storage_argument = 0;
constexpr int offset_argument = 1;
constexpr int shape_argument = 2;
constexpr int strides_argument = 3;
/// Its storage is a persistent value with the id ("storage", class that tells the type, key, ...).
constexpr int type_in_id = 1;
constexpr int key_in_id = 2;

/// Values are named by their index in the pickle.
class StateDictReader {
public:
  StateDictReader(const Pickle& pickle, const StorageReader& read_storage)
      : pickle_(pickle), read_storage_(read_storage) {}

  WeightFile read(StateDicts allowed) {
    state_dicts_ = checked_state_dicts(allowed);
    for (const auto& [state_dict, name] : state_dicts_)
      for (const auto& [key, value] : at(state_dict).entries) {
        if (const PickleValue* arguments = tensor_arguments(at(value)))
          file_.tensors.push_back(
              {(state_dicts_.size() > 1 ? name + "." : "") + at(key).text, read_tensor(*arguments)});
        else
          add_unread(name_of(key), value);
      }
    for (int inner = state_dicts_.begin()->first; inner != pickle_.root; inner = parents_.at(inner))
      add_unread_siblings(inner);
    return std::move(file_);
  }

private:
  [[nodiscard]] const PickleValue& at(int index) const { return pickle_.values[index]; }

  [[nodiscard]] const PickleValue& item(const PickleValue& value, int k) const {
    if (k >= count(value.items))
      throw GraphError("a tensor in it is damaged. Save it again with torch.save");
    return at(value.items[k]);
  }

  /// A dict's key, for messages.
  [[nodiscard]] std::string name_of(int key) const {
    return at(key).kind == Kind::number ? fmt::format("{}", at(key).number)
                                        : at(key).text.substr(0, max_quoted_length);
  }

  /// The arguments of the call that rebuilds a tensor; null if `value` is no tensor. A parameter is a call
  /// with a tensor as its first argument.
  [[nodiscard]] const PickleValue* tensor_arguments(const PickleValue& value) const {
    const auto function_of = [&](const PickleValue& call) -> std::string_view {
      return call.kind == Kind::call ? std::string_view(item(call, 0).text) : "";
    };
    const bool is_parameter = function_of(value).starts_with("torch._utils._rebuild_parameter");
    const PickleValue& tensor = is_parameter ? item(item(value, 1), 0) : value;
    const std::string_view function = function_of(tensor);
    if (function == "torch._utils._rebuild_tensor_v2" || function == "torch._utils._rebuild_tensor")
      return &item(tensor, 1);
    return nullptr;
  }

  /// Whether it has a tensor of two or more axes with "weight" in its name. That tells a state dict from the
  /// rest.
  [[nodiscard]] bool has_weight_matrix(const PickleValue& dict) const {
    return std::ranges::any_of(dict.entries, [&](const PickleValue::Entry& entry) {
      if (at(entry.key).text.find("weight") == std::string::npos)
        return false;
      const PickleValue* arguments = tensor_arguments(at(entry.value));
      return arguments != nullptr && count(item(*arguments, shape_argument).items) >= 2;
    });
  }

  /// Searches all dicts and lists, and fills `parents_`. Returns the state dicts, each with the key that
  /// leads to it.
  std::map<int, std::string> find_state_dicts() {
    struct Visit {
      int index;
      std::string key;
    };
    std::map<int, std::string> found;
    std::vector<Visit> pending{{pickle_.root, "the file"}};
    parents_ = {{pickle_.root, pickle_.root}};
    while (!pending.empty()) {
      const Visit visit = pending.back();
      pending.pop_back();
      const PickleValue& container = at(visit.index);
      const auto add_if_new = [&](int child, const std::string& key) {
        const bool is_new = parents_.emplace(child, visit.index).second;
        if (is_new)
          pending.push_back({child, key});
      };
      if (has_weight_matrix(container))
        found[visit.index] = visit.key;
      for (const auto& [key, value] : container.entries)
        add_if_new(value, name_of(key));
      if (container.kind == Kind::list)
        for (const int child : container.items)
          add_if_new(child, visit.key);
    }
    return found;
  }

  std::map<int, std::string> checked_state_dicts(StateDicts allowed) {
    std::map<int, std::string> found = find_state_dicts();
    if (found.empty())
      throw GraphError(
          "it holds no state dict. A whole pickled module cannot be read, since its forward method is code. "
          "Save model.state_dict() if the model is a plain multilayer perceptron. " +
          pytorch_export_advice());
    if (found.size() == 1 || allowed == StateDicts::several)
      return found;
    std::vector<std::string> keys;
    for (const auto& [index, key] : found)
      keys.push_back(key);
    throw GraphError(fmt::format("it holds several state dicts ({}). Save the one to be checked alone, or "
                                 "name each by its prefix under [network] parts",
                                 joined(keys)));
  }

  /// The state of an optimiser, or of its scheduler, is told by its keys.
  [[nodiscard]] bool is_optimiser_state(const PickleValue& value) const {
    // Those have few keys. The limit keeps a file from having one huge dict searched many times.
    constexpr int max_keys = 100;
    for (int k = 0; k < std::min(count(value.entries), max_keys); ++k) {
      const std::string& key = at(value.entries[k].key).text;
      if (key == "param_groups" || key == "last_epoch")
        return true;
    }
    return false;
  }

  void add_unread(const std::string& name, int value) {
    if (is_optimiser_state(at(value)) || is_training_record(name) || state_dicts_.contains(value))
      return;
    file_.unread.push_back(name);
    if (at(value).kind == Kind::number)
      file_.unread_scalars[name] = at(value).number;
    const PickleValue* arguments = tensor_arguments(at(value));
    if (arguments != nullptr && is_one_real_number(*arguments))
      file_.unread_scalars[name] = read_tensor(*arguments).elements.at(0).constant;
  }

  [[nodiscard]] bool is_one_real_number(const PickleValue& arguments) const {
    const PickleValue& id = item(item(arguments, storage_argument), 0);
    return number_type(item(id, type_in_id).text) &&
           std::ranges::all_of(item(arguments, shape_argument).items,
                               [&](int size) { return at(size).number == 1; });
  }

  /// All else in the container that holds `inner`.
  void add_unread_siblings(int inner) {
    const PickleValue& container = at(parents_.at(inner));
    for (const auto& [key, value] : container.entries)
      if (value != inner)
        add_unread(name_of(key), value);
    if (container.kind == Kind::list)
      for (int k = 0; k < count(container.items); ++k)
        if (container.items[k] != inner)
          add_unread(fmt::format("item {}", k), container.items[k]);
  }

  /// Refuses what is no integer.
  [[nodiscard]] IntegerList integers(const std::vector<int>& indices) const {
    std::vector<double> numbers;
    for (const int index : indices)
      numbers.push_back(at(index).kind == Kind::number ? at(index).number : NAN);
    return known_integers(constant_array({count(numbers)}, numbers));
  }

  /// As an array of one axis. Several tensors may share a storage, which is read once.
  const SymbolicArray& storage(const std::string& key, NumberType type) {
    if (!storages_.contains(key)) {
      const std::string bytes = read_storage_(key);
      const ArrayShape shape{std::ssize(bytes) / size_of(type)};
      check_shape(shape);
      storages_[key] = constant_array(shape, decode(bytes, type));
    }
    return storages_.at(key);
  }

  SymbolicArray read_tensor(const PickleValue& arguments) {
    const PickleValue& id = item(item(arguments, storage_argument), 0);
    const std::optional<NumberType> type = number_type(item(id, type_in_id).text);
    const ArrayShape shape = integers(item(arguments, shape_argument).items);
    const IntegerList strides = integers(item(arguments, strides_argument).items);
    const long long offset = integers({arguments.items[offset_argument]})[0];
    n_parameters_ += n_elements(shape);
    if (!type || n_parameters_ > limits::parameters)
      throw GraphError("a tensor is not of a real number type, or is past the limit on parameters");
    const SymbolicArray& numbers = storage(item(id, key_in_id).text, *type);
    const auto outside = [] {
      return GraphError("a tensor reaches past its storage: the file is truncated or damaged. Save it again");
    };
    if (strides.size() != shape.size())
      throw outside();
    try {
      return strided(numbers, shape, strides, offset);
    } catch (const std::out_of_range&) {
      throw outside();
    }
  }

  const Pickle& pickle_;
  const StorageReader& read_storage_;
  WeightFile file_{.order = TensorOrder::as_defined};
  /// With the key that leads to each.
  std::map<int, std::string> state_dicts_;
  /// The container in which each value was first found.
  std::map<int, int> parents_;
  std::map<std::string, SymbolicArray> storages_;
  long long n_parameters_ = 0;
};

} // namespace

WeightFile read_state_dict(const Pickle& pickle, const StorageReader& read_storage, StateDicts allowed) {
  return StateDictReader(pickle, read_storage).read(allowed);
}

std::optional<WeightFile> read_pytorch_archive(ZipArchive& archive, StateDicts allowed) {
  if (archive.name_ending("/constants.pkl"))
    throw GraphError("it is a TorchScript archive, which holds code. " + pytorch_export_advice());
  const std::optional<std::string> pickle = archive.name_ending("/data.pkl");
  if (!pickle)
    return std::nullopt;
  const std::optional<std::string> byte_order = archive.name_ending("/byteorder");
  if (byte_order && archive.read(*byte_order) != "little")
    throw GraphError("its numbers are big-endian. Load and save it on a little-endian machine");
  const std::string storage_folder = pickle->substr(0, pickle->rfind('.')) + "/";
  return read_state_dict(
      read_pickle(archive.read(*pickle)),
      [&](const std::string& key) { return archive.read(storage_folder + key); }, allowed);
}

} // namespace pinncheck::io
