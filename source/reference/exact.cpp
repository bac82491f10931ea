#include "reference/exact.h"

#include "expression/calculus.h"
#include "measure/integrate.h"
#include "measure/interfaces.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Room for constants with seven digits.
constexpr double largest_defect = 1e-6;

struct Mean {
  double value = 0;
  Point worst = {};
};

/// The mean absolute value of each row, and where it is largest. A mean forgives the noise at a singularity.
std::vector<Mean> means(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
                        const problem::Formula& formula, int rows) {
  std::vector<double> sums(rows + 1);
  std::vector<Mean> peaks(rows);
  for (const measure::Piece& piece : measure::pieces_of(patches, coarse_mesh.dim())) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, piece.on, gauss(3));
    const Table values = formula(at);
    for (int q = 0; q < at.size(); ++q) {
      sums[rows] += at.JxW[q];
      for (int row = 0; row < rows; ++row) {
        const double size = std::isnan(values[row][q]) ? HUGE_VAL : std::abs(values[row][q]);
        sums[row] += at.JxW[q] * size;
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
  ExactCheck(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells)
      : formulation_(formulation), active_cells_(active_cells), exact_(exact_ansatz(formulation.problem)) {
    const Exprs rows = with_partials(problem::all_components(formulation.components()), formulation.dim(), 2);
    const std::vector<Mean> sizes =
        means(formulation.coarse_mesh(), active_cells, problem::Formula(exact_, rows), count(rows));
    const double reach = mesh::diameter(formulation.coarse_mesh().input);
    for (int row = 0; row < count(rows); ++row) {
      if (!std::isfinite(sizes[row].value))
        refuse(fmt::format("it is NaN or infinite at {}", describe(sizes[row].worst, formulation.dim())));
      const Symbol& symbol = rows[row].symbol();
      amplitudes_[field_of(symbol.index)] += sizes[row].value * std::pow(reach, count(symbol.partial));
    }
  }

  double run(const measure::Regularity& regularity) {
    for (const problem::Equation& equation : formulation_.problem.equations)
      compare(equation.residual, active_cells_,
              fmt::format("'{}' ({})", equation.source.text, equation.source.place));
    std::vector<std::vector<mesh::Subface>> sides(formulation_.boundary.condition_sets.size());
    for (const mesh::Subcell& leaf : active_cells_)
      for (const mesh::Subface& side : mesh::boundary_faces(formulation_.coarse_mesh(), leaf))
        sides[formulation_.boundary.set_of(formulation_.coarse_mesh(), side)].push_back(side);
    for (int rule = 0; rule < count(sides); ++rule)
      for (const auto& [index, residual] : formulation_.boundary.condition_sets[rule].measured)
        if (const problem::Condition& condition = formulation_.boundary.conditions[index];
            !condition.is_check)
          compare(residual, sides[rule], fmt::format("'{}' on {}", condition.source.text, condition.part));
    if (!formulation_.obstacle)
      check_interfaces(regularity);
    for (const mesh::Period& period : formulation_.coarse_mesh().input.periods)
      check_period(period);
    return defect_;
  }

private:
  [[noreturn]] void refuse(const std::string& reason) const {
    throw InputError(
        fmt::format("{}: [exact] does not satisfy the problem: {}. Mend one of them, or remove [exact] to "
                    "compare with a computed reference.",
                    formulation_.problem.file.exact[0].source.place, reason));
  }

  [[nodiscard]] int field_of(int component) const {
    return static_cast<int>(std::count_if(formulation_.fields().begin(), formulation_.fields().end(),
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
                        std::pow(mesh::diameter(formulation_.coarse_mesh().input), count(symbol.partial));
    }
    return sum;
  }

  void compare(const Exprs& residuals, const mesh::CellsOrFaces& patches, const std::string& what) {
    const problem::Formula formula(exact_, {call(Op::sqrt, dot(residuals, residuals)), terms_of(residuals)});
    const std::vector<Mean> found = means(formulation_.coarse_mesh(), patches, formula, 2);
    if (!(found[0].value <= largest_defect * found[1].value) || !std::isfinite(found[0].value))
      refuse(fmt::format("it misses {} by {:.3g} on average, most at {}", what, found[0].value,
                         describe(found[0].worst, formulation_.dim())));
    defect_ = std::max(defect_, found[0].value == 0 ? 0 : found[0].value / found[1].value);
  }

  void check_period(const mesh::Period& period) {
    Exprs rows = problem::all_components(formulation_.components());
    append(rows, formulation_.form.all_fluxes());
    const double size =
        means(formulation_.coarse_mesh(), active_cells_, problem::Formula(exact_, {terms_of(rows)}), 1)[0]
            .value;
    const measure::PeriodicResidual misfit(formulation_, exact_);
    for (const mesh::Subcell& box : mesh::all_coarse_cells(formulation_.coarse_mesh()))
      for (const mesh::Subface& side : mesh::periodic_faces(formulation_.coarse_mesh(), box, period)) {
        const Table values =
            misfit(period, mesh::mapped_quadrature(formulation_.coarse_mesh(), side, gauss(3)));
        if (std::any_of(values[0], values[values.rows()],
                        [&](double x) { return std::abs(x) > largest_defect * size; }))
          refuse("it is not periodic between " + period.name);
      }
  }

  void check_interfaces(const measure::Regularity& regularity) {
    for (int c = 0; c < formulation_.components(); ++c)
      if (formulation_.form.roles[c] == forms::Role::primal)
        for (const problem::Discontinuity& seam :
             measure::find_discontinuities(formulation_.coarse_mesh(), exact_, {field(c)}, 0))
          refuse(fmt::format("it jumps at {}", describe(seam.near.x[0], formulation_.dim())));
    const double flux = means(formulation_.coarse_mesh(), active_cells_,
                              problem::Formula(exact_, {terms_of(formulation_.form.all_fluxes())}), 1)[0]
                            .value;
    for (const measure::ResidualNorms& jump : measure::flux_jumps(formulation_, regularity, exact_))
      if (jump.max.value_or(0) > 10 * largest_defect * flux)
        refuse(fmt::format("its flux jumps by {:.3g} at {}", jump.max.value_or(0),
                           describe(jump.at, formulation_.dim())));
  }

  const forms::Formulation& formulation_;
  const std::vector<mesh::Subcell>& active_cells_;
  problem::Ansatz exact_;
  std::map<int, double> amplitudes_;
  double defect_ = 0;
};

} // namespace

problem::Ansatz exact_ansatz(const problem::Problem& problem) {
  return {.dim = problem.dim(), .components = problem.exact, .name = "[exact]"};
}

double check_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                   const std::vector<mesh::Subcell>& active_cells) {
  return ExactCheck(formulation, active_cells).run(regularity);
}

} // namespace pinncheck::reference
