#include "expression/expr.h"

#include "expression/arithmetic.h"
#include "expression/calculus.h"
#include "expression/given_function.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <boost/container_hash/hash.hpp>

#include <array>
#include <bit>
#include <mutex>
#include <optional>
#include <utility>

namespace pinncheck::inline expression {

struct Expr::Node {
  Op op = Op::constant;
  double value = 0;
  Symbol symbol = {};
  Exprs arguments = {};
  std::shared_ptr<const GivenFunction> function = {};
  /// The `uses` bits of this node and of all below it.
  unsigned uses = 0;
  Id id = {};
  /// Expired from the moment at which the last Expr lets go of this node.
  std::weak_ptr<const Node> self = {};
  /// The link of `NodeTable::to_delete_`.
  Node* next_to_delete = nullptr;
};

namespace {

using Node = Expr::Node;

/// Unlike the value itself, these equal themselves for a NaN too.
std::uint64_t value_bits(const Node& node) {
  return std::bit_cast<std::uint64_t>(node.value);
}

// Hash consing: the arguments of a node are unique already, so comparing structures needs no descent.

struct StructureHash {
  std::size_t operator()(const Node* node) const {
    std::size_t hash =
        boost::hash_value(std::tuple(node->op, value_bits(*node), node->symbol.kind, node->symbol.index));
    boost::hash_combine(hash, node->symbol.partial);
    for (const Expr& argument : node->arguments)
      boost::hash_combine(hash, argument.id());
    return hash;
  }
};

struct SameStructure {
  bool operator()(const Node* a, const Node* b) const {
    return a->op == b->op && value_bits(*a) == value_bits(*b) && a->symbol == b->symbol &&
           a->arguments == b->arguments && a->function == b->function;
  }
};

/// All nodes of the process. It does not keep them alive. Reading a node needs no lock.
class NodeTable {
public:
  /// It is never destroyed, since a static Expr of a host may outlive any static of ours.
  static NodeTable& instance() {
    static auto* const table = new NodeTable;
    return *table;
  }

  std::shared_ptr<const Node> find_or_add(Node wanted) {
    const std::lock_guard lock(mutex_);
    if (const auto found = nodes_.find(&wanted); found != nodes_.end()) {
      if (std::shared_ptr<const Node> living = (*found)->self.lock())
        return living;
      // Another thread has just let go of it, and waits for the lock in `destroy`.
      nodes_.erase(found);
    }
    std::shared_ptr<Node> node(new Node(std::move(wanted)), [this](Node* dead) { destroy(dead); });
    node->id = Expr::Id{n_made_++};
    node->self = node;
    nodes_.insert(node.get());
    return node;
  }

  std::size_t size() {
    const std::lock_guard lock(mutex_);
    return nodes_.size();
  }

private:
  /// Deleting a node lets go of its arguments, which may call this again. A long sum is a deep graph, so such
  /// a call only lists its node, and the outermost call deletes them all. Nothing is allocated, as this may
  /// run because the memory ran out.
  void destroy(Node* node) {
    const std::lock_guard lock(mutex_);
    // A new node of the same structure may have taken its place.
    if (const auto found = nodes_.find(node); found != nodes_.end() && *found == node)
      nodes_.erase(found);
    node->next_to_delete = std::exchange(to_delete_, node);
    if (is_deleting_)
      return;
    is_deleting_ = true;
    while (to_delete_ != nullptr)
      delete std::exchange(to_delete_, to_delete_->next_to_delete);
    is_deleting_ = false;
  }

  std::recursive_mutex mutex_;
  std::unordered_set<const Node*, StructureHash, SameStructure> nodes_;
  std::uint64_t n_made_ = 0;
  /// The head of a linked list.
  Node* to_delete_ = nullptr;
  bool is_deleting_ = false;
};

constexpr std::array comparison_ops{Op::less, Op::less_equal, Op::equal};

unsigned uses_of(const Symbol& symbol) {
  switch (symbol.kind) {
  case Symbol::Kind::coordinate:
  case Symbol::Kind::limit:
  case Symbol::Kind::on_boundary:
  case Symbol::Kind::cell_size:
  case Symbol::Kind::inside: return uses::position;
  case Symbol::Kind::time: return uses::time;
  case Symbol::Kind::parameter: return uses::parameter;
  case Symbol::Kind::test_function: return uses::test_function;
  case Symbol::Kind::normal: return uses::normal;
  case Symbol::Kind::region: return uses::region;
  case Symbol::Kind::output: return uses::output;
  case Symbol::Kind::field: break;
  }
  constexpr std::array by_order{uses::field_value, uses::field_gradient, uses::field_hessian};
  const int order = count(symbol.partial);
  return order < count(by_order) ? by_order[order] : uses::field_higher;
}

unsigned uses_of(Op op) {
  switch (op) {
  case Op::abs:
  case Op::given:
  case Op::atan2:
  case Op::min:
  case Op::max:
  case Op::less:
  case Op::less_equal:
  case Op::equal: return uses::branch;
  case Op::divergence_term: return uses::divergence_term;
  default: return 0;
  }
}

// Each `simplified` function returns a simpler equal of its operation, or nothing if it knows none. At least
// one argument is not a constant. They remove neutral operands, and move signs outward and constant factors
// to the left. So terms that vanish become the constant 0, and `is(0)` reveals the structure of an equation.

std::optional<Expr> simplified_sum(Expr a, Expr b) {
  if (a.is(0))
    return b;
  if (b.is(0))
    return a;
  if (b.op() == Op::negate)
    return a - b.arguments()[0];
  if (a.op() == Op::negate)
    return b - a.arguments()[0];
  return std::nullopt;
}

std::optional<Expr> simplified_difference(Expr a, Expr b) {
  if (b.is(0))
    return a;
  if (a.is(0))
    return -b;
  if (a == b)
    return Expr(0.0);
  if (b.op() == Op::negate)
    return a + b.arguments()[0];
  return std::nullopt;
}

std::optional<Expr> simplified_product(Expr a, Expr b) {
  if (b.is_constant())
    return b * a;
  if (a.is(0))
    return a;
  if (a.is(1))
    return b;
  if (a.is(-1))
    return -b;
  if (a.op() == Op::negate)
    return -(a.arguments()[0] * b);
  if (b.op() == Op::negate)
    return -(a * b.arguments()[0]);
  // 2 (3 x) = 6 x.
  if (a.is_constant() && b.op() == Op::multiply && b.arguments()[0].is_constant())
    return (a * b.arguments()[0]) * b.arguments()[1];
  return std::nullopt;
}

std::optional<Expr> simplified_quotient(Expr a, Expr b) {
  if (a.is(0) || b.is(1))
    return a;
  if (b.is(-1))
    return -a;
  if (a == b)
    return Expr(1.0);
  if (a.op() == Op::negate)
    return -(a.arguments()[0] / b);
  if (b.op() == Op::negate)
    return -(a / b.arguments()[0]);
  return std::nullopt;
}

std::optional<Expr> simplified_power(Expr base, Expr exponent) {
  if (exponent.is(0))
    return Expr(1.0);
  if (exponent.is(1))
    return base;
  return std::nullopt;
}

std::optional<Expr> simplified_selection(Expr condition, Expr if_true, Expr if_false) {
  if (condition.is(0))
    return if_false;
  if (condition.is_constant() || if_true == if_false)
    return if_true;
  return std::nullopt;
}

std::optional<Expr> simplified(Op op, const Exprs& arguments) {
  const Expr a = arguments[0];
  switch (op) {
  case Op::add: return simplified_sum(a, arguments[1]);
  case Op::subtract: return simplified_difference(a, arguments[1]);
  case Op::multiply: return simplified_product(a, arguments[1]);
  case Op::divide: return simplified_quotient(a, arguments[1]);
  case Op::power: return simplified_power(a, arguments[1]);
  case Op::select: return simplified_selection(a, arguments[1], arguments[2]);
  case Op::negate: return a.op() == Op::negate ? std::optional(a.arguments()[0]) : std::nullopt;
  default: return std::nullopt;
  }
}

/// The value of `op` on arguments that are all constants.
double constant_value(Op op, const Exprs& arguments) {
  if (op == Op::divergence_term)
    return 0;
  std::array<double, 3> values{};
  std::ranges::transform(arguments, values.begin(), &Expr::value);
  double result = 0;
  apply(op, 1, &values[0], &values[1], &values[2], &result);
  return result;
}

} // namespace

Expr::Expr(Node node) {
  for (const Expr& argument : node.arguments)
    node.uses |= argument.node_->uses;
  node_ = NodeTable::instance().find_or_add(std::move(node));
}

// -0.0 has other bits than 0.0, but must be the same node.
Expr::Expr(double value) : Expr(Node{.value = value == 0 ? 0.0 : value}) {}

Expr::Expr(const Symbol& symbol) : Expr(Node{.op = Op::symbol, .symbol = symbol, .uses = uses_of(symbol)}) {}

Expr Expr::make(Op op, Exprs arguments, double value) {
  if (std::ranges::all_of(arguments, &Expr::is_constant))
    return constant_value(op, arguments);
  if (const std::optional<Expr> simpler = simplified(op, arguments))
    return *simpler;
  return Expr(Node{.op = op, .value = value, .arguments = std::move(arguments), .uses = uses_of(op)});
}

Expr Expr::given(std::shared_ptr<const GivenFunction> function, Exprs arguments, Partial partial) {
  if (std::ranges::all_of(arguments, &Expr::is_constant)) {
    Point at;
    std::ranges::transform(arguments, at.begin(), &Expr::value);
    return function->values(partial, {at})[0];
  }
  return Expr(Node{.op = Op::given,
                   .symbol = {.partial = std::move(partial)},
                   .arguments = std::move(arguments),
                   .function = std::move(function),
                   .uses = uses_of(Op::given)});
}

const std::shared_ptr<const GivenFunction>& Expr::function() const& {
  return node_->function;
}
Op Expr::op() const {
  return node_->op;
}
double Expr::value() const {
  return node_->value;
}
const Symbol& Expr::symbol() const& {
  return node_->symbol;
}
const Exprs& Expr::arguments() const& {
  return node_->arguments;
}
Expr::Id Expr::id() const {
  return node_->id;
}
bool Expr::has(unsigned mask) const {
  return (node_->uses & mask) != 0;
}

std::size_t count_living_nodes() {
  return NodeTable::instance().size();
}

Expr compare(Op op, Expr a, Expr b) {
  PINNCHECK_ASSERT(contains(comparison_ops, op), "operation {} is no comparison", static_cast<int>(op));
  // Positions inside the cell have no derivative, so those that are pending are taken first.
  return with_positions(Expr::make(op, {expanded(a), expanded(b)}), Symbol::Kind::inside);
}

bool compares(const Expr& node) {
  return contains(comparison_ops, node.op());
}

bool is_jump_operation(const Expr& node) {
  return compares(node) || node.op() == Op::atan2 ||
         (node.op() == Op::given && !node.symbol().partial.empty());
}

bool is_position(const Symbol& symbol) {
  using Kind = Symbol::Kind;
  return contains(std::array{Kind::coordinate, Kind::limit, Kind::inside, Kind::on_boundary}, symbol.kind);
}

Expr with_positions(Expr expression, Symbol::Kind kind) {
  return substitute(expression, [&](Symbol symbol) {
    if (is_position(symbol))
      symbol.kind = kind;
    return Expr(symbol);
  });
}

bool any_has(const Exprs& expressions, unsigned mask) {
  return std::ranges::any_of(expressions, [&](const Expr& expression) { return expression.has(mask); });
}

Exprs nodes_of(const Exprs& roots) {
  // A depth-first search. It does not recurse, since a long sum is a deep graph.
  struct Visit {
    Expr node;
    int n_visited_arguments = 0;
  };
  std::vector<Visit> path;
  std::unordered_set<Expr::Id> seen_ids;
  const auto descend_if_new = [&](Expr node) {
    if (seen_ids.insert(node.id()).second)
      path.push_back({node});
  };
  Exprs nodes;
  for (const Expr& root : roots) {
    descend_if_new(root);
    while (!path.empty()) {
      const auto [node, next_argument] = path.back();
      if (next_argument < count(node.arguments())) {
        ++path.back().n_visited_arguments;
        descend_if_new(node.arguments()[next_argument]);
      } else {
        nodes.push_back(node);
        path.pop_back();
      }
    }
  }
  return nodes;
}

Expr fold(Expr root, const std::function<Expr(Expr, const Exprs&)>& transform) {
  std::unordered_map<Expr::Id, Expr> result_by_id;
  for (const Expr& node : nodes_of({root})) {
    Exprs results;
    for (const Expr& argument : node.arguments())
      results.push_back(result_by_id.at(argument.id()));
    result_by_id.emplace(node.id(), transform(node, results));
  }
  return result_by_id.at(root.id());
}

Expr rebuilt(Expr node, const Exprs& arguments) {
  if (arguments == node.arguments())
    return node;
  return node.op() == Op::given ? Expr::given(node.function(), arguments, node.symbol().partial)
                                : Expr::make(node.op(), arguments, node.value());
}

Expr substitute(Expr root, const std::function<Expr(const Symbol&)>& replacement) {
  return fold(root, [&](Expr node, const Exprs& arguments) {
    return node.op() == Op::symbol ? replacement(node.symbol()) : rebuilt(node, arguments);
  });
}

std::vector<Symbol> symbols_of(const Exprs& roots, Symbol::Kind kind) {
  std::vector<Symbol> symbols;
  for (const Expr& node : nodes_of(roots))
    if (node.op() == Op::symbol && node.symbol().kind == kind)
      symbols.push_back(node.symbol());
  return symbols;
}

} // namespace pinncheck::inline expression
