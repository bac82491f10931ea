#include "spectra/given_space.h"

#include "expression/test_functions.h"
#include "spectra/findings.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

namespace pinncheck::spectra {
namespace {

using constants::Constants;
using discrete::ElementChoice;
using discrete::has_simplices;

/// Relative, of each constant.
constexpr double discrete_tolerance = 1e-10;

[[noreturn]] void refuse_elements(const std::string& text, const std::string& reason) {
  throw InputError(fmt::format("--discrete {}: {}", text, reason));
}

/// "2", "P2", "Q2" or "dg2".
ElementChoice parse_choice(std::string word, const std::string& text, const mesh::Mesh& mesh) {
  // Evenly spaced nodes lose digits beyond the first, and the second keeps within the tables of quadrature.
  const int max_degree = has_simplices(mesh) ? 8 : 24;
  word = lower_case(std::string(trimmed(word)));
  const bool is_discontinuous = word.starts_with("dg");
  if (is_discontinuous || word.starts_with('p') || word.starts_with('q'))
    word.erase(0, is_discontinuous ? 2 : 1);
  const double degree = parse_number(word).value_or(NAN);
  if (degree != std::floor(degree) || degree < (is_discontinuous ? 0 : 1) || degree > max_degree)
    refuse_elements(text, fmt::format("write a degree from 1 to {0}, or dg0 to dg{0} for discontinuous "
                                      "elements. Or list them by field, as in v=2,p=1.",
                                      max_degree));
  return {static_cast<int>(degree), is_discontinuous};
}

/// One for each field. An item without a name is for all fields that have none of their own.
std::vector<ElementChoice> parse_choices(const std::string& text, const problem::Problem& problem) {
  const std::vector<std::string> names = problem::names_of(problem.file.fields);
  std::vector<std::string> items;
  boost::split(items, text, [](char c) { return c == ','; });
  std::map<std::string, ElementChoice> by_name;
  for (const std::string& item : items) {
    const std::size_t sign = item.find('=');
    const bool is_named = sign != std::string::npos;
    const std::string name(is_named ? trimmed(std::string_view(item).substr(0, sign)) : "");
    if (is_named && !contains(names, name))
      refuse_elements(text, fmt::format("'{}' is no field; the fields are {}.", name, joined(names)));
    if (!by_name
             .emplace(name,
                      parse_choice(is_named ? item.substr(sign + 1) : item, text, problem.coarse_mesh.input))
             .second)
      refuse_elements(text, "a field gets two degrees. Give one for each, as in v=2,p=1.");
  }
  std::vector<ElementChoice> choices;
  for (const std::string& name : names) {
    if (!by_name.contains(name) && !by_name.contains(""))
      refuse_elements(text, fmt::format("{0} has no degree. Add one, as in {0}=1.", name));
    choices.push_back(by_name.at(by_name.contains(name) ? name : ""));
  }
  return choices;
}

void check_size(const problem::Problem& problem, const std::vector<ElementChoice>& choices,
                int n_refinements) {
  // A limit of patience.
  const double usual_cap = problem.dim() == 3 ? 1.5e5 : 1e6;
  const double cap = problem.file.discretization.max_unknowns.value_or(static_cast<long long>(usual_cap));
  const mesh::Mesh& mesh = problem.coarse_mesh.input;
  // So many simplices fill a cube.
  const double per_cube = has_simplices(mesh) ? std::tgamma(mesh.dim + 1) : 1;
  double per_cell = 0;
  for (int f = 0; f < count(choices); ++f) {
    const int degree = choices[f].degree;
    const double nodes = choices[f].is_discontinuous
                             ? count(discrete::node_indices({mesh.dim, has_simplices(mesh)}, degree))
                             : std::pow(degree, mesh.dim) / per_cube;
    per_cell += problem.fields()[f].size * nodes;
  }
  const double n_dofs =
      per_cell * count(mesh.cells) * std::pow(2.0, static_cast<double>(mesh.dim) * n_refinements);
  if (n_dofs > cap)
    throw InputError(fmt::format("--discrete: on {} cells, refined {}, that space has about {:.2g} unknowns. "
                                 "Lower the degree or --refine, or raise --max-unknowns.",
                                 mesh.cells.size(), counted(n_refinements, "time"), n_dofs));
}

void check_suits_elements(const Request& request, const forms::StatedOperator& stated,
                          const std::vector<ElementChoice>& choices) {
  const problem::Problem& problem = request.formulation.problem;
  const auto refuse = [&](const std::string& reason) {
    throw InputError(fmt::format("{}: with --discrete, {}", stated.problem.file, reason));
  };
  if (!problem.typed_form && request.formulation.form.highest_order() > 2)
    refuse("an equation of order four needs a method, since Lagrange elements have kinks. Type one as "
           "'form', with its penalty under [interior].");
  if (!stated.slopes.empty())
    refuse("Lagrange elements cannot impose a slope. Impose it by terms of the form on that part, as "
           "Nitsche's method does.");
  for (int f = 0; f < count(choices); ++f) {
    if (choices[f].is_discontinuous && !problem.typed_form &&
        !stated.problem.is_multiplier(problem.fields()[f].first))
      refuse("discontinuous elements need terms on interior faces. Type the method as 'form', with those "
             "under [interior].");
  }
  if (request.at.state && parallel::ranks() > 1)
    refuse("a nonlinear operator is taken on one rank only. Run it without mpirun.");
}

/// "P2", "Q2" or "DG2".
std::string name_of_element(const ElementChoice& choice, const mesh::Mesh& mesh) {
  if (choice.is_discontinuous)
    return fmt::format("DG{}", choice.degree);
  const auto is_simplex = [&](const mesh::Cell& cell) { return count(cell.nodes) == mesh.dim + 1; };
  if (std::ranges::all_of(mesh.cells, is_simplex))
    return fmt::format("P{}", choice.degree);
  return fmt::format(fmt::runtime(has_simplices(mesh) ? "P{0}+Q{0}" : "Q{0}"), choice.degree);
}

/// A stabilised pressure is no multiplier, but may be fixed up to a constant all the same. These are the
/// scalar fields of such a method whose constant its matrix annihilates, from both sides.
std::vector<Field> fields_with_free_constant(const problem::Problem& problem,
                                             const forms::VariationalProblem& stated,
                                             const GalerkinSpace& space) {
  // Relative: rounding, and quadrature on curved cells.
  constexpr double annihilated = 1e-9;
  if (problem.fields().size() == 1 || !depends_on_mesh(problem.typed_integrands()))
    return {};
  const LocalMatrix matrix = space.matrix(stated.form);
  std::vector<Field> fields = problem.fields();
  std::erase_if(fields, [&](const Field& unknown) {
    const LocalVector ones = space.constant_of(unknown.first);
    const double terms = (LocalMatrix(matrix.cwiseAbs()) * ones).norm();
    return unknown.size > 1 || stated.is_multiplier(unknown.first) ||
           !((matrix * ones).norm() + (matrix.transpose() * ones).norm() < annihilated * terms);
  });
  return fields;
}

Estimate figure_of(const PencilPair& pair) {
  return {pair.value, pair.uncertainty()};
}

/// Beyond what rounding can explain.
bool is_positive(const PencilPair& pair) {
  constexpr double rounding_margin = 20;
  return pair.value - pair.slack > rounding_margin * pair.rounding;
}

void set_alpha(const std::optional<Coercivity>& coercivity, Constants& results) {
  if (!coercivity) {
    results.alpha = Absence{"the form is negative beyond any multiple of the squared norm"};
    results.alpha_guess = -HUGE_VAL;
    results.is_coercive = false;
    results.warnings.push_back(fmt::format("There is no alpha: {}.", results.alpha.reason()));
    return;
  }
  results.alpha = figure_of(coercivity->alpha);
  results.alpha_guess = coercivity->alpha.value;
  results.rounding = coercivity->alpha.rounding;
  results.is_coercive = is_positive(coercivity->alpha);
}

void set_inf_sup(const std::optional<InfSup>& inf_sup, Constants& results) {
  if (!inf_sup) {
    results.inf_sup = Absence{"it is not finite in this norm"};
    results.warnings.push_back(fmt::format("There is no inf-sup constant: {}.", results.inf_sup.reason()));
    return;
  }
  results.inf_sup = figure_of(inf_sup->pair);
  // Brezzi's theorem needs a stable leading block too.
  if (!is_positive(inf_sup->pair) || !results.is_saddle || results.is_coercive.optional() == true)
    results.is_well_posed = is_positive(inf_sup->pair);
  else
    results.warnings.emplace_back(
        "Whether the problem is well posed is left open: the constraint is stable, but the leading block "
        "(the form without the pressure or other multipliers) is not coercive.");
  qualify_verdict(*inf_sup, results);
  results.given_space.value().n_spurious_modes = inf_sup->n_spurious;
  results.given_space.value().reduced_inf_sup = inf_sup->reduced;
}

/// Those that are computed on the finest level alone.
void set_further_constants(const Request& request, const Statement& statement, const GalerkinSpace& space,
                           const SpaceSpectrum& spectrum, bool is_continuous, Constants& results) {
  if (const std::optional<PencilPair> continuity =
          spectrum.continuity({.tolerance = discrete_tolerance, .cluster_start = -HUGE_VAL}))
    results.continuity = figure_of(*continuity);
  else
    results.warnings.emplace_back("There is no continuity constant: the form is unbounded in this norm.");
  if (!is_continuous || statement.stated.problem.has(forms::Role::edge)) {
    results.warnings.emplace_back("There is no Poincare constant: these functions need not have a gradient.");
    return;
  }
  const PencilPair least =
      laplacian_eigenvalue(statement.stated, space, request.at, {.tolerance = discrete_tolerance});
  if (is_positive(least))
    results.poincare =
        Estimate{1 / std::sqrt(least.value), least.uncertainty() / 2 * std::pow(least.value, -1.5)};
  else
    results.warnings.emplace_back("There is no Poincare constant: a piece of the domain has no condition on "
                                  "the values (no Dirichlet condition).");
}

} // namespace

Constants given_space_constants(const Request& request, const std::string& elements, int n_refinements) {
  const problem::Problem& problem = request.formulation.problem;
  const std::vector<ElementChoice> choices = parse_choices(elements, problem);
  check_size(problem, choices, n_refinements);
  Statement statement{.stated = forms::stated_operator(request.formulation, 2), .norm = {}};
  forms::VariationalProblem& stated = statement.stated.problem;
  check_suits_elements(request, statement.stated, choices);
  if (is_weighted(request))
    stated.form = forms::with_weight(stated.form, request.formulation.form.weight);
  statement.norm = request.inner_product(stated.blocks);
  const Kernel kernel = find_kernel(statement.stated, statement.norm, request.at);

  Constants results{.norm = request.norm, .is_saddle = stated.has(forms::Role::multiplier)};
  results.given_space = {.n_refinements = n_refinements};
  bool is_continuous = true;
  for (int f = 0; f < count(choices); ++f) {
    results.given_space->elements.emplace_back(problem.fields()[f].name,
                                               name_of_element(choices[f], problem.coarse_mesh.input));
    is_continuous =
        is_continuous && (!choices[f].is_discontinuous || stated.is_multiplier(problem.fields()[f].first));
  }
  const int degree = std::ranges::max(choices, {}, &ElementChoice::degree).degree;
  const bool wants_all = request.effort == constants::Effort::all;
  for (int level = wants_all ? 0 : n_refinements; level <= n_refinements; ++level) {
    show_progress(fmt::format("Constants of the given space, refined {}", counted(level, "time")));
    const bool is_finest = level == n_refinements;
    const GalerkinSpace space = space_of(
        std::make_shared<const discrete::LagrangeSpace>(discrete::make_space(stated, choices, level)),
        request.at.state);
    constants::Level& row = results.levels.emplace_back(constants::Level{
        .n_dofs = space.n_dofs, .degree = degree, .alpha = NAN, .cell_size = space.cell_size});
    // A coarse mesh may have all its nodes on the boundary.
    if (!is_finest && std::ranges::all_of(space.components, [&](int c) { return stated.is_multiplier(c); }))
      continue;
    statement.constraints = kernel.constraints;
    for (const Field& unknown : kernel.constraints.empty() ? fields_with_free_constant(problem, stated, space)
                                                           : std::vector<Field>()) {
      statement.constraints.push_back(forms::cell_form(test_function(unknown.first)));
      if (is_finest)
        results.warnings.push_back(fmt::format(
            "The form does not see a constant in {0}, so {0} is held to the mean zero.", unknown.name));
    }
    const SpaceSpectrum spectrum(statement, space);
    const std::optional<Coercivity> coercivity =
        spectrum.coercivity({.n_wanted = is_finest ? request.n_modes : 1, .tolerance = discrete_tolerance});
    if (coercivity)
      row.alpha = coercivity->alpha.value;
    std::optional<InfSup> inf_sup;
    if (wants_all && (coercivity || results.is_saddle))
      inf_sup = spectrum.inf_sup({.tolerance = discrete_tolerance}, coercivity.value_or(Coercivity()));
    if (inf_sup)
      row.inf_sup = inf_sup->pair.value;
    if (!is_finest)
      continue;
    set_alpha(coercivity, results);
    if (coercivity && coercivity->range)
      results.range = range_of(
          *coercivity,
          wants_all ? spectrum.outline({}, coercivity->range->points) : coercivity->range->points, {});
    if (!wants_all)
      continue;
    if (coercivity)
      results.modes = modes_of(*coercivity, space);
    set_inf_sup(inf_sup, results);
    set_further_constants(request, statement, space, spectrum, is_continuous, results);
  }
  results.warnings.emplace_back("These are the constants of one finite element space. For estimates of their "
                                "limits, a proven bound and the embedding constant, leave out --discrete.");
  const bool is_broken =
      !is_continuous || forms::has_second_derivatives(forms::unconditional_integrand(statement.norm));
  if (is_broken)
    results.warnings.emplace_back("Derivatives are taken cell by cell, in the norm too. Jumps count only "
                                  "where a term on interior faces contains them.");
  describe_statement(request, statement.stated, kernel, results);
  return results;
}

} // namespace pinncheck::spectra
