#include "mesh/element_types.h"
#include "mesh_files/readers.h"
#include "mesh_files/vtk_grid.h"
#include "support/errors.h"
#include "support/limits.h"
#include "support/text.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include <regex>
#include <sstream>

namespace pinncheck {
namespace {

using Words = std::vector<std::string>;

/// VTK's type and the number of nodes for one of Abaqus's; both formats order nodes alike, but for lines.
std::pair<int, int> vtk_type_of(const std::string& name) {
  std::smatch match;
  if (std::regex_match(name, match, std::regex("b[23]([12])[a-z]*")))
    return match[1] == "1" ? std::pair{3, 2} : std::pair{21, 3};
  if (!std::regex_match(name, match, std::regex(".*[a-z]([0-9]{1,2})[a-z]*")))
    return {0, 0};
  const int nodes = std::stoi(match[1]);
  const int dim = name.find("c3d") != std::string::npos                       ? 3
                  : std::regex_search(name, std::regex("^(t[23]d|dc1d|r2d)")) ? 1
                                                                              : 2;
  static const std::map<std::pair<int, int>, int> types{
      {{1, 2}, 3},  {{1, 3}, 21}, {{2, 3}, 5},  {{2, 4}, 9},   {{2, 6}, 22}, {{2, 8}, 23},
      {{2, 9}, 28}, {{3, 4}, 10}, {{3, 8}, 12}, {{3, 10}, 24}, {{3, 20}, 25}};
  const auto found = types.find({dim, nodes});
  return {found == types.end() ? 0 : found->second, nodes};
}

/// The face S1, S2, ... of an element, as an element of its own. It has no nodes if there is no such face.
Element side_of(const Element& element, int side) {
  static const std::map<std::pair<int, int>, std::vector<std::vector<int>>> sides{
      {{2, 3}, {{0, 1}, {1, 2}, {2, 0}}},
      {{2, 4}, {{0, 1}, {1, 2}, {2, 3}, {3, 0}}},
      {{3, 4}, {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}}},
      {{3, 8}, {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}}}};
  const ElementType& type = *element_type(element.type);
  const auto found = sides.find({type.dim, type.corners});
  Element face{.number = element.number};
  if (found != sides.end() && side >= 1 && side <= count(found->second))
    for (const int corner : found->second[side - 1])
      face.nodes.push_back(element.nodes[corner]);
  face.type = count(face.nodes) - 1;
  return face;
}

class InpReader {
public:
  explicit InpReader(const std::string& source) : source_(source) {}

  RawMesh run(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      ++line_;
      Words words;
      boost::split(words, line, [](char c) { return c == ','; });
      for (std::string& word : words)
        word = std::string(trimmed(word));
      std::erase(words, "");
      if (words.empty() || words[0].starts_with("**"))
        continue;
      if (words[0].starts_with('*'))
        keyword(words);
      else
        data(words);
    }
    keyword({"*end"});
    for (const auto& [name, numbers] : element_sets_)
      for (const long long number : numbers)
        element(number).groups.push_back(group(name));
    for (const auto& [name, numbers] : node_sets_)
      if (!element_sets_.contains(name))
        raw_.node_sets[group(name)] = numbers;
    return raw_;
  }

private:
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(fmt::format("{}:{}: {}", source_, line_, message));
  }

  [[nodiscard]] double number(const std::string& word) const {
    const auto value = parse_number(boost::ireplace_first_copy(word, "d", "e"));
    if (!value || std::abs(*value) > 1e15)
      fail(fmt::format("'{}' stands where a number should. Export the mesh again.", word.substr(0, 30)));
    return *value;
  }

  Element& element(long long number) {
    const auto found = element_index_.find(number);
    if (found == element_index_.end())
      fail(fmt::format("a set holds element {}, which does not exist. Export the mesh again.", number));
    return raw_.elements[found->second];
  }

  int group(const std::string& name) {
    const int id = ids_.try_emplace(name, count(ids_) + 1).first->second;
    for (int dim = 0; dim <= 3; ++dim)
      raw_.group_names[{dim, id}] = name;
    return id;
  }

  void keyword(const Words& words) {
    if (!pending_.empty())
      fail("the file is truncated: an element lacks nodes. Export the mesh again.");
    keyword_ = lower_case(words[0]);
    options_.clear();
    for (const std::string& word : words) {
      const auto sign = std::min(word.find('='), word.size());
      options_[lower_case(trimmed(word.substr(0, sign)))] =
          boost::trim_copy_if(word.substr(std::min(sign + 1, word.size())), boost::is_any_of(" \""));
    }
    instances_ += keyword_ == "*instance" ? 1 : 0;
    parts_ += keyword_ == "*part" ? 1 : 0;
    if (instances_ > 1 || parts_ > 1 || options_.contains("input") ||
        contains(std::array{"*ngen", "*elgen", "*nfill", "*ncopy", "*system"}, keyword_))
      fail(fmt::format("{} is not supported here. Write one flat file, without parts and assemblies.",
                       words[0]));
    if (keyword_ == "*element" &&
        (type_ = vtk_type_of(lower_case(options_["type"].substr(0, 20)))).first == 0)
      fail(fmt::format("elements of type '{}' are not supported. Mesh with lines, triangles, quadrilaterals, "
                       "tetrahedra or hexahedra.",
                       options_["type"]));
  }

  void add_element() {
    std::vector<long long> nodes(pending_.begin() + 1, pending_.end());
    if (count(nodes) != type_.second)
      fail(fmt::format("this element has {} nodes, but its type has {}. Export the mesh again.", nodes.size(),
                       type_.second));
    if (type_.first == 21)
      std::swap(nodes[1], nodes[2]);
    element_index_[pending_[0]] = count(raw_.elements);
    raw_.elements.emplace_back(from_vtk(type_.first, nodes)).number = pending_[0];
    if (options_.contains("elset"))
      element_sets_[options_["elset"]].push_back(pending_[0]);
    pending_.clear();
  }

  /// A number, or the members of the set that `word` names.
  [[nodiscard]] std::vector<long long>
  members(const std::string& word, const std::map<std::string, std::vector<long long>>& sets) const {
    const auto found = sets.find(word);
    return found != sets.end() ? found->second : std::vector{std::llround(number(word))};
  }

  void add_to_set(const Words& words, std::map<std::string, std::vector<long long>>& sets,
                  const std::string& name) {
    std::vector<long long> added;
    if (options_.contains("generate") && words.size() >= 2) {
      const long long step = words.size() > 2 ? std::max(1LL, std::llround(number(words[2]))) : 1;
      for (long long k = std::llround(number(words[0])), last = std::llround(number(words[1]));
           k <= last && count(added) <= 4 * limits::cells; k += step)
        added.push_back(k);
    }
    for (int k = 0; k < count(words) && !options_.contains("generate") && count(added) <= 4 * limits::cells;
         ++k)
      append(added, members(words[k], sets));
    if ((members_ += count(added)) > 4 * limits::cells)
      fail(fmt::format("the sets have more than the limit of {} members.", 4 * limits::cells));
    append(sets[name], added);
  }

  void add_surface(const Words& words) {
    for (const long long number : members(words[0], element_sets_)) {
      Element face = side_of(element(number), words[1].size() == 2 ? words[1][1] - '0' : 0);
      face.groups = {group(options_["name"])};
      if (!face.nodes.empty())
        raw_.elements.push_back(face);
    }
  }

  void data(const Words& words) {
    if (keyword_ == "*node") {
      std::array<double, 3>& node = raw_.nodes[std::llround(number(words[0]))];
      for (int k = 1; k < std::min(count(words), 4); ++k)
        node[k - 1] = number(words[k]);
    } else if (keyword_ == "*element") {
      for (const std::string& word : words)
        pending_.push_back(std::llround(number(word)));
      if (count(pending_) > type_.second)
        add_element();
    } else if (keyword_ == "*elset" || keyword_ == "*nset") {
      add_to_set(words, keyword_ == "*elset" ? element_sets_ : node_sets_, options_[keyword_.substr(1)]);
    } else if (keyword_ == "*surface" && words.size() == 2 && lower_case(options_["type"]) != "node") {
      add_surface(words);
    } else if (keyword_ == "*instance") {
      fail("an instance that is moved or turned is not supported. Write one flat file, without parts and "
           "assemblies.");
    }
  }

  const std::string& source_;
  int line_ = 0;
  int instances_ = 0;
  int parts_ = 0;
  long long members_ = 0;
  std::string keyword_;
  std::map<std::string, std::string> options_;
  std::pair<int, int> type_;
  /// An element's number and nodes, which may run over several lines.
  std::vector<long long> pending_;
  std::map<long long, int> element_index_;
  std::map<std::string, std::vector<long long>> element_sets_;
  std::map<std::string, std::vector<long long>> node_sets_;
  std::map<std::string, int> ids_;
  RawMesh raw_;
};

} // namespace

RawMesh read_inp(const std::string& bytes, const std::string& source) {
  return InpReader(source).run(bytes);
}

} // namespace pinncheck
