#include "io/problems/geometry_reader.h"

#include "expression/scope.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

using Kind = Solid::Kind;

/// How a primitive is written: its dimension, its kind, and an example that shows its arguments.
struct Spelling {
  int dim;
  Kind kind;
  std::string example;
};

const std::map<std::string, Spelling>& spellings() {
  static const std::map<std::string, Spelling> all{
      {"interval", {1, Kind::box, "interval(0, 1)"}},
      {"rectangle", {2, Kind::box, "rectangle([0, 0], [2, 1])"}},
      {"box", {3, Kind::box, "box([0, 0, 0], [2, 1, 1])"}},
      {"disk", {2, Kind::ball, "disk([0, 0], 1)"}},
      {"ball", {3, Kind::ball, "ball([0, 0, 0], 1)"}},
      {"polygon", {2, Kind::polygon, "polygon([[0, 0], [1, 0], [0, 1]])"}}};
  return all;
}

bool crosses_itself(const std::vector<Point>& corners) {
  const int n = count(corners);
  const auto separates = [&](int i, int j) {
    const Point along = corners[(i + 1) % n] - corners[i];
    return cross(along, corners[j] - corners[i])[2] * cross(along, corners[(j + 1) % n] - corners[i])[2] < 0;
  };
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < i; ++j)
      if (corners[i] == corners[j] || (separates(i, j) && separates(j, i)))
        return true;
  return false;
}

/// Outlines from `linspace` repeat their first corner to rounding, and so do two arcs where they meet.
void drop_repeated_corners(std::vector<Point>& corners) {
  const double rounding = geometry_resolution * mesh::bounding_box_of(corners).diagonal();
  const auto is_same = [&](const Point& a, const Point& b) { return length(a - b) <= rounding; };
  corners.erase(std::unique(corners.begin(), corners.end(), is_same), corners.end());
  if (is_same(corners.front(), corners.back()))
    corners.pop_back();
}

/// The solid that these numbers describe; nothing if they describe none.
std::optional<Solid> primitive(const Spelling& spelling, const std::vector<Tensor>& operands) {
  std::vector<double> numbers;
  for (const Tensor& operand : operands)
    for (const Expr entry : operand.entries)
      numbers.push_back(entry.is_constant() && std::abs(entry.value()) < 1e100 ? entry.value() : NAN);
  const int dim = spelling.dim;
  const bool fits = spelling.kind == Kind::polygon
                        ? numbers.size() >= 6 &&
                              std::all_of(operands.begin(), operands.end(),
                                          [](const Tensor& t) { return t.rank() > 0 && t.shape.back() == 2; })
                        : operands.size() == 2 && count(operands[0].entries) == dim &&
                              count(operands[1].entries) == (spelling.kind == Kind::box ? dim : 1);
  if (!fits || std::any_of(numbers.begin(), numbers.end(), [](double x) { return std::isnan(x); }))
    return std::nullopt;
  Solid solid{spelling.kind, {}, spelling.kind == Kind::ball ? numbers.back() : 0};
  for (int first = 0; first + dim <= count(numbers); first += dim)
    std::copy_n(numbers.begin() + first, dim, solid.points.emplace_back().begin());
  if (solid.kind == Kind::polygon)
    drop_repeated_corners(solid.points);
  bool is_proper = solid.kind == Kind::ball ? solid.radius > 0
                                            : solid.kind == Kind::box ||
                                                  (solid.points.size() > 2 && !crosses_itself(solid.points));
  for (int axis = 0; axis < dim && solid.kind == Kind::box; ++axis)
    is_proper = is_proper && solid.points[0][axis] < solid.points[1][axis];
  return is_proper ? std::optional(solid) : std::nullopt;
}

class GeometryReader {
public:
  explicit GeometryReader(const problem::ProblemFile& file)
      : file_(file), scope_(vocabulary_of(file)), geometry_{file.geometry[0].source.place} {}

  Geometry run() {
    for (const problem::NamedText& entry : file_.geometry)
      named(entry);
    if (!geometry_.names.contains("domain") && file_.geometry.size() > 1)
      throw InputError(
          geometry_.source +
          ": [geometry] does not say what the domain is. Add it, as in domain = \"plate - hole\".");
    geometry_.domain = geometry_.names.at(file_.geometry.size() > 1 ? "domain" : file_.geometry[0].name);
    for (const auto& pair : file_.periodic)
      geometry_.periodic.push_back({pair[0].text, pair[1].text});
    return geometry_;
  }

private:
  /// A solid, by its index, or else numbers.
  struct Value {
    int solid = -1;
    Tensor numbers = {};
  };

  static Vocabulary vocabulary_of(const problem::ProblemFile& file) {
    Vocabulary vocabulary{3};
    for (const problem::NamedText& definition : file.definitions)
      vocabulary.definitions[definition.name] = definition.source;
    return vocabulary;
  }

  int named(const problem::NamedText& entry) {
    if (const auto found = geometry_.names.find(entry.name); found != geometry_.names.end())
      return found->second;
    if (contains(open_, entry.name) || count(open_) > limits::nesting)
      fail_in(entry.source,
              fmt::format("the shapes form a cycle: {} -> {}. Write one of them without the others.",
                          joined(open_, " -> "), entry.name));
    open_.push_back(entry.name);
    std::vector<Value> stack;
    for (const Term& term : parse_expression(entry.source)) {
      const std::vector<Value> operands(stack.end() - term.operands, stack.end());
      stack.resize(stack.size() - term.operands);
      stack.push_back(step(entry.source, term, operands));
    }
    open_.pop_back();
    if (stack.back().solid < 0)
      fail_in(entry.source, "this is no shape. Numbers go in [define].");
    return geometry_.names[entry.name] = stack.back().solid;
  }

  Value add(const Solid& solid) {
    geometry_.solids.push_back(solid);
    return {count(geometry_.solids) - 1};
  }

  Value step(const SourceText& source, const Term& term, const std::vector<Value>& operands) {
    if (const problem::NamedText* entry = problem::find_named(file_.geometry, term.text);
        entry != nullptr && term.kind == Term::Kind::name)
      return {named(*entry)};
    std::vector<Tensor> numbers;
    for (const Value& operand : operands)
      if (operand.solid < 0)
        numbers.push_back(operand.numbers);
    if (numbers.size() < operands.size()) {
      if (!numbers.empty() || !contains(std::array{"+", "-", "&"}, term.text))
        fail_at(
            source, term.offset,
            "shapes are joined only with other shapes, by + (union), - (difference) or & (intersection).");
      return add({term.text == "+"   ? Kind::sum
                  : term.text == "-" ? Kind::difference
                                     : Kind::intersection,
                  {},
                  0,
                  {operands[0].solid, operands[1].solid}});
    }
    const auto spelling = spellings().find(term.text);
    if (term.kind != Term::Kind::call || spelling == spellings().end()) {
      check_known(source, term);
      return {-1, scope_.step(source, term, numbers)};
    }
    const auto solid = primitive(spelling->second, numbers);
    if (!solid)
      fail_at(source, term.offset,
              fmt::format("these numbers give no {}. Write it as in {}: the lower corner first, a positive "
                          "radius, an outline that does not cross itself.",
                          term.text, spelling->second.example));
    if (geometry_.dim != spelling->second.dim && !geometry_.solids.empty())
      fail_at(source, term.offset,
              "this shape has another dimension than the one before. In 2D write rectangle and disk, in 3D "
              "box and ball.");
    geometry_.dim = spelling->second.dim;
    return add(*solid);
  }

  void check_known(const SourceText& source, const Term& term) const {
    std::vector<std::string> names = problem::names_of(file_.geometry);
    if (term.kind == Term::Kind::name && term.text != "pi" &&
        problem::find_named(file_.definitions, term.text) == nullptr) {
      append(names, problem::names_of(file_.definitions));
      fail_at(
          source, term.offset,
          fmt::format("'{}' is neither a shape nor in [define].{}", term.text, suggestion(term.text, names)));
    }
    if (term.kind == Term::Kind::call && is_name(term.text) && !contains(function_names(), term.text))
      fail_at(source, term.offset,
              fmt::format("'{}' is no shape. The shapes are: interval, rectangle, box, disk, ball, polygon.",
                          term.text));
  }

  const problem::ProblemFile& file_;
  Scope scope_;
  Geometry geometry_;
  std::vector<std::string> open_;
};

} // namespace

Geometry read_geometry(const problem::ProblemFile& file) {
  if (file.geometry.empty())
    throw InputError(
        file.path.string() +
        ": there is no domain. Add a [geometry], or mesh = \"NAME.msh\" at the top, or pass --mesh.");
  return GeometryReader(file).run();
}

} // namespace pinncheck::io
