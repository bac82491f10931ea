// Proof. With z = H - Y, the two residuals are a curl e - z and curl z + c e. Squaring them gives
//   M^2 = int a |curl e|^2 + c |e|^2 + N^2 - 2 int (z . curl e - e . curl z),
//   N^2 = int |z|^2 / a + |curl z|^2 / c.
// The last integral in M^2 is one over the boundary, of a product of the tangential parts of e and z. One of
// them vanishes on each face. In 2D it is at most |rho_N| C_T N, and
//   2 |rho_N| C_T N - N^2 <= C_T^2 |rho_N|^2.
//
// In 3D, w and Y are six functions in H1. In 2D the roles of the reconstruction are exchanged: its one
// function is Y, and its flux is y = (w_1, -w_0). Then div y = curl w, and y . n is the tangential part of w.
// They belong to the scalar problem
//   -div((grad H + (f_1, -f_0)) / c) + H / a = 0,
// whose residuals (symbols.h) give M^2 = int a rho^2 + c |F|^2.

#include "proof/stationary/curl_curl.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/common/conditions.h"
#include "proof/inequalities/trace.h"
#include "proof/stationary/continuous_interpolant.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// The two terms in the cells are joined, as their squares add up.
enum CurlTerm { cell_term, natural_term };

struct CurlCurl {
  Expr a;
  Expr c;
  Exprs f = {};
};

/// Component k of the curl of the vector whose components are the fields from `first` on.
Expr curl_of(int first, int k) {
  const int i = (k + 1) % 3;
  const int j = (k + 2) % 3;
  return field(first + j, {i}) - field(first + i, {j});
}

/// Whether `expression` is the sum of these multiples of fields, and of a term without any.
bool has_coefficients(Expr expression, const std::vector<std::pair<Expr, Expr>>& expected) {
  for (const Symbol& symbol : symbols_of({expression}, Symbol::Kind::field))
    if (std::ranges::count(expected, Expr(symbol), &std::pair<Expr, Expr>::first) == 0 &&
        !derivative(expression, Expr(symbol)).is(0))
      return false;
  return is_affine(expression) && std::ranges::all_of(expected, [&](const std::pair<Expr, Expr>& term) {
           const Expr found = derivative(expression, term.first);
           return found == term.second || -found == -term.second;
         });
}

/// The flux of component i along axis j must be a (dE_i/dx_j - dE_j/dx_i).
CurlCurl recognise(const forms::Formulation& formulation) {
  const forms::DivergenceForm& form = formulation.form;
  const int dim = formulation.dim();
  constexpr auto other_form = "the equation is not curl(a curl(E)) + c E = f, with scalar a and c";
  if (formulation.fields().size() != 1 || !formulation.fields()[0].is_vector ||
      formulation.components() != dim || dim == 1)
    throw enclosure::Unproven(other_form);
  CurlCurl equation{.a = derivative(expanded(form.flux[0][1]), field(0, {1})),
                    .c = derivative(expanded(form.source[0]), field(0))};
  for (int i = 0; i < dim; ++i) {
    for (int j = 0; j < dim; ++j) {
      const Expr flux = expanded(form.flux[i][j]);
      const bool is_curl =
          i == j ? has_coefficients(flux, {})
                 : has_coefficients(flux, {{field(i, {j}), equation.a}, {field(j, {i}), -equation.a}});
      if (!is_curl || !at_zero_fields(flux).is(0))
        throw enclosure::Unproven(other_form);
    }
    if (!has_coefficients(expanded(form.source[i]), {{field(i), equation.c}}))
      throw enclosure::Unproven(other_form);
    equation.f.push_back(-at_zero_fields(expanded(form.source[i])));
  }
  return equation;
}

/// Along a unit tangent t: either the value of E . t, or that of its normal flux.
struct TangentialCondition {
  bool gives_value = false;
  Expr datum;
};

TangentialCondition condition_along(const forms::Formulation& formulation, Expr a, const BoundaryPart& part,
                                    const Exprs& tangent) {
  const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[part.condition_set];
  const int dim = formulation.dim();
  if (!conditions.dirichlet_values.empty()) {
    Exprs moved;
    for (int i = 0; i < dim; ++i) {
      const Exprs row(conditions.dirichlet_projector.begin() + std::ssize(tangent) * i,
                      conditions.dirichlet_projector.begin() + std::ssize(tangent) * (i + 1));
      moved.push_back(part.with_normal(dot(row, tangent) - tangent[i]));
    }
    if (!vanishes_on(formulation.problem, part.faces, moved))
      throw enclosure::Unproven("a condition gives only a part of the tangential field");
    return {true, part.with_normal(dot(conditions.dirichlet_values, tangent))};
  }
  const Expr flux = part.with_normal(expanded(dot(conditions.flux, tangent)));
  Exprs ratios;
  for (const Symbol& symbol : symbols_of({flux}, Symbol::Kind::field)) {
    const Expr coefficient = derivative(flux, Expr(symbol));
    if (symbol.partial.empty() && !coefficient.is(0))
      throw enclosure::Unproven(
          "a natural condition contains the field itself, as an impedance condition does");
    ratios.push_back(coefficient / a);
  }
  if (!vanishes_on(formulation.problem, part.faces, ratios))
    throw enclosure::Unproven("a natural condition has a derivative other than the curl");
  return {false, at_zero_fields(flux)};
}

DivergenceSystem system_by_normals(const forms::Formulation& formulation, int n_functions) {
  return empty_system(formulation, n_functions, [](const forms::BoundaryConditions&) { return true; });
}

void set_distances(Majorant& majorant, const Field& field, const Exprs& values, const Exprs& curls) {
  Distance hcurl{.key = Figure{field, Norm::hcurl}.key(), .in_cells = values, .allows_small_jumps = false};
  append(hcurl.in_cells, curls);
  for (int c = 0; c < field.size; ++c)
    hcurl.continuous.push_back(c);
  majorant.distances = {{.key = Figure{field, Norm::l2}.key(), .in_cells = values}, hcurl};
}

/// With t = (-n_1, n_0), the normal flux of E along t is H.
Majorant plane_majorant(const forms::Formulation& formulation, const CurlCurl& equation) {
  const auto& [a, c, f] = equation;
  Majorant majorant{.system = system_by_normals(formulation, 1)};
  DivergenceSystem& system = majorant.system;
  system.flux = {{(field(0, {0}) + f[1]) / c, (field(0, {1}) - f[0]) / c}};
  system.source = {field(0) / a};
  system.unknowns = {0};
  for (BoundaryPart& part : system.parts) {
    const auto [gives_value, datum] = condition_along(formulation, a, part, {-normal(1), normal(0)});
    part.normal_fluxes.emplace_back();
    (gives_value ? part.normal_fluxes[0] : part.values[0]) = datum;
  }
  const Exprs defect = flux_defect(system, 0);
  majorant.terms = {{.in_cells = {call(Op::sqrt, a) * source_defect(system, 0), call(Op::sqrt, c) * defect[0],
                                  call(Op::sqrt, c) * defect[1]},
                     .weight = 1},
                    {.on_parts = natural_defect(system, 0)}};
  set_distances(majorant, formulation.fields()[0],
                {field(0) + surrogate_flux(0, 1), field(1) - surrogate_flux(0, 0)},
                {curl_of(0, 2) - surrogate_divergence(0)});
  majorant.functions_of = [magnetic = a * curl_of(0, 2)](const DivergenceSystem& of,
                                                         const fem::PiecewisePolynomial& solution) {
    return continuous_interpolant(of, solution, {magnetic});
  };
  return majorant;
}

/// The normal flux of component i is (H x n)_i. On a face with the normal n_j, that is H_k n_j if i, k, j are
/// in cyclic order.
Majorant spatial_majorant(const forms::Formulation& formulation, const CurlCurl& equation) {
  const auto& [a, c, f] = equation;
  Majorant majorant{.system = system_by_normals(formulation, 6)};
  for (BoundaryPart& part : majorant.system.parts) {
    if (!part.normal)
      throw enclosure::Unproven(
          "in 3D, the theorem on curl-curl problems needs faces that are normal to the axes");
    const Point normal = *part.normal;
    int j = 0;
    while (normal[j] == 0)
      ++j;
    for (const int i : {(j + 1) % 3, (j + 2) % 3}) {
      Exprs tangent(3);
      tangent[i] = 1.0;
      const auto [gives_value, datum] = condition_along(formulation, a, part, tangent);
      const int k = 3 - i - j;
      if (gives_value)
        part.values[i] = datum;
      else
        part.values[3 + k] = (k == (i + 1) % 3 ? normal[j] : -normal[j]) * datum;
    }
  }
  Exprs residuals;
  Exprs values;
  Exprs curls;
  Exprs functions = problem::all_components(3);
  for (int k = 0; k < 3; ++k) {
    residuals.push_back(at_surrogate(majorant.system, field(3 + k) - a * curl_of(0, k)) / call(Op::sqrt, a));
    residuals.push_back(at_surrogate(majorant.system, f[k] - curl_of(3, k) - c * field(k)) /
                        call(Op::sqrt, c));
    values.push_back(less_surrogate(majorant.system, field(k)));
    curls.push_back(less_surrogate(majorant.system, curl_of(0, k)));
    functions.push_back(a * curl_of(0, k));
  }
  majorant.terms = {{.in_cells = residuals, .weight = 1}, {}};
  set_distances(majorant, formulation.fields()[0], values, curls);
  majorant.functions_of = [functions](const DivergenceSystem& of, const fem::PiecewisePolynomial& solution) {
    return continuous_interpolant(of, solution, functions);
  };
  return majorant;
}

} // namespace

Majorant curl_curl_majorant(const forms::Formulation& formulation) {
  check_divergence_form(formulation);
  check_conditions(formulation);
  const problem::Problem& problem = formulation.problem;
  const CurlCurl equation = recognise(formulation);
  const double min_a = enclosure::least_in_domain(problem, equation.a).value;
  const double min_c = enclosure::least_in_domain(problem, equation.c).value;
  if (!(min_a > 0 && min_c > 0))
    throw enclosure::Unproven("the coefficients of curl(a curl(E)) + c E are not both proven to be positive");
  Majorant majorant = formulation.dim() == 2 ? plane_majorant(formulation, equation)
                                             : spatial_majorant(formulation, equation);

  const auto root_of_largest = [&](Expr coefficient) {
    return sqrt(Interval(-enclosure::least_in_domain(problem, -coefficient).value));
  };
  double trace = 0;
  if (formulation.dim() == 2)
    trace =
        trace_factors(problem.coarse_mesh, std::bind_front(&DivergenceSystem::is_open, &majorant.system, 0))
            .bound(root_of_largest(equation.a), root_of_largest(equation.c));
  majorant.terms[natural_term].weight = trace;
  majorant.eigenvalue = 1 / min_a;
  majorant.conclude = [=, field = formulation.fields()[0]](const Reconstruction&, const Sizes& sizes) {
    const Interval squared = sizes[cell_term].squared + square(Interval(trace)) * sizes[natural_term].squared;
    SurrogateErrors errors{
        .hypotheses = {{fmt::format("the equation is curl(a curl(E)) + c E = f, with a and c at least about "
                                    "{:.3g} and {:.3g}",
                                    min_a, min_c),
                        "the equation, and intervals on every cell"}}};
    errors.set(field, Norm::l2, enclosure::norm_from_square(squared / min_c).upper);
    errors.set(field, Norm::hcurl, enclosure::norm_from_square(squared / std::min(min_a, min_c)).upper);
    for (const Norm norm : {Norm::h1_semi, Norm::c0})
      errors.set(field, norm, Absence{"the equation controls the field and its curl in L2 only"});
    return errors;
  };
  return majorant;
}

} // namespace pinncheck::proof
