#include "io/meshes/readers.h"
#include "io/meshes/words.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

#include <unordered_map>

namespace pinncheck::io {
namespace {

/// Rods, beams and pipes, whose nodes follow a record of their orientation and cross sections.
bool is_beam(int descriptor) {
  return descriptor >= 11 && descriptor <= 32;
}

/// Rigid links, springs, dampers, gaps and masses, which fill no space.
bool is_connector(int descriptor) {
  return descriptor >= 121 && descriptor <= 161;
}

/// The format lists the nodes of a face of second order round its rim, and those of a solid layer by layer.
/// An unknown kind gets a negative type.
mesh::Element unv_element(int descriptor, const std::vector<long long>& nodes) {
  enum Shape { line, face, tetrahedron, brick, other };
  // Gmsh's type, and where each of its nodes stands in the file's list if that differs.
  static const std::map<std::pair<Shape, int>, std::pair<int, std::vector<int>>> types{
      {{line, 2}, {1, {}}},
      {{line, 3}, {8, {0, 2, 1}}},
      {{face, 3}, {2, {}}},
      {{face, 4}, {3, {}}},
      {{face, 6}, {9, {0, 2, 4, 1, 3, 5}}},
      {{face, 8}, {16, {0, 2, 4, 6, 1, 3, 5, 7}}},
      {{tetrahedron, 4}, {4, {}}},
      {{tetrahedron, 10}, {11, {0, 2, 4, 9, 1, 3, 5, 6, 8, 7}}},
      {{brick, 8}, {5, {}}},
      {{brick, 20}, {17, {0, 2, 4, 6, 12, 14, 16, 18, 1, 7, 8, 3, 9, 5, 10, 11, 13, 19, 15, 17}}}};
  // The format has no elements with a centre. Gmsh writes them as linear ones in its own order, and Salome as
  // parabolic ones with a node more.
  if (descriptor == 94 && nodes.size() == 9)
    return {10, nodes};
  if (descriptor == 115 && nodes.size() == 27)
    return {12, nodes};
  if ((descriptor == 45 || descriptor == 95) && nodes.size() == 9)
    return mesh::reordered({10, nodes}, {0, 2, 4, 6, 1, 3, 5, 7, 8});
  Shape shape = other;
  if (is_beam(descriptor) || descriptor == 171 || descriptor == 172)
    shape = line;
  else if (descriptor >= 41 && descriptor <= 96)
    shape = face;
  else if (descriptor == 111 || descriptor == 118)
    shape = tetrahedron;
  else if (contains(std::array{104, 105, 115, 116}, descriptor))
    shape = brick;
  const auto found = types.find({shape, count(nodes)});
  if (found == types.end())
    return {-1, nodes};
  return mesh::reordered({found->second.first, nodes}, found->second.second);
}

struct Group {
  int id = 0;
  std::string name;
  int line = 0;
  std::vector<long long> nodes = {};
  std::vector<long long> elements = {};
};

class UnvReader {
public:
  UnvReader(std::string_view text, const std::string& source) : source_(source), lines_(lines_of(text)) {}

  mesh::RawMesh run() {
    while (next_ < count(lines_)) {
      if (trimmed(lines_[next_]).empty())
        ++next_;
      else
        read_data_set();
    }
    for (const Group& group : groups_)
      add_group(group);
    // Without groups, the material is all that tells elements apart.
    for (int k = 0; k < count(raw_.elements) && groups_.empty(); ++k)
      if (materials_[k] > 0)
        raw_.elements[k].groups = {materials_[k]};
    if (connectors_ > 0)
      warn(fmt::format("its springs, masses and rigid links ({}) are no cells, and are left out",
                       connectors_));
    if (std::any_of(node_systems_.begin(), node_systems_.end(),
                    [&](int id) { return local_systems_.contains(id); }))
      warn("some nodes name a local coordinate system. Their coordinates are taken as global and Cartesian, "
           "as the format prescribes");
    return std::move(raw_);
  }

private:
  [[noreturn]] void fail(const std::string& what) const {
    throw InputError(fmt::format("{}:{}: {}. Export the mesh again.", source_, next_, what));
  }

  void warn(const std::string& what) { raw_.warnings.push_back(fmt::format("{}: {}.", source_, what)); }

  /// A -1 among the data stands in a field of ten columns, and the delimiter in one of six.
  [[nodiscard]] bool is_delimiter(int index) const {
    return trimmed(lines_[index]) == "-1" && lines_[index].find('-') < 8;
  }

  std::string_view line() {
    if (next_ >= end_)
      fail("this data set ends in the middle of a record");
    return lines_[next_++];
  }

  /// Whether the data set has another record.
  bool has_more() {
    while (next_ < end_ && trimmed(lines_[next_]).empty())
      ++next_;
    return next_ < end_;
  }

  /// A record that starts on a new line, and runs over as many as it needs.
  std::vector<double> reals(long long size) {
    std::vector<double> values;
    while (count(values) < size)
      for (const std::string_view word : words_of(line())) {
        const std::optional<double> value = fortran_number(word);
        if (!value)
          fail(fmt::format("'{}' stands where a number should", word.substr(0, 30)));
        values.push_back(*value);
      }
    if (count(values) != size)
      fail(fmt::format("this record should have {}", counted(size, "number")));
    return values;
  }

  std::vector<int> integers(long long size) {
    std::vector<int> values;
    for (const double value : reals(size))
      values.push_back(static_cast<int>(whole(value)));
    return values;
  }

  void read_data_set() {
    const bool is_opened = is_delimiter(next_);
    end_ = ++next_;
    while (end_ < count(lines_) && !is_delimiter(end_))
      ++end_;
    if (!is_opened || end_ == count(lines_))
      fail("the file is truncated, or is no universal file, whose data sets begin and end with -1");
    // A doubled delimiter opens the next data set.
    if (!has_more())
      return;
    const std::string_view kind = words_of(line())[0];
    if (kind == "2411" || kind == "781" || kind == "15")
      read_nodes();
    else if (kind == "2412" || kind == "780" || kind == "71")
      read_elements(kind);
    else if (contains(std::array{"2435", "2452", "2467", "2477"}, kind))
      read_groups(8, 4);
    else if (contains(std::array{"2417", "2429", "2430", "2432"}, kind))
      read_groups(8, 2);
    else if (kind == "752")
      read_groups(6, 2);
    else if (kind == "2420")
      read_coordinate_systems();
    next_ = end_ + 1;
  }

  /// A node is its label, two coordinate systems, a colour, and three coordinates.
  void read_nodes() {
    while (has_more()) {
      const std::vector<double> node = reals(7);
      if (!raw_.nodes.try_emplace(whole(node[0]), std::array{node[4], node[5], node[6]}).second)
        fail(fmt::format("node {} is defined twice", node[0]));
      node_systems_.insert(static_cast<int>(whole(node[1])));
    }
  }

  void read_elements(std::string_view kind) {
    // The first record starts with the label, and ends with the material, a colour and the number of nodes.
    const int fields = kind == "2412" ? 6 : kind == "71" ? 7 : 8;
    while (has_more()) {
      const std::vector<int> record = integers(fields);
      const int descriptor = record[kind == "71" ? 2 : 1];
      if (is_beam(descriptor) && kind != "71")
        integers(kind == "2412" ? 3 : 5);
      const std::vector<int> nodes = integers(record.back());
      if (is_connector(descriptor)) {
        ++connectors_;
        index_[record[0]] = -1;
        continue;
      }
      mesh::Element element = unv_element(descriptor, {nodes.begin(), nodes.end()});
      element.number = record[0];
      if (element.type < 0)
        throw InputError(fmt::format("{}:{}: element {}, with the descriptor {} and {}, is not supported. {}",
                                     source_, next_, element.number, descriptor,
                                     counted(count(nodes), "node"), mesh::supported_kinds));
      if (!index_.try_emplace(element.number, count(raw_.elements)).second)
        fail(fmt::format("element {} is defined twice", element.number));
      raw_.elements.push_back(element);
      materials_.push_back(record[fields - 3]);
    }
  }

  /// A group's first record ends with its number of members. Each of those starts with a type and a label.
  void read_groups(int fields, int member_fields) {
    constexpr int node_code = 7;
    constexpr int element_code = 8;
    while (has_more()) {
      const std::vector<int> record = integers(fields);
      Group group{record[0], std::string(trimmed(line())), next_};
      const std::vector<int> members = integers(static_cast<long long>(member_fields) * record.back());
      for (int k = 0; k < count(members); k += member_fields) {
        if (members[k] == node_code)
          group.nodes.push_back(members[k + 1]);
        if (members[k] == element_code)
          group.elements.push_back(members[k + 1]);
      }
      groups_.push_back(group);
    }
  }

  /// After the part's number and name, each system is a label and a type, a name, and a matrix of 4 by 3.
  void read_coordinate_systems() {
    next_ += 2;
    while (has_more()) {
      const std::vector<std::string_view> record = words_of(line());
      line();
      const bool is_global = reals(12) == std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};
      if (!is_global || record.size() < 2 || record[1] != "0")
        local_systems_.insert(static_cast<int>(whole(parse_number(record[0]).value_or(-1))));
    }
  }

  void name_group(const Group& group, int dim) {
    if (raw_.group_names.try_emplace({dim, group.id}, group.name).first->second != group.name)
      fail(fmt::format("two groups have the number {}", group.id));
  }

  void add_group(const Group& group) {
    next_ = group.line;
    if (group.elements.empty()) {
      append(raw_.node_sets[group.id].nodes, group.nodes);
      raw_.node_sets[group.id].name = group.name;
    }
    // Gmsh lists the elements of its groups of points, but does not write them.
    if (std::none_of(group.elements.begin(), group.elements.end(),
                     [&](long long k) { return index_.contains(k); }))
      return;
    for (const long long number : group.elements) {
      const auto found = index_.find(number);
      if (found == index_.end())
        fail(fmt::format("this group holds element {}, which does not exist", number));
      if (found->second < 0)
        continue;
      mesh::Element& element = raw_.elements[found->second];
      element.groups.push_back(group.id);
      name_group(group, mesh::element_type(element.type)->dim);
    }
  }

  const std::string& source_;
  std::vector<std::string_view> lines_;
  /// The indices of the next line, and of the delimiter that ends its data set.
  int next_ = 0;
  int end_ = 0;
  /// By label, an element's place in `raw_`; -1 for a connector.
  std::unordered_map<long long, int> index_;
  std::vector<int> materials_;
  int connectors_ = 0;
  std::vector<Group> groups_;
  std::set<int> node_systems_;
  std::set<int> local_systems_;
  mesh::RawMesh raw_;
};

} // namespace

mesh::RawMesh read_unv(const std::string& bytes, const std::string& source) {
  return UnvReader(bytes, source).run();
}

} // namespace pinncheck::io
