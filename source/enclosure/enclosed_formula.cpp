#include "enclosure/enclosed_formula.h"

#include "expression/taylor_arithmetic.h"
#include "support/containers.h"

#include <set>
#include <unordered_map>
#include <utility>

namespace pinncheck::enclosure {
namespace {

/// Further open comparisons give the hull of both sides.
constexpr int most_choices = 3;

TaylorModel geometric(const Symbol& symbol, const EnclosedGeometry& patch) {
  switch (symbol.kind) {
  case Symbol::Kind::coordinate:
  case Symbol::Kind::limit:
  case Symbol::Kind::on_boundary:
  case Symbol::Kind::inside: return patch.x[symbol.index];
  case Symbol::Kind::normal: return patch.normal[symbol.index];
  case Symbol::Kind::region: return contains(*patch.regions, symbol.index) ? 1.0 : 0.0;
  case Symbol::Kind::field: return patch.given.at(-1 - symbol.index);
  default: return Interval::whole();
  }
}

/// At least the share of the patch on which `level` <= 0. Its multilinear part is least at a corner, and
/// rises towards the highest corner at least as the product of the coordinates does.
double share_below_zero(const TaylorModel& level) {
  TaylorModel multilinear = level;
  for (int i = 1; i < level.size(); ++i)
    if (const auto& e = level.monomials->exponents[i]; std::max({e[0], e[1], e[2]}) > 1)
      multilinear.remainder =
          rounded_up(multilinear.remainder + std::abs(std::exchange(multilinear.coefficients[i], 0)), 1);
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (int corner = 0; corner < 8; ++corner) {
    const double value = multilinear.at(mesh::grid_point(tensor_grid(3, {-1, 1}), corner)).lower;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  if (!(most > 0 && least < 0 && std::isfinite(least)))
    return 1;
  const double depth = -least / (most - least);
  return std::min(1.0, 1.01 * depth * std::pow(1 - std::log(depth), 2));
}

/// Whether its form alone shows it, as that of a sum of squares does.
bool is_never_negative(Expr node) {
  const Exprs& x = node.arguments();
  switch (node.op()) {
  case Op::constant: return node.value() >= 0;
  case Op::abs:
  case Op::exp:
  case Op::sqrt: return true;
  case Op::power: return x[1].is_constant() && std::fmod(x[1].value(), 2) == 0;
  case Op::multiply:
    if (x[0] == x[1])
      return true;
    [[fallthrough]];
  case Op::add:
  case Op::divide: return is_never_negative(x[0]) && is_never_negative(x[1]);
  default: return false;
  }
}

/// Whether a node is a root of what may be negative. Its model then holds its values where it is defined, and
/// is finite although the rest are NaN.
bool may_hide_nan(Expr node, const std::unordered_map<int, TaylorModel>& values) {
  const Exprs& x = node.arguments();
  const bool is_root = node.op() == Op::sqrt ||
                       (node.op() == Op::power && !(x[1].is_constant() && std::fmod(x[1].value(), 1) == 0));
  return is_root && values.at(x[0].id()).range().lower < 0 && !is_never_negative(x[0]);
}

} // namespace

EnclosedFormula::EnclosedFormula(const problem::Ansatz& ansatz, const Exprs& expressions) {
  for (const Expr expression : expressions)
    rows_.push_back(ansatz.substituted(expression));
  const network::DerivativeSet channels = problem::smallest_derivative_set(rows_);
  if (any_has(rows_, uses::output)) {
    network_.emplace(ansatz.graph, channels);
    inputs_ = ansatz.input_rows(channels);
  }
  Exprs all = inputs_;
  append(all, rows_);
  nodes_ = nodes_of(all);
}

Case EnclosedFormula::one_case(const EnclosedGeometry& patch, std::vector<bool>& choices) const {
  std::unordered_map<int, TaylorModel> values;
  const auto values_of = [&](const Exprs& expressions) {
    std::vector<TaylorModel> models;
    for (const Expr expression : expressions)
      models.push_back(values.at(expression.id()));
    return models;
  };
  std::vector<TaylorModel> outputs;
  std::set<int> may_be_nan;
  const auto takes_nan = [&](const Exprs& arguments) {
    return std::any_of(arguments.begin(), arguments.end(),
                       [&](Expr e) { return may_be_nan.contains(e.id()); });
  };
  int open = 0;
  double share = 1;
  for (const Expr node : nodes_) {
    TaylorModel& value = values[node.id()];
    if (node.is_constant()) {
      value = node.value();
    } else if (node.op() == Op::symbol && node.symbol().kind == Symbol::Kind::output) {
      if (outputs.empty())
        outputs = network_.value()(values_of(inputs_), takes_nan(inputs_));
      value = outputs[node.symbol().index * network_->derivatives().size() +
                      network_->derivatives().index_of(node.symbol().partial)];
    } else if (node.op() == Op::symbol) {
      value = geometric(node.symbol(), patch);
    } else {
      const auto argument = [&](int k) {
        return &values.at(node.arguments()[std::min(k, count(node.arguments()) - 1)].id());
      };
      apply(node.op(), 1, argument(0), argument(1), argument(2), &value);
    }
    const bool is_doubtful = takes_nan(node.arguments());
    if (!compares(node) && (is_doubtful || may_hide_nan(node, values)))
      may_be_nan.insert(node.id());
    if (compares(node) && is_doubtful) {
      // A comparison with NaN is false, whatever the model says.
      value = Interval(0, 1);
    } else if (compares(node) && value.remainder > 0 && open < most_choices) {
      choices.resize(std::max(count(choices), open + 1));
      const bool holds = choices[open++];
      value = holds ? 1.0 : 0.0;
      const TaylorModel level = values.at(node.arguments()[0].id()) - values.at(node.arguments()[1].id());
      if (holds || node.op() != Op::equal)
        share = std::min(share, share_below_zero(holds ? level : -level));
    }
  }
  return {values_of(rows_), share};
}

Cases EnclosedFormula::operator()(const EnclosedGeometry& patch) const {
  Cases cases;
  for (std::vector<bool> choices;; choices.back() = true) {
    cases.push_back(one_case(patch, choices));
    while (!choices.empty() && choices.back())
      choices.pop_back();
    if (choices.empty())
      return cases;
  }
}

Cases difference(const Cases& a, const Cases& b) {
  Cases cases;
  for (const Case& first : a)
    for (const Case& second : b) {
      Case& both = cases.emplace_back(Case{first.rows, std::min(first.fraction, second.fraction)});
      std::transform(both.rows.begin(), both.rows.end(), second.rows.begin(), both.rows.begin(),
                     std::minus());
    }
  return cases;
}

} // namespace pinncheck::enclosure
