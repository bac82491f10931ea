#include "problem/equations.h"

#include "expression/calculus.h"
#include "expression/complex.h"
#include "expression/steps.h"
#include "expression/test_functions.h"
#include "problem/materials.h"
#include "problem/point_loads.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

Exprs read_residual(const SourceText& source, const Field& unknown, Scope& scope) {
  Tensor value = scope.residual(source);
  if (unknown.is_complex && real_part(value).rank() == 0) {
    if (!value.is_complex && any_has(value.entries, uses::field))
      fail_in(source,
              fmt::format("this equation is real, so it cannot fix both parts of the complex field {}.",
                          unknown.name));
    value = stacked({real_part(value), imaginary_part(value)});
  }
  const Exprs residual =
      checked_entries(value, source, unknown.shape(), uses::normal, "the equation of " + unknown.name);
  if (!any_has(residual, uses::field))
    fail_in(source, "this equation holds no field. Write it for the unknown, as in \"-laplacian(u) = 1\".");
  return residual;
}

TypedForm read_typed_form(const Problem& problem, Scope& scope) {
  const ProblemFile& file = problem.file;
  TypedForm form;
  std::tie(form.in_cells, form.is_complex) =
      read_integrand(file.weak, Place::cells, problem.coarse_mesh, scope);
  for (const SourceText& source : file.interior_forms)
    form.on_interior_faces =
        form.on_interior_faces +
        read_integrand({.form = source}, Place::interior_faces, problem.coarse_mesh, scope).first;
  for (const Symbol& symbol : symbols_of({form.in_cells}, Symbol::Kind::test_function))
    if (!symbol.partial.empty() && derivative(form.in_cells, Expr(symbol)).has(uses::parameter))
      fail_in(file.weak.load.value_or(file.weak.form.value()),
              "'dirac' may multiply the value of a test function, but none of its derivatives.");
  return form;
}

Equation equation_of(const Field& unknown, const Problem& problem, Scope& scope) {
  if (!problem.typed_form) {
    const SourceText& source = find_named(problem.file.equations, unknown.name)->source;
    return {source, read_residual(source, unknown, scope), scope.lost_jump()};
  }
  const SourceText& form = problem.file.weak.form.value();
  Equation equation{.source = {fmt::format("the strong form for test({})", unknown.name), form.place},
                    .residual = {},
                    .lost_jump = scope.lost_jump()};
  for (int c = unknown.first; c < unknown.first + unknown.size; ++c)
    equation.residual.push_back(strong_residual(problem.typed_form->in_cells, c, problem.dim()));
  return equation;
}

void add_equations(Problem& problem, Scope& scope) {
  if (problem.file.weak.form)
    problem.typed_form = read_typed_form(problem, scope);
  else
    check_one_entry_per_field(problem.file.equations, problem.file, "equations");
  for (const Field& unknown : problem.fields()) {
    Equation equation = equation_of(unknown, problem, scope);
    if (time_order(equation.residual, problem.variables()) > max_time_order)
      fail_in(equation.source,
              "a time derivative of order above two is not supported. Write the equation as a system.");
    if (space_order(equation.residual, problem.variables()) > max_equation_order)
      fail_in(equation.source, "an equation of order above four is not supported. Write it as a system.");
    separate_point_loads(scope.dirac_factors(), problem.dim(), equation, problem.loaded_points);
    problem.equations.push_back(equation);
  }
  if (problem.typed_form)
    problem.typed_form->in_cells = without_point_loads(problem.typed_form->in_cells);
}

} // namespace

void add_equations_and_materials(Problem& problem, Exprs followed_steps) {
  Scope scope(problem.vocabulary);
  add_equations(problem, scope);
  Exprs other_steps = steps_in(expressions_in_cells(problem.file, scope));
  std::erase_if(other_steps, [&](Expr step) { return contains(followed_steps, step); });
  append(followed_steps, steps_followed_by(problem.coarse_mesh, other_steps));
  add_materials(followed_steps, problem.coarse_mesh, problem.vocabulary);
  for (Equation& equation : problem.equations)
    equation.residual = with_material_regions(equation.residual, problem.vocabulary);
  if (problem.typed_form)
    problem.typed_form->in_cells = replaced(problem.typed_form->in_cells, problem.vocabulary.cellwise);
}

void check_form_holds_all_fields(const Problem& problem) {
  if (!problem.typed_form)
    return;
  for (const Field& unknown : problem.fields()) {
    const auto occurs_as = [&](Symbol::Kind kind) {
      return std::ranges::any_of(symbols_of(problem.typed_integrands(), kind),
                                 [&](const Symbol& symbol) { return unknown.has_component(symbol.index); });
    };
    if (!occurs_as(Symbol::Kind::field) || !occurs_as(Symbol::Kind::test_function))
      fail_in(
          problem.file.weak.form.value(),
          fmt::format("the form must hold both {0} and test({0}), as \"{0}*test({0})\" does.", unknown.name));
  }
}

} // namespace pinncheck::problem
