#pragma once

// The contents of a problem file, as io/problems/problem_reader.h gives them: keys and types are checked, and
// expressions are still text. docs/problem-file.md describes each table for users.

#include "expression/source_text.h"
#include "expression/tensor.h"
#include "mesh/bounding_box.h"
#include "problem/tabulated.h"

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace pinncheck::problem {

/// One line `name = "text"` of a table.
struct NamedText {
  std::string name;
  SourceText source;
};

/// The integrands of a weak form, form(u, v) = load(v), in one place.
struct WeakTexts {
  std::optional<SourceText> form = {};
  std::optional<SourceText> load = {};

  [[nodiscard]] bool is_empty() const { return !form && !load; }
};

/// One [[boundary]] table. It has `on` or `where`, and one of the other keys at least.
struct BoundaryEntry {
  /// "problem.toml:12"
  std::string place;
  /// Names or ids of parts, or "all". Empty means all of the boundary.
  std::vector<SourceText> on = {};
  /// A comparison of coordinates that narrows those parts.
  std::optional<SourceText> where = {};
  /// Equations that are imposed on the reference solution, and measured on the network.
  std::vector<SourceText> conditions = {};
  /// Equations that are only measured.
  std::vector<SourceText> checks = {};
  WeakTexts weak = {};
};

/// One entry of [norms]: the integrands of its square.
struct NormEntry {
  std::string name;
  std::string place;
  std::optional<SourceText> domain = {};
  std::optional<SourceText> boundary = {};
  /// The parts that `boundary` is taken on. Empty means all.
  std::vector<SourceText> on = {};
  std::optional<SourceText> interior = {};
};

/// One [[point]] table.
struct PointEntry {
  SourceText at;
  /// As in a BoundaryEntry.
  std::vector<SourceText> conditions = {};
  std::vector<SourceText> checks = {};
};

/// An entry of [define] that a table gives.
struct TableEntry {
  std::string name;
  /// Its text is the table's file.
  SourceText source;
  /// The names of its coordinates. They are empty texts if it has no header that names them.
  std::vector<std::string> coordinates = {};
  /// Of its points, in those coordinates. And the same, widened by the distance between neighbours.
  mesh::BoundingBox bounds = {};
  mesh::BoundingBox reach = {};
  /// It takes the coordinates along which `bounds` has a width.
  Interpolant interpolant = {};
  /// Its points, if it is linear between them.
  std::vector<Point> kinks = {};
  /// On how it was read.
  std::vector<std::string> notes = {};
};

/// One entry of [functionals].
struct FunctionalEntry {
  enum class Kind { integral, value, max, min };
  std::string name;
  Kind kind = Kind::integral;
  SourceText expression;
  /// At most one of these three is given: parts of the boundary, regions, or the point of a value.
  std::vector<SourceText> on = {};
  std::vector<SourceText> in = {};
  std::optional<SourceText> at = {};
};

/// One of several networks that make up a model.
struct NetworkPart {
  /// What [network] outputs calls its outputs.
  std::string name;
  std::string place;
  /// As it was written. If empty, the part lies in the file that the command is given.
  std::filesystem::path file = {};
  /// How the names of its tensors start, if that file holds others too.
  std::string prefix = {};
  /// If given, in place of those of the whole table.
  std::vector<SourceText> inputs = {};
  std::optional<SourceText> activation = {};
};

/// [network]: how a network is fed and read.
struct NetworkTable {
  /// Expressions in the coordinates. Empty means the coordinates themselves.
  std::vector<SourceText> inputs;
  /// By field or definition: its formula in the network's outputs `out`. Empty means the components in order.
  std::vector<NamedText> outputs;
  /// For a file of weights that does not name it.
  std::optional<SourceText> activation;
  std::vector<NetworkPart> parts = {};
  /// By definition: the name of the number in the network's file that is its learned value.
  std::vector<NamedText> scalars = {};
};

/// [discretization]: what the user fixes of the reference solution. The rest is chosen automatically.
struct DiscretizationTable {
  std::optional<int> degree;
  /// A cap on the number of DoFs.
  std::optional<long long> max_unknowns;
  /// "lagrange" or "nedelec", by field.
  std::vector<NamedText> elements;
  /// Whether to start from the very cells of the mesh: see lean_mesh.h.
  bool keeps_mesh = false;
};

/// One term of a PINN's loss: `weight` times the mean square of a residual over this many points.
struct LossWeight {
  double weight = 1;
  int points = 0;
};

/// [loss], with its documented defaults.
struct LossTable {
  LossWeight residual = {.weight = 1, .points = 1000};
  LossWeight boundary = {.weight = 1, .points = 200};
  LossWeight initial = {.weight = 1, .points = 200};
  double data_weight = 1;
  /// A table of measured values of the fields. Empty if there is none.
  std::filesystem::path data = {};
};

/// Lists keep the order of the file. Paths within the file have been made relative to the working directory.
struct ProblemFile {
  std::filesystem::path path;
  /// At most one of `mesh` and `geometry` is given.
  std::filesystem::path mesh = {};
  std::vector<NamedText> geometry = {};
  /// Names for the axes, in place of x, y and z. Empty for those.
  std::vector<SourceText> coordinates = {};
  /// The start and the end, as expressions. With these and no domain, the problem is a system of ODEs.
  std::optional<std::array<SourceText, 2>> time = {};
  /// The names of pairs of periodic parts.
  std::vector<std::array<SourceText, 2>> periodic = {};
  /// "scalar", "vector" or "complex", by field. Never empty: the default is one scalar `u`.
  std::vector<NamedText> fields = {};
  /// By field.
  std::vector<NamedText> equations = {};
  /// In place of those: a weak form in the cells, and on interior faces.
  WeakTexts weak = {};
  std::vector<SourceText> interior_forms = {};
  std::vector<NormEntry> norms = {};
  /// [define], and then [unknown]. The text of one that has an entry in `tables` is not an expression.
  std::vector<NamedText> definitions = {};
  std::vector<TableEntry> tables = {};
  /// The names in [unknown].
  std::vector<std::string> unknowns = {};
  /// The definitions that `override_definition` has replaced.
  std::set<std::string> overridden = {};
  /// By definition: the field that a network has learned, which takes its place. See learned_fields.h.
  std::map<std::string, Tensor> learned_fields = {};
  std::vector<BoundaryEntry> boundaries = {};
  std::vector<PointEntry> points = {};
  /// By field: the exact solution; and the initial conditions, or without `time` the start of Newton's
  /// method.
  std::vector<NamedText> exact = {};
  std::vector<NamedText> initial = {};
  std::vector<NamedText> quantities = {};
  std::vector<FunctionalEntry> functionals = {};
  NetworkTable network = {};
  DiscretizationTable discretization = {};
  LossTable loss = {};

  [[nodiscard]] bool is_system_of_odes() const { return time && mesh.empty() && geometry.empty(); }
};

/// Replaces a definition by `setting`, which reads "NAME=VALUE". `option` is the command-line option that
/// gave it, for messages. Throws an InputError if it has another form, or if the file does not define NAME.
void override_definition(ProblemFile& file, const std::string& setting, const std::string& option = "--set");

/// The entry called `name`, or null.
const NamedText* find_named(const std::vector<NamedText>& entries, const std::string& name);

std::vector<std::string> names_of(const std::vector<NamedText>& entries);

} // namespace pinncheck::problem
