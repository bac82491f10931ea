#include "forms/divergence_form.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "expression/printer.h"
#include "forms/flux_split.h"
#include "forms/moment_split.h"
#include "numerics/dense.h"
#include "problem/discontinuities.h"
#include "problem/point_loads.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// An eigenvalue below this fraction of the spread of its matrix's eigenvalues is zero to rounding.
constexpr double ellipticity_tolerance = 1e-14;

/// Whether `expressions` hold a derivative of exactly this order of a component.
bool has_derivative(const Exprs& expressions, int component, int order) {
  return std::ranges::any_of(symbols_of(expressions, Symbol::Kind::field), [&](const Symbol& symbol) {
    return symbol.index == component && count(symbol.partial) == order;
  });
}

/// The square matrix whose entries, row by row, are the rows of `values` at point q. Nothing if one of them
/// is not finite.
std::optional<Table> matrix_at(const Table& values, int q, int dim) {
  Table matrix(dim, dim);
  for (int entry = 0; entry < dim * dim; ++entry) {
    if (!std::isfinite(values[entry][q]))
      return std::nullopt;
    matrix[entry / dim][entry % dim] = values[entry][q];
  }
  return matrix;
}

class DivergenceFormBuilder {
public:
  DivergenceFormBuilder(const problem::Problem& problem, const System& system)
      : problem_(problem), dim_(problem.dim()),
        sample_points_(problem::sample_points(problem, mesh::all_coarse_cells(problem.coarse_mesh))) {
    for (const problem::Equation& equation : problem.equations) {
      if (equation.lost_jump == LostJump::step_in_a_field)
        throw ComputationError(
            equation.source.place +
            ": a step in a field is differentiated, as in the derivative of if(u > 0, 1, 0), so the equation "
            "has no weak form here. Put the step in the same div(...) as the flux.");
      if (equation.lost_jump == LostJump::possible)
        mark_as_piecewise(equation.source.place);
    }
    for (const ScalarEquation& equation : system.equations) {
      residuals_.push_back(problem::with_rate_components(equation.residual, problem));
      places_.push_back(equation.place);
    }
    form_.roles.assign(residuals_.size(), Role::primal);
    form_.eliminated = system.eliminated;
    form_.former_curl_components = system.former_curl_components;
    for (const auto& [component, formula] : system.eliminated)
      form_.roles[component] = Role::eliminated;
  }

  DivergenceForm build() {
    pair_equations_with_components();
    for (const Expr& residual : residuals_)
      form_.orders.push_back(field_order({residual}));
    find_multipliers();
    for (int c = 0; c < count(residuals_); ++c)
      splits_.push_back(split_as_written(c));
    find_blocks();
    for (int c = 0; c < count(residuals_); ++c)
      add_equation(c);
    return form_;
  }

private:
  void add_equation(int c) {
    const bool is_elliptic = !problem_.evolution && form_.orders[c] > 0 && form_.orders[c] % 2 == 0;
    const double sign = is_elliptic ? ellipticity_sign(c) : 1;
    const auto with_sign = [&](Exprs entries) {
      for (Expr& entry : entries)
        entry = sign * entry;
      return entries;
    };
    form_.flux.push_back(with_sign(splits_[c].flux));
    form_.moment.push_back(with_sign(splits_[c].moment));
    form_.source.push_back(sign * problem::without_point_loads(splits_[c].source));
    form_.strong.push_back(sign * problem::without_point_loads(expanded(residuals_[c])));
    Expr loads;
    for (const Symbol& load : symbols_of({residuals_[c]}, Symbol::Kind::parameter))
      loads = loads + sign * expanded(problem::strength_in(residuals_[c], load.index)) * Expr(load);
    if (!loads.is(0) && (form_.orders[c] < 2 || loads.has(uses::field_derivative)))
      refuse(c, "a point load needs an equation of second or higher order, and its strength must hold no "
                "derivative of a field.");
    form_.point_loads.push_back(loads);
    // Transport carries a jump along, and a multiplier or an edge vector has no gradient.
    const bool is_rough = form_.roles[c] != Role::primal || (form_.orders[c] < 2 && !problem_.evolution);
    form_.weak_derivatives.push_back(is_rough ? 0 : std::max(1, form_.orders[c] / 2));
    append(form_.outer_factors, splits_[c].outer_factors);
    if (splits_[c].is_piecewise)
      mark_as_piecewise(places_[c]);
  }

  [[noreturn]] void refuse(int component, const std::string& reason) const {
    throw ComputationError(fmt::format("{}: {}", places_[component], reason));
  }

  [[noreturn]] void refuse_as_not_elliptic(int component, const Point& at) const {
    throw NotElliptic(fmt::format(
        "{}: the equation of {} is not elliptic at {}: its part with the highest derivatives vanishes or "
        "changes sign there. Check the signs, and that the coefficient is set in every region. If a "
        "coordinate is the time, call it t and give its interval, as in time = [0, 1].",
        places_[component], component_name(component, problem_.fields()), describe(at, dim_)));
  }

  /// Warns once, since equations may share the definition that holds the derivative.
  void mark_as_piecewise(const std::string& place) {
    if (!form_.is_piecewise)
      form_.warnings.push_back(
          place +
          ": an expression that holds a field and may jump is differentiated piece by piece. All "
          "figures are for that equation, in which its jumps count for nothing. If it is continuous, "
          "write it with min, max or abs. If its jumps count, put it in the same div(...) as the flux. "
          "In an equation of first order, make the flux the field instead.");
    form_.is_piecewise = true;
  }

  [[nodiscard]] const Field& field_of(int component) const {
    return expression::field_of(component, problem_.fields());
  }

  /// Whether `test` holds for the expressions, with time at one of a few instants.
  [[nodiscard]] bool at_some_time(const Exprs& expressions,
                                  const std::function<bool(const Exprs&)>& test) const {
    if (!problem_.evolution)
      return test(expressions);
    return std::ranges::any_of(problem::sample_times(expressions, problem_.evolution->span),
                               [&](double time) { return test(problem::at_time(expressions, time)); });
  }

  [[nodiscard]] bool is_discontinuous(const Exprs& expressions) const {
    return at_some_time(expressions, [&](const Exprs& in_space) {
      return !problem::find_discontinuities(problem_.coarse_mesh, in_space).empty();
    });
  }

  [[nodiscard]] bool differs_across_a_period(Expr factor) const {
    return at_some_time({factor}, [&](const Exprs& in_space) {
      return problem::differs_across_a_period(problem_.coarse_mesh, in_space[0]);
    });
  }

  /// Whether an equation holds a derivative in space of this order of a component, or of its rates.
  [[nodiscard]] bool differentiates(int equation, int component, int order) const {
    return std::ranges::any_of(problem::field_symbols({residuals_[equation]}), [&](const Symbol& symbol) {
      return symbol.index % count(residuals_) == component && count(symbol.partial) == order;
    });
  }

  [[nodiscard]] bool has_rate(int equation, int component) const {
    return std::ranges::any_of(problem::field_symbols({residuals_[equation]}), [&](const Symbol& symbol) {
      return symbol.index > component && symbol.index % count(residuals_) == component;
    });
  }

  /// A condition on a component takes away its test functions, or gives the flux that they meet. So each
  /// equation of second or higher order moves to the component of its highest derivative. The others move to
  /// that whose rate they hold, if it is still free.
  void pair_equations_with_components() {
    const int n = count(residuals_);
    std::vector<bool> is_paired;
    for (const Role role : form_.roles)
      is_paired.push_back(role == Role::eliminated);
    const auto pair_by = [&](const std::function<bool(int equation, int component)>& fits) {
      for (int c = 0; c < n; ++c)
        is_paired[c] = is_paired[c] || fits(c, c);
      for (int c = 0; c < n; ++c)
        for (int other = 0; other < n; ++other)
          if (!is_paired[c] && !is_paired[other] && fits(other, c)) {
            std::swap(residuals_[c], residuals_[other]);
            std::swap(places_[c], places_[other]);
            is_paired[c] = true;
            form_.has_moved_equations = true;
          }
    };
    for (int order = problem::max_equation_order; order >= 2; --order) {
      pair_by([&](int equation, int component) {
        return field_order({residuals_[equation]}) == order && differentiates(equation, component, order);
      });
      // Without time, an equation of second order that is left over is then found not to be elliptic.
      for (int c = 0; c < n; ++c)
        if (!is_paired[c] && field_order({residuals_[c]}) == order && (order > 2 || problem_.evolution))
          refuse(c, "more equations hold derivatives of their highest order than there are fields with such "
                    "a derivative, so it is not known which boundary conditions they take. Use one equation "
                    "to remove that derivative from the other. If the fields are a stream function and the "
                    "pressure, make the velocity the field instead, with div(v) = 0, and write v = "
                    "\"curl(out[0])\" in [network] outputs.");
    }
    pair_by([&](int equation, int component) { return has_rate(equation, component); });
  }

  /// Without time, an equation with no second derivative must be a constraint, whose component is its
  /// multiplier, or must transport its component.
  void find_multipliers() {
    Exprs equations;
    std::ranges::transform(residuals_, std::back_inserter(equations), expanded);
    for (int c = 0; c < count(equations); ++c) {
      if (form_.orders[c] >= 2 || form_.roles[c] == Role::eliminated)
        continue;
      const bool is_constraint = !field_of(c).is_vector && form_.highest_order() >= 2 &&
                                 !has_derivative(equations, c, 2) && !has_derivative({equations[c]}, c, 1);
      // With time, such an equation may also be part of a hyperbolic system, or an ODE at each point.
      if (problem_.evolution && (!is_constraint || problem_.evolution->time_orders[c] > 0))
        continue;
      if (is_constraint) {
        form_.roles[c] = Role::multiplier;
        multipliers_.push_back(c);
      } else if (!has_derivative({equations[c]}, c, 1)) {
        refuse(c, fmt::format(
                      "the equation of {0} holds no derivative of {0}, is no constraint such as div(v) = 0, "
                      "and does not give a flux or a stress in a way that leaves a problem of second or "
                      "fourth order. Such a system of first order has no reference here.",
                      field_of(c).name));
      }
    }
  }

  /// `split_flux`, with the place of the component's equation in its errors.
  [[nodiscard]] FluxSplit split(int component, Expr residual,
                                std::optional<int> first_curl_component = {}) const {
    try {
      if (form_.orders[component] > 2)
        return split_moment(residual, dim_);
      return split_flux(residual, {dim_, multipliers_, first_curl_component});
    } catch (const ComputationError& error) {
      refuse(component, error.what());
    }
  }

  [[nodiscard]] std::optional<Expr> first_discontinuous(const Exprs& factors) const {
    // Sampling in space does not see a jump with the fields, as that of `if(u > 0, 2, 1)`.
    for (const Expr& factor : factors)
      if (is_discontinuous({factor}) || differs_across_a_period(factor) ||
          (may_jump_with_fields(factor) && !is_continuous(factor)))
        return factor;
    return std::nullopt;
  }

  /// k / k is simplified to 1, so afterwards nothing would show a zero of k.
  void divide_equation(int component, Expr divisor) {
    const Tape tape({problem::at_generic_state(divisor)});
    for (const mesh::MappedPoints& points : sample_points_) {
      const Table values = problem::evaluate(tape, points);
      for (int q = 0; q < points.size(); ++q)
        if (values[0][q] == 0)
          refuse_as_not_elliptic(component, points.x[q]);
    }
    residuals_[component] = residuals_[component] / divisor;
    form_.divisors.push_back(divisor);
  }

  /// The product rule does not hold for a factor that jumps: k*laplacian(u) is not div(k*grad(u)) less a
  /// source. So the equation is divided by such a factor, which keeps its meaning.
  FluxSplit split_as_written(int component) {
    FluxSplit result = split(component, residuals_[component]);
    const std::optional<Expr> factor = first_discontinuous(result.outer_factors);
    if (!factor)
      return result;
    warn_of_jump_outside_div(component);
    divide_equation(component, *factor);
    result = split(component, residuals_[component]);
    if (first_discontinuous(result.outer_factors))
      refuse(component, "coefficients that jump stand outside div, so the equation does not say what is "
                        "continuous across the jump. Write the second-order part as div(...), and the "
                        "gradient of a pressure with no such factor.");
    return result;
  }

  void warn_of_jump_outside_div(int component) {
    const std::string warning =
        fmt::format("{0}: a coefficient that jumps{2} stands outside div. As written, the gradient of {1} is "
                    "continuous across the jump and the flux is not, and the reference solves just that. If "
                    "the flux is conserved, write div(k*grad({1})), not k*laplacian({1}).",
                    places_[component], field_of(component).name,
                    problem_.coarse_mesh.input.periods.empty() ? "" : ", or is not periodic,");
    append_new(form_.warnings, {warning});
  }

  void find_blocks() {
    int first = 0;
    while (first < count(residuals_)) {
      Block block = block_at(first);
      block.order = form_.orders[first];
      std::fill_n(form_.roles.begin() + first, block.size, block.role);
      form_.blocks.push_back(block);
      first = block.end();
    }
    if (form_.has(Role::edge) && form_.has(Role::multiplier))
      refuse(0, "a curl-curl field together with a multiplier is not supported.");
  }

  /// The block that starts at component `first`. For a curl-curl field, this also splits its equations anew.
  Block block_at(int first) {
    const std::optional<std::vector<FluxSplit>> curl_splits = split_as_curl_curl(first);
    if (curl_splits) {
      splits_ = *curl_splits;
      for (int c = first; c < first + dim_; ++c)
        form_.curl_components.push_back(c);
    }
    const problem::NamedText* demanded =
        problem::find_named(problem_.file.discretization.elements, field_of(first).name);
    const bool is_edge = demanded != nullptr ? demanded->source.text == "nedelec" : curl_splits.has_value();
    if (is_edge && !curl_splits)
      fail_in(demanded->source, fmt::format("Nédélec elements need a vector field that is differentiated "
                                            "through its curl alone, and {} is none. Leave out 'element'.",
                                            field_of(first).name));
    if (is_edge)
      return {.first = first, .size = dim_, .role = Role::edge};
    if (curl_splits)
      form_.warnings.push_back(
          fmt::format("{}: Lagrange elements for a curl-curl field converge to a wrong solution at a "
                      "re-entrant corner or an interface, and the uncertainty does not show it. Leave out "
                      "'element' unless the solution is smooth.",
                      demanded->source.place));
    return {.first = first, .size = 1, .role = form_.roles[first]};
  }

  /// The splits of all equations if the `dim` components from `first` are a curl-curl field, and else
  /// nothing.
  [[nodiscard]] std::optional<std::vector<FluxSplit>> split_as_curl_curl(int first) const {
    if (dim_ == 1 || first + dim_ > count(residuals_) || field_of(first).first != first)
      return std::nullopt;
    if (std::count(form_.roles.begin() + first, form_.roles.begin() + first + dim_, Role::primal) != dim_)
      return std::nullopt;
    if (form_.orders[first] != 2 || form_.highest_order() > 2)
      return std::nullopt;
    // First as written, and then expanded: grad(div(E)) - laplacian(E) is curl(curl(E)) too. Expanding would
    // lose a jump in a coefficient.
    for (const bool tries_expanded : {false, true}) {
      std::vector<FluxSplit> splits = splits_;
      for (int c = first; c < first + dim_; ++c) {
        const bool expands = tries_expanded && is_affine(residuals_[c]) && !is_discontinuous(splits_[c].flux);
        splits[c] = split(c, expands ? expanded(residuals_[c]) : residuals_[c], first);
      }
      if (is_curl_curl(first, splits))
        return splits;
    }
    return std::nullopt;
  }

  /// Whether the flux of the vector at `first` is skew-symmetric, and no equation depends on the symmetric
  /// part of its gradient. Then the weak form holds only the curls of the vector and of its test function.
  [[nodiscard]] bool is_curl_curl(int first, const std::vector<FluxSplit>& splits) const {
    Exprs all_terms;
    for (const FluxSplit& equation : splits) {
      all_terms.push_back(equation.source);
      append(all_terms, equation.flux);
    }
    for (int i = 0; i < dim_; ++i)
      for (int j = 0; j <= i; ++j) {
        if (!problem::vanishes(splits[first + i].flux[j] + splits[first + j].flux[i], sample_points_))
          return false;
        for (const Expr& term : all_terms) {
          const Expr by_symmetric_part =
              derivative(term, field(first + i, {j})) + derivative(term, field(first + j, {i}));
          if (!problem::vanishes(by_symmetric_part, sample_points_))
            return false;
        }
      }
    return true;
  }

  /// The derivative of a component's flux by its own gradient. For order four it is a diagonal matrix, with
  /// the coefficients of u_xxxx, u_yyyy and u_zzzz.
  [[nodiscard]] Exprs leading_matrix(int component) const {
    const FluxSplit& equation = splits_[component];
    Exprs entries;
    for (int i = 0; i < dim_; ++i)
      for (int j = 0; j < dim_; ++j) {
        if (equation.moment.empty())
          entries.push_back(derivative(equation.flux[i], field(component, {j})));
        else
          entries.push_back(i == j ? derivative(equation.moment[i * dim_ + i], field(component, {i, i}))
                                   : 0.0);
      }
    return entries;
  }

  /// 1 if the `leading_matrix` is positive definite at all sample points, and -1 if it is negative definite.
  /// Otherwise throws NotElliptic.
  [[nodiscard]] double ellipticity_sign(int component) const {
    Exprs entries = leading_matrix(component);
    std::ranges::transform(entries, entries.begin(), problem::at_generic_state);
    const Tape tape(entries);
    // A curl does not hold the derivative of a component along its own axis, so one eigenvalue is zero.
    const int n_zeros = contains(form_.curl_components, component) ? 1 : 0;
    std::optional<double> sign;
    for (const mesh::MappedPoints& points : sample_points_) {
      const Table values = problem::evaluate(tape, points);
      for (int q = 0; q < points.size(); ++q) {
        const std::optional<Table> matrix = matrix_at(values, q, dim_);
        if (!matrix)
          continue;
        const std::vector<double> eigenvalues = symmetric_eigenvalues(*matrix);
        if (!sign)
          sign = std::copysign(1.0, eigenvalues.front() + eigenvalues.back());
        const double smallest = *sign > 0 ? eigenvalues[n_zeros] : -eigenvalues[dim_ - 1 - n_zeros];
        if (smallest <= ellipticity_tolerance * (eigenvalues.back() - eigenvalues.front()))
          refuse_as_not_elliptic(component, points.x[q]);
      }
    }
    return sign.value_or(1);
  }

  const problem::Problem& problem_;
  int dim_;
  std::vector<mesh::MappedPoints> sample_points_;
  std::vector<int> multipliers_;
  /// For each component: its equation, where that stands in the problem file, and its split.
  Exprs residuals_;
  std::vector<std::string> places_;
  std::vector<FluxSplit> splits_;
  DivergenceForm form_;
};

} // namespace

Expr DivergenceForm::normal_flux(int component) const {
  Expr sum;
  for (int axis = 0; axis < count(flux[component]); ++axis)
    sum = sum + flux[component][axis] * normal(axis);
  return sum;
}

Expr DivergenceForm::shear_force(int component) const {
  Expr sum = -normal_flux(component);
  for (int entry = 0; entry < count(moment[component]); ++entry)
    sum = sum + normal(entry / dim()) * spatial_derivative(moment[component][entry], entry % dim());
  return sum;
}

Expr DivergenceForm::bending_moment(int component) const {
  Expr sum;
  for (int entry = 0; entry < count(moment[component]); ++entry)
    sum = sum + normal(entry / dim()) * moment[component][entry] * normal(entry % dim());
  return sum;
}

Exprs DivergenceForm::fluxes_and_moments() const {
  Exprs all = all_fluxes();
  for (const Exprs& entries : moment)
    append(all, entries);
  return all;
}

Exprs DivergenceForm::all_fluxes() const {
  Exprs all;
  for (const Exprs& row : flux)
    append(all, row);
  return all;
}

bool DivergenceForm::has_flux(int component) const {
  return !moment[component].empty() ||
         std::ranges::any_of(flux[component], [](const Expr& entry) { return !entry.is(0); });
}

bool DivergenceForm::has(Role role) const {
  return contains(roles, role);
}

DivergenceForm make_divergence_form(const problem::Problem& problem, const System& system) {
  return DivergenceFormBuilder(problem, system).build();
}

} // namespace pinncheck::forms
