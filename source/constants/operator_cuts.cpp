#include "constants/operator_cuts.h"

#include "expression/calculus.h"
#include "mesh/sample.h"
#include "support/parallel.h"
#include "support/text.h"

#include <set>

namespace pinncheck {
namespace {

/// Relative to a cell. A jump within 1e-5 of a cell from a face counts as followed, so in much smaller leaves
/// a film would be misplaced unnoticed.
constexpr double smallest_leaf = 1.0 / 4096;

/// It has the coefficients of `term`, and no load.
Expr homogeneous_part(Expr term) {
  Expr sum;
  for (const Symbol& symbol : symbols_of({term}, Symbol::Kind::field))
    sum = sum + derivative(term, Expr(symbol)) * Expr(symbol);
  return sum;
}

Problem without_loads(Problem problem) {
  const auto strip = [](Exprs& terms) {
    std::transform(terms.begin(), terms.end(), terms.begin(), homogeneous_part);
  };
  strip(problem.form.source);
  for (Exprs& flux : problem.form.flux)
    strip(flux);
  for (FaceRule& rule : problem.boundary.rules)
    strip(rule.flux);
  return problem;
}

} // namespace

OperatorCuts find_operator_cuts(const Problem& problem, const Forest& forest) {
  OperatorCuts cuts{find_cuts(without_loads(problem), forest.leaves())};
  cuts.own.misfit = parallel::max(cuts.own.misfit);
  std::vector<Point> places;
  if (!cuts.own.patches.empty())
    places.push_back(sample(problem.domain, cuts.own.patches[0].patch, gauss(1)).x[0]);
  places = parallel::gather(places);
  if (!places.empty())
    cuts.place = places[0];
  return cuts;
}

void grade_to_cuts(Forest& forest, const Problem& problem, double most_leaves) {
  const Problem operator_alone = without_loads(problem);
  while (!forest.is_uniform()) {
    std::set<Patch> cut_leaves;
    for (const CutPatch& cut : find_cuts(operator_alone, forest.leaves()).patches)
      cut_leaves.insert({cut.patch.box, cut.patch.lower, cut.patch.size});
    std::vector<bool> marked;
    for (const Patch& leaf : forest.leaves())
      marked.push_back(cut_leaves.contains(leaf) && leaf.size > smallest_leaf && forest.can_refine(leaf));
    const double chosen = parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
    if (chosen == 0 ||
        static_cast<double>(forest.count_leaves()) + chosen * (1 << problem.dim()) > most_leaves)
      return;
    forest.refine(marked);
  }
}

} // namespace pinncheck
