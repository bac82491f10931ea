#include "io/tables/csv_columns.h"

#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <array>
#include <optional>

namespace pinncheck::io::csv {
namespace {

using Words = std::vector<std::string>;
/// Indices of columns.
using Columns = std::vector<int>;

constexpr std::string_view axis_letters = "xyz";

/// What a word beside a field's name says of the column, as "pred" does in "u_pred". `model` also marks a
/// prediction, but less surely: "u_model" might be a reduced model that the network is compared with.
enum class Role { unmarked, predicted, model, reference, error };

const std::vector<std::pair<Role, Words>> role_markers{
    {Role::predicted, {"predictions", "prediction", "predicted", "predict", "preds", "pred"}},
    {Role::model, {"pinn", "network", "net", "nn", "hat", "model", "approx", "theta"}},
    {Role::reference,
     {"groundtruth", "truth", "true", "exact", "reference", "ref", "fem", "gt", "analytical", "analytic",
      "target", "data", "measured", "observed", "obs"}},
    {Role::error, {"abserror", "abserr", "error", "err", "residual", "difference", "diff"}}};

/// The roles that may serve, best first. A column of errors never does.
std::array<Role, 4> preferred_roles(ValueKind kind) {
  if (kind == ValueKind::predicted)
    return {Role::predicted, Role::model, Role::unmarked, Role::reference};
  return {Role::reference, Role::unmarked, Role::predicted, Role::model};
}

/// Drops a unit or a list of arguments: "u [m/s]", "u / K" and "u(x)" give "u". An index stays, as in "v[0]",
/// "v[:, 0]" and "v[x]", and so does the u of "real(u)".
std::string without_unit(std::string name) {
  const std::size_t open = name.find_last_of("([");
  if (open != std::string::npos && open > 0 && (name.back() == ')' || name.back() == ']')) {
    const std::string inside = name.substr(open + 1, name.size() - open - 2);
    const bool is_number = inside.find_first_not_of(":, 0123456789") == std::string::npos;
    const bool is_axis = name.back() == ']' && (inside == "x" || inside == "y" || inside == "z");
    const bool is_complex_part =
        contains(std::array{"re", "real", "im", "imag"}, lower_case(name.substr(0, open)));
    if (!is_number && !is_axis && !is_complex_part)
      name.erase(open);
  }
  return std::string(trimmed(name.substr(0, name.find(" / "))));
}

/// The form in which names are compared: in lower case and without punctuation, so that "V_x" and "vx" agree.
std::string key_of(const std::string& name) {
  constexpr std::string_view punctuation = " _-.:,[](){}$\\^'";
  std::string key = lower_case(name);
  std::erase_if(key, [&](char c) { return contains(punctuation, c); });
  return key;
}

/// If `key` is `spelling` with at most one marker put in anywhere, that marker's role. So "upred" names "u"
/// as predicted, and "vtruex" names "vx" as the reference.
std::optional<Role> role_in(const std::string& key, const std::string& spelling) {
  if (key == spelling)
    return Role::unmarked;
  for (const auto& [role, markers] : role_markers)
    for (const std::string& marker : markers) {
      const std::size_t start = key.find(marker);
      if (start != std::string::npos && std::string(key).erase(start, marker.size()) == spelling)
        return role;
    }
  return std::nullopt;
}

/// A scalar field, or one component of a vector field.
struct Component {
  /// "p" or "v[0]".
  std::string name;
  /// "p" or "v".
  std::string field;
  /// Empty for a scalar field.
  std::optional<int> index = {};
  /// Whether it is "real(u)", of the index 0, or "imag(u)".
  bool is_complex_part = false;
};

Component parse_component(const std::string& name) {
  if (name.ends_with(')')) {
    const std::size_t start = name.find('(') + 1;
    return {name, name.substr(start, name.size() - start - 1), name.starts_with("real") ? 0 : 1, true};
  }
  const std::size_t open = name.find('[');
  if (open == std::string::npos)
    return {.name = name, .field = name};
  return {.name = name, .field = name.substr(0, open), .index = std::stoi(name.substr(open + 1))};
}

struct NamedColumn {
  int column = 0;
  Role role = Role::unmarked;
};

/// Says which columns of a header could be meant by a coordinate or a component. It decides nothing.
struct HeaderNames {
  HeaderNames(const Words& header, const WantedColumns& wanted_columns) : wanted(wanted_columns) {
    std::ranges::transform(header, std::back_inserter(names), without_unit);
    std::ranges::transform(names, std::back_inserter(keys), key_of);
    std::ranges::transform(wanted.values, std::back_inserter(components), parse_component);
  }

  [[nodiscard]] Columns columns_of_axis(int axis) const {
    Words spellings;
    if (wanted.is_time(axis)) {
      spellings = {"t", "time"};
    } else if (axis < count(wanted.axes)) {
      const std::string letter = key_of(wanted.axes[axis]);
      for (const std::string word : {"", "coord", "coords", "coordinate", "pos", "position", "points"})
        append(spellings, {word + letter, letter + word});
    }
    for (const std::string stem : {"x", "points", "coords", "coordinates"})
      spellings.push_back(numbered_spelling(stem, axis, wanted.dim));
    Columns columns;
    // A field may itself be called "y" or "x1".
    for (int column = 0; column < count(keys); ++column)
      if (contains(spellings, keys[column]) && !contains(wanted.values, names[column]))
        columns.push_back(column);
    return columns;
  }

  [[nodiscard]] std::vector<NamedColumn> columns_of(const Component& component) const {
    const Words spellings = spellings_of(component);
    std::vector<NamedColumn> columns;
    for (int column = 0; column < count(keys); ++column)
      for (const std::string& spelling : spellings) {
        const std::optional<Role> role = role_in(keys[column], spelling);
        if (role && !belongs_to_other_field(column, component))
          columns.push_back({.column = column, .role = *role});
      }
    return columns;
  }

  /// Whether a name that fits nothing still points to another component than this one: "pressure" starts as
  /// the field p does, and "vel_y" ends as the second component of a vector does.
  [[nodiscard]] bool hints_at_other_component(int column, const Component& component) const {
    const std::string& key = keys[column];
    if (component.is_complex_part) {
      const std::string other_part = component.index == 0 ? "im" : "re";
      const auto holds = [&](const std::string& word) { return key.find(word) != std::string::npos; };
      if (key.starts_with(other_part) || key.ends_with(other_part) ||
          std::ranges::any_of(Words{component.index == 0 ? "imag" : "real", "abs", "mod", "amp", "magn",
                                    "phase", "arg", "angle"},
                              holds))
        return true;
    }
    const auto starts_as = [&](const Component& other) { return key.starts_with(key_of(other.field)); };
    // "prediction", "value" and "output" say nothing of fields called p, v or o.
    const bool is_generic = key.starts_with("pred") || key.starts_with("val") || key.starts_with("out");
    if (!is_generic && !starts_as(component) && std::ranges::any_of(components, starts_as))
      return true;
    const std::string name = lower_case(names[column]);
    for (int axis = 0; axis < std::min(wanted.dim, count(axis_letters)); ++axis) {
      const std::string letter(1, axis_letters[axis]);
      const bool ends_in_axis = name.ends_with("_" + letter) || name.ends_with(" " + letter) ||
                                (name.size() == 2 && name.ends_with(letter));
      if (ends_in_axis && n_components_with_index(axis) > 0 && component.index != axis)
        return true;
    }
    return false;
  }

  const WantedColumns& wanted;
  /// By column, its name without a unit, and the `key_of` that.
  Words names;
  Words keys;
  std::vector<Component> components;

private:
  /// In any role.
  [[nodiscard]] bool has_spelling(const std::string& spelling) const {
    return std::ranges::any_of(keys,
                               [&](const std::string& key) { return role_in(key, spelling).has_value(); });
  }

  [[nodiscard]] long n_components_with_index(int index) const {
    return std::ranges::count(components, std::optional(index), &Component::index);
  }

  /// The name of entry `index` of a vector of `size`: v0, v1, or v1, v2 if the header counts from 1.
  [[nodiscard]] std::string numbered_spelling(const std::string& stem, int index, int size) const {
    const bool counts_from_one = !has_spelling(stem + "0") && has_spelling(stem + std::to_string(size));
    return stem + std::to_string(counts_from_one ? index + 1 : index);
  }

  /// Whether the header calls the components of the only vector field u, v and w, as is the habit with flows.
  [[nodiscard]] bool has_velocity_names(int vector_size) const {
    const auto takes_such_a_name = [](const Component& other) {
      return !other.index && contains(std::array{"u", "v", "w"}, lower_case(other.field));
    };
    const bool is_only_vector = n_components_with_index(0) == 1;
    return is_only_vector && (vector_size == 2 || vector_size == 3) &&
           std::ranges::none_of(components, takes_such_a_name) && has_spelling("u") && has_spelling("v");
  }

  /// The keys that name a component.
  [[nodiscard]] Words spellings_of(const Component& component) const {
    const std::string stem = key_of(component.field);
    if (!component.index)
      return {stem};
    const int index = *component.index;
    const auto size = static_cast<int>(std::ranges::count(components, component.field, &Component::field));
    Words spellings{numbered_spelling(stem, index, size)};
    if (component.is_complex_part) {
      for (const std::string& part : index == 0 ? Words{"real", "re", "r"} : Words{"imag", "im", "i"})
        append(spellings, {stem + part, part + stem});
      return spellings;
    }
    if (index < count(axis_letters))
      spellings.push_back(stem + axis_letters[index]);
    if (size == 1)
      spellings.push_back(stem);
    if (has_velocity_names(size))
      spellings.emplace_back(1, "uvw"[index]);
    return spellings;
  }

  /// Keys ignore case. With fields such as t and T, a column belongs to the one whose case it has.
  [[nodiscard]] bool belongs_to_other_field(int column, const Component& component) const {
    const std::string& name = names[column];
    if (contains(wanted.values, name))
      return name != component.name;
    return !name.starts_with(component.field) && std::ranges::any_of(components, [&](const Component& other) {
      return lower_case(other.field) == lower_case(component.field) && name.starts_with(other.field);
    });
  }
};

/// Gives each wanted name one column, going from the surest evidence to the weakest. An "entry" is an index
/// into `WantedColumns::names()`.
class ColumnMatcher {
public:
  ColumnMatcher(const Words& header, const WantedColumns& wanted, std::string place)
      : header_(header), parsed_(header, wanted), dim_(wanted.dim), kind_(wanted.kind),
        wanted_names_(wanted.names()), place_(std::move(place)), column_of_entry_(wanted.size()),
        is_claimed_(header.size()) {}

  Columns match() {
    for (int entry = dim_; entry < count(wanted_names_); ++entry)
      match_component_by_name(entry);
    match_coordinates();
    match_components_by_role();
    match_remaining_components();
    Columns columns;
    for (const std::optional<int>& column : column_of_entry_)
      columns.push_back(column.value());
    return columns;
  }

private:
  [[noreturn]] void fail(const std::string& doubt) const {
    throw InputError(
        fmt::format("{}: {}. Write a header with the names {}.", place_, doubt, joined(wanted_names_)));
  }

  [[nodiscard]] const Component& component(int entry) const { return parsed_.components[entry - dim_]; }

  /// Gives an entry the one of `columns`, which is not empty, or fails if there is no single one.
  void assign(int entry, Columns columns) {
    // Beside "T", a column "t" is something else.
    const auto differs = [&](int column) { return parsed_.names[column] != wanted_names_[entry]; };
    if (!std::ranges::all_of(columns, differs))
      std::erase_if(columns, differs);
    if (columns.size() > 1)
      fail(fmt::format("both the columns '{}' and '{}' could be {}", header_[columns[0]], header_[columns[1]],
                       wanted_names_[entry]));
    const int column = columns[0];
    if (contains(column_of_entry_, column))
      fail(fmt::format("the column '{}' could be {} or another", header_[column], wanted_names_[entry]));
    column_of_entry_[entry] = column;
    is_claimed_[column] = true;
  }

  /// The columns that nothing has claimed. If one can be spared, a first that numbers the rows is left out.
  [[nodiscard]] Columns free_columns() const {
    constexpr std::array row_number_keys{"",    "unnamed0", "index",  "idx",  "id",
                                         "row", "node",     "nodeid", "point"};
    Columns columns;
    for (int column = 0; column < count(header_); ++column)
      if (!is_claimed_[column])
        columns.push_back(column);
    const auto n_open_entries = std::count(column_of_entry_.begin(), column_of_entry_.end(), std::nullopt);
    if (count(columns) > n_open_entries && !is_claimed_[0] && contains(row_number_keys, parsed_.keys[0]))
      columns.erase(columns.begin());
    return columns;
  }

  /// Of "u_pred", "u_true" and "u_error", takes the best. The others cannot serve for anything else.
  void match_component_by_name(int entry) {
    const std::vector<NamedColumn> named = parsed_.columns_of(component(entry));
    for (const NamedColumn& match : named)
      is_claimed_[match.column] = true;
    for (const Role role : preferred_roles(kind_)) {
      Columns columns;
      for (const NamedColumn& match : named)
        if (match.role == role)
          columns.push_back(match.column);
      if (!columns.empty()) {
        assign(entry, columns);
        return;
      }
    }
  }

  /// By name if all are named, and otherwise the first free columns.
  void match_coordinates() {
    std::vector<Columns> named;
    for (int axis = 0; axis < dim_; ++axis)
      named.push_back(parsed_.columns_of_axis(axis));
    if (!contains(named, Columns{})) {
      for (int axis = 0; axis < dim_; ++axis)
        assign(axis, named[axis]);
      return;
    }
    const Columns columns = free_columns();
    if (count(columns) < dim_)
      fail(fmt::format("the columns {} lack a coordinate", joined(header_)));
    for (int axis = 0; axis < dim_; ++axis) {
      // Bare points may be for a network whose inputs are t, x. The coordinates of a field have fixed names.
      const bool is_misplaced = !named[axis].empty() && named[axis] != Columns{columns[axis]};
      if (is_misplaced && (!parsed_.components.empty() || parsed_.wanted.ends_in_time))
        fail(fmt::format("not all coordinates are named, and the column '{}' is out of its place",
                         header_[named[axis].back()]));
      assign(axis, {columns[axis]});
    }
  }

  /// Columns such as "y_pred" or "prediction_0" name no field, but have the role that is wanted. If there is
  /// one for each component, they are taken in order, even in place of columns that were matched by name.
  void match_components_by_role() {
    const Role wanted_role = preferred_roles(kind_).front();
    Columns columns;
    for (const int column : free_columns()) {
      const std::string& key = parsed_.keys[column];
      const std::string unnumbered = key.substr(0, key.find_first_of("0123456789"));
      for (const std::string stem : {"", "y", "out", "output", "value", "solution"})
        if (role_in(unnumbered, stem) == wanted_role)
          columns.push_back(column);
    }
    if (columns.size() != parsed_.components.size())
      return;
    for (int k = 0; k < count(columns); ++k)
      assign(dim_ + k, {columns[k]});
  }

  /// Components that no name fits take the columns that are left, in order, if nothing speaks against it.
  void match_remaining_components() {
    std::vector<int> open_entries;
    Words open_names;
    for (int entry = dim_; entry < count(wanted_names_); ++entry)
      if (!column_of_entry_[entry]) {
        open_entries.push_back(entry);
        open_names.push_back(wanted_names_[entry]);
      }
    if (open_entries.empty())
      return;

    // Of "temperature_true" and "temperature_pred", the prediction is meant.
    Columns columns = free_columns();
    Columns predictions = columns;
    std::erase_if(predictions,
                  [&](int column) { return parsed_.keys[column].find("pred") == std::string::npos; });
    if (kind_ == ValueKind::predicted && predictions.size() == open_entries.size())
      columns = predictions;

    const std::string doubt =
        fmt::format("it is not clear which of the columns {} hold {}", joined(header_), joined(open_names));
    if (columns.size() != open_entries.size())
      fail(doubt);
    const bool relies_on_order = open_entries.size() > 1;
    for (int k = 0; k < count(columns); ++k) {
      if (role_in(parsed_.keys[columns[k]], "") == Role::error)
        fail(doubt);
      if (relies_on_order && parsed_.hints_at_other_component(columns[k], component(open_entries[k])))
        fail(doubt);
      assign(open_entries[k], {columns[k]});
    }
    // If the named components are out of order, the unnamed ones may be too.
    if (relies_on_order && !std::is_sorted(column_of_entry_.begin() + dim_, column_of_entry_.end()))
      fail(doubt);
  }

  /// As it was typed, for messages.
  const Words& header_;
  HeaderNames parsed_;
  int dim_;
  ValueKind kind_;
  Words wanted_names_;
  std::string place_;
  std::vector<std::optional<int>> column_of_entry_;
  /// By column, whether it is assigned, or names a component in another role.
  std::vector<bool> is_claimed_;
};

} // namespace

std::vector<std::string> WantedColumns::names() const {
  Words all_names;
  const int n_axes = ends_in_time ? dim - 1 : dim;
  for (int axis = 0; axis < n_axes; ++axis)
    all_names.push_back(n_axes <= count(axis_letters) ? axes[axis] : fmt::format("x{}", axis));
  if (ends_in_time)
    all_names.emplace_back("t");
  append(all_names, values);
  return all_names;
}

std::vector<int> named_entries(const std::vector<std::string>& cells, const WantedColumns& wanted) {
  const HeaderNames header(cells, wanted);
  std::vector<int> entries;
  for (int axis = 0; axis < wanted.dim; ++axis)
    if (!header.columns_of_axis(axis).empty())
      entries.push_back(axis);
  for (int k = 0; k < count(header.components); ++k)
    if (!header.columns_of(header.components[k]).empty())
      entries.push_back(wanted.dim + k);
  return entries;
}

int count_known_names(const std::vector<std::string>& cells, const WantedColumns& wanted) {
  return count(named_entries(cells, wanted));
}

std::vector<int> match_columns(const std::vector<std::string>& header, const WantedColumns& wanted,
                               const std::string& place) {
  return ColumnMatcher(header, wanted, place).match();
}

} // namespace pinncheck::io::csv
