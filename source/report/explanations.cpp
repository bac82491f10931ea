#include "report/explanations.h"

#include "expression/parser.h"
#include "expression/printer.h"
#include "fem/solution.h"
#include "reference/norms.h"
#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/session.h>

#include <fmt/format.h>

#include <set>

namespace pinncheck::report {
namespace {

std::string meaning_of(Norm norm, bool has_time) {
  const std::string region = has_time ? "over the domain and the time" : "over the domain";
  switch (norm) {
  case Norm::l2: return "The L2 norm: the root of the integral of the squared error " + region + ".";
  case Norm::h1_semi: return "The H1 seminorm: the L2 norm of the error's gradient in space.";
  case Norm::h1: return "The H1 norm: the root of the sum of the squares of l2 and h1_semi.";
  case Norm::h2: return "The H2 norm: as h1, with each distinct second derivative of the error added.";
  case Norm::hcurl: return "The H(curl) norm: the root of the squared L2 norms of the error and of its curl.";
  case Norm::c0:
    return "The maximum norm: the largest error, or of a vector its largest length, " + region + ".";
  case Norm::l2_max: break;
  }
  return "The largest L2 norm in space that the error has at any one time.";
}

void add_norms(const std::set<Norm>& norms, bool has_time, Rows& terms) {
  for (const Norm norm : norms)
    terms.push_back({reference::name_of(norm), meaning_of(norm, has_time)});
}

const std::vector<std::string> estimated{
    "estimated",
    "It rests on a judgement of how a computation converges. It is very likely, and not proven."};
const std::vector<std::string> measured{"measured", "It is computed directly, by quadrature or by sampling."};
const std::vector<std::string> proven{"proven", "It holds with rounding errors accounted for."};
const std::vector<std::string> relative{"relative", "The error divided by the same norm of the solution."};
const std::vector<std::string> uncertainty{
    "uncertainty", "How far a figure may be off, because the reference and the quadrature are not exact."};

/// A noun phrase, and a sentence on its accuracy.
std::string reference_words(const std::optional<ReferenceSummary>& summary) {
  if (!summary)
    return "the exact solution, which was checked numerically to satisfy the equations and the conditions.";
  std::vector<std::string> elements;
  for (const ReferenceSummary::Element& element : summary->elements)
    elements.push_back(fmt::format("{} elements of degree {} for {}",
                                   element.family == "nedelec" ? "Nédélec" : "Lagrange", element.degree,
                                   element.field));
  std::string words = "a finite element solution";
  if (!elements.empty())
    words += fmt::format(" (deal.II; {}; {})", joined(elements), counted(summary->n_dofs, "unknown"));
  if (summary->n_steps > 0)
    words = fmt::format("{} with {} of Radau IIA collocation of degree {} in time",
                        elements.empty() ? "a numerical solution" : words,
                        counted(summary->n_steps, "adaptive step"), summary->time_degree);
  return fmt::format(
      "{}. The relative L2 error of that reference is estimated at {}, from the differences between {}.",
      words, figure(summary->relative_l2_error, 2),
      summary->n_steps > 0 ? "solutions of different tolerances and degrees"
                           : "solutions of successive polynomial degrees");
}

} // namespace

std::vector<std::string> provisos_of(const forms::Formulation& formulation, const std::string& within) {
  const problem::ProblemFile& file = formulation.problem.file;
  std::vector<std::string> settings;
  std::vector<std::string> learned;
  for (const auto& [name, source] : file.definitions) {
    const bool is_input = std::ranges::any_of(file.network.inputs, [&name = name](const SourceText& input) {
      return std::ranges::count(parse_expression(input), name, &Term::text) > 0;
    });
    // Unless an option has set it.
    const bool is_learned_scalar =
        problem::find_named(file.network.scalars, name) != nullptr && !source.place.starts_with("--");
    if (file.learned_fields.contains(name) || is_learned_scalar)
      learned.push_back(name);
    else if ((is_input || file.overridden.contains(name)) && parse_number(source.text) &&
             !source.place.starts_with("--sweep"))
      settings.push_back(name + " = " + source.text);
  }
  std::vector<std::string> provisos;
  if (!within.empty())
    provisos.push_back(fmt::format("The errors are measured only where {}.", within));
  if (!settings.empty())
    provisos.push_back(fmt::format("They are for {}.", joined(settings)));
  if (!learned.empty())
    provisos.push_back(
        fmt::format("A network is compared with the solution for its own learned {}, so its errors do "
                    "not show whether that is right.",
                    joined(learned, " and ")));
  for (const int component : fem::mean_free_components(formulation))
    provisos.push_back(
        fmt::format("{} is compared without its mean.", component_name(component, formulation.fields())));
  return provisos;
}

Explanation explain_verification(const Verification& verification, const std::vector<std::string>& provisos) {
  Explanation explanation;
  Rows& terms = explanation.terms;
  terms.push_back({"error", "The network minus the solution of the problem."});
  std::set<Norm> norms;
  bool has_broken_norms = false;
  for (const FieldErrors& quantity : verification.errors) {
    for (const auto& [norm, error] : quantity.norms)
      norms.insert(norm);
    has_broken_norms = has_broken_norms || !quantity.broken_norms.empty();
  }
  add_norms(norms, verification.history.has_value(), terms);
  if (has_broken_norms)
    terms.push_back({"broken", "The gradient is taken piece by piece, since the network jumps."});
  append(terms, {relative, uncertainty});
  if (!verification.functionals.empty())
    terms.push_back({"functional", "One number of the solution, as the problem below defines it."});
  if (verification.residuals && !verification.residuals->own_equations.empty())
    terms.push_back({"own outputs, _own", "Taken with the network's own output for a definition, such as a "
                                          "stress, and not with that definition's formula in the fields. The "
                                          "error of the definition itself is that of the own output."});
  if (verification.residuals)
    terms.push_back({"residual",
                     "The left side of an equation or a condition minus its right side, for the network. "
                     "Its l2 is the root of an integral, and not of a mean as in a loss."});
  if (verification.coercivity)
    terms.push_back({"alpha",
                     "The coercivity constant. The smaller it is, the larger an error can hide behind a "
                     "small residual."});
  append(terms, {estimated, measured});

  if (verification.failure) {
    explanation.method =
        fmt::format("The residuals of the network were measured with pinncheck {}, by automatic "
                    "differentiation and adaptive "
                    "quadrature. No reference solution could be computed, so its error is not known.",
                    version());
    return explanation;
  }
  explanation.method = fmt::format(
      "The errors were estimated with pinncheck {}. The network, with its derivatives from automatic "
      "differentiation, was compared with {} Norms were integrated by adaptive quadrature, and maxima were "
      "found "
      "by sampling and a local search. The uncertainty of each error covers the estimated errors of the "
      "reference "
      "and of the quadrature. These figures are estimates, not proven bounds.",
      version(), reference_words(verification.reference));
  for (const std::string& proviso : provisos)
    explanation.method += " " + proviso;
  if (verification.history && verification.history->cut_short)
    explanation.method += fmt::format(" They hold up to t = {:g} only.", verification.history->trusted_until);
  return explanation;
}

Explanation explain_sampled_errors(const std::optional<ReferenceSummary>& reference) {
  return {{{"rms", "The root of the mean square of the error at the table's points."},
           {"max", "The largest error at those points."},
           relative,
           uncertainty,
           {"sampled", "It holds at the given points, and says nothing of those between."}},
          fmt::format("With pinncheck {}, the network's predictions were compared at their points with {}",
                      version(), reference_words(reference))};
}

Explanation explain_solution(const ReferenceSummary& reference) {
  return {
      {{"relative L2 error", "The L2 norm of the reference's own error, divided by that of the solution."},
       uncertainty,
       estimated},
      fmt::format("pinncheck {} computed {}", version(), reference_words(reference))};
}

Explanation explain_certificate(const Certificate& certificate) {
  Explanation explanation{{{"residual_sup", "The largest residual of the equations anywhere in the domain."},
                           {"boundary_sup", "The largest residual of the boundary conditions."}}};
  Rows& terms = explanation.terms;
  if (certificate.initial_sup)
    terms.push_back({"initial_sup", "The largest residual of the initial conditions."});
  append(terms, {{"c0_error", "The largest error of any field."},
                 {"energy_error", "The error in the norm that a coercive scalar operator defines."}});
  std::set<Norm> norms;
  for (const Certificate::Error& error : certificate.errors)
    norms.insert(error.norm);
  add_norms(norms, certificate.initial_sup.has_value(), terms);
  append(terms, {{"lower, upper", "The true value lies between them. A dash means that there is no proof."},
                 proven});
  explanation.method = fmt::format("The bounds were proven with pinncheck {}. The network and the equations "
                                   "were enclosed by Taylor models in "
                                   "interval arithmetic, on an adaptive partition of the domain. Upper "
                                   "bounds on the error, where they are given, "
                                   "come from a posteriori estimates whose terms and hypotheses were "
                                   "enclosed in the same way. They account for "
                                   "rounding, and are about {}, and about the network's weights in exact "
                                   "arithmetic. pinncheck's manual lists what "
                                   "the proofs take on trust.",
                                   version(), certificate.domain);
  return explanation;
}

Explanation explain_constants(bool is_given_space) {
  const Rows terms{
      {"a(v, w)", "The bilinear form of the operator. |v| is the norm that the table names."},
      {"alpha",
       "The coercivity constant: the least a(v, v) / |v|^2. The operator is coercive if it is positive."},
      {"continuity", "The largest a(v, w) / (|v| |w|)."},
      {"inf-sup",
       "The least, over v, of the largest such quotient over w. At a saddle point, it is that of the "
       "constraint."},
      {"Poincare", "The largest ratio of the L2 norm of v to that of its gradient."},
      {"embedding", "The largest ratio of the maximum of v to its norm in H2, or in 1D in H1."},
      estimated,
      measured,
      proven};
  const std::string start = fmt::format(
      "The constants were computed with pinncheck {}, as extreme eigenvalues and singular values of the "
      "operator's finite element matrix relative to that of the norm. ",
      version());
  if (is_given_space)
    return {terms,
            start + "They are those of the given space on the given mesh, and say nothing of the limit."};
  return {terms,
          start + "They were extrapolated from a sequence of spaces, and so are estimates. A lower bound on "
                  "alpha, where one is given, was proven in interval arithmetic."};
}

Explanation explain_stability() {
  return {
      {{"loss", "The weighted sum of the mean squares of the residuals, on fresh random points."},
       {"C, S, Q", "Adding delta times a shape to the network changes a residual by at most C delta, and the "
                   "loss by at most 2 delta S + delta^2 Q."},
       {"admissible delta", "The largest delta for which that bound stays within the tolerance."},
       {"McDiarmid, Bernstein", "Two bounds on how far the loss on random points lies from its expectation."},
       {"L_s", "The Sobolev loss, in which the derivatives of each residual up to the order s join it."},
       {"r, m", "The residual of the equation, and the misfit of the Dirichlet values."},
       {"K2, Kinf", "What the L2 norm of r, or its maximum, is multiplied by to bound the largest error."},
       {"dual norm", "The largest weak residual for a test function of norm 1."},
       {"lifted misfit", "The least function that has the error's values on the Dirichlet boundary."},
       {"probabilistic", "It holds with the stated confidence, over the draw of the points."},
       estimated,
       measured,
       proven},
      fmt::format(
          "The stability of the loss was analysed with pinncheck {}. The loss and its response to "
          "perturbations were measured on fresh, independent, uniformly random points. The inequality of "
          "McDiarmid and the empirical Bernstein inequality bound its deviation from its expectation, with "
          "suprema of the residuals that were proven in interval arithmetic. Errors were estimated against "
          "a reference solution.",
          version())};
}

Explanation explain_fit() {
  return {
      {{"best fit",
        "The value for which the finite element solution is nearest to the data, in least squares."},
       {"standard error", "How far the scatter of the data leaves that value open. It takes their errors as "
                          "independent."}},
      fmt::format(
          "The constants were fitted with pinncheck {}, by the method of Levenberg and Marquardt, with a "
          "finite element solution as the model. That finds a local minimum of the squared misfit. The "
          "standard errors are those of the linearised model.",
          version())};
}

Explanation explain_training() {
  return {{{"on those", "The mean square of a term's residuals at the collocation points of the training."},
           {"on fresh points",
            "The same at new random points. If it is far larger, the network fits its own only."},
           measured},
          fmt::format(
              "The network was trained with pinncheck {}, in double precision, on a fixed set of collocation "
              "points. Its loss says nothing certain of its error.",
              version())};
}

} // namespace pinncheck::report
