#include "enclosure/enclosed_formula.h"

#include "enclosure/vanishing_orders.h"
#include "expression/signs.h"
#include "expression/taylor_arithmetic.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <set>
#include <unordered_map>
#include <utility>

// No switch in this file has a default, so the compiler points out each one that lacks a new enumerator.
// Until it is listed, that gets the answer from which nothing can be proven.
namespace pinncheck::enclosure {
namespace {

/// Steers only. Each undecided comparison that is split into cases doubles the work. Three suffice for the
/// corner of a block of material in 3D. Further ones keep the value [0, 1].
constexpr int max_split_comparisons = 3;

/// A model of the same function, with every term that holds a square moved into the remainder.
TaylorModel multilinear_part(TaylorModel model) {
  for (int i = 1; i < model.size(); ++i)
    if (std::ranges::max(model.monomials->exponents[i]) > 1) {
      model.remainder = rounded_up(model.remainder + std::abs(model.coefficients[i]), 1);
      model.coefficients[i] = 0;
    }
  return model;
}

/// An upper bound on the fraction of the cube on which `level` <= 0.
///
/// The level is at least its multilinear part less the remainder. That function is a convex combination of
/// its values at the corners; let `low` and `high` be the smallest and the largest of their lower bounds.
/// Take coordinates s in [0, 1]^3 with the highest corner at (1, 1, 1). That corner has the weight s1 s2 s3,
/// so
///   level >= low + (high - low) s1 s2 s3,
/// and level <= 0 needs s1 s2 s3 <= d = -low / (high - low). For uniform s_i, the -log(s_i) are independent
/// and exponential, so their sum has the density y^2 exp(-y) / 2. With L = -log(d), the set therefore has the
/// volume
///   V(d) = d (1 + L + L^2 / 2) <= d (1 + L)^2.
/// A fourth variable would add d L^3 / 6, and the inequality would fail for small d.
double fraction_not_positive(const TaylorModel& level) {
  static_assert(Monomials::max_variables == 3, "the bound holds for up to three variables");
  const TaylorModel multilinear = multilinear_part(level);
  const Grid corners = tensor_grid(3, {-1, 1});
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (int corner = 0; corner < 8; ++corner) {
    const double value = multilinear.at(mesh::grid_point(corners, corner)).lower;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (!(low < 0 && high > 0 && std::isfinite(high - low)))
    return 1;
  // V increases, so d may be raised out of the range of underflow. V is concave with V(0) = 0, so the two
  // roundings in d change it by no more than they change d. With those of the last line that is below 1e-14.
  const double d = std::max(-low / (high - low), std::numeric_limits<double>::min());
  constexpr double rounding_margin = 1.01;
  return std::min(1.0, rounding_margin * d * std::pow(1 - std::log(d), 2));
}

} // namespace

/// Computes the models of all nodes for one case.
class EnclosedFormula::CaseEvaluation {
public:
  /// `outcomes` settles the undecided comparisons in the order in which they come up. If more come up, they
  /// are taken to be false, and appended.
  CaseEvaluation(const EnclosedFormula& formula, const EnclosedGeometry& geometry,
                 std::vector<bool>& outcomes)
      : formula_(formula), geometry_(geometry), outcomes_(outcomes) {}

  Case run() {
    for (const Expr& node : formula_.nodes_)
      models_.emplace(node.id(), model_of(node));
    const auto is_bounded = [&](const Expr& row) { return models_.at(row.id()).range().is_finite(); };
    const mesh::CoarseMesh* coarse_mesh = formula_.mesh_for_quotients_;
    if (coarse_mesh != nullptr && !std::ranges::all_of(formula_.rows_, is_bounded) &&
        is_small_and_at_boundary(*coarse_mesh, geometry_.on.cell))
      bound_quotients(*coarse_mesh);
    return {.rows = models_of(formula_.rows_), .fraction = fraction_};
  }

private:
  /// Mends the models that are not finite, where it can. A comparison always has a finite one.
  void bound_quotients(const mesh::CoarseMesh& coarse_mesh) {
    VanishingOrders orders(coarse_mesh, geometry_.on.cell);
    for (const Expr& node : formula_.nodes_) {
      TaylorModel& model = models_.at(node.id());
      if (!model.range().is_finite() && !compares(node))
        model = model_of(node);
      const Interval range = orders.add(node, model.range());
      if (!model.range().is_finite())
        model = range;
    }
  }

  [[nodiscard]] std::vector<TaylorModel> models_of(const Exprs& nodes) const {
    std::vector<TaylorModel> models;
    for (const Expr& node : nodes)
      models.push_back(models_.at(node.id()));
    return models;
  }

  [[nodiscard]] bool any_may_be_nan(const Exprs& nodes) const {
    return std::ranges::any_of(nodes, [&](const Expr& node) { return may_be_nan_.contains(node.id()); });
  }

  TaylorModel model_of(const Expr& node) {
    if (node.is_constant())
      return node.value();
    if (node.op() == Op::symbol)
      return symbol_model(node);
    const Exprs& arguments = node.arguments();
    std::array<const TaylorModel*, 3> operands{};
    for (int k = 0; k < count(arguments); ++k)
      operands[k] = &models_.at(arguments[k].id());
    TaylorModel model;
    if (node.op() == Op::given)
      apply_given(node, 1, operands, &model);
    else
      apply(node.op(), 1, operands[0], operands[1], operands[2], &model);

    if (compares(node)) {
      // The models say nothing of the points at which an argument is NaN.
      if (any_may_be_nan(arguments))
        return Interval(0, 1);
      const bool is_undecided = model.remainder > 0;
      if (is_undecided && n_split_ < max_split_comparisons)
        return split(node.op(), *operands[0] - *operands[1]);
    } else if (any_may_be_nan(arguments) ||
               (may_be_root_of_negative(node) && operands[0]->range().lower < 0)) {
      may_be_nan_.insert(node.id());
    }
    return model;
  }

  /// The value, 1 or 0, that this case gives to the undecided comparison of a with b, where `level` = a - b.
  ///
  /// Each of a < b, a <= b and a == b implies level <= 0. The failure of either of the first two implies
  /// -level <= 0. The points of a case obey all its outcomes, so the smallest of the fractions bounds them.
  double split(Op comparison, const TaylorModel& level) {
    if (n_split_ == count(outcomes_))
      outcomes_.push_back(false);
    const bool holds = outcomes_[n_split_++];
    if (holds)
      fraction_ = std::min(fraction_, fraction_not_positive(level));
    else if (comparison == Op::less || comparison == Op::less_equal)
      fraction_ = std::min(fraction_, fraction_not_positive(-level));
    return holds ? 1 : 0;
  }

  TaylorModel symbol_model(const Expr& node) {
    const Symbol& symbol = node.symbol();
    switch (symbol.kind) {
    // The model of a coordinate has a remainder, so it also holds the points just inside the cell.
    case Symbol::Kind::coordinate:
    case Symbol::Kind::limit:
    case Symbol::Kind::on_boundary:
    case Symbol::Kind::inside: return geometry_.x[symbol.index];
    // The curvature is not enclosed.
    case Symbol::Kind::normal:
      return symbol.partial.empty() ? geometry_.normal[symbol.index] : Interval::whole();
    case Symbol::Kind::region: return contains(*geometry_.regions, symbol.index) ? 1.0 : 0.0;
    // The ansatz has replaced all fields but those of `given`.
    case Symbol::Kind::field: return geometry_.given.at(-1 - symbol.index);
    case Symbol::Kind::output: return output_model(node);
    case Symbol::Kind::time: return geometry_.time;
    // A subcell gives no range for this.
    case Symbol::Kind::parameter:
    // These belong to a discretisation, and not to a problem.
    case Symbol::Kind::test_function:
    case Symbol::Kind::cell_size: break;
    }
    return Interval::whole();
  }

  /// Runs the network when its first output is needed. The nodes of its inputs are done by then.
  TaylorModel output_model(const Expr& node) {
    const EnclosedNetwork& network = formula_.network_.value();
    if (outputs_.models.empty())
      outputs_ = network.evaluate({models_of(formula_.inputs_), any_may_be_nan(formula_.inputs_)});
    if (outputs_.may_be_nan)
      may_be_nan_.insert(node.id());
    const network::DerivativeSet& derivatives = network.derivatives();
    const Symbol& symbol = node.symbol();
    return outputs_.models[symbol.index * derivatives.size() + derivatives.index_of(symbol.partial)];
  }

  const EnclosedFormula& formula_;
  const EnclosedGeometry& geometry_;
  std::vector<bool>& outcomes_;
  /// How many of `outcomes_` have been used.
  int n_split_ = 0;
  double fraction_ = 1;
  /// By the nodes' ids. The formula holds the nodes, and threads that copied them would contend for their
  /// counters.
  std::unordered_map<Expr::Id, TaylorModel> models_;
  /// The ids of the nodes that may be NaN at some points although their models are finite.
  std::set<Expr::Id> may_be_nan_;
  EnclosedNetwork::Values outputs_;
};

EnclosedFormula::EnclosedFormula(const problem::Ansatz& ansatz, const Exprs& expressions) {
  for (const Expr& expression : expressions)
    rows_.push_back(ansatz.substituted(expression));
  const network::DerivativeSet derivatives = problem::smallest_derivative_set(rows_);
  if (any_has(rows_, uses::output)) {
    network_.emplace(ansatz.graph, derivatives);
    inputs_ = ansatz.input_rows(derivatives);
  }
  // What the rows share with the fields' values comes before their derivatives, as vanishing_orders.cpp
  // works best with the numerators last.
  const Exprs needed = nodes_of(rows_);
  const ExprSet is_needed(needed.begin(), needed.end());
  Exprs roots = inputs_;
  std::ranges::copy_if(nodes_of(ansatz.components), std::back_inserter(roots),
                       [&](const Expr& node) { return is_needed.contains(node); });
  append(roots, rows_);
  nodes_ = nodes_of(roots);
  for (const Symbol& symbol : symbols_of(rows_, Symbol::Kind::field))
    given_entries_.push_back(-1 - symbol.index);
}

// The outcomes form a binary tree, since one of them can decide which comparisons are undecided after it.
// This walks the tree depth first: the next case turns the last false outcome to true, and forgets those
// after it.
Cases EnclosedFormula::operator()(const EnclosedGeometry& geometry) const {
  Cases cases;
  std::vector<bool> outcomes;
  while (true) {
    cases.push_back(CaseEvaluation(*this, geometry, outcomes).run());
    while (!outcomes.empty() && outcomes.back())
      outcomes.pop_back();
    if (outcomes.empty())
      return cases;
    outcomes.back() = true;
  }
}

std::vector<TaylorModel> hull_of(const Cases& cases) {
  std::vector<TaylorModel> hulls = cases.at(0).rows;
  for (int k = 1; k < count(cases); ++k)
    for (int row = 0; row < count(hulls); ++row)
      hulls[row] = hull(cases[k].rows[row], hulls[row]);
  return hulls;
}

Cases difference(const Cases& a, const Cases& b) {
  Cases cases;
  for (const Case& first : a)
    for (const Case& second : b) {
      PINNCHECK_ASSERT(first.rows.size() == second.rows.size(), "{} rows less {}", first.rows.size(),
                       second.rows.size());
      // Both hold on the intersection of their sets of points, which is no larger than either.
      Case& both =
          cases.emplace_back(Case{.rows = {}, .fraction = std::min(first.fraction, second.fraction)});
      std::ranges::transform(first.rows, second.rows, std::back_inserter(both.rows), std::minus());
    }
  return cases;
}

} // namespace pinncheck::enclosure
