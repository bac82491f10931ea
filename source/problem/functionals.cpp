#include "problem/functionals.h"

#include "expression/calculus.h"
#include "problem/own_outputs.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

int region_named(const SourceText& name, const Vocabulary& vocabulary) {
  if (vocabulary.regions.contains(name.text))
    return vocabulary.regions.at(name.text);
  std::vector<std::string> names;
  for (const auto& [known, id] : vocabulary.regions)
    names.push_back(known);
  fail_in(name, fmt::format("the mesh has no such region.{} Its regions, by id and by name: {}.",
                            suggestion(name.text, names), names.empty() ? "none" : joined(names)));
}

void read_place(const FunctionalEntry& entry, const mesh::CoarseMesh& coarse_mesh, Scope& scope,
                Functional& functional) {
  if (!scope.vocabulary().variables.has_domain) {
    if (entry.kind != Functional::Kind::value || entry.at)
      fail_in(
          entry.expression,
          "a system of ODEs has no domain, so a functional is a value at the final time. Write { value = "
          "\"...\" } alone. For an integral over time, add a field whose time derivative is the integrand.");
    return;
  }
  if (entry.kind == Functional::Kind::value && !entry.at)
    fail_in(entry.expression, "this value needs a point. Add one, as in at = [1, 0.5].");
  if (entry.at)
    functional.at = read_point(*entry.at, coarse_mesh, scope);
  if (!entry.on.empty())
    functional.faces = faces_on({.place = entry.expression.place, .on = entry.on}, coarse_mesh.input);
  if (!entry.on.empty() && functional.faces.empty())
    fail_in(entry.on[0], "this part has no face on the boundary. Name another.");
  for (const SourceText& name : entry.in) {
    const int region = region_named(name, scope.vocabulary());
    const auto is_in_region = [&](const mesh::Cell& cell) { return contains(cell.groups, region); };
    if (std::ranges::none_of(coarse_mesh.input.cells, is_in_region))
      fail_in(name, "this region has no cell in the domain. For the boundary of a hole, write 'on'.");
    functional.regions.push_back(region);
  }
}

Functional read_functional(const FunctionalEntry& entry, const mesh::CoarseMesh& coarse_mesh, Scope& scope) {
  if (!is_name(entry.name))
    fail_in(entry.expression,
            fmt::format("'{}' cannot be its name. Use ASCII letters, digits and '_'.", entry.name));
  Functional functional{.name = entry.name, .kind = entry.kind};
  read_place(entry, coarse_mesh, scope, functional);
  functional.expression = expanded(read_tensor(scope, entry.expression, {}, 0, "a functional")[0]);
  const Variables& variables = scope.vocabulary().variables;
  if (functional.expression.has(uses::normal) && functional.faces.empty())
    fail_in(entry.expression, "the normal n exists on the boundary only. Name a part with 'on'.");
  if (space_order({functional.expression}, variables) > max_quantity_order ||
      time_order({functional.expression}, variables) > 1)
    fail_in(entry.expression, "a functional takes derivatives up to order two in space, and one in time.");
  return functional;
}

} // namespace

std::vector<Functional> read_functionals(const ProblemFile& file, const mesh::CoarseMesh& coarse_mesh,
                                         Scope& scope, Scope& own) {
  std::vector<Functional> functionals;
  for (const FunctionalEntry& entry : file.functionals) {
    Functional functional = read_functional(entry, coarse_mesh, scope);
    functionals.push_back(functional);
    const Exprs with_own_outputs = own_entries(own, own.expression(entry.expression));
    if (with_own_outputs.empty())
      continue;
    functional.name += own_suffix;
    if (std::ranges::count(file.functionals, functional.name, &FunctionalEntry::name) > 0)
      fail_in(entry.expression,
              fmt::format("this uses a definition that the network also gives as an output, so it is "
                          "reported a second time, as {}. Rename the other functional of that name.",
                          functional.name));
    functional.own_expression = with_own_outputs[0];
    functionals.push_back(functional);
  }
  return functionals;
}

} // namespace pinncheck::problem
