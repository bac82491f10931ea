// A Medit file is a list of sections. Most are a keyword, a number of rows, and those rows; line breaks mean
// nothing. The row of a vertex or an element ends in its reference number. Vertices are numbered from 1.

#include "io/meshes/element_codes.h"
#include "io/meshes/readers.h"
#include "io/meshes/words.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <bit>
#include <regex>

namespace pinncheck::io {
namespace {

/// A keyword in lower case, and all the numbers up to the next one.
struct Section {
  std::string keyword;
  int line = 0;
  std::vector<double> numbers = {};
};

using Row = std::span<const double>;

/// Longer than any keyword of the format. A word is cut to this, since std::regex recurses on each character.
constexpr std::size_t max_keyword_length = 50;

const ElementConversion tetrahedron_10{gmsh_code::tetrahedron_10, {0, 1, 2, 3, 4, 5, 6, 7, 9, 8}};

/// By keyword and number of nodes. Gmsh writes some elements of second order under the keywords of the first.
const std::map<std::pair<std::string, int>, ElementConversion> conversions{
    {{"edges", 2}, {gmsh_code::line}},
    {{"edges", 3}, {gmsh_code::line_3}},
    {{"edgesp2", 3}, {gmsh_code::line_3}},
    {{"triangles", 3}, {gmsh_code::triangle}},
    {{"triangles", 6}, {gmsh_code::triangle_6}},
    {{"trianglesp2", 6}, {gmsh_code::triangle_6}},
    {{"quadrilaterals", 4}, {gmsh_code::quadrilateral}},
    {{"quadrilaterals", 8}, {gmsh_code::quadrilateral_8}},
    {{"quadrilaterals", 9}, {gmsh_code::quadrilateral_9}},
    {{"quadrangles", 4}, {gmsh_code::quadrilateral}},
    {{"quadrilateralsq2", 9}, {gmsh_code::quadrilateral_9}},
    {{"tetrahedra", 4}, {gmsh_code::tetrahedron}},
    {{"tetrahedra", 10}, tetrahedron_10},
    {{"tetrahedrap2", 10}, tetrahedron_10},
    {{"hexahedra", 8}, {gmsh_code::hexahedron}},
    {{"hexahedra", 20}, {gmsh_code::hexahedron_20}},
    {{"hexahedra", 27}, {gmsh_code::hexahedron_27}},
    {{"hexahedraq2", 27}, {gmsh_code::hexahedron_27}}};

/// Unsupported kinds count too: they must be refused, or the mesh would have a hole.
bool lists_elements(const std::string& keyword) {
  static const std::regex keywords(
      "(edges|triangles|quadrilaterals|quadrangles|tetra.*edra|hexa.*edra|prisms|"
      "pentahedra|pyramids|polygons|polyhedra)([pq][0-9])?");
  return std::regex_match(keyword, keywords);
}

/// Sections for remeshers and viewers, which leave the cells and their references as they are.
bool is_annotation(const std::string& keyword) {
  static const std::regex keywords(
      "meshversionformatted|identifier|geometry|corners|ridges|required.*|normal.*|tangent.*|.*ongeom.*|"
      "angleofcornerbound|boundingbox|subdomainfrom.*|.?solat.*|iterations.*|time.*|comments|.*ordering");
  return std::regex_match(keyword, keywords);
}

/// The corners that a node is the middle of, from its row in a table such as TrianglesP2Ordering. The row is
/// twice its coordinates on the reference cell: barycentric ones, of which there is one more than axes, or
/// Cartesian.
mesh::Corners corners_of_node(Row coordinates, const mesh::ElementType& type) {
  const auto has_corner = [&](int corner) {
    if (count(coordinates) > type.dim)
      return coordinates[corner] > 0;
    for (int axis = 0; axis < type.dim; ++axis) {
      const int opposite_end = ((corner >> axis) & 1) == 0 ? 2 : 0;
      if (coordinates[axis] == opposite_end)
        return false;
    }
    return true;
  };
  mesh::Corners corners = 0;
  for (int corner = 0; corner < type.corners; ++corner)
    if (has_corner(corner))
      corners |= 1U << corner;
  return corners;
}

class MeditReader {
public:
  explicit MeditReader(const std::string& source) : source_(source) {}

  mesh::RawMesh run(std::string_view text) {
    split_into_sections(text);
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

  void split_into_sections(std::string_view text) {
    int line_number = 0;
    for (const std::string_view line : lines_of(text)) {
      ++line_number;
      // '#' starts a comment, and a quote the text of a section such as Identifier.
      for (const std::string_view word : words_of(line.substr(0, line.find_first_of("#\"")))) {
        const std::string keyword = lower_case(word.substr(0, max_keyword_length));
        if (sections_.empty() && keyword != "meshversionformatted")
          continue;
        if (keyword == "end")
          return;
        if (const std::optional<double> value = fortran_number(word))
          sections_.back().numbers.push_back(*value);
        else if (keyword[0] >= 'a' && keyword[0] <= 'z' && keyword != "nan" && keyword != "inf")
          sections_.push_back({.keyword = keyword, .line = line_number});
        else
          fail(line_number, not_a_number(keyword));
      }
    }
    throw InputError(source_ + ": the file is truncated, or is no Medit mesh, which runs from "
                               "MeshVersionFormatted to End. Export it again.");
  }

  /// Null if there is none.
  [[nodiscard]] const Section* find_section(const std::string& keyword) const {
    const auto found = std::ranges::find(sections_, keyword, &Section::keyword);
    return found == sections_.end() ? nullptr : &*found;
  }

  /// They all have the same length, which is at least 1.
  [[nodiscard]] std::vector<Row> rows_of(const Section& section) const {
    const int n_values = count(section.numbers) - 1;
    const int n_rows = section.numbers.empty() ? -1 : to_integer(section.numbers[0]);
    if (n_rows == 0 && n_values == 0)
      return {};
    if (n_rows <= 0 || n_rows > n_values || n_values % n_rows != 0)
      fail(section.line, fmt::format("the section '{}' does not have the number of rows that it announces",
                                     section.keyword));
    const int width = n_values / n_rows;
    std::vector<Row> rows;
    for (int row = 0; row < n_rows; ++row)
      rows.push_back(Row(section.numbers).subspan(1 + row * width, width));
    return rows;
  }

  void add_vertices(const Section& section) {
    const std::vector<Row> rows = rows_of(section);
    const int width = rows.empty() ? 0 : count(rows[0]);
    const Section* dimension = find_section("dimension");
    const bool is_dimension_stated = dimension != nullptr && !dimension->numbers.empty();
    // Some writers give x, y, z and a reference in a mesh of dimension 2.
    const int n_axes = width == 4 || !is_dimension_stated ? 3 : to_integer(dimension->numbers[0]);
    if (n_axes < 1 || n_axes > 3 || width < n_axes || width > n_axes + 1 || !raw_.nodes.empty())
      fail(section.line, "the vertices are missing, are listed twice, or do not fit the Dimension");
    for (int row = 0; row < count(rows); ++row)
      std::ranges::copy(rows[row].first(n_axes), raw_.nodes[row + 1].begin());
  }

  /// `ElementConversion::order`, from a table such as TrianglesP2Ordering.
  [[nodiscard]] std::vector<int> stated_order(const Section& table, const mesh::ElementType& type) const {
    const std::vector<Row> rows = rows_of(table);
    const int width = rows.empty() ? 0 : count(rows[0]);
    const bool is_barycentric = width == type.dim + 1 && type.corners == width;
    if ((!is_barycentric && width != type.dim) || rows.size() != type.nodes.size())
      fail(table.line, "this ordering does not fit its elements");
    std::vector<int> order;
    for (const mesh::Corners corners : type.nodes) {
      const auto found =
          std::ranges::find(rows, corners, [&](Row row) { return corners_of_node(row, type); });
      if (found == rows.end())
        fail(table.line, "this ordering leaves out a node");
      order.push_back(static_cast<int>(found - rows.begin()));
    }
    return order;
  }

  /// Writers differ on the order of a hexahedron's nodes after its corners. Each place in Gmsh's order gets
  /// the node that is nearest to where it would lie on a straight cell.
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
          std::ranges::min_element(points, {}, [&](const Point& x) { return length(x - middle); });
      const long long node = element.nodes[nearest - points.begin()];
      if (contains(sorted, node))
        fail(line,
             "the order of the nodes of these curved elements is not clear without HexahedraQ2Ordering");
      sorted.push_back(node);
    }
    element.nodes = sorted;
  }

  void add_elements(const Section& section) {
    const std::vector<Row> rows = rows_of(section);
    if (rows.empty())
      return;
    const int n_nodes = count(rows[0]) - 1;
    const auto found = conversions.find({section.keyword, n_nodes});
    if (found == conversions.end())
      throw InputError(fmt::format(
          "{}:{}: the elements under '{}', with {} and a reference, are not supported. {}", source_,
          section.line, section.keyword, counted(n_nodes, "node"), mesh::supported_kinds));
    ElementConversion conversion = found->second;
    const Section* ordering = find_section(section.keyword + "ordering");
    if (ordering != nullptr)
      conversion.order = stated_order(*ordering, *mesh::element_type(conversion.gmsh_type));
    for (int row = 0; row < count(rows); ++row) {
      mesh::Element& element =
          raw_.elements.emplace_back(conversion.apply(to_integers(rows[row].first(n_nodes))));
      element.number = row + 1;
      if (ordering == nullptr && section.keyword == "hexahedraq2")
        sort_middle_nodes(element, section.line);
      const int reference = to_integer(std::abs(rows[row].back()));
      if (reference > 0)
        element.groups = {reference};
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
