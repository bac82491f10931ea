#include "training/objective.h"

#include "expression/calculus.h"
#include "problem/one_sided_limits.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <numeric>

namespace pinncheck::training {
namespace {

/// Gradients are summed in at most this many fixed shares.
constexpr int most_shares = 32;

/// `row` with each largest part that holds no output moved to `known`. Field -1 - k stands for entry k.
Expr hoisted(Expr row, Exprs& known) {
  const auto stand_in = [&](Expr part) {
    if (part.is_constant() || part.has(uses::output))
      return part;
    if (!contains(known, part))
      known.push_back(part);
    return field(-1 - static_cast<int>(std::find(known.begin(), known.end(), part) - known.begin()));
  };
  return stand_in(fold(row, [&](Expr node, Exprs arguments) {
    if (!node.has(uses::output))
      return node;
    std::transform(arguments.begin(), arguments.end(), arguments.begin(), stand_in);
    return rebuilt(node, arguments);
  }));
}

/// On a face these are the limits from inside, as in the loss that is reported.
Table values_of(const Tape& tape, const mesh::MappedPoints& site) {
  const auto values_at = [&](const mesh::MappedPoints& at) { return problem::evaluate(tape, at); };
  if (site.normal.empty() || problem::is_entire(tape.expressions()))
    return values_at(site);
  return problem::limits_on_face(site, values_at);
}

} // namespace

Objective::Set Objective::compile(const Exprs& rows, const problem::Ansatz& ansatz) {
  Exprs all;
  for (const Expr row : rows)
    all.push_back(ansatz.substituted(row));
  const network::DerivativeSet channels = problem::smallest_derivative_set(all);
  Set set{count(rows), network::ReverseMode(ansatz.graph, channels), Tape(ansatz.input_rows(channels))};
  for (int row = 0; row < set.rows; ++row)
    for (const Symbol& symbol : symbols_of({all[row]}, Symbol::Kind::output)) {
      all.push_back(derivative(all[row], Expr(symbol)));
      set.places.emplace_back(row, symbol.index * channels.size() + channels.index_of(symbol.partial));
    }
  Exprs known;
  for (Expr& row : all)
    row = hoisted(row, known);
  set.known = Tape(known);
  set.values = Tape(all);
  return set;
}

Objective::Objective(const std::array<loss::LossTerm, 3>& terms,
                     const std::array<loss::PointGroups, 3>& points, const problem::Ansatz& ansatz)
    : graph_(*ansatz.graph) {
  for (int t = 0; t < count(terms); ++t) {
    if (terms[t].weight == 0 || terms[t].points == 0)
      continue;
    const int first_set = count(sets_);
    for (const Exprs& rows : terms[t].sets)
      sets_.push_back(compile(rows, ansatz));
    for (const loss::PointGroup& batch : points[t]) {
      Part& part = parts_.emplace_back(
          Part{first_set + batch.set, std::sqrt(terms[t].weight / terms[t].points), size_, batch.targets});
      for (const mesh::MappedPoints& site : batch.sites) {
        part.inputs.push_back(values_of(sets_[part.set].inputs, site));
        part.known.push_back(values_of(sets_[part.set].known, site));
      }
      size_ += sets_[part.set].rows * batch.sites[0].size();
    }
  }
}

void Objective::load(const std::vector<double>& parameters) {
  const auto graph = std::make_shared<const network::Graph>(network::with_parameters(graph_, parameters));
  for (Set& set : sets_)
    set.reverser.set_weights(graph);
}

std::vector<network::ReversePass> Objective::sweep(const Part& part, std::vector<double>& residuals,
                                                   const Visitor& visit) const {
  const Set& set = sets_[part.set];
  const network::DerivativeSet& channels = set.reverser.evaluator().derivatives();
  const int size = part.inputs[0].points();
  std::vector<network::ReversePass> passes;
  passes.reserve(part.inputs.size());
  while (passes.size() < part.inputs.size())
    passes.emplace_back(set.reverser);
  std::vector<Table> values(passes.size());
  for (int first = 0; first < size; first += values[0].points()) {
    for (int site = 0; site < count(passes); ++site) {
      const Table outputs = passes[site].forward(part.inputs[site], first);
      Table& own = values[site] =
          set.values.run<double>(outputs.points(), [&](const Symbol& symbol, double* row) {
            std::copy_n(symbol.kind == Symbol::Kind::field
                            ? part.known[site][-1 - symbol.index] + first
                            : outputs[symbol.index * channels.size() + channels.index_of(symbol.partial)],
                        outputs.points(), row);
          });
      std::for_each(own[0], own[own.rows()],
                    [&](double& value) { value *= site == 0 ? part.scale : -part.scale; });
      for (int row = 0; row < set.rows; ++row)
        for (int q = 0; q < own.points(); ++q)
          residuals[part.first + row * size + first + q] +=
              own[row][q] - (part.targets.rows() > 0 ? part.scale * part.targets[row][first + q] : 0);
    }
    for (int site = 0; site < count(passes) && visit; ++site)
      visit(passes[site], values[site], first);
  }
  return passes;
}

std::vector<double> Objective::residuals(const std::vector<double>& parameters) {
  load(parameters);
  std::vector<double> all(size_);
  parallel::for_each(count(parts_), [&](int k) { sweep(parts_[k], all, {}); });
  return all;
}

std::vector<double> Objective::residuals(const std::vector<double>& parameters, Table& jacobian) {
  load(parameters);
  std::vector<double> all(size_);
  if (jacobian.rows() != size_)
    jacobian = Table(size_, count(parameters));
  parallel::for_each(count(parts_), [&](int index) {
    const Part& part = parts_[index];
    const Set& set = sets_[part.set];
    const int size = part.inputs[0].points();
    std::fill(jacobian[part.first], jacobian[part.first + set.rows * size], 0.0);
    sweep(part, all, [&](network::ReversePass& pass, const Table& values, int first) {
      for (int row = 0; row < set.rows; ++row) {
        Table slopes(graph_.outputs() * set.reverser.evaluator().derivatives().size(), values.points());
        for (int k = 0; k < count(set.places); ++k)
          if (set.places[k].first == row)
            std::copy_n(values[set.rows + k], values.points(), slopes[set.places[k].second]);
        pass.add_rows(slopes, part.first + row * size + first, jacobian);
      }
    });
  });
  return all;
}

double Objective::gradient(const std::vector<double>& parameters, std::vector<double>& slopes) {
  load(parameters);
  std::vector<double> all(size_);
  std::vector<std::vector<double>> shares(std::min(count(parts_), most_shares));
  parallel::for_each(count(shares), [&](int share) {
    shares[share].resize(parameters.size());
    for (int index = share; index < count(parts_); index += count(shares)) {
      const Part& part = parts_[index];
      const Set& set = sets_[part.set];
      const auto add = [&](network::ReversePass& pass, const Table& values, int first) {
        Table seeds(graph_.outputs() * set.reverser.evaluator().derivatives().size(), values.points());
        for (int k = 0; k < count(set.places); ++k) {
          const double* own = &all[part.first + set.places[k].first * part.inputs[0].points() + first];
          for (int q = 0; q < values.points(); ++q)
            seeds[set.places[k].second][q] += 2 * own[q] * values[set.rows + k][q];
        }
        pass.add_gradient(seeds);
      };
      for (const network::ReversePass& pass : sweep(part, all, add))
        pass.collect(shares[share]);
    }
  });
  slopes.assign(parameters.size(), 0);
  for (const std::vector<double>& share : shares)
    std::transform(share.begin(), share.end(), slopes.begin(), slopes.begin(), std::plus());
  return std::inner_product(all.begin(), all.end(), all.begin(), 0.0);
}

} // namespace pinncheck::training
