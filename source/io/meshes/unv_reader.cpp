// An I-DEAS universal file is a list of data sets, each between two lines "-1". Its first line is a number
// that tells its kind, and the rest are records. A record starts on a new line, and runs over as many as it
// needs. A node or an element is known by its label, and the kind of an element by a number, its descriptor.

#include "io/meshes/element_codes.h"
#include "io/meshes/readers.h"
#include "io/meshes/words.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <unordered_map>

namespace pinncheck::io {
namespace {

/// The layout of a data set of elements. An element's first record starts with its label, and ends with its
/// material, a colour and its number of nodes. Its last record lists those nodes.
struct ElementLayout {
  int n_fields = 0;
  int descriptor_field = 0;
  /// Of the record between those two, which gives a beam's orientation and cross sections.
  int n_beam_fields = 0;

  [[nodiscard]] int material_field() const { return n_fields - 3; }
};

/// The layout of a data set of groups. A group's first record starts with its id and ends with its number of
/// members. Its name follows, and then the members, each of which starts with a type and a label.
struct GroupLayout {
  int n_fields = 0;
  int n_member_fields = 0;
};

/// By the number of the data set. The format has had several for the same purpose.
constexpr std::array node_data_sets{"15", "781", "2411"};
const std::map<std::string_view, ElementLayout> element_data_sets{
    {"71", {7, 2, 0}}, {"780", {8, 1, 5}}, {"2412", {6, 1, 3}}};
const std::map<std::string_view, GroupLayout> group_data_sets{
    {"752", {6, 2}},  {"2417", {8, 2}}, {"2429", {8, 2}}, {"2430", {8, 2}}, {"2432", {8, 2}},
    {"2435", {8, 4}}, {"2452", {8, 4}}, {"2467", {8, 4}}, {"2477", {8, 4}}};
constexpr std::string_view coordinate_system_data_set = "2420";

/// Rods, beams and pipes.
bool is_beam(int descriptor) {
  return descriptor >= 11 && descriptor <= 32;
}

/// Rigid links, springs, dampers, gaps and masses, which fill no space.
bool is_connector(int descriptor) {
  return descriptor >= 121 && descriptor <= 161;
}

enum class Family { line, surface, tetrahedron, brick, other };

Family family_of(int descriptor) {
  // 171 and 172 are axisymmetric shells.
  if (is_beam(descriptor) || descriptor == 171 || descriptor == 172)
    return Family::line;
  // Plane stress, plane strain, plates, membranes, axisymmetric solids and thin shells.
  if (descriptor >= 41 && descriptor <= 96)
    return Family::surface;
  if (descriptor == 111 || descriptor == 118)
    return Family::tetrahedron;
  // Thick shells and solids.
  if (contains(std::array{104, 105, 115, 116}, descriptor))
    return Family::brick;
  return Family::other;
}

/// The format lists the nodes of a surface element of second order along its boundary, and those of a solid
/// layer by layer. Nothing for an unsupported kind.
std::optional<mesh::Element> from_unv(int descriptor, const std::vector<long long>& nodes) {
  static const std::map<std::pair<Family, int>, ElementConversion> by_family_and_nodes{
      {{Family::line, 2}, {gmsh_code::line}},
      {{Family::line, 3}, {gmsh_code::line_3, {0, 2, 1}}},
      {{Family::surface, 3}, {gmsh_code::triangle}},
      {{Family::surface, 4}, {gmsh_code::quadrilateral}},
      {{Family::surface, 6}, {gmsh_code::triangle_6, {0, 2, 4, 1, 3, 5}}},
      {{Family::surface, 8}, {gmsh_code::quadrilateral_8, {0, 2, 4, 6, 1, 3, 5, 7}}},
      {{Family::tetrahedron, 4}, {gmsh_code::tetrahedron}},
      {{Family::tetrahedron, 10}, {gmsh_code::tetrahedron_10, {0, 2, 4, 9, 1, 3, 5, 6, 8, 7}}},
      {{Family::brick, 8}, {gmsh_code::hexahedron}},
      {{Family::brick, 20},
       {gmsh_code::hexahedron_20, {0, 2, 4, 6, 12, 14, 16, 18, 1, 7, 8, 3, 9, 5, 10, 11, 13, 19, 15, 17}}}};
  // The format has no elements with a node at the centre. Gmsh writes them as linear ones (94, 115) in its
  // own order, and Salome as parabolic ones (45, 95) with a node more.
  static const std::map<std::pair<int, int>, ElementConversion> by_descriptor_and_nodes{
      {{94, 9}, {gmsh_code::quadrilateral_9}},
      {{115, 27}, {gmsh_code::hexahedron_27}},
      {{45, 9}, {gmsh_code::quadrilateral_9, {0, 2, 4, 6, 1, 3, 5, 7, 8}}},
      {{95, 9}, {gmsh_code::quadrilateral_9, {0, 2, 4, 6, 1, 3, 5, 7, 8}}}};
  const auto standard = by_family_and_nodes.find({family_of(descriptor), count(nodes)});
  if (standard != by_family_and_nodes.end())
    return standard->second.apply(nodes);
  const auto with_centre = by_descriptor_and_nodes.find({descriptor, count(nodes)});
  if (with_centre != by_descriptor_and_nodes.end())
    return with_centre->second.apply(nodes);
  return std::nullopt;
}

/// A delimiter stands in a field of six columns, and a -1 among the data in one of ten. So their signs are at
/// the offsets 4 and 8.
bool is_delimiter(std::string_view line) {
  constexpr std::size_t sign_offset_in_data = 8;
  return trimmed(line) == "-1" && line.find('-') < sign_offset_in_data;
}

struct Group {
  int id = 0;
  std::string name;
  int line = 0;
  /// The labels of its members.
  std::vector<long long> nodes = {};
  std::vector<long long> elements = {};
};

class UnvReader {
public:
  UnvReader(std::string_view text, const std::string& source) : source_(source), lines_(lines_of(text)) {}

  mesh::RawMesh run() {
    while (next_line_ < count(lines_)) {
      if (trimmed(lines_[next_line_]).empty())
        ++next_line_;
      else
        read_data_set();
    }
    for (const Group& group : groups_)
      add_group(group);
    // Without groups, the material is all that tells elements apart.
    if (groups_.empty())
      for (int k = 0; k < count(raw_.elements); ++k)
        if (materials_[k] > 0)
          raw_.elements[k].groups = {materials_[k]};
    if (n_connectors_ > 0)
      warn(fmt::format("its springs, masses and rigid links ({}) are no cells, and are left out",
                       n_connectors_));
    if (std::ranges::any_of(systems_of_nodes_, [&](int label) { return local_systems_.contains(label); }))
      warn("some nodes name a local coordinate system. Their coordinates are taken as global and Cartesian, "
           "as the format prescribes");
    return std::move(raw_);
  }

private:
  [[noreturn]] void fail_at(int line, const std::string& what) const {
    throw InputError(fmt::format("{}:{}: {}. Export the mesh again.", source_, line, what));
  }

  /// At the line that was last read.
  [[noreturn]] void fail(const std::string& what) const { fail_at(next_line_, what); }

  void warn(const std::string& what) { raw_.warnings.push_back(fmt::format("{}: {}.", source_, what)); }

  std::string_view read_line() {
    if (next_line_ >= end_line_)
      fail("this data set ends in the middle of a record");
    return lines_[next_line_++];
  }

  /// Skips blank lines. False if the data set has no further record.
  bool find_record() {
    while (next_line_ < end_line_ && trimmed(lines_[next_line_]).empty())
      ++next_line_;
    return next_line_ < end_line_;
  }

  std::vector<double> read_reals(long long size) {
    std::vector<double> values;
    while (count(values) < size)
      for (const std::string_view word : words_of(read_line())) {
        const std::optional<double> value = fortran_number(word);
        if (!value)
          fail(not_a_number(word));
        values.push_back(*value);
      }
    if (count(values) != size)
      fail(fmt::format("this record should have {}", counted(size, "number")));
    return values;
  }

  /// A number that is not whole, or is too large for an `int`, gives -1.
  std::vector<long long> read_integers(long long size) { return to_integers(read_reals(size)); }

  void read_data_set() {
    const bool is_opened = is_delimiter(lines_[next_line_]);
    ++next_line_;
    end_line_ = static_cast<int>(std::find_if(lines_.begin() + next_line_, lines_.end(), is_delimiter) -
                                 lines_.begin());
    if (!is_opened || end_line_ == count(lines_))
      fail("the file is truncated, or is no universal file, whose data sets begin and end with -1");
    // If the delimiter was doubled, the second one opens the next data set.
    if (!find_record())
      return;
    const std::string_view kind = words_of(read_line())[0];
    if (contains(node_data_sets, kind))
      read_nodes();
    else if (element_data_sets.contains(kind))
      read_elements(element_data_sets.at(kind));
    else if (group_data_sets.contains(kind))
      read_groups(group_data_sets.at(kind));
    else if (kind == coordinate_system_data_set)
      read_coordinate_systems();
    next_line_ = end_line_ + 1;
  }

  /// A node is seven numbers: its label, two coordinate systems, a colour, and x, y and z.
  void read_nodes() {
    while (find_record()) {
      const std::vector<double> node = read_reals(7);
      const bool is_new =
          raw_.nodes.try_emplace(to_integer(node[0]), std::array{node[4], node[5], node[6]}).second;
      if (!is_new)
        fail(fmt::format("node {} is defined twice", node[0]));
      systems_of_nodes_.insert(to_integer(node[1]));
    }
  }

  void read_elements(const ElementLayout& layout) {
    while (find_record()) {
      const std::vector<long long> record = read_integers(layout.n_fields);
      const long long label = record[0];
      const auto descriptor = static_cast<int>(record[layout.descriptor_field]);
      if (is_beam(descriptor))
        read_integers(layout.n_beam_fields);
      const std::vector<long long> nodes = read_integers(record.back());
      if (is_connector(descriptor)) {
        ++n_connectors_;
        element_indices_[label] = std::nullopt;
        continue;
      }
      std::optional<mesh::Element> element = from_unv(descriptor, nodes);
      if (!element)
        throw InputError(fmt::format("{}:{}: element {}, with the descriptor {} and {}, is not supported. {}",
                                     source_, next_line_, label, descriptor, counted(count(nodes), "node"),
                                     mesh::supported_kinds));
      const bool is_new = element_indices_.try_emplace(label, count(raw_.elements)).second;
      if (!is_new)
        fail(fmt::format("element {} is defined twice", label));
      element->number = label;
      raw_.elements.push_back(std::move(*element));
      materials_.push_back(static_cast<int>(record[layout.material_field()]));
    }
  }

  void read_groups(const GroupLayout& layout) {
    // The types of members.
    constexpr int node_type = 7;
    constexpr int element_type = 8;
    while (find_record()) {
      const std::vector<long long> record = read_integers(layout.n_fields);
      const std::string name(trimmed(read_line()));
      Group group{.id = static_cast<int>(record[0]), .name = name, .line = next_line_};
      const std::vector<long long> members = read_integers(layout.n_member_fields * record.back());
      for (int k = 0; k < count(members); k += layout.n_member_fields) {
        if (members[k] == node_type)
          group.nodes.push_back(members[k + 1]);
        if (members[k] == element_type)
          group.elements.push_back(members[k + 1]);
      }
      groups_.push_back(std::move(group));
    }
  }

  /// Two lines give the part's number and name. Then each system has a record with its label and type, a line
  /// with its name, and a matrix whose rows are its three axes and its origin.
  void read_coordinate_systems() {
    constexpr std::string_view cartesian_type = "0";
    const std::vector<double> identity{1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};
    next_line_ += 2;
    while (find_record()) {
      const std::vector<std::string_view> record = words_of(read_line());
      read_line();
      const bool is_identity = read_reals(count(identity)) == identity;
      const bool is_cartesian = record.size() >= 2 && record[1] == cartesian_type;
      if (!is_identity || !is_cartesian)
        local_systems_.insert(to_integer(parse_number(record[0]).value_or(NAN)));
    }
  }

  /// A group's nodes count only if it has no elements.
  void add_group(const Group& group) {
    if (group.elements.empty()) {
      append(raw_.node_sets[group.id].nodes, group.nodes);
      raw_.node_sets[group.id].name = group.name;
    }
    // Gmsh lists the elements of its groups of points, but does not write them.
    if (std::ranges::none_of(group.elements,
                             [&](long long label) { return element_indices_.contains(label); }))
      return;
    for (const long long label : group.elements) {
      const auto found = element_indices_.find(label);
      if (found == element_indices_.end())
        fail_at(group.line, fmt::format("this group holds element {}, which does not exist", label));
      if (!found->second)
        continue;
      mesh::Element& element = raw_.elements[*found->second];
      element.groups.push_back(group.id);
      const int dim = mesh::element_type(element.type)->dim;
      const std::string& first_name = raw_.group_names.try_emplace({dim, group.id}, group.name).first->second;
      if (first_name != group.name)
        fail_at(group.line, fmt::format("two groups have the number {}", group.id));
    }
  }

  const std::string& source_;
  std::vector<std::string_view> lines_;
  /// Indices into `lines_`: of the next line to read, and of the delimiter that ends its data set.
  int next_line_ = 0;
  int end_line_ = 0;
  /// By label, an index into `raw_.elements` and `materials_`. Empty for a connector.
  std::unordered_map<long long, std::optional<int>> element_indices_;
  std::vector<int> materials_;
  int n_connectors_ = 0;
  std::vector<Group> groups_;
  /// The labels of the coordinate systems that nodes name, and of those that are not the global one.
  std::set<int> systems_of_nodes_;
  std::set<int> local_systems_;
  mesh::RawMesh raw_;
};

} // namespace

mesh::RawMesh read_unv(const std::string& bytes, const std::string& source) {
  return UnvReader(bytes, source).run();
}

} // namespace pinncheck::io
