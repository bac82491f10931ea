#include "io/tables/csv_columns.h"

#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

#include <array>

namespace pinncheck::io {
namespace {

using Words = std::vector<std::string>;

constexpr int none = -1;
constexpr std::string_view axes = "xyz";

/// What a word beside a field's name says of the numbers. `model` is a weaker sign than `predicted`.
enum class Role { bare, predicted, model, truth, error };

/// A word comes before those that it holds.
const std::vector<std::pair<Role, Words>> role_words{
    {Role::predicted, {"predictions", "prediction", "predicted", "predict", "preds", "pred"}},
    {Role::model, {"pinn", "network", "net", "nn", "hat", "model", "approx", "theta"}},
    {Role::truth,
     {"groundtruth", "truth", "true", "exact", "reference", "ref", "fem", "gt", "analytical", "analytic",
      "target", "data", "measured", "observed", "obs"}},
    {Role::error, {"abserror", "abserr", "error", "err", "residual", "difference", "diff"}}};

/// A name without its unit or its arguments, as in "u [m/s]", "u (K)" and "u(x)". An index stays: "v[0]".
std::string without_unit(std::string name) {
  const auto open = name.find_last_of("([");
  if (open != std::string::npos && open > 0 && (name.back() == ')' || name.back() == ']')) {
    const std::string inside = name.substr(open + 1, name.size() - open - 2);
    const bool is_index = inside.find_first_not_of(":, 0123456789") == std::string::npos ||
                          (name.back() == ']' && (inside == "x" || inside == "y" || inside == "z"));
    if (!is_index)
      name.erase(open);
  }
  return std::string(trimmed(name.substr(0, name.find(" / "))));
}

/// In lower case and without punctuation, so that "V_x" and "vx" agree.
std::string plain(const std::string& name) {
  std::string word = lower_case(name);
  std::erase_if(word,
                [](char c) { return std::string_view(" _-.:,[](){}$\\^'").find(c) != std::string::npos; });
  return word;
}

/// The role in which `word` names `spelling`: "upred" names "u" as predicted, and "vtruex" names "vx" as
/// true.
std::optional<Role> role_in(const std::string& word, const std::string& spelling) {
  if (word == spelling)
    return Role::bare;
  for (const auto& [role, marks] : role_words)
    for (const std::string& mark : marks)
      if (const auto at = word.find(mark);
          at != std::string::npos && std::string(word).erase(at, mark.size()) == spelling)
        return role;
  return std::nullopt;
}

/// A scalar field, or one component of a vector.
struct Component {
  std::string field;
  int index = none;
};

Component component_of(const std::string& name) {
  const auto open = name.find('[');
  if (open == std::string::npos)
    return {name};
  return {name.substr(0, open), std::stoi(name.substr(open + 1))};
}

class Matcher {
public:
  Matcher(const Words& header, const WantedColumns& wanted, std::string place)
      : header_(header), wanted_(wanted), names_(wanted.names()), place_(std::move(place)),
        chosen_(names_.size(), none), is_claimed_(header.size()) {
    for (const std::string& name : header)
      words_.push_back(plain(without_unit(name)));
    for (const std::string& name : wanted.values)
      components_.push_back(component_of(name));
  }

  [[nodiscard]] int count_known() const {
    int known = 0;
    for (int axis = 0; axis < wanted_.dim; ++axis)
      known += coordinate_columns(axis).empty() ? 0 : 1;
    for (int c = 0; c < count(components_); ++c)
      known += value_columns(c).empty() ? 0 : 1;
    return known;
  }

  std::vector<int> run() {
    for (int c = 0; c < count(components_); ++c)
      choose_value(c);
    choose_coordinates();
    prefer_unnamed_predictions();
    choose_remaining_values();
    return chosen_;
  }

private:
  [[noreturn]] void fail(const std::string& doubt) const {
    throw InputError(fmt::format("{}: {}. Write a header with the names {}.", place_, doubt, joined(names_)));
  }

  [[nodiscard]] bool is_spelt(const std::string& spelling) const {
    return std::any_of(words_.begin(), words_.end(),
                       [&](const std::string& word) { return role_in(word, spelling).has_value(); });
  }

  /// Whether the `size` columns that are numbered after `stem` count from 0 or from 1.
  [[nodiscard]] int first_index(const std::string& stem, int size) const {
    return !is_spelt(stem + "0") && is_spelt(stem + std::to_string(size)) ? 1 : 0;
  }

  [[nodiscard]] std::vector<int> coordinate_columns(int axis) const {
    Words spellings;
    if (axis < 3) {
      const std::string letter(1, axes[axis]);
      for (const std::string word : {"", "coord", "coords", "coordinate", "pos", "position", "points"})
        append(spellings, {word + letter, letter + word});
    }
    for (const std::string stem : {"x", "points", "coords", "coordinates"})
      spellings.push_back(stem + std::to_string(axis + first_index(stem, wanted_.dim)));
    std::vector<int> columns;
    for (int k = 0; k < count(words_); ++k)
      if (contains(spellings, words_[k]) && !contains(wanted_.values, without_unit(header_[k])))
        columns.push_back(k);
    return columns;
  }

  /// Whether the header calls the components of the only vector u, v and w, as is the habit with flows.
  [[nodiscard]] bool has_flow_names(int size) const {
    for (const Component& other : components_)
      if (other.index == none && contains(std::array{"u", "v", "w"}, lower_case(other.field)))
        return false;
    const auto vectors = std::count_if(components_.begin(), components_.end(),
                                       [](const Component& other) { return other.index == 0; });
    return vectors == 1 && size > 1 && size <= 3 && is_spelt("u") && is_spelt("v");
  }

  [[nodiscard]] Words spellings_of(const Component& component) const {
    const std::string stem = plain(component.field);
    if (component.index == none)
      return {stem};
    const auto size =
        static_cast<int>(std::count_if(components_.begin(), components_.end(),
                                       [&](const Component& c) { return c.field == component.field; }));
    Words spellings{stem + std::to_string(component.index + first_index(stem, size))};
    if (component.index < 3)
      spellings.push_back(stem + axes[component.index]);
    if (size == 1)
      spellings.push_back(stem);
    if (has_flow_names(size))
      spellings.emplace_back(1, "uvw"[component.index]);
    return spellings;
  }

  /// Of fields such as t and T, a column belongs to the one that it spells with the same case.
  [[nodiscard]] bool belongs_to_another(int column, int c) const {
    const std::string name = without_unit(header_[column]);
    const std::string& field = components_[c].field;
    if (contains(wanted_.values, name))
      return name != wanted_.values[c];
    return !name.starts_with(field) &&
           std::any_of(components_.begin(), components_.end(), [&](const Component& other) {
             return lower_case(other.field) == lower_case(field) && name.starts_with(other.field);
           });
  }

  /// The columns that name a component, in any role.
  [[nodiscard]] std::vector<std::pair<int, Role>> value_columns(int c) const {
    const Words spellings = spellings_of(components_[c]);
    std::vector<std::pair<int, Role>> columns;
    for (int k = 0; k < count(words_); ++k)
      for (const std::string& spelling : spellings)
        if (const auto role = role_in(words_[k], spelling); role && !belongs_to_another(k, c))
          columns.emplace_back(k, *role);
    return columns;
  }

  void choose(int name, std::vector<int> columns) {
    // Beside "T", a column "t" is something else.
    const auto is_exact = [&](int k) { return without_unit(header_[k]) == names_[name]; };
    if (std::any_of(columns.begin(), columns.end(), is_exact))
      std::erase_if(columns, [&](int k) { return !is_exact(k); });
    if (columns.size() > 1)
      fail(fmt::format("both the columns '{}' and '{}' could be {}", header_[columns[0]], header_[columns[1]],
                       names_[name]));
    if (contains(chosen_, columns[0]))
      fail(fmt::format("the column '{}' could be {} or another", header_[columns[0]], names_[name]));
    chosen_[name] = columns[0];
    is_claimed_[columns[0]] = true;
  }

  void choose_value(int c) {
    const auto columns = value_columns(c);
    for (const auto& column : columns)
      is_claimed_[column.first] = true;
    const auto preference = wanted_.kind == ValueKind::predicted
                                ? std::array{Role::predicted, Role::model, Role::bare, Role::truth}
                                : std::array{Role::truth, Role::bare, Role::predicted, Role::model};
    for (const Role role : preference) {
      std::vector<int> fitting;
      for (const auto& column : columns)
        if (column.second == role)
          fitting.push_back(column.first);
      if (!fitting.empty()) {
        choose(wanted_.dim + c, fitting);
        return;
      }
    }
  }

  /// The columns that nothing has claimed, but for the numbers of the rows.
  [[nodiscard]] std::vector<int> free_columns() const {
    constexpr std::array counters{"", "unnamed0", "index", "idx", "id", "row", "node", "nodeid", "point"};
    std::vector<int> columns;
    for (int k = 0; k < count(words_); ++k)
      if (!is_claimed_[k])
        columns.push_back(k);
    const bool has_spare = count(columns) > std::count(chosen_.begin(), chosen_.end(), none);
    if (has_spare && !is_claimed_[0] && contains(counters, words_[0]))
      columns.erase(columns.begin());
    return columns;
  }

  void choose_coordinates() {
    std::vector<std::vector<int>> named;
    for (int axis = 0; axis < wanted_.dim; ++axis)
      named.push_back(coordinate_columns(axis));
    if (!contains(named, std::vector<int>{})) {
      for (int axis = 0; axis < wanted_.dim; ++axis)
        choose(axis, named[axis]);
      return;
    }
    const std::vector<int> columns = free_columns();
    if (count(columns) < wanted_.dim)
      fail(fmt::format("the columns {} lack a coordinate", joined(header_)));
    for (int axis = 0; axis < wanted_.dim; ++axis) {
      // A network alone may well take its inputs as t, x. The coordinates of a problem have fixed names.
      if (!named[axis].empty() && named[axis] != std::vector{columns[axis]} && !components_.empty())
        fail(fmt::format("not all coordinates are named, and the column '{}' is out of its place",
                         header_[named[axis].back()]));
      choose(axis, {columns[axis]});
    }
  }

  /// Columns such as "y_pred" or "prediction_0" name no field, but do say that they are what is wanted.
  void prefer_unnamed_predictions() {
    const Role wanted_role = wanted_.kind == ValueKind::predicted ? Role::predicted : Role::truth;
    std::vector<int> columns;
    for (const int k : free_columns()) {
      const std::string word = words_[k].substr(0, words_[k].find_first_of("0123456789"));
      for (const std::string stem : {"", "y", "out", "output", "value", "solution"})
        if (role_in(word, stem) == wanted_role)
          columns.push_back(k);
    }
    for (int c = 0; c < count(components_) && columns.size() == components_.size(); ++c)
      choose(wanted_.dim + c, {columns[c]});
  }

  /// Whether a name such as "pressure" or "vel_y" hints at another component than `c`.
  [[nodiscard]] bool hints_elsewhere(int column, int c) const {
    const std::string& word = words_[column];
    const auto starts_as = [&](const Component& other) { return word.starts_with(plain(other.field)); };
    const bool says_only_role =
        word.starts_with("pred") || word.starts_with("val") || word.starts_with("out");
    if (!says_only_role && !starts_as(components_[c]) &&
        std::any_of(components_.begin(), components_.end(), starts_as))
      return true;
    const std::string name = lower_case(without_unit(header_[column]));
    for (int axis = 0; axis < wanted_.dim && axis < 3; ++axis) {
      const bool has_axis = name.ends_with(std::string{'_', axes[axis]}) ||
                            name.ends_with(std::string{' ', axes[axis]}) ||
                            (name.size() == 2 && name[1] == axes[axis]);
      const bool is_of_a_vector = std::any_of(components_.begin(), components_.end(),
                                              [&](const Component& other) { return other.index == axis; });
      if (has_axis && is_of_a_vector && components_[c].index != axis)
        return true;
    }
    return false;
  }

  /// Components that no name fits take the columns that are left, in order, if nothing speaks against it.
  void choose_remaining_values() {
    std::vector<int> open;
    Words open_names;
    for (int name = wanted_.dim; name < count(names_); ++name)
      if (chosen_[name] == none) {
        open.push_back(name);
        open_names.push_back(names_[name]);
      }
    if (open.empty())
      return;
    std::vector<int> columns = free_columns();
    const auto is_unmarked = [&](int k) { return words_[k].find("pred") == std::string::npos; };
    if (wanted_.kind == ValueKind::predicted &&
        count(columns) - std::count_if(columns.begin(), columns.end(), is_unmarked) == count(open))
      std::erase_if(columns, is_unmarked);
    const std::string doubt =
        fmt::format("it is not clear which of the columns {} hold {}", joined(header_), joined(open_names));
    if (columns.size() != open.size())
      fail(doubt);
    for (int k = 0; k < count(open); ++k) {
      if (role_in(words_[columns[k]], "") == Role::error)
        fail(doubt);
      if (open.size() > 1 && hints_elsewhere(columns[k], open[k] - wanted_.dim))
        fail(doubt);
      choose(open[k], {columns[k]});
    }
    if (open.size() > 1 && !std::is_sorted(chosen_.begin() + wanted_.dim, chosen_.end()))
      fail(doubt);
  }

  const Words& header_;
  const WantedColumns& wanted_;
  Words names_;
  std::string place_;
  /// The header's names, made plain.
  Words words_;
  std::vector<Component> components_;
  /// By name, its column.
  std::vector<int> chosen_;
  /// By column, whether it is chosen, or names a component in another role.
  std::vector<bool> is_claimed_;
};

} // namespace

std::vector<std::string> WantedColumns::names() const {
  Words result;
  for (int axis = 0; axis < dim; ++axis)
    result.push_back(dim <= 3 ? std::string(1, axes[axis]) : fmt::format("x{}", axis));
  append(result, values);
  return result;
}

int count_known_names(const std::vector<std::string>& cells, const WantedColumns& wanted) {
  return Matcher(cells, wanted, "").count_known();
}

std::vector<int> match_columns(const std::vector<std::string>& header, const WantedColumns& wanted,
                               const std::string& place) {
  return Matcher(header, wanted, place).run();
}

} // namespace pinncheck::io
