#include "proof/certificate.h"

#include "expression/calculus.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

class Certifier {
public:
  Certifier(const Problem& problem, const Ansatz& ansatz, double gap, double seconds)
      : problem_(problem), ansatz_(ansatz), gap_(gap),
        end_(std::chrono::steady_clock::now() + std::chrono::milliseconds(std::llround(1000 * seconds))) {}

  Certificate run() {
    result_.boundary = on_boundary(3, [](const FaceRule& rule) {
      Exprs rows;
      for (const auto& condition : rule.measured)
        append(rows, condition.second);
      return rows;
    });
    if (problem_.domain.mesh.periods.empty()) {
      explain("boundary_sup", result_.boundary);
    } else {
      result_.boundary.upper = HUGE_VAL;
      result_.warnings.emplace_back(
          "boundary_sup has no upper bound: the misfit across periodic parts is not enclosed.");
    }
    result_.residual = inside(2, problem_.residuals());
    explain("residual_sup", result_.residual);
    try {
      bound_error();
    } catch (const Unproven& reason) {
      result_.warnings.push_back(fmt::format("c0_error has no upper bound: {}.", reason.what()));
    }
    return result_;
  }

private:
  /// One of `parts` equal parts of the time that is left.
  [[nodiscard]] Stopping stopping(int parts, double gap) const {
    const auto now = std::chrono::steady_clock::now();
    return {gap, now + (end_ - now) / parts};
  }

  [[nodiscard]] Enclosure inside(int parts, const Exprs& rows) const {
    const EnclosedFormula formula(ansatz_, rows);
    return enclose_supremum(
        problem_.domain, all_boxes(problem_.domain),
        [&](const Patch&) -> const EnclosedFormula& { return formula; }, stopping(parts, gap_));
  }

  [[nodiscard]] Enclosure on_boundary(int parts, const std::function<Exprs(const FaceRule&)>& rows_of) const {
    std::vector<EnclosedFormula> formulas;
    for (const FaceRule& rule : problem_.boundary.rules)
      formulas.emplace_back(ansatz_, rows_of(rule));
    const auto formula = [&](const Patch& side) -> const EnclosedFormula& {
      return formulas[problem_.boundary.rule_of(problem_.domain, side)];
    };
    return enclose_supremum(problem_.domain, boundary_sides(problem_.domain), formula, stopping(parts, gap_));
  }

  void explain(const std::string& name, const Enclosure& enclosure) {
    if (std::isinf(enclosure.upper))
      result_.warnings.push_back(
          fmt::format("{} has no upper bound: there may be a pole near {}, or the time ran out.", name,
                      describe(enclosure.at, problem_.dim())));
    else if (enclosure.upper > gap_ * enclosure.lower)
      result_.warnings.push_back(fmt::format("The bounds on {} are valid but wider than asked: it is near "
                                             "rounding, or jumps, or the time ran out.",
                                             name));
  }

  void bound_error() {
    if (problem_.components() > 1 || !problem_.obstacle.empty())
      throw Unproven("the maximum principle covers scalar elliptic problems only");
    const Enclosure misfit = on_boundary(3, [](const FaceRule& rule) {
      return rule.target.empty() ? Exprs{} : Exprs{field(0) - rule.target[0]};
    });
    result_.uniform_error.lower = misfit.lower;
    const UniformConstants constants = uniform_constants(problem_, ansatz_);
    if (std::isinf(misfit.upper) || std::isinf(result_.residual.upper))
      throw Unproven("the residual or the misfit on the boundary has none");
    // With no factor that jumps, the equation as written is the normalised one up to its sign.
    const Exprs residuals = problem_.residuals();
    if (expanded(residuals[0]) != problem_.form.strong[0] &&
        -expanded(residuals[0]) != problem_.form.strong[0])
      throw Unproven("a coefficient that jumps stands outside div");
    const double l2 =
        enclose_l2(problem_.domain, EnclosedFormula(ansatz_, residuals), stopping(1, std::max(gap_, 1.2)))
            .upper;
    const double inner = std::min((Interval(constants.from_l2) * l2).upper,
                                  (Interval(constants.from_supremum) * result_.residual.upper).upper);
    result_.uniform_error.upper = (Interval(misfit.upper) + inner).upper;
    result_.hypotheses = constants.hypotheses;
  }

  const Problem& problem_;
  const Ansatz& ansatz_;
  double gap_;
  std::chrono::steady_clock::time_point end_;
  Certificate result_;
};

} // namespace

Certificate certify_network(const Problem& problem, const Ansatz& ansatz, double gap, double seconds) {
  return Certifier(problem, ansatz, gap, seconds).run();
}

} // namespace pinncheck
