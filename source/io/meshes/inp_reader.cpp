#include "io/meshes/inp_elements.h"
#include "io/meshes/inp_keywords.h"
#include "io/meshes/inp_model.h"
#include "io/meshes/readers.h"
#include "io/meshes/words.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/limits.h"
#include "support/text.h"

#include <boost/math/special_functions/cos_pi.hpp>
#include <boost/math/special_functions/sin_pi.hpp>
#include <fmt/format.h>

namespace pinncheck::io {
namespace {

using Words = std::vector<std::string>;
using Sets = std::map<std::string, InpSet>;

constexpr long long most_members = 4 * limits::cells;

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

/// They join or remove parts of a mesh during an analysis.
constexpr std::array constraint_keywords{"embeddedelement", "equation", "modelchange", "mpc", "tie"};

/// These are exact at multiples of 90 degrees, so that a side stays on its axis.
double cos_degrees(double angle) {
  return boost::math::cos_pi(angle / 180);
}
double sin_degrees(double angle) {
  return boost::math::sin_pi(angle / 180);
}

/// The local system of *SYSTEM.
struct Frame {
  Point origin;
  std::array<Point, 3> axes{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
};

class InpReader {
public:
  explicit InpReader(const std::string& source) : source_(source) {}

  mesh::RawMesh run(std::string_view text) {
    for (const Keyword& keyword : keywords_of(text))
      read(keyword);
    if (instances_.empty() && parts_.size() == 1)
      instances_ = parts_;
    const InpScope* meshed = &model_;
    for (const auto& [key, scope] : instances_.empty() ? parts_ : instances_) {
      if (!scope.elements.empty() && !meshed->elements.empty())
        throw InputError(source_ +
                         ": more than one part or instance has elements, which is not supported. Merge "
                         "them into one, or write one flat file, without parts and assemblies.");
      if (!scope.elements.empty())
        meshed = &scope;
    }
    mesh::RawMesh raw =
        meshed == &model_ ? to_raw_mesh(model_, {}, source_) : to_raw_mesh(*meshed, model_, source_);
    for (const auto& [kind, warning] : warnings_)
      raw.warnings.push_back(warning);
    return raw;
  }

private:
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(fmt::format("{}:{}: {}", source_, line_, message));
  }

  /// Once for each `kind`.
  void warn(const std::string& kind, const std::string& message) {
    warnings_.try_emplace(kind, fmt::format("{}:{}: {}", source_, line_, message));
  }

  Words fields(const DataLine& line) {
    line_ = line.number;
    return line.fields();
  }

  /// A blank or missing field is zero.
  [[nodiscard]] double number(const Words& words, int k) const {
    if (k >= count(words) || words[k].empty())
      return 0;
    const std::optional<double> value = fortran_number(words[k]);
    if (!value || std::abs(*value) > 1e15)
      fail(fmt::format("'{:.30}' stands where a number should. Export the mesh again.", words[k]));
    return *value;
  }

  [[nodiscard]] long long label(const Words& words, int k) const { return std::llround(number(words, k)); }

  [[nodiscard]] Point point(const Words& words, int first) const {
    return {number(words, first), number(words, first + 1), number(words, first + 2)};
  }

  void read(const Keyword& keyword) {
    line_ = keyword.line;
    const std::string& name = keyword.name;
    const bool defines_mesh = contains(std::array{"node", "element", "nset", "elset", "surface"}, name);
    if (contains(unsupported_keywords, name) ||
        (defines_mesh && (keyword.has("input") || keyword.has("file"))))
      fail(fmt::format("*{} makes or moves nodes or elements, or reads another file, which is not supported. "
                       "Write one flat file that lists them all.",
                       name));
    if (contains(constraint_keywords, name))
      warn(name,
           fmt::format("*{} is not applied: cells are joined only where they share their nodes.", name));
    if (name == "part")
      open_scope(parts_, keyword, {});
    else if (name == "instance")
      open_instance(keyword);
    else if (name == "endpart" || name == "endinstance")
      close_scope();
    else if (name == "system")
      read_system(keyword);
    else if (name == "node")
      read_nodes(keyword);
    else if (name == "element")
      read_elements(keyword);
    else if (name == "nset" || name == "elset")
      read_set(keyword);
    else if (name == "surface")
      read_surface(keyword);
  }

  void open_scope(std::map<std::string, InpScope>& scopes, const Keyword& keyword, InpScope content) {
    content.name = keyword.value("name");
    const auto [entry, is_new] = scopes.try_emplace(lower_case(content.name), std::move(content));
    if (!is_new || scope_ != &model_)
      fail("this name is taken, or the last part or instance was not ended. Export the mesh again.");
    scope_ = &entry->second;
    frame_ = {};
  }

  void open_instance(const Keyword& keyword) {
    const auto part = parts_.find(lower_case(keyword.value("part")));
    if (part == parts_.end())
      fail("the part of this instance is not defined above it. Write one file that holds the whole model.");
    count_members(count(part->second.nodes) + count(part->second.elements));
    open_scope(instances_, keyword, part->second);
    placement_ = keyword.data;
  }

  /// An instance is shifted by its first data line, and then turned about the axis a-b of its second.
  void close_scope() {
    const Point shift = placement_.empty() ? Point() : point(fields(placement_[0]), 0);
    const Words turn = placement_.size() > 1 ? fields(placement_[1]) : Words{};
    const double angle = number(turn, 6);
    const Point a = point(turn, 0);
    const Point axis = unit(point(turn, 3) - a);
    for (auto& [node, coordinates] : scope_->nodes) {
      Point x = Point(coordinates[0], coordinates[1], coordinates[2]) + shift;
      if (angle != 0) {
        const Point along = dot(axis, x - a) * axis;
        const Point across = x - a - along;
        x = a + along + cos_degrees(angle) * across + sin_degrees(angle) * cross(axis, across);
      }
      coordinates = x;
    }
    placement_.clear();
    scope_ = &model_;
    frame_ = {};
  }

  /// The data are the origin a, a point b on the first axis, and a point c in the plane of the first two.
  void read_system(const Keyword& keyword) {
    frame_ = {};
    const Words first = keyword.data.empty() ? Words{} : fields(keyword.data[0]);
    frame_.origin = point(first, 0);
    if (first.size() <= 3)
      return;
    const Point along = point(first, 3) - frame_.origin;
    auto& [e1, e2, e3] = frame_.axes;
    if (keyword.data.size() > 1)
      e3 = unit(cross(along, point(fields(keyword.data[1]), 0) - frame_.origin));
    e2 = unit(cross(e3, along));
    e1 = cross(e2, e3);
  }

  /// In a cylindrical system a node is (r, theta, z). In a spherical one it is (r, theta, phi), where phi is
  /// measured from the plane z = 0.
  void read_nodes(const Keyword& keyword) {
    const std::string system = lower_case(keyword.value("system").substr(0, 1));
    if (!contains(std::array{"", "r", "c", "s"}, system))
      fail("SYSTEM must be R, C or S. Export the mesh again.");
    if (keyword.has("nset"))
      add_members(scope_->node_sets, keyword.value("nset"), {});
    for (const DataLine& line : keyword.data) {
      const Words words = fields(line);
      Point x = point(words, 1);
      if (system == "s")
        x = {x[0] * cos_degrees(x[2]), x[1], x[0] * sin_degrees(x[2])};
      if (system == "s" || system == "c")
        x = {x[0] * cos_degrees(x[1]), x[0] * sin_degrees(x[1]), x[2]};
      x = frame_.origin + x[0] * frame_.axes[0] + x[1] * frame_.axes[1] + x[2] * frame_.axes[2];
      const auto [entry, is_new] = scope_->nodes.try_emplace(label(words, 0), x);
      if (!is_new && entry->second != x)
        warn("twice",
             fmt::format("node {} is defined again, in another place. The last is taken.", entry->first));
      entry->second = x;
      if (keyword.has("nset") && !is_outside_mesh(keyword))
        add_members(scope_->node_sets, keyword.value("nset"), {entry->first});
    }
  }

  void read_elements(const Keyword& keyword) {
    const std::string type = lower_case(keyword.value("type").substr(0, 20));
    const bool is_connector = is_abaqus_connector(type);
    const auto shape = is_connector ? std::pair{0, 0} : abaqus_shape(type);
    if (!shape || keyword.has("offset") || keyword.has("solidelementnumbering"))
      fail(fmt::format("elements of type '{:.20}'{} are not supported. {}", keyword.value("type"),
                       shape ? " with an offset or another numbering" : "", mesh::supported_kinds));
    if (is_connector)
      warn("connector",
           fmt::format("elements such as {} are no cells, and are left out.", keyword.value("type")));
    if (keyword.has("elset"))
      add_members(scope_->element_sets, keyword.value("elset"), {});
    // An element's number and nodes may run over several lines.
    std::vector<long long> pending;
    for (const DataLine& line : keyword.data) {
      const Words words = fields(line);
      for (int k = 0; k < (is_connector ? 1 : count(words)); ++k)
        if (!words[k].empty())
          pending.push_back(label(words, k));
      if (count(pending) <= shape->second)
        continue;
      const std::vector<long long> nodes(pending.begin() + 1, pending.end());
      if (scope_->index.contains(pending[0]))
        warn("again",
             fmt::format("element {} is defined again. Both are kept, and sets mean the last.", pending[0]));
      scope_->index[pending[0]] = is_connector ? -1 : count(scope_->elements);
      if (!is_connector)
        scope_->elements.emplace_back(element_of(type, *shape, nodes)).number = pending[0];
      if (keyword.has("elset") && !is_outside_mesh(keyword))
        add_members(scope_->element_sets, keyword.value("elset"), {pending[0]});
      pending.clear();
    }
    if (!pending.empty())
      fail("the file is truncated: an element lacks nodes. Export the mesh again.");
  }

  [[nodiscard]] mesh::Element element_of(const std::string& type, std::pair<int, int> shape,
                                         const std::vector<long long>& nodes) const {
    // meshio gives its lines of second order this name, and lists their ends first.
    if (type == "b33h" && nodes.size() == 3)
      return {8, nodes};
    if (count(nodes) != shape.second)
      fail(fmt::format("this element has {} nodes, but its type has {}. Export the mesh again.", nodes.size(),
                       shape.second));
    return from_abaqus(shape.first, nodes);
  }

  /// Whether the plain numbers under a keyword are those of a reference point, a connector or a rigid
  /// surface, beside an instance that holds the mesh.
  [[nodiscard]] bool is_outside_mesh(const Keyword& keyword) const {
    if (keyword.has("instance"))
      return instance(keyword.value("instance")).elements.empty();
    return scope_ == &model_ && model_.elements.empty() &&
           std::any_of(instances_.begin(), instances_.end(),
                       [](const auto& entry) { return !entry.second.elements.empty(); });
  }

  [[nodiscard]] const InpScope& instance(const std::string& name) const {
    const auto found = instances_.find(lower_case(name));
    if (found == instances_.end())
      fail(fmt::format("the instance '{:.80}' is not defined above this line. Export the mesh again.", name));
    return found->second;
  }

  void count_members(long long more) {
    if ((members_ += more) > most_members)
      fail(fmt::format("the sets and instances have more than the limit of {} members.", most_members));
  }

  void add_members(Sets& sets, const std::string& name, const std::vector<long long>& members) {
    count_members(count(members));
    append(sets.try_emplace(lower_case(name), InpSet{name}).first->second.members, members);
  }

  /// Whether a number in a set is that of the mesh's node or element.
  [[nodiscard]] bool is_in_mesh(const Keyword& keyword, long long number, bool of_nodes) const {
    if (!is_outside_mesh(keyword))
      return true;
    return !keyword.has("instance") &&
           !(of_nodes ? model_.nodes.contains(number) : model_.index.contains(number));
  }

  /// What a number or a set's name stands for. Outside an instance, either may follow "INSTANCE.".
  [[nodiscard]] std::vector<long long> members(const Keyword& keyword, const std::string& word,
                                               bool of_nodes) const {
    std::vector<const InpScope*> scopes{scope_};
    std::string key = lower_case(word);
    const std::size_t dot = key.rfind('.', key.size() - 2);
    if (keyword.has("instance")) {
      scopes.insert(scopes.begin(), &instance(keyword.value("instance")));
    } else if (dot != std::string::npos && instances_.contains(key.substr(0, dot))) {
      scopes = {&instance(key.substr(0, dot))};
      key.erase(0, dot + 1);
      if (scopes[0]->elements.empty())
        return {};
      if (fortran_number(key))
        return {label({key}, 0)};
    } else if (scope_ == &model_) {
      for (const auto& entry : instances_.empty() ? parts_ : instances_)
        scopes.push_back(&entry.second);
    }
    for (const InpScope* scope : scopes)
      if (const Sets& sets = of_nodes ? scope->node_sets : scope->element_sets; sets.contains(key))
        return sets.at(key).members;
    if (!fortran_number(word))
      fail(fmt::format("'{:.80}' is no number, nor a set that is defined above. Export the mesh again.",
                       word));
    const long long number = label({word}, 0);
    return is_in_mesh(keyword, number, of_nodes) ? std::vector{number} : std::vector<long long>{};
  }

  [[nodiscard]] std::vector<long long> generated(const Keyword& keyword, const Words& words, bool of_nodes) {
    const long long first = label(words, 0);
    const long long last = words.size() > 1 ? label(words, 1) : first;
    const long long step = std::max(1LL, label(words, 2));
    if (last < first || (last - first) / step > most_members)
      fail(fmt::format("this range runs backward, or over more than the limit of {} members.", most_members));
    std::vector<long long> numbers;
    for (long long number = first; number <= last; number += step)
      if (is_in_mesh(keyword, number, of_nodes))
        numbers.push_back(number);
    return numbers;
  }

  void read_set(const Keyword& keyword) {
    const bool of_nodes = keyword.name == "nset";
    Sets& sets = of_nodes ? scope_->node_sets : scope_->element_sets;
    const std::string name = keyword.value(keyword.name);
    add_members(sets, name, {});
    if (of_nodes && keyword.has("elset"))
      add_members(sets, name, nodes_of(members(keyword, keyword.value("elset"), false)));
    for (const DataLine& line : keyword.data) {
      const Words words = fields(line);
      if (keyword.has("generate")) {
        add_members(sets, name, generated(keyword, words, of_nodes));
        continue;
      }
      for (const std::string& word : words)
        if (!word.empty())
          add_members(sets, name, members(keyword, word, of_nodes));
    }
  }

  [[nodiscard]] std::vector<long long> nodes_of(const std::vector<long long>& elements) const {
    const InpScope* meshed = scope_;
    for (const auto& entry : instances_.empty() ? parts_ : instances_)
      if (meshed->elements.empty())
        meshed = &entry.second;
    std::set<long long> nodes;
    for (const long long number : elements) {
      const auto found = meshed->index.find(number);
      if (found == meshed->index.end())
        fail(fmt::format("element {} is not defined above this line. Export the mesh again.", number));
      if (found->second >= 0)
        nodes.insert(meshed->elements[found->second].nodes.begin(),
                     meshed->elements[found->second].nodes.end());
    }
    return {nodes.begin(), nodes.end()};
  }

  void read_surface(const Keyword& keyword) {
    const std::string type = lower_case(keyword.value("type"));
    InpSurface surface{keyword.value("name")};
    if (!contains(std::array{"", "element", "node"}, type) || keyword.has("combine") || keyword.has("crop")) {
      warn(surface.name,
           fmt::format("the surface '{}' is not listed by elements or nodes, so it is no part of "
                       "the boundary here.",
                       surface.name));
      return;
    }
    for (const DataLine& line : keyword.data) {
      const Words words = fields(line);
      const std::vector<long long> numbers = members(keyword, words[0], type == "node");
      count_members(count(numbers));
      for (const long long number : numbers) {
        if (type == "node")
          surface.nodes.push_back(number);
        else
          surface.faces.push_back({number, words.size() > 1 ? lower_case(words[1].substr(0, 30)) : ""});
      }
    }
    scope_->surfaces.push_back(surface);
  }

  const std::string& source_;
  int line_ = 0;
  long long members_ = 0;
  /// By name, in lower case.
  std::map<std::string, InpScope> parts_;
  std::map<std::string, InpScope> instances_;
  /// All outside them: a flat file's mesh, or the sets of an assembly.
  InpScope model_;
  InpScope* scope_ = &model_;
  std::vector<DataLine> placement_;
  Frame frame_;
  std::map<std::string, std::string> warnings_;
};

} // namespace

mesh::RawMesh read_inp(const std::string& bytes, const std::string& source) {
  return InpReader(source).run(bytes);
}

} // namespace pinncheck::io
