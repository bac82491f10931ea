#include "analysis/exact.h"

#include "analysis/integrate.h"
#include "analysis/interfaces.h"
#include "expression/calculus.h"
#include "support/parallel.h"
#include "support/text.h"

#include "support/errors.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// Room for constants with seven digits.
constexpr double largest_defect = 1e-6;

struct Mean {
  double value = 0;
  Point worst = {};
};

/// The mean absolute value of each row, and where it is largest. A mean forgives the noise at a singularity.
std::vector<Mean> means(const Domain& domain, const std::vector<Patch>& patches, const Formula& formula,
                        int rows) {
  std::vector<double> sums(rows + 1);
  std::vector<Mean> peaks(rows);
  for (const Piece& piece : pieces_of(patches, domain.dim())) {
    const Sample at = sample(domain, piece.patch, gauss(3));
    const Table values = formula(at);
    for (int q = 0; q < at.size(); ++q) {
      sums[rows] += at.weight[q];
      for (int row = 0; row < rows; ++row) {
        const double size = std::isnan(values[row][q]) ? HUGE_VAL : std::abs(values[row][q]);
        sums[row] += at.weight[q] * size;
        peaks[row] = size > peaks[row].value ? Mean{size, at.x[q]} : peaks[row];
      }
    }
  }
  sums = parallel::sum(sums);
  const std::vector<Mean> all = parallel::gather(peaks);
  for (int i = 0; i < count(all); ++i)
    peaks[i % rows] = all[i].value > peaks[i % rows].value ? all[i] : peaks[i % rows];
  for (int row = 0; row < rows; ++row)
    peaks[row].value = sums[rows] > 0 ? sums[row] / sums[rows] : 0;
  return peaks;
}

class ExactCheck {
public:
  ExactCheck(const Problem& problem, const std::vector<Patch>& leaves)
      : problem_(problem), leaves_(leaves), exact_(exact_ansatz(problem)) {
    const Exprs rows = with_partials(all_components(problem.components()), problem.dim(), 2);
    const std::vector<Mean> sizes = means(problem.domain, leaves, Formula(exact_, rows), count(rows));
    const double reach = diameter(problem.domain.mesh);
    for (int row = 0; row < count(rows); ++row) {
      if (!std::isfinite(sizes[row].value))
        refuse(fmt::format("it is NaN or infinite at {}", describe(sizes[row].worst, problem.dim())));
      const Symbol& symbol = rows[row].symbol();
      amplitudes_[field_of(symbol.index)] += sizes[row].value * std::pow(reach, count(symbol.partial));
    }
  }

  double run(const Regularity& regularity) {
    for (const Equation& equation : problem_.equations)
      compare(equation.residual, leaves_,
              fmt::format("'{}' ({})", equation.source.text, equation.source.place));
    std::vector<std::vector<Patch>> sides(problem_.boundary.rules.size());
    for (const Patch& leaf : leaves_)
      for (const Patch& side : boundary_sides(problem_.domain, leaf))
        sides[problem_.boundary.rule_of(problem_.domain, side)].push_back(side);
    for (int rule = 0; rule < count(sides); ++rule)
      for (const auto& [index, residual] : problem_.boundary.rules[rule].measured)
        if (const Condition& condition = problem_.boundary.conditions[index]; !condition.is_check)
          compare(residual, sides[rule], fmt::format("'{}' on {}", condition.source.text, condition.part));
    if (problem_.obstacle.empty())
      check_interfaces(regularity);
    for (const Period& period : problem_.domain.mesh.periods)
      check_period(period);
    return defect_;
  }

private:
  [[noreturn]] void refuse(const std::string& reason) const {
    throw InputError(
        fmt::format("{}: [exact] does not satisfy the problem: {}. Mend one of them, or remove [exact] to "
                    "compare with a computed reference.",
                    problem_.file.exact[0].source.place, reason));
  }

  [[nodiscard]] int field_of(int component) const {
    return static_cast<int>(std::count_if(problem_.fields().begin(), problem_.fields().end(),
                                          [&](const Field& f) { return f.first <= component; }));
  }

  /// The size of the terms in `residuals`, with each field at its typical size.
  [[nodiscard]] Expr terms_of(const Exprs& residuals) const {
    Expr sum;
    for (const Expr residual : residuals) {
      sum = sum + magnitude(expanded(residual));
      for (const Symbol& symbol : symbols_of({expanded(residual)}, Symbol::Kind::field))
        sum = sum + call(Op::abs, derivative(expanded(residual), Expr(symbol))) * 1e-3 *
                        amplitudes_.at(field_of(symbol.index)) /
                        std::pow(diameter(problem_.domain.mesh), count(symbol.partial));
    }
    return sum;
  }

  void compare(const Exprs& residuals, const std::vector<Patch>& patches, const std::string& what) {
    const Formula formula(exact_, {call(Op::sqrt, dot(residuals, residuals)), terms_of(residuals)});
    const std::vector<Mean> found = means(problem_.domain, patches, formula, 2);
    if (!(found[0].value <= largest_defect * found[1].value) || !std::isfinite(found[0].value))
      refuse(fmt::format("it misses {} by {:.3g} on average, most at {}", what, found[0].value,
                         describe(found[0].worst, problem_.dim())));
    defect_ = std::max(defect_, found[0].value == 0 ? 0 : found[0].value / found[1].value);
  }

  void check_period(const Period& period) {
    Exprs rows = all_components(problem_.components());
    append(rows, problem_.form.all_fluxes());
    const double size = means(problem_.domain, leaves_, Formula(exact_, {terms_of(rows)}), 1)[0].value;
    const PeriodicMisfit misfit(problem_, exact_);
    for (const Patch& box : all_boxes(problem_.domain))
      for (const Patch& side : periodic_sides(problem_.domain, box, period)) {
        const Table values = misfit(period, sample(problem_.domain, side, gauss(3)));
        if (std::any_of(values[0], values[values.rows()],
                        [&](double x) { return std::abs(x) > largest_defect * size; }))
          refuse("it is not periodic between " + period.name);
      }
  }

  void check_interfaces(const Regularity& regularity) {
    for (int c = 0; c < problem_.components(); ++c)
      if (problem_.form.roles[c] == Role::primal)
        for (const Seam& seam : seams_of(problem_.domain, exact_, {field(c)}, 0))
          refuse(fmt::format("it jumps at {}", describe(seam.near.x[0], problem_.dim())));
    const double flux =
        means(problem_.domain, leaves_, Formula(exact_, {terms_of(problem_.form.all_fluxes())}), 1)[0].value;
    for (const Misfit& jump : flux_jumps(problem_, regularity, exact_))
      if (jump.max.value_or(0) > 10 * largest_defect * flux)
        refuse(fmt::format("its flux jumps by {:.3g} at {}", jump.max.value_or(0),
                           describe(jump.at, problem_.dim())));
  }

  const Problem& problem_;
  const std::vector<Patch>& leaves_;
  Ansatz exact_;
  std::map<int, double> amplitudes_;
  double defect_ = 0;
};

} // namespace

Ansatz exact_ansatz(const Problem& problem) {
  return {.dim = problem.dim(), .components = problem.exact, .name = "[exact]"};
}

double check_exact(const Problem& problem, const Regularity& regularity, const std::vector<Patch>& leaves) {
  return ExactCheck(problem, leaves).run(regularity);
}

} // namespace pinncheck
