// Reads the keywords of an Abaqus input file in turn, and gathers what they define into the scopes of
// inp_model.h. Keywords that say nothing of the mesh are passed over.

#include "io/meshes/element_codes.h"
#include "io/meshes/inp_coordinates.h"
#include "io/meshes/inp_elements.h"
#include "io/meshes/inp_model.h"
#include "io/meshes/readers.h"
#include "io/meshes/words.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// By name, in lower case.
using Scopes = std::map<std::string, InpScope>;
/// Of nodes or of elements.
using Numbers = std::vector<long long>;

enum class SetKind { nodes, elements };

/// Of all sets, surfaces and instances together. Ranges, sets of sets and instances let a short file ask for
/// any amount of memory. This allows each cell of the largest mesh to be listed a few times.
constexpr long long max_members = 4 * limits::cells;

/// Longer than any type of element or label of a face. Those are cut to it, which bounds the work on each.
constexpr std::size_t max_name_length = 20;

/// They make or move nodes and elements, or take them from elsewhere.
constexpr std::array unsupported_keywords{"elcopy",
                                          "elgen",
                                          "imperfection",
                                          "import",
                                          "include",
                                          "ncopy",
                                          "nfill",
                                          "ngen",
                                          "nmap",
                                          "parametershapevariation",
                                          "symmetricmodelgeneration"};

/// They join or remove pieces of a mesh during an analysis.
constexpr std::array constraint_keywords{"embeddedelement", "equation", "modelchange", "mpc", "tie"};

template <class Scope>
auto& sets_of(Scope& scope, SetKind kind) {
  return kind == SetKind::nodes ? scope.node_sets : scope.element_sets;
}

class InpReader {
public:
  explicit InpReader(const std::string& source) : source_(source), cursor_(source) {}

  mesh::RawMesh run(std::string_view text) {
    for (const Keyword& keyword : keywords_of(text))
      read_keyword(keyword);
    const InpScope& meshed = only_meshed_scope();
    const InpScope no_assembly;
    mesh::RawMesh raw = to_raw_mesh(meshed, &meshed == &top_level_ ? no_assembly : top_level_, source_);
    for (const auto& [topic, warning] : warnings_)
      raw.warnings.push_back(warning);
    return raw;
  }

private:
  /// Only the first warning on each topic is kept.
  void warn(const std::string& topic, const std::string& message) {
    warnings_.try_emplace(topic, cursor_.located(message));
  }

  void read_keyword(const Keyword& keyword) {
    cursor_.move_to(keyword);
    const std::string& name = keyword.name;
    const bool defines_mesh = contains(std::array{"node", "element", "nset", "elset", "surface"}, name);
    const bool names_file = keyword.has("input") || keyword.has("file");
    if (contains(unsupported_keywords, name) || (defines_mesh && names_file))
      cursor_.fail(
          fmt::format("*{} makes or moves nodes or elements, or reads another file, which is not supported. "
                      "Write one flat file that lists them all.",
                      name));
    if (contains(constraint_keywords, name))
      warn(name,
           fmt::format("*{} is not applied: cells are joined only where they share their nodes.", name));
    else if (name == "part")
      open_scope(parts_, keyword, {});
    else if (name == "instance")
      open_instance(keyword);
    else if (name == "endpart" || name == "endinstance")
      close_scope();
    else if (name == "system")
      local_system_ = read_local_system(keyword, cursor_);
    else if (name == "node")
      read_nodes(keyword);
    else if (name == "element")
      read_elements(keyword);
    else if (name == "nset")
      read_set(keyword, SetKind::nodes);
    else if (name == "elset")
      read_set(keyword, SetKind::elements);
    else if (name == "surface")
      read_surface(keyword);
  }

  // Parts and instances.

  void open_scope(Scopes& scopes, const Keyword& keyword, InpScope content) {
    content.name = keyword.value("name");
    const auto [entry, is_new] = scopes.try_emplace(lower_case(content.name), std::move(content));
    if (!is_new || scope_ != &top_level_)
      cursor_.fail("this name is taken, or the last part or instance was not ended. Export the mesh again.");
    scope_ = &entry->second;
    local_system_ = {};
  }

  void open_instance(const Keyword& keyword) {
    const auto part = parts_.find(lower_case(keyword.value("part")));
    if (part == parts_.end())
      cursor_.fail(
          "the part of this instance is not defined above it. Write one file that holds the whole model.");
    count_members(count(part->second.nodes) + count(part->second.elements));
    open_scope(instances_, keyword, part->second);
    placement_ = read_placement(keyword, cursor_);
  }

  /// An instance is placed only at its end, since it may list nodes of its own.
  void close_scope() {
    for (auto& [number, x] : scope_->nodes)
      x = placement_.apply({x[0], x[1], x[2]});
    scope_ = &top_level_;
    placement_ = {};
    local_system_ = {};
  }

  /// In a file without instances, the parts stand for them.
  [[nodiscard]] const Scopes& instances_or_parts() const { return instances_.empty() ? parts_ : instances_; }

  [[nodiscard]] const InpScope& instance_named(const std::string& name) const {
    const auto found = instances_.find(lower_case(name));
    if (found == instances_.end())
      cursor_.fail(
          fmt::format("the instance '{:.80}' is not defined above this line. Export the mesh again.", name));
    return found->second;
  }

  [[nodiscard]] const InpScope& only_meshed_scope() const {
    const InpScope* meshed = &top_level_;
    for (const auto& [key, scope] : instances_or_parts()) {
      if (scope.elements.empty())
        continue;
      if (!meshed->elements.empty())
        throw InputError(source_ +
                         ": more than one part or instance has elements, which is not supported. Merge "
                         "them into one, or write one flat file, without parts and assemblies.");
      meshed = &scope;
    }
    return *meshed;
  }

  /// Whether a keyword speaks of a scope without elements, beside an instance that holds the mesh. What that
  /// scope defines are reference points, connectors or rigid surfaces, whose numbers may clash with those of
  /// the mesh.
  [[nodiscard]] bool is_outside_mesh(const Keyword& keyword) const {
    if (keyword.has("instance"))
      return instance_named(keyword.value("instance")).elements.empty();
    const auto has_elements = [](const auto& entry) { return !entry.second.elements.empty(); };
    return scope_ == &top_level_ && top_level_.elements.empty() &&
           std::ranges::any_of(instances_, has_elements);
  }

  // Nodes and elements.

  void read_nodes(const Keyword& keyword) {
    const CoordinateKind kind = read_coordinate_kind(keyword, cursor_);
    Numbers numbers;
    for (const DataLine& line : keyword.data) {
      const Fields fields = cursor_.read(line);
      const Point x = local_system_.to_global(to_cartesian(cursor_.point(fields, 1), kind));
      const long long number = cursor_.label(fields, 0);
      const auto [entry, is_new] = scope_->nodes.try_emplace(number, x);
      if (!is_new && entry->second != x)
        warn("twice", fmt::format("node {} is defined again, in another place. The last is taken.", number));
      entry->second = x;
      numbers.push_back(number);
    }
    if (keyword.has("nset"))
      add_to_set(SetKind::nodes, keyword.value("nset"), is_outside_mesh(keyword) ? Numbers{} : numbers);
  }

  void read_elements(const Keyword& keyword) {
    const std::string type = lower_case(keyword.value("type").substr(0, max_name_length));
    const bool is_connector = is_abaqus_connector(type);
    const std::optional<AbaqusShape> shape = abaqus_shape(type);
    const bool is_known = is_connector || shape;
    if (!is_known || keyword.has("offset") || keyword.has("solidelementnumbering"))
      cursor_.fail(fmt::format("elements of type '{:.20}'{} are not supported. {}", keyword.value("type"),
                               is_known ? " with an offset or another numbering" : "",
                               mesh::supported_kinds));
    const Numbers numbers = is_connector ? read_connectors(keyword) : read_cells(keyword, type, *shape);
    if (keyword.has("elset"))
      add_to_set(SetKind::elements, keyword.value("elset"), is_outside_mesh(keyword) ? Numbers{} : numbers);
  }

  void register_element(long long number, std::optional<int> index) {
    const bool is_new = scope_->element_indices.insert_or_assign(number, index).second;
    if (!is_new)
      warn("again",
           fmt::format("element {} is defined again. Both are kept, and sets mean the last.", number));
  }

  /// Only their numbers are kept, since sets may list them.
  Numbers read_connectors(const Keyword& keyword) {
    warn("connector",
         fmt::format("elements such as {} are no cells, and are left out.", keyword.value("type")));
    Numbers numbers;
    for (const DataLine& line : keyword.data) {
      const Fields fields = cursor_.read(line);
      if (fields[0].empty())
        continue;
      numbers.push_back(cursor_.label(fields, 0));
      register_element(numbers.back(), std::nullopt);
    }
    return numbers;
  }

  Numbers read_cells(const Keyword& keyword, const std::string& type, const AbaqusShape& shape) {
    Numbers numbers;
    // An element's number and its nodes, which may run over several lines.
    Numbers record;
    for (const DataLine& line : keyword.data) {
      const Fields fields = cursor_.read(line);
      for (int k = 0; k < count(fields); ++k)
        if (!fields[k].empty())
          record.push_back(cursor_.label(fields, k));
      if (count(record) < 1 + shape.n_nodes)
        continue;
      mesh::Element element = make_element(type, shape, {record.begin() + 1, record.end()});
      element.number = record[0];
      numbers.push_back(element.number);
      register_element(element.number, count(scope_->elements));
      scope_->elements.push_back(std::move(element));
      record.clear();
    }
    if (!record.empty())
      cursor_.fail("the file is truncated: an element lacks nodes. Export the mesh again.");
    return numbers;
  }

  [[nodiscard]] mesh::Element make_element(const std::string& type, const AbaqusShape& shape,
                                           const Numbers& nodes) const {
    // meshio gives its lines of second order this name, and lists their ends first.
    if (type == "b33h" && nodes.size() == 3)
      return {.type = gmsh_code::line_3, .nodes = nodes};
    if (count(nodes) != shape.n_nodes)
      cursor_.fail(fmt::format("this element has {} nodes, but its type has {}. Export the mesh again.",
                               nodes.size(), shape.n_nodes));
    return from_abaqus(shape, nodes);
  }

  // Sets and surfaces. They keep only what belongs to the mesh.

  void count_members(long long n_added) {
    n_members_ += n_added;
    if (n_members_ > max_members)
      cursor_.fail(
          fmt::format("the sets and instances have more than the limit of {} members.", max_members));
  }

  /// Creates the set in the current scope if it is new.
  void add_to_set(SetKind kind, const std::string& name, const Numbers& members) {
    count_members(count(members));
    InpSet& set = sets_of(*scope_, kind).try_emplace(lower_case(name), InpSet{.name = name}).first->second;
    append(set.members, members);
  }

  /// Whether a bare number under a keyword means a node or an element of the mesh. In the assembly it does,
  /// unless the assembly has one of that number itself.
  [[nodiscard]] bool is_in_mesh(const Keyword& keyword, long long number, SetKind kind) const {
    if (!is_outside_mesh(keyword))
      return true;
    if (keyword.has("instance"))
      return false;
    return kind == SetKind::nodes ? !top_level_.nodes.contains(number)
                                  : !top_level_.element_indices.contains(number);
  }

  /// What a field stands for: it is a number or the name of a set, and either may follow "INSTANCE.".
  [[nodiscard]] Numbers members_named(const Keyword& keyword, const std::string& field, SetKind kind) const {
    std::string key = lower_case(field);
    // A last dot belongs to a number, as in "4.".
    const std::size_t dot = key.rfind('.', key.size() - 2);
    const bool is_qualified = dot != std::string::npos && instances_.contains(key.substr(0, dot));
    // Where to look for a set, in turn.
    std::vector<const InpScope*> scopes{scope_};
    if (keyword.has("instance")) {
      scopes = {&instance_named(keyword.value("instance")), scope_};
    } else if (is_qualified) {
      const InpScope& instance = instance_named(key.substr(0, dot));
      key.erase(0, dot + 1);
      if (instance.elements.empty())
        return {};
      if (fortran_number(key))
        return {cursor_.label({key}, 0)};
      scopes = {&instance};
    } else if (scope_ == &top_level_) {
      for (const auto& [name, scope] : instances_or_parts())
        scopes.push_back(&scope);
    }
    for (const InpScope* scope : scopes)
      if (sets_of(*scope, kind).contains(key))
        return sets_of(*scope, kind).at(key).members;
    if (!fortran_number(field))
      cursor_.fail(fmt::format(
          "'{:.80}' is no number, nor a set that is defined above. Export the mesh again.", field));
    const long long number = cursor_.label({field}, 0);
    return is_in_mesh(keyword, number, kind) ? Numbers{number} : Numbers{};
  }

  /// The fields are the first number, the last, and the step.
  [[nodiscard]] Numbers members_in_range(const Keyword& keyword, const Fields& fields, SetKind kind) const {
    const long long first = cursor_.label(fields, 0);
    const long long last = fields.size() > 1 ? cursor_.label(fields, 1) : first;
    const long long step = std::max(1LL, cursor_.label(fields, 2));
    if (last < first || (last - first) / step > max_members)
      cursor_.fail(
          fmt::format("this range runs backward, or over more than the limit of {} members.", max_members));
    Numbers numbers;
    for (long long number = first; number <= last; number += step)
      if (is_in_mesh(keyword, number, kind))
        numbers.push_back(number);
    return numbers;
  }

  /// The elements are those of the current scope or, if it has none, of the first instance that has.
  [[nodiscard]] Numbers nodes_of_elements(const Numbers& elements) const {
    const InpScope* meshed = scope_;
    for (const auto& [name, scope] : instances_or_parts())
      if (meshed->elements.empty())
        meshed = &scope;
    std::set<long long> nodes;
    for (const long long number : elements) {
      const auto found = meshed->element_indices.find(number);
      if (found == meshed->element_indices.end())
        cursor_.fail(
            fmt::format("element {} is not defined above this line. Export the mesh again.", number));
      if (const std::optional<int> index = found->second)
        nodes.insert(meshed->elements[*index].nodes.begin(), meshed->elements[*index].nodes.end());
    }
    return {nodes.begin(), nodes.end()};
  }

  void read_set(const Keyword& keyword, SetKind kind) {
    // As in "*Nset, nset=NAME".
    const std::string name = keyword.value(keyword.name);
    add_to_set(kind, name, {});
    if (kind == SetKind::nodes && keyword.has("elset"))
      add_to_set(kind, name,
                 nodes_of_elements(members_named(keyword, keyword.value("elset"), SetKind::elements)));
    for (const DataLine& line : keyword.data) {
      const Fields fields = cursor_.read(line);
      if (keyword.has("generate")) {
        add_to_set(kind, name, members_in_range(keyword, fields, kind));
        continue;
      }
      for (const std::string& field : fields)
        if (!field.empty())
          add_to_set(kind, name, members_named(keyword, field, kind));
    }
  }

  /// Each data line names nodes, or elements and perhaps a label for their faces.
  void read_surface(const Keyword& keyword) {
    const std::string type = lower_case(keyword.value("type"));
    InpSurface surface{.name = keyword.value("name")};
    if (!contains(std::array{"", "element", "node"}, type) || keyword.has("combine") || keyword.has("crop")) {
      warn(surface.name,
           fmt::format("the surface '{}' is not listed by elements or nodes, so it is no part of "
                       "the boundary here.",
                       surface.name));
      return;
    }
    const SetKind kind = type == "node" ? SetKind::nodes : SetKind::elements;
    for (const DataLine& line : keyword.data) {
      const Fields fields = cursor_.read(line);
      const Numbers members = members_named(keyword, fields[0], kind);
      count_members(count(members));
      if (kind == SetKind::nodes) {
        append(surface.nodes, members);
        continue;
      }
      const std::string label = fields.size() > 1 ? lower_case(fields[1].substr(0, max_name_length)) : "";
      for (const long long element : members)
        surface.faces.push_back({.element = element, .label = label});
    }
    scope_->surfaces.push_back(std::move(surface));
  }

  const std::string& source_;
  InpCursor cursor_;
  Scopes parts_;
  Scopes instances_;
  /// All outside those: a flat file's mesh, or the sets of the assembly.
  InpScope top_level_;
  /// The scope that is being read, where it goes at its end, and the *SYSTEM in force.
  InpScope* scope_ = &top_level_;
  Placement placement_;
  LocalSystem local_system_;
  long long n_members_ = 0;
  /// By topic.
  std::map<std::string, std::string> warnings_;
};

} // namespace

mesh::RawMesh read_inp(const std::string& bytes, const std::string& source) {
  return InpReader(source).run(bytes);
}

} // namespace pinncheck::io
