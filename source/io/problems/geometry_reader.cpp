#include "io/problems/geometry_reader.h"

#include "expression/scope.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

using Kind = Solid::Kind;

/// A function that gives a primitive solid.
struct Primitive {
  int dim = 1;
  Kind kind = Kind::box;
  /// Shows its arguments, for messages.
  std::string example;
};

/// Null if there is none of this name.
const Primitive* find_primitive(const std::string& name) {
  static const std::map<std::string, Primitive> primitives{
      {"interval", {1, Kind::box, "interval(0, 1)"}},
      {"rectangle", {2, Kind::box, "rectangle([0, 0], [2, 1])"}},
      {"box", {3, Kind::box, "box([0, 0, 0], [2, 1, 1])"}},
      {"disk", {2, Kind::ball, "disk([0, 0], 1)"}},
      {"ball", {3, Kind::ball, "ball([0, 0, 0], 1)"}},
      {"ellipse", {2, Kind::ellipse, "ellipse([0, 0], [2, 1]), with the semi-axes and perhaps an angle"}},
      {"cylinder", {3, Kind::cylinder, "cylinder([0, 0, 0], [0, 0, 2], 1), with the ends of the axis"}},
      {"polygon", {2, Kind::polygon, "polygon([[0, 0], [1, 0], [0, 1]])"}}};
  const auto found = primitives.find(name);
  return found == primitives.end() ? nullptr : &found->second;
}

/// Whether two edges of a closed polygon cross, or two corners are equal.
bool crosses_itself(const std::vector<Point>& corners) {
  const int n = count(corners);
  // Whether the line through edge i has the two ends of edge j on opposite sides.
  const auto separates = [&](int i, int j) {
    const Point edge = corners[(i + 1) % n] - corners[i];
    return cross(edge, corners[j] - corners[i])[2] * cross(edge, corners[(j + 1) % n] - corners[i])[2] < 0;
  };
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < i; ++j)
      if (corners[i] == corners[j] || (separates(i, j) && separates(j, i)))
        return true;
  return false;
}

/// An outline from `linspace` repeats its first corner to rounding, and so do two arcs where they meet.
void drop_repeated_corners(std::vector<Point>& corners) {
  const double tolerance = geometry_resolution * mesh::bounding_box_of(corners).diagonal();
  const auto coincide = [&](const Point& a, const Point& b) { return length(a - b) <= tolerance; };
  corners.erase(std::unique(corners.begin(), corners.end(), coincide), corners.end());
  if (coincide(corners.front(), corners.back()))
    corners.pop_back();
}

/// The entries of all the arguments in one row; nothing unless each is a constant of a usable size.
std::optional<std::vector<double>> constant_entries(const std::vector<Tensor>& arguments) {
  // A volume, which is a product of three, must not overflow.
  constexpr double max_magnitude = 1e100;
  std::vector<double> numbers;
  for (const Tensor& argument : arguments)
    for (const Expr& entry : argument.entries) {
      if (!entry.is_constant() || !(std::abs(entry.value()) < max_magnitude))
        return std::nullopt;
      numbers.push_back(entry.value());
    }
  return numbers;
}

/// A polygon takes any number of points or lists of points. A cylinder takes two points and a radius. An
/// ellipse takes a point and two or three numbers. The others take a point, and then a point or a radius.
bool has_right_shapes(const Primitive& primitive, const std::vector<Tensor>& arguments) {
  if (primitive.kind == Kind::polygon)
    return std::ranges::all_of(
        arguments, [](const Tensor& argument) { return argument.rank() > 0 && argument.shape.back() == 2; });
  std::vector<int> sizes;
  for (const Tensor& argument : arguments)
    sizes.push_back(count(argument.entries));
  if (primitive.kind == Kind::cylinder)
    return sizes == std::vector{3, 3, 1};
  if (primitive.kind == Kind::ellipse)
    return contains(std::vector<std::vector<int>>{{2, 2}, {2, 2, 1}, {2, 1, 1}, {2, 1, 1, 1}}, sizes);
  const int second_size = primitive.kind == Kind::box ? primitive.dim : 1;
  return sizes == std::vector{primitive.dim, second_size};
}

bool has_interior(const Solid& solid, int dim) {
  if (solid.kind == Kind::ball)
    return solid.radius > 0;
  if (solid.has_fitted_side())
    return solid.radius > 0 && solid.points[0] != solid.points[1];
  if (solid.kind == Kind::polygon)
    return solid.points.size() > 2 && !crosses_itself(solid.points);
  const Point widths = solid.points[1] - solid.points[0];
  return std::all_of(widths.begin(), widths.begin() + dim, [](double width) { return width > 0; });
}

/// From its centre, its two semi-axes, and perhaps the angle from the x axis to the first of them.
Solid make_ellipse(const std::vector<double>& numbers) {
  const Point centre(numbers[0], numbers[1], 0);
  const double first = numbers[2];
  const double second = numbers[3];
  if (first == second)
    return {.kind = Kind::ball, .points = {centre}, .radius = first};
  const double angle = numbers.size() > 4 ? numbers[4] : 0;
  const Point longer_axis = first > second ? first * Point(std::cos(angle), std::sin(angle), 0)
                                           : second * Point(-std::sin(angle), std::cos(angle), 0);
  return {.kind = Kind::ellipse, .points = {centre, centre + longer_axis}, .radius = std::min(first, second)};
}

/// Nothing if the arguments describe no such solid.
std::optional<Solid> make_primitive(const Primitive& primitive, const std::vector<Tensor>& arguments) {
  const std::optional<std::vector<double>> numbers = constant_entries(arguments);
  if (!numbers || numbers->empty() || !has_right_shapes(primitive, arguments))
    return std::nullopt;
  const int dim = primitive.dim;
  Solid solid{.kind = primitive.kind, .points = std::vector<Point>(count(*numbers) / dim)};
  for (int k = 0; k < count(solid.points); ++k)
    std::copy_n(numbers->begin() + k * dim, dim, solid.points[k].begin());
  if (solid.kind == Kind::ball || solid.kind == Kind::cylinder)
    solid.radius = numbers->back();
  if (solid.kind == Kind::ellipse)
    solid = make_ellipse(*numbers);
  if (solid.kind == Kind::polygon)
    drop_repeated_corners(solid.points);
  if (!has_interior(solid, dim))
    return std::nullopt;
  return solid;
}

/// Shapes may use the definitions. Their dimension is not known yet, so those are read as in 3D.
Vocabulary vocabulary_of(const problem::ProblemFile& file) {
  Vocabulary vocabulary{.variables = {.space = 3}};
  for (const problem::NamedText& definition : file.definitions)
    vocabulary.definitions[definition.name] = definition.source;
  // Any value that is no constant is refused in a shape.
  for (const problem::TableEntry& table : file.tables)
    vocabulary.values[table.name] = scalar(coordinate(0));
  return vocabulary;
}

/// Shapes are written in the language of all expressions. This evaluates their postfix form on a stack that
/// holds both solids and numbers, and leaves the operations on numbers to a Scope.
class GeometryReader {
public:
  explicit GeometryReader(const problem::ProblemFile& file)
      : file_(file), scope_(vocabulary_of(file)), geometry_{.source = file.geometry[0].source.place} {}

  Geometry run() {
    for (const problem::NamedText& entry : file_.geometry)
      solid_of(entry);
    // A single shape is the domain, whatever its name.
    const std::string domain = file_.geometry.size() == 1 ? file_.geometry[0].name : "domain";
    if (!geometry_.names.contains(domain))
      throw InputError(
          geometry_.source +
          ": [geometry] does not say what the domain is. Add it, as in domain = \"plate - hole\".");
    geometry_.domain = geometry_.names.at(domain);
    for (const auto& [first, second] : file_.periodic)
      geometry_.periodic.push_back({first.text, second.text});
    return geometry_;
  }

private:
  /// A solid, as its index in `Geometry::solids`, or else numbers.
  struct Value {
    std::optional<int> solid = {};
    Tensor numbers = {};
  };

  /// The index of a named shape. It is evaluated when first asked for, so entries may stand in any order.
  int solid_of(const problem::NamedText& entry) {
    if (geometry_.names.contains(entry.name))
      return geometry_.names.at(entry.name);
    if (count(in_progress_) > limits::nesting)
      fail_in(entry.source, fmt::format("more than {} shapes are each defined by the next. Join them in one "
                                        "expression, as in a + b + c.",
                                        limits::nesting));
    if (contains(in_progress_, entry.name))
      fail_in(entry.source,
              fmt::format("the shapes form a cycle: {} -> {}. Write one of them without the others.",
                          joined(in_progress_, " -> "), entry.name));
    in_progress_.push_back(entry.name);
    std::vector<Value> stack;
    for (const Term& term : parse_expression(entry.source)) {
      const std::vector<Value> operands(stack.end() - term.operands, stack.end());
      stack.resize(stack.size() - term.operands);
      stack.push_back(evaluate_term(entry.source, term, operands));
    }
    in_progress_.pop_back();
    const std::optional<int> solid = stack.back().solid;
    if (!solid)
      fail_in(entry.source, "this is no shape. Numbers go in [define].");
    geometry_.names[entry.name] = *solid;
    return *solid;
  }

  Value evaluate_term(const SourceText& source, const Term& term, const std::vector<Value>& operands) {
    const problem::NamedText* shape = problem::find_named(file_.geometry, term.text);
    if (term.kind == Term::Kind::name && shape != nullptr)
      return {.solid = solid_of(*shape)};
    if (std::ranges::any_of(operands, [](const Value& operand) { return operand.solid.has_value(); }))
      return add_boolean_operation(source, term, operands);
    std::vector<Tensor> numbers;
    for (const Value& operand : operands)
      numbers.push_back(operand.numbers);
    const Primitive* primitive = find_primitive(term.text);
    if (term.kind == Term::Kind::call && primitive != nullptr)
      return add_primitive(source, term, *primitive, numbers);
    check_name_is_known(source, term);
    return {.numbers = scope_.value_of_term(source, term, numbers)};
  }

  Value add_solid(const Solid& solid) {
    geometry_.solids.push_back(solid);
    return {.solid = count(geometry_.solids) - 1};
  }

  Value add_boolean_operation(const SourceText& source, const Term& term,
                              const std::vector<Value>& operands) {
    const std::map<std::string, Kind> kinds{
        {"+", Kind::sum}, {"-", Kind::difference}, {"&", Kind::intersection}};
    if (!kinds.contains(term.text) || !operands.at(0).solid || !operands.at(1).solid)
      fail_at(source, term.offset,
              "shapes are joined only with other shapes, by + (union), - (difference) or & (intersection).");
    return add_solid({.kind = kinds.at(term.text), .operands = {*operands[0].solid, *operands[1].solid}});
  }

  Value add_primitive(const SourceText& source, const Term& term, const Primitive& primitive,
                      const std::vector<Tensor>& arguments) {
    const std::optional<Solid> solid = make_primitive(primitive, arguments);
    if (primitive.kind != Kind::polygon && !arguments.empty() && arguments[0].entries.size() > Point().size())
      fail_at(source, term.offset,
              "more than three dimensions of space are out of scope. A parameter of the network goes "
              "in [define], and the time in 'time'.");
    if (!solid)
      fail_at(source, term.offset,
              fmt::format("these numbers give no {}. Write it as in {}: the lower corner first, a positive "
                          "radius, an outline that does not cross itself.",
                          term.text, primitive.example));
    if (!geometry_.solids.empty() && geometry_.dim != primitive.dim)
      fail_at(source, term.offset,
              "this shape has another dimension than the one before. In 2D write rectangle and disk, in 3D "
              "box and ball.");
    geometry_.dim = primitive.dim;
    return add_solid(*solid);
  }

  /// The Scope would refuse an unknown name too, but without a word of shapes.
  void check_name_is_known(const SourceText& source, const Term& term) const {
    if (term.kind == Term::Kind::name && term.text != "pi" &&
        problem::find_named(file_.definitions, term.text) == nullptr) {
      std::vector<std::string> names = problem::names_of(file_.geometry);
      append(names, problem::names_of(file_.definitions));
      fail_at(
          source, term.offset,
          fmt::format("'{}' is neither a shape nor in [define].{}", term.text, suggestion(term.text, names)));
    }
    if (term.kind == Term::Kind::call && is_name(term.text) && !contains(function_names(), term.text))
      fail_at(source, term.offset,
              fmt::format("'{}' is no shape. The shapes are: interval, rectangle, box, disk, ball, polygon, "
                          "ellipse, cylinder.",
                          term.text));
  }

  const problem::ProblemFile& file_;
  Scope scope_;
  Geometry geometry_;
  /// The names of the shapes that are being evaluated, each needed by the one before.
  std::vector<std::string> in_progress_;
};

} // namespace

Geometry read_geometry(const problem::ProblemFile& file) {
  if (file.geometry.empty())
    throw InputError(file.path.string() +
                     ": there is no domain. Add a [geometry], or mesh = \"NAME.msh\" at the top, or pass "
                     "--mesh. A system of ODEs needs none, but a time interval: time = [0, 1].");
  return GeometryReader(file).run();
}

} // namespace pinncheck::io
