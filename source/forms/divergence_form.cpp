#include "forms/divergence_form.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "forms/flux_split.h"
#include "numerics/dense.h"
#include "problem/discontinuities.h"
#include "support/containers.h"
#include "support/errors.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

class FormMaker {
public:
  FormMaker(const std::vector<problem::Equation>& equations, const std::vector<Field>& fields,
            const mesh::CoarseMesh& coarse_mesh)
      : fields_(fields), coarse_mesh_(coarse_mesh),
        points_(problem::sample_points(coarse_mesh, mesh::all_coarse_cells(coarse_mesh))),
        rules_{coarse_mesh.dim()} {
    for (const problem::Equation& equation : equations) {
      append(residuals_, equation.residual);
      places_.resize(residuals_.size(), equation.source.place);
    }
    form_.roles.assign(residuals_.size(), Role::primal);
  }

  DivergenceForm run(const std::vector<problem::NamedText>& elements) {
    find_multipliers();
    for (int c = 0; c < count(residuals_); ++c)
      splits_.push_back(split_literally(c));
    for (int c = 0; c < count(residuals_); c += form_.blocks.back().size) {
      const bool is_edge = becomes_edge(c, elements);
      form_.blocks.push_back({c, is_edge ? rules_.dim : 1, is_edge ? Role::edge : form_.roles[c]});
      std::fill_n(form_.roles.begin() + c, form_.blocks.back().size, form_.blocks.back().role);
    }
    if (form_.has(Role::edge) && form_.has(Role::multiplier))
      refuse(0, "a curl-curl field together with a multiplier is not supported.");
    for (int c = 0; c < count(residuals_); ++c) {
      const double sign = form_.roles[c] == Role::multiplier ? 1 : ellipticity_sign(c);
      form_.flux.emplace_back();
      for (const Expr entry : splits_[c].flux)
        form_.flux.back().push_back(sign * entry);
      form_.source.push_back(sign * splits_[c].source);
      append(form_.outer_factors, splits_[c].outer_factors);
      form_.strong.push_back(sign * expanded(residuals_[c]));
    }
    return form_;
  }

private:
  [[noreturn]] void refuse(int component, const std::string& reason) const {
    throw ComputationError(fmt::format("{}: {}", places_[component], reason));
  }

  [[nodiscard]] const Field& field_of(int component) const {
    return *std::find_if(fields_.begin(), fields_.end(),
                         [&](const Field& f) { return component < f.first + f.size; });
  }

  void find_multipliers() {
    Exprs all;
    std::transform(residuals_.begin(), residuals_.end(), std::back_inserter(all), expanded);
    const std::vector<Symbol> symbols = symbols_of(all, Symbol::Kind::field);
    for (int c = 0; c < count(all); ++c) {
      if (all[c].has(uses::field_hessian))
        continue;
      const auto is_own = [&](std::size_t order) {
        return [=](const Symbol& symbol) { return symbol.index == c && symbol.partial.size() == order; };
      };
      const std::vector<Symbol> own = symbols_of({all[c]}, Symbol::Kind::field);
      if (field_of(c).is_vector || !any_has(all, uses::field_hessian) ||
          std::any_of(symbols.begin(), symbols.end(), is_own(2)) ||
          std::any_of(own.begin(), own.end(), is_own(1)))
        refuse(c, fmt::format(
                      "the equation of {} has no second derivative and is no constraint, such as div(v) = 0. "
                      "Only elliptic problems of second order are solved. If it only names a flux or a "
                      "stress, move it to [define] and give the network's value in [network] outputs.",
                      field_of(c).name));
      form_.roles[c] = Role::multiplier;
      rules_.multipliers.push_back(c);
    }
  }

  [[nodiscard]] FluxSplit split(int c, Expr residual, const SplitRules& rules) const {
    try {
      return split_flux(residual, rules);
    } catch (const ComputationError& error) {
      refuse(c, error.what());
    }
  }

  [[nodiscard]] std::optional<Expr> jumping_factor(const FluxSplit& split) const {
    for (const Expr factor : split.outer_factors)
      if (!problem::find_discontinuities(coarse_mesh_, {factor}).empty())
        return factor;
    return std::nullopt;
  }

  /// The product rule does not hold for a factor that jumps. Dividing by it keeps the equation as written.
  FluxSplit split_literally(int c) {
    FluxSplit result = split(c, residuals_[c], rules_);
    const auto factor = jumping_factor(result);
    if (!factor)
      return result;
    const std::string& name = field_of(c).name;
    const std::string warning = fmt::format(
        "{0}: a coefficient that jumps stands outside div. As written, the gradient of {1} is continuous "
        "across "
        "the jump and the flux is not, and the reference solves just that. If the flux is conserved, write "
        "div(k*grad({1})), not k*laplacian({1}).",
        places_[c], name);
    if (!contains(form_.warnings, warning))
      form_.warnings.push_back(warning);
    residuals_[c] = residuals_[c] / *factor;
    result = split(c, residuals_[c], rules_);
    if (jumping_factor(result))
      refuse(c, "coefficients that jump stand outside div, and leave open what holds at the jump. Write the "
                "second-order part as div(...).");
    return result;
  }

  /// Whether components from `first` are differentiated through their curl alone, with a skew flux.
  [[nodiscard]] bool is_curl_curl(int first, const std::vector<FluxSplit>& splits) const {
    for (int i = 0; i < rules_.dim; ++i)
      for (int j = 0; j <= i; ++j) {
        if (!problem::vanishes(splits[first + i].flux[j] + splits[first + j].flux[i], points_))
          return false;
        const auto sees_symmetric_part = [&](Expr e) {
          return !problem::vanishes(
              derivative(e, field(first + i, {j})) + derivative(e, field(first + j, {i})), points_);
        };
        for (const FluxSplit& split : splits)
          if (sees_symmetric_part(split.source) ||
              std::any_of(split.flux.begin(), split.flux.end(), sees_symmetric_part))
            return false;
      }
    return true;
  }

  /// Tries the equations as written, and then worked out: grad(div(E)) - laplacian(E) is curl(curl(E)) too.
  bool find_curl_curl(int first) {
    const int dim = rules_.dim;
    if (dim == 1 || first + dim > count(residuals_) || field_of(first).first != first ||
        std::count(form_.roles.begin() + first, form_.roles.begin() + first + dim, Role::primal) != dim)
      return false;
    for (const bool work_out : {false, true}) {
      std::vector<FluxSplit> splits = splits_;
      for (int c = first; c < first + dim; ++c) {
        const bool keep = !work_out || !is_affine(residuals_[c]) ||
                          !problem::find_discontinuities(coarse_mesh_, splits_[c].flux).empty();
        splits[c] =
            split(c, keep ? residuals_[c] : expanded(residuals_[c]), {dim, rules_.multipliers, first});
      }
      if (is_curl_curl(first, splits)) {
        splits_ = splits;
        return true;
      }
    }
    return false;
  }

  bool becomes_edge(int c, const std::vector<problem::NamedText>& elements) {
    const bool found = find_curl_curl(c);
    const problem::NamedText* wish = problem::find_named(elements, field_of(c).name);
    for (int k = 0; k < rules_.dim && found; ++k)
      form_.curl_components.push_back(c + k);
    if (wish == nullptr)
      return found;
    if (wish->source.text == "nedelec" && !found)
      fail_in(wish->source,
              fmt::format("Nédélec elements need a vector field that is differentiated through its "
                          "curl alone, and {} is none. Leave out 'element'.",
                          wish->name));
    if (wish->source.text == "lagrange" && found)
      form_.warnings.push_back(
          fmt::format("{}: Lagrange elements for a curl-curl field converge to a wrong solution "
                      "at a re-entrant corner or an interface, and the uncertainty does not "
                      "show it. Leave out 'element' unless the solution is smooth.",
                      wish->source.place));
    return wish->source.text == "nedelec";
  }

  /// The sign of the definite matrix by which the flux follows the component's own gradient.
  [[nodiscard]] double ellipticity_sign(int c) const {
    const int dim = rules_.dim;
    // A curl does not see the derivative of a component along itself.
    const bool is_curl = contains(form_.curl_components, c);
    Exprs entries;
    for (int i = 0; i < dim * dim; ++i)
      entries.push_back(
          problem::at_generic_state(derivative(splits_[c].flux[i / dim], field(c, {i % dim})), dim));
    const Tape tape(entries);
    double sign = 0;
    for (const mesh::MappedPoints& at : points_) {
      const Table values = problem::evaluate(tape, at);
      for (int q = 0; q < at.size(); ++q) {
        Table matrix(dim, dim);
        for (int i = 0; i < dim * dim; ++i)
          matrix[0][i] = values[i][q];
        if (!std::all_of(matrix[0], matrix[0] + dim * dim, [](double x) { return std::isfinite(x); }))
          continue;
        const std::vector<double> spectrum = symmetric_eigenvalues(matrix);
        sign = sign != 0 ? sign : std::copysign(1.0, spectrum.front() + spectrum.back());
        const double least = sign > 0 ? spectrum[is_curl ? 1 : 0] : -spectrum[dim - (is_curl ? 2 : 1)];
        if (least <= 1e-14 * (spectrum.back() - spectrum.front()))
          throw NotElliptic(
              fmt::format("{}: the equation of {} is not elliptic at {}: its second-order part vanishes or "
                          "changes sign there. Time-dependent and hyperbolic problems are not supported. "
                          "Check the signs, and that the coefficient is set in every region.",
                          places_[c], component_name(c, fields_), describe(at.x[q], dim)));
      }
    }
    return sign == 0 ? 1 : sign;
  }

  const std::vector<Field>& fields_;
  const mesh::CoarseMesh& coarse_mesh_;
  std::vector<mesh::MappedPoints> points_;
  SplitRules rules_;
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

Exprs DivergenceForm::all_fluxes() const {
  Exprs all;
  for (const Exprs& row : flux)
    append(all, row);
  return all;
}

bool DivergenceForm::has(Role role) const {
  return contains(roles, role);
}

DivergenceForm make_divergence_form(const std::vector<problem::Equation>& equations,
                                    const std::vector<Field>& fields, const mesh::CoarseMesh& coarse_mesh,
                                    const std::vector<problem::NamedText>& elements) {
  return FormMaker(equations, fields, coarse_mesh).run(elements);
}

} // namespace pinncheck::forms
