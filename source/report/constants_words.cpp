#include "report/constants_words.h"

#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using constants::Constants;

/// "in h1", "in h1_semi without the rigid motions", "in l2 on the space P2".
std::string setting_of(const Constants& constants) {
  std::string text = "in " + constants.norm_name();
  if (constants.given_space) {
    std::vector<std::string> elements;
    for (const auto& [field, element] : constants.given_space->elements)
      elements.push_back(element);
    text += " on the space " + joined(elements, "/");
  }
  if (constants.kernel && constants.kernel->is_left_out)
    text += " without the " + constants.kernel->name;
  return text;
}

std::string coercive_summary(const forms::Formulation& formulation, const Constants& constants) {
  std::string size = " " + setting_of(constants);
  if (constants.alpha)
    size = fmt::format(", with alpha about {:.4g}{},", constants.alpha->value, size);
  const bool is_proven = constants.alpha_lower && *constants.alpha_lower > 0;
  const std::string_view kind = constants.given_space ? "measured" : "estimated, not proven";
  return fmt::format("Coercivity of {}{} is {}.", subject_of_alpha(formulation, constants.is_saddle), size,
                     is_proven ? "proven" : kind);
}

/// With a space in front, or empty if there is no verdict.
std::string well_posedness_sentence(const forms::Formulation& formulation, const Constants& constants) {
  if (!constants.is_well_posed.has_value())
    return "";
  return fmt::format(" The problem{} is {} well posed in {}: inf-sup is {}.",
                     formulation.problem.file.time ? " without its time derivatives" : "",
                     *constants.is_well_posed ? "still" : "not", constants.norm_name(),
                     *constants.is_well_posed ? "positive" : "zero");
}

/// The least that an estimate allows, if that is positive.
std::optional<double> positive_lower_end(const Expected<Estimate>& constant) {
  if (!constant || !(constant->value > constant->uncertainty))
    return std::nullopt;
  return constant->value - constant->uncertainty;
}

/// 1 / `constant`, rounded up to four digits.
std::string inverse_text(double constant) {
  const double unit = std::pow(10, std::floor(std::log10(1 / constant)) - 3);
  return fmt::format("{:.4g}", std::ceil(1 / constant / unit) * unit);
}

/// What a loss that is a mean of squared strong residuals gives. A test function's L2 norm is at most its
/// norm, or in h1_semi the Poincare constant times that.
std::optional<std::string> strong_residual_sentence(const Constants& constants) {
  const bool is_seminorm = constants.norm == Norm::h1_semi;
  if (!constants.own_norm.empty() || (is_seminorm && (constants.kernel || !constants.poincare)))
    return std::nullopt;
  const std::string factor =
      is_seminorm
          ? inverse_text(1 / (constants.poincare->value + constants.poincare->uncertainty)) + " times "
          : "";
  return fmt::format(
      "If it meets the Neumann and Robin conditions too, r is at most {}the L2 norm of its strong "
      "residual, which is about sqrt(volume * mean squared residual).",
      factor);
}

} // namespace

std::string subject_of_alpha(const forms::Formulation& formulation, bool is_saddle) {
  return fmt::format("{}{}", is_saddle ? "the leading block of " : "",
                     formulation.is_linear ? "the operator" : "the linearised operator");
}

std::string constants_summary(const forms::Formulation& formulation, const Constants& constants) {
  const std::string subject = subject_of_alpha(formulation, constants.is_saddle);
  if (!constants.is_coercive.has_value())
    return fmt::format("Undecided {}: alpha of {} cannot be told from zero.{}", setting_of(constants),
                       subject, well_posedness_sentence(formulation, constants));
  if (!constants.is_coercive.value())
    return fmt::format("Not coercive {}: alpha of {} is not positive.{}", setting_of(constants), subject,
                       well_posedness_sentence(formulation, constants));
  const bool is_unstable = constants.is_well_posed.optional() == false;
  return coercive_summary(formulation, constants) +
         (is_unstable ? well_posedness_sentence(formulation, constants) : "");
}

Section meaning_section(const forms::Formulation& formulation, const Constants& constants) {
  Section section{"What this means for a network"};
  std::vector<std::string>& notes = section.notes;
  const std::string norm = constants.norm_name();
  if (constants.given_space) {
    notes.emplace_back("A network is no function of this space. These constants bound the error of a "
                       "Galerkin solution in it by its residual.");
    return section;
  }
  if (constants.is_well_posed.optional() == false) {
    notes.push_back(fmt::format(
        "No multiple of the residual bounds the error in {}: a small loss may hide a large error.", norm));
    return section;
  }
  if (constants.is_saddle) {
    if (constants.is_well_posed.optional() == true)
      notes.emplace_back(
          "The error is bounded by the residuals of the equations and of the constraint, with factors from "
          "alpha and inf-sup. 'pinncheck stability' works that out for a network.");
    return section;
  }
  // A smaller gain from inf-sup is not worth a sentence.
  constexpr double notable_gain = 1.1;
  const std::optional<double> alpha = positive_lower_end(constants.alpha);
  const std::optional<double> inf_sup = positive_lower_end(constants.inf_sup);
  const std::optional<double> constant = alpha ? alpha : inf_sup;
  if (!constant)
    return section;
  notes.push_back(fmt::format(
      "If a network meets the Dirichlet conditions, its error {} is at most r / {} = {} r (estimated{}).",
      setting_of(constants), alpha ? "alpha" : "inf-sup", inverse_text(*constant),
      formulation.is_linear ? "" : ", and only to first order in that error"));
  if (constants.alpha_lower && *constants.alpha_lower > 0)
    notes.push_back(fmt::format("The factor {} is proven.", inverse_text(*constants.alpha_lower)));
  if (alpha && inf_sup && *inf_sup > notable_gain * *alpha)
    notes.push_back(fmt::format("inf-sup gives the better factor {} (estimated).", inverse_text(*inf_sup)));
  notes.push_back(fmt::format("Here r is the dual norm of its residual: the largest weak residual for a test "
                              "function of norm 1 in {}.",
                              norm));
  if (const std::optional<std::string> sentence = strong_residual_sentence(constants))
    notes.push_back(*sentence);
  return section;
}

} // namespace pinncheck::report
