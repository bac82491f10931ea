#include "proof/enclosed_formula.h"

#include "proof/taylor_arithmetic.h"
#include "support/text.h"

#include <unordered_map>

namespace pinncheck {
namespace {

/// Further open comparisons give the hull of both sides.
constexpr int most_choices = 3;

TaylorModel geometric(const Symbol& symbol, const EnclosedPatch& patch) {
  switch (symbol.kind) {
  case Symbol::Kind::coordinate:
  case Symbol::Kind::inside: return patch.x[symbol.index];
  case Symbol::Kind::normal: return patch.normal[symbol.index];
  case Symbol::Kind::region: return contains(*patch.regions, symbol.index) ? 1.0 : 0.0;
  default: return Interval::whole();
  }
}

} // namespace

EnclosedFormula::EnclosedFormula(const Ansatz& ansatz, const Exprs& expressions) {
  for (const Expr expression : expressions)
    rows_.push_back(ansatz.inserted(expression));
  const Channels channels = channels_for(rows_);
  if (any_has(rows_, uses::output)) {
    network_.emplace(ansatz.program, channels);
    inputs_ = ansatz.input_rows(channels);
  }
  Exprs all = inputs_;
  append(all, rows_);
  nodes_ = nodes_of(all);
}

std::vector<TaylorModel> EnclosedFormula::one_case(const EnclosedPatch& patch,
                                                   std::vector<bool>& choices) const {
  std::unordered_map<int, TaylorModel> values;
  const auto values_of = [&](const Exprs& expressions) {
    std::vector<TaylorModel> models;
    for (const Expr expression : expressions)
      models.push_back(values.at(expression.id()));
    return models;
  };
  std::vector<TaylorModel> outputs;
  int open = 0;
  for (const Expr node : nodes_) {
    TaylorModel& value = values[node.id()];
    if (node.is_constant()) {
      value = node.value();
    } else if (node.op() == Op::symbol && node.symbol().kind == Symbol::Kind::output) {
      if (outputs.empty())
        outputs = network_.value()(values_of(inputs_));
      value = outputs[node.symbol().index * network_->channels().size() +
                      network_->channels().index_of(node.symbol().partial)];
    } else if (node.op() == Op::symbol) {
      value = geometric(node.symbol(), patch);
    } else {
      const auto argument = [&](int k) {
        return &values.at(node.arguments()[std::min(k, count(node.arguments()) - 1)].id());
      };
      apply(node.op(), 1, argument(0), argument(1), argument(2), &value);
    }
    if (contains(std::array{Op::less, Op::less_equal, Op::equal}, node.op()) && value.remainder > 0 &&
        open < most_choices) {
      choices.resize(std::max(count(choices), open + 1));
      value = choices[open++] ? 1.0 : 0.0;
    }
  }
  return values_of(rows_);
}

std::vector<std::vector<TaylorModel>> EnclosedFormula::operator()(const EnclosedPatch& patch) const {
  std::vector<std::vector<TaylorModel>> cases;
  for (std::vector<bool> choices;; choices.back() = true) {
    cases.push_back(one_case(patch, choices));
    while (!choices.empty() && choices.back())
      choices.pop_back();
    if (choices.empty())
      return cases;
  }
}

} // namespace pinncheck
