#include "constants/constants.h"

#include "analysis/first_mesh.h"
#include "constants/embedding.h"
#include "constants/operator_spectrum.h"
#include "proof/coercivity_bound.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// The limit of values that fall, with ever smaller steps, as spaces grow.
Estimated extrapolated(const std::vector<Eigenpair>& values) {
  const int n = count(values);
  const double latest = n > 1 ? values[n - 2].value - values[n - 1].value : HUGE_VAL;
  const double earlier = n > 2 ? values[n - 3].value - values[n - 2].value : 0;
  const double ratio = earlier > 0 && latest > 0 ? std::min(latest / earlier, 0.8) : 0;
  const double tail = ratio > 0 ? latest * ratio / (1 - ratio) : 0;
  return {values.back().value - tail,
          std::max(2 * tail, std::abs(latest) * (ratio > 0 ? 0.1 : 1)) + values.back().slack};
}

class ConstantsFinder {
public:
  ConstantsFinder(const Problem& problem, EnergyNorm norm, const Linearization& at, Effort effort)
      : problem_(problem), state_(at.state), effort_(effort), budget_(make_budget(problem)),
        forest_(at.forest ? at.forest : std::make_shared<Forest>(problem.domain, problem.form.blocks)),
        result_{norm} {
    if (!problem.file.discretization.max_unknowns)
      budget_.most_unknowns = std::min(budget_.most_unknowns, problem.dim() == 3 ? 6e4 : 8e4);
    budget_.first_degree = std::min(budget_.first_degree, problem.dim() == 3 ? 3 : 4);
    if (!at.forest)
      resolve_data(*forest_, problem, budget_);
    // A corner r^e costs an eigenvalue about 4^(-e levels). With edge elements, rounding grows as fast.
    if (effort != Effort::glance)
      grade_to_ridges(*forest_, {find_ridges(problem), {}, {}, {}}, budget_, problem.dim() == 2 ? 6 : 1.4,
                      problem.form.has(Role::edge) ? 5 : 24, true);
    if (!state_)
      forest_->rebalance();
    symbol_ = symbol_range(problem, norm, forest_->leaves(), state_);
    result_.rounding = 1e-10 * std::min(symbol_.scale, std::abs(symbol_.least)) + 1e-13 * symbol_.scale;
  }

  Constants run() {
    int degree = effort_ == Effort::glance ? std::max(budget_.lowest_degree, unknowns(2) < 2e4 ? 2 : 1)
                                           : std::max(budget_.lowest_degree, budget_.first_degree - 2);
    while (add_level(degree) && effort_ != Effort::glance && !is_settled()) {
      if (degree < budget_.highest_degree &&
          (alphas_.size() < 2 || unknowns(degree + 1) <= budget_.most_unknowns))
        ++degree;
      else if (unknowns(degree) * (1 << problem_.dim()) <= budget_.most_unknowns)
        forest_->refine_all();
      else
        break;
    }
    if (alphas_.empty())
      return result_;
    result_.alpha = alpha();
    result_.is_coercive = result_.alpha->value > result_.alpha->error + result_.rounding;
    if (effort_ == Effort::all)
      add_the_rest(degree);
    return result_;
  }

private:
  [[nodiscard]] double unknowns(int degree) const {
    return budget_.unknowns(static_cast<double>(forest_->count_leaves()), degree);
  }
  [[nodiscard]] bool wants_poincare() const {
    return effort_ == Effort::all && !problem_.form.has(Role::edge);
  }

  bool add_level(int degree) {
    show_progress(fmt::format("Eigenvalues with degree {} on {} cells", degree, forest_->count_leaves()));
    const Discretization discretization(problem_, *forest_, degree);
    const OperatorSpectrum spectrum(discretization, result_.norm, state_, symbol_);
    if (result_.norm == EnergyNorm::h1_semi && spectrum.admits_constants()) {
      result_.warnings.emplace_back(
          "There are no constants in h1_semi: with no condition on the values it is no norm. Use --norm h1.");
      return false;
    }
    alphas_.push_back(spectrum.alpha());
    result_.levels.push_back({discretization.space().size, degree, alphas_.back().value});
    if (effort_ == Effort::all)
      result_.mode = discretization.to_piecewise(discretization.system().completed(alphas_.back().vector, 0));
    if (wants_poincare() && !is_precise(laplacians_, 0))
      laplacians_.push_back(spectrum.laplacian());
    return true;
  }

  /// Fast waves reach the symbol's least value, which meshes only creep towards.
  [[nodiscard]] Estimated alpha() const {
    const Estimated found = extrapolated(alphas_);
    return alphas_.back().value >= symbol_.least
               ? Estimated{symbol_.least,
                           std::min(alphas_.back().value - symbol_.least, std::abs(symbol_.least) / 2)}
               : found;
  }

  [[nodiscard]] bool is_precise(const std::vector<Eigenpair>& values, double floor) const {
    return values.size() >= 3 &&
           extrapolated(values).error <=
               (problem_.dim() == 3 ? 3e-5 : 2e-6) * std::abs(values.back().value) + floor;
  }

  [[nodiscard]] bool is_settled() const {
    const double above = alphas_.back().value - symbol_.least;
    const bool is_at_symbol =
        alphas_.size() >= 3 && above >= 0 && above <= 0.02 * std::abs(symbol_.least) + result_.rounding;
    return (is_at_symbol || is_precise(alphas_, result_.rounding)) &&
           (!wants_poincare() || is_precise(laplacians_, 0));
  }

  /// These need factorisations, so they take lower degrees where the last one would be slow.
  void add_singular_values(int degree) {
    while (degree > budget_.lowest_degree + 1 && unknowns(degree) > (problem_.dim() == 3 ? 2.5e4 : 4e4))
      --degree;
    const bool is_saddle = problem_.form.has(Role::multiplier);
    // The discrete constant of a velocity and a pressure falls with the degree, whatever the true one.
    degree = is_saddle ? std::min(degree, 3) : degree;
    std::vector<Eigenpair> largest;
    std::vector<Eigenpair> least;
    for (int own = std::max(budget_.lowest_degree, degree - 1); own <= degree; ++own) {
      show_progress(fmt::format("Continuity and inf-sup with degree {}", own));
      const Discretization discretization(problem_, *forest_, own);
      OperatorSpectrum spectrum(discretization, result_.norm, state_, symbol_);
      if (result_.norm != EnergyNorm::l2)
        largest.push_back(spectrum.continuity());
      if (!is_saddle && spectrum.is_symmetric() && result_.alpha.value().value >= -result_.rounding)
        result_.inf_sup = {std::max(0.0, result_.alpha->value), result_.alpha->error};
      else if (!is_saddle || result_.norm != EnergyNorm::l2)
        least.push_back(spectrum.inf_sup());
    }
    const auto latest = [](const std::vector<Eigenpair>& values) {
      return Estimated{values.back().value,
                       std::abs(values.back().value - values.front().value) + values.back().slack};
    };
    if (!largest.empty())
      result_.continuity =
          largest.back().value <= symbol_.most ? Estimated{symbol_.most, 0} : latest(largest);
    if (!least.empty())
      result_.inf_sup = !is_saddle && least.back().value >= std::abs(symbol_.least)
                            ? Estimated{std::abs(symbol_.least), 0}
                            : latest(least);
  }

  void add_the_rest(int degree) {
    add_singular_values(degree);
    if (result_.inf_sup)
      result_.is_well_posed = result_.inf_sup->value > result_.inf_sup->error + result_.rounding;
    if (problem_.form.has(Role::multiplier) && result_.is_well_posed == true &&
        result_.is_coercive == false) {
      result_.is_well_posed.reset();
      result_.warnings.emplace_back("Whether the problem is well posed is left open: the constraint is "
                                    "stable, but the leading block is not coercive.");
    }
    if (!result_.continuity)
      result_.warnings.emplace_back(
          result_.inf_sup ? "There is no continuity constant in l2: the operator is unbounded there."
                          : "There is no continuity and no inf-sup constant in l2: the operator and its "
                            "constraint are unbounded there.");
    if (wants_poincare()) {
      const Estimated lambda = extrapolated(laplacians_);
      if (lambda.value > lambda.error + 1e-9 * std::pow(diameter(problem_.domain.mesh), -2))
        result_.poincare = {1 / std::sqrt(lambda.value), lambda.error / 2 * std::pow(lambda.value, -1.5)};
    }
    if (!result_.poincare)
      result_.warnings.emplace_back(
          wants_poincare()
              ? "There is no Poincare constant: a piece of the domain has no condition on the values."
              : "There is no Poincare constant: a curl-curl field need not have a gradient.");
    result_.embedding = embedding_constant(problem_.domain);
    show_progress("Proving a lower bound");
    try {
      const bool has_gradient = result_.norm != EnergyNorm::l2;
      result_.alpha_lower = prove_coercivity(problem_, {has_gradient, result_.norm != EnergyNorm::h1_semi},
                                             std::min(alphas_.back().value, symbol_.least));
    } catch (const Unproven& reason) {
      result_.warnings.push_back(fmt::format("No lower bound on alpha is proven: {}.", reason.what()));
    }
  }

  const Problem& problem_;
  FieldFunction state_;
  Effort effort_;
  Budget budget_;
  std::shared_ptr<Forest> forest_;
  SymbolRange symbol_;
  std::vector<Eigenpair> alphas_;
  std::vector<Eigenpair> laplacians_;
  Constants result_;
};

} // namespace

Constants compute_constants(const Problem& problem, EnergyNorm norm, const Linearization& at, Effort effort) {
  if (!problem.is_elliptic && norm != EnergyNorm::l2)
    return {.norm = norm,
            .is_coercive = false,
            .warnings = {"The operator is not coercive, and has no constants. " + problem.obstacle}};
  if (!problem.obstacle.empty())
    throw ComputationError(problem.obstacle);
  return ConstantsFinder(problem, norm, at, effort).run();
}

} // namespace pinncheck
