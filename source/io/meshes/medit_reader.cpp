#include "io/meshes/readers.h"
#include "io/meshes/words.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

#include <bit>
#include <regex>

namespace pinncheck::io {
namespace {

/// A keyword, and all the numbers up to the next one.
struct Section {
  std::string keyword;
  int line = 0;
  std::vector<double> numbers = {};
};

/// Gmsh's type of each kind of element, by keyword and number of nodes. Gmsh itself writes some elements of
/// second order under the keywords of the first.
const std::map<std::pair<std::string, int>, int> gmsh_types{{{"edges", 2}, 1},
                                                            {{"edges", 3}, 8},
                                                            {{"edgesp2", 3}, 8},
                                                            {{"triangles", 3}, 2},
                                                            {{"triangles", 6}, 9},
                                                            {{"trianglesp2", 6}, 9},
                                                            {{"quadrilaterals", 4}, 3},
                                                            {{"quadrilaterals", 8}, 16},
                                                            {{"quadrilaterals", 9}, 10},
                                                            {{"quadrangles", 4}, 3},
                                                            {{"quadrilateralsq2", 9}, 10},
                                                            {{"tetrahedra", 4}, 4},
                                                            {{"tetrahedra", 10}, 11},
                                                            {{"tetrahedrap2", 10}, 11},
                                                            {{"hexahedra", 8}, 5},
                                                            {{"hexahedra", 20}, 17},
                                                            {{"hexahedra", 27}, 12},
                                                            {{"hexahedraq2", 27}, 12}};

bool lists_elements(const std::string& keyword) {
  static const std::regex kinds("(edges|triangles|quadrilaterals|quadrangles|tetra.*edra|hexa.*edra|prisms|"
                                "pentahedra|pyramids|polygons|"
                                "polyhedra)([pq][0-9])?");
  return std::regex_match(keyword, kinds);
}

/// Keywords for remeshers and viewers, which leave the cells and their references as they are.
bool is_annotation(const std::string& keyword) {
  static const std::regex kinds(
      "meshversionformatted|identifier|geometry|corners|ridges|required.*|normal.*|tangent.*|.*ongeom.*|"
      "angleofcornerbound|boundingbox|subdomainfrom.*|.?solat.*|iterations.*|time.*|comments|.*ordering");
  return std::regex_match(keyword, kinds);
}

class MeditReader {
public:
  explicit MeditReader(const std::string& source) : source_(source) {}

  mesh::RawMesh run(std::string_view text) {
    split(text);
    for (const Section& section : sections_)
      if (section.keyword == "vertices")
        add_vertices(section);
    for (const Section& section : sections_) {
      if (lists_elements(section.keyword))
        add_elements(section);
      else if (section.keyword != "vertices" && section.keyword != "dimension" &&
               !is_annotation(section.keyword))
        raw_.warnings.push_back(fmt::format("{}:{}: the section '{}' is not known, and is passed over.",
                                            source_, section.line, section.keyword));
    }
    return std::move(raw_);
  }

private:
  [[noreturn]] void fail(int line, const std::string& what) const {
    throw InputError(fmt::format("{}:{}: {}. Export the mesh again.", source_, line, what));
  }

  void split(std::string_view text) {
    constexpr std::size_t longest_keyword = 50;
    int number = 0;
    for (const std::string_view line : lines_of(text)) {
      ++number;
      // What follows a quote is the text of a section such as Identifier.
      for (const std::string_view word : words_of(line.substr(0, line.find_first_of("#\"")))) {
        const std::string keyword = lower_case(word.substr(0, longest_keyword));
        if (sections_.empty() && keyword != "meshversionformatted")
          continue;
        if (keyword == "end")
          return;
        if (const std::optional<double> value = fortran_number(word))
          sections_.back().numbers.push_back(*value);
        else if (keyword[0] >= 'a' && keyword[0] <= 'z' && keyword != "nan" && keyword != "inf")
          sections_.push_back({keyword, number});
        else
          fail(number, fmt::format("'{}' stands where a number should", keyword));
      }
    }
    throw InputError(source_ + ": the file is truncated, or is no Medit mesh, which runs from "
                               "MeshVersionFormatted to End. Export it again.");
  }

  [[nodiscard]] const Section* find(const std::string& keyword) const {
    const auto found = std::find_if(sections_.begin(), sections_.end(),
                                    [&](const Section& section) { return section.keyword == keyword; });
    return found == sections_.end() ? nullptr : &*found;
  }

  /// A section gives its number of rows, and then the rows. This is their width, or 0 if there are none.
  [[nodiscard]] int width_of(const Section& section) const {
    const int size = count(section.numbers) - 1;
    const long long rows = size < 0 ? -1 : whole(section.numbers[0]);
    if (rows < 0 || rows > size || (rows == 0 ? size : size % rows) != 0)
      fail(section.line, fmt::format("the section '{}' does not have the number of rows that it announces",
                                     section.keyword));
    return rows == 0 ? 0 : static_cast<int>(size / rows);
  }

  void add_vertices(const Section& section) {
    const Section* dimension = find("dimension");
    const int width = width_of(section);
    const bool is_stated = dimension != nullptr && !dimension->numbers.empty();
    // A row ends in a reference. Some writers add z to a mesh of dimension 2.
    const long long axes = width == 4 || !is_stated ? 3 : whole(dimension->numbers[0]);
    if (axes < 1 || axes > 3 || width < axes || width > axes + 1 || !raw_.nodes.empty())
      fail(section.line, "the vertices are missing, are listed twice, or do not fit the Dimension");
    for (int first = 1; first < count(section.numbers); first += width)
      std::copy_n(&section.numbers[first], axes, raw_.nodes[1 + (first - 1) / width].begin());
  }

  /// From a table such as TrianglesP2Ordering, whose rows place each node on the reference cell in halves:
  /// by barycentric coordinates for a simplex, by Cartesian ones otherwise.
  [[nodiscard]] std::vector<int> stated_order(const Section& table, const mesh::ElementType& type) const {
    const int width = width_of(table);
    const bool is_barycentric = width == type.dim + 1 && type.corners == width;
    if ((!is_barycentric && width != type.dim) || whole(table.numbers[0]) != count(type.nodes))
      fail(table.line, "this ordering does not fit its elements");
    std::vector<mesh::Corners> places;
    for (int first = 1; first < count(table.numbers); first += width) {
      mesh::Corners corners = 0;
      for (int corner = 0; corner < type.corners; ++corner) {
        bool has_weight = !is_barycentric || table.numbers[first + corner] > 0;
        for (int axis = 0; axis < type.dim && !is_barycentric; ++axis)
          has_weight = has_weight && table.numbers[first + axis] != 2 - 2 * ((corner >> axis) & 1);
        corners |= has_weight ? 1U << corner : 0U;
      }
      places.push_back(corners);
    }
    std::vector<int> order;
    for (const mesh::Corners corners : type.nodes) {
      if (!contains(places, corners))
        fail(table.line, "this ordering leaves out a node");
      order.push_back(static_cast<int>(std::find(places.begin(), places.end(), corners) - places.begin()));
    }
    return order;
  }

  /// Writers differ on the order of a hexahedron's middle nodes. Each is put where it lies nearest.
  void sort_middle_nodes(mesh::Element& element, int line) const {
    const mesh::ElementType& type = *mesh::element_type(element.type);
    std::vector<Point> points;
    for (const long long node : element.nodes) {
      const auto found = raw_.nodes.find(node);
      if (found == raw_.nodes.end())
        fail(line, fmt::format("an element uses vertex {}, which does not exist", node));
      points.emplace_back(found->second[0], found->second[1], found->second[2]);
    }
    std::vector<long long> sorted(element.nodes.begin(), element.nodes.begin() + type.corners);
    for (int k = type.corners; k < count(type.nodes); ++k) {
      Point middle;
      for (int corner = 0; corner < type.corners; ++corner)
        if ((type.nodes[k] & type.nodes[corner]) != 0)
          middle = middle + (1.0 / std::popcount(type.nodes[k])) * points[corner];
      const auto nearest =
          std::min_element(points.begin(), points.end(), [&](const Point& a, const Point& b) {
            return length(a - middle) < length(b - middle);
          });
      if (contains(sorted, element.nodes[nearest - points.begin()]))
        fail(line,
             "the order of the nodes of these curved elements is not clear without HexahedraQ2Ordering");
      sorted.push_back(element.nodes[nearest - points.begin()]);
    }
    element.nodes = sorted;
  }

  void add_elements(const Section& section) {
    const int width = width_of(section);
    if (width == 0)
      return;
    const auto type = gmsh_types.find({section.keyword, width - 1});
    if (type == gmsh_types.end())
      throw InputError(fmt::format(
          "{}:{}: the elements under '{}', with {} and a reference, are not supported. {}", source_,
          section.line, section.keyword, counted(width - 1, "node"), mesh::supported_kinds));
    const Section* table = find(section.keyword + "ordering");
    std::vector<int> order;
    if (table != nullptr)
      order = stated_order(*table, *mesh::element_type(type->second));
    else if (section.keyword.starts_with("tetrahedra"))
      order = {0, 1, 2, 3, 4, 5, 6, 7, 9, 8};
    for (auto row = section.numbers.begin() + 1; row != section.numbers.end(); row += width) {
      std::vector<long long> nodes;
      std::transform(row, row + width - 1, std::back_inserter(nodes), whole);
      mesh::Element element = mesh::reordered({type->second, nodes}, order);
      element.number = 1 + (row - section.numbers.begin()) / width;
      if (table == nullptr && section.keyword == "hexahedraq2")
        sort_middle_nodes(element, section.line);
      if (const long long reference = whole(std::abs(row[width - 1])); reference > 0)
        element.groups = {static_cast<int>(reference)};
      raw_.elements.push_back(element);
    }
  }

  const std::string& source_;
  std::vector<Section> sections_;
  mesh::RawMesh raw_;
};

} // namespace

mesh::RawMesh read_medit(const std::string& bytes, const std::string& source) {
  return MeditReader(source).run(bytes);
}

} // namespace pinncheck::io
