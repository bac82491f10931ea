#include "forms/elimination.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "forms/incompressibility.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <set>
#include <span>

namespace pinncheck::forms {
namespace {

/// An equation that gives a component. The least is the likeliest to be meant as its definition.
struct Candidate {
  /// One without derivatives comes last: p = -(s11 + s22) / 2 is the constraint, once the stresses are gone.
  bool is_algebraic = false;
  /// The number of components that it differentiates: q = -grad(u) comes before u = f - div(q).
  int n_differentiated = 0;
  bool is_of_another_field = false;
  /// How many conditions give the component's value.
  int n_given_values = 0;
  int component = 0;
  int equation = 0;

  auto operator<=>(const Candidate&) const = default; // NOLINT(modernize-use-nullptr)
};

class Eliminator {
public:
  explicit Eliminator(const problem::Problem& problem)
      : problem_(problem), system_(typed_system(problem)),
        samples_(problem::sample_points(problem, mesh::all_coarse_cells(problem.coarse_mesh))) {
    for (const ScalarEquation& equation : system_.equations)
      typed_orders_.push_back(field_order({equation.residual}));
  }

  [[nodiscard]] const System& system() const { return system_; }

  /// By an equation that was typed with at most this order. Returns whether there is one.
  bool try_eliminate(int max_order) {
    std::set<Candidate> candidates;
    for (int equation = 0; equation < problem_.components(); ++equation)
      if (typed_orders_[equation] <= max_order)
        add_candidates(equation, candidates);
    if (candidates.empty() || count(system_.eliminated) + 1 == problem_.components())
      return false;
    eliminate(candidates.begin()->component, candidates.begin()->equation);
    return true;
  }

private:
  void add_candidates(int equation, std::set<Candidate>& candidates) const {
    const Expr residual = system_.equations[equation].residual;
    // A Dirac measure, typed or at a jump, would be lost in the formula.
    if (residual.has(uses::parameter) || std::ranges::any_of(nodes_of({residual}), hides_a_jump))
      return;
    const std::vector<Symbol> symbols = problem::field_symbols({residual});
    std::set<int> differentiated;
    for (const Symbol& symbol : symbols)
      if (!symbol.partial.empty())
        differentiated.insert(symbol.index);
    for (const Symbol& symbol : symbols)
      if (!differentiated.contains(symbol.index) && can_solve_for(expanded(residual), symbol.index))
        candidates.insert({.is_algebraic = differentiated.empty(),
                           .n_differentiated = count(differentiated),
                           .is_of_another_field = symbol.index != equation,
                           .n_given_values = count_given_values(symbol.index),
                           .component = symbol.index,
                           .equation = equation});
  }

  /// Whether the residual is affine in the component, with a coefficient that has one sign at the samples.
  [[nodiscard]] bool can_solve_for(Expr residual, int component) const {
    const Expr coefficient = derivative(residual, field(component));
    Exprs nonlinear = branch_tests({residual});
    nonlinear.push_back(coefficient);
    if (contains(nodes_of(nonlinear), field(component)) || coefficient.has(uses::field_derivative))
      return false;
    const Tape tape({problem::at_generic_state(coefficient)});
    std::set<bool> signs;
    for (const mesh::MappedPoints& points : samples_) {
      const Table values = problem::evaluate(tape, points);
      for (const double value : std::span(values[0], values[1])) {
        if (!std::isnormal(value))
          return false;
        signs.insert(value > 0);
      }
    }
    return signs.size() == 1;
  }

  [[nodiscard]] int count_given_values(int component) const {
    return static_cast<int>(
        std::ranges::count_if(problem_.conditions.all, [&](const problem::Condition& condition) {
          return !condition.is_check && contains(nodes_of(condition.residual), field(component));
        }));
  }

  void eliminate(int component, int equation) {
    const Expr residual = expanded(system_.equations[equation].residual);
    const Expr rest = substitute(residual, [&](const Symbol& symbol) {
      return Expr(symbol) == field(component) ? Expr(0.0) : Expr(symbol);
    });
    const std::map<int, Expr> formula{{component, -rest / derivative(residual, field(component))}};
    std::swap(system_.equations[equation], system_.equations[component]);
    std::swap(typed_orders_[equation], typed_orders_[component]);
    system_.equations[component].residual = 0.0;
    for (ScalarEquation& other : system_.equations)
      other.residual = with_eliminated(other.residual, formula);
    for (auto& [other, other_formula] : system_.eliminated)
      other_formula = with_eliminated(other_formula, formula);
    system_.eliminated.insert(formula.begin(), formula.end());
  }

  const problem::Problem& problem_;
  System system_;
  std::vector<mesh::MappedPoints> samples_;
  /// For each equation of `system_`.
  std::vector<int> typed_orders_;
};

} // namespace

std::vector<System> eliminations(const problem::Problem& problem) {
  std::vector<System> systems;
  Eliminator eliminator(problem);
  for (const int max_order : {1, 2}) {
    bool has_eliminated = false;
    while (eliminator.try_eliminate(max_order))
      has_eliminated = true;
    const auto is_too_high = [](const ScalarEquation& equation) {
      return field_order({equation.residual}) > problem::max_equation_order;
    };
    if (has_eliminated && std::ranges::none_of(eliminator.system().equations, is_too_high))
      systems.push_back(
          with_gradient_of_constraint(eliminator.system(), problem.dim()).value_or(eliminator.system()));
  }
  if (const std::optional<System> system = with_gradient_of_constraint(typed_system(problem), problem.dim()))
    systems.push_back(*system);
  return systems;
}

} // namespace pinncheck::forms
