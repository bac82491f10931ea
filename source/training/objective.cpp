#include "training/objective.h"

#include "expression/calculus.h"
#include "problem/one_sided_limits.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

// A residual is an expression in the channels of the network's outputs. Its derivatives by those channels are
// found symbolically, and are the adjoints from which reverse mode carries on to the parameters.

namespace pinncheck::training {
namespace {

/// On a face these are the limits from inside, as in the loss that is reported.
Table values_or_limits(const Tape& tape, const mesh::MappedPoints& points) {
  const auto values_at = [&](const mesh::MappedPoints& at) { return problem::evaluate(tape, at); };
  if (points.normal.empty() || problem::is_entire(tape.expressions()))
    return values_at(points);
  return problem::limits_on_face(points, values_at);
}

/// The row of the network's table of outputs that a symbol stands for.
int output_channel(const Symbol& symbol, const network::DerivativeSet& channels) {
  return symbol.index * channels.size() + channels.index_of(symbol.partial);
}

} // namespace

Objective::Objective(const std::vector<loss::LossTerm>& terms, const loss::ByTerm<loss::PointGroups>& points,
                     const problem::Ansatz& ansatz) {
  PINNCHECK_ASSERT(ansatz.graph != nullptr, "'{}' has no network to train", ansatz.name);
  graph_ = *ansatz.graph;
  for (const loss::LossTerm& term : terms) {
    if (!term.contributes())
      continue;
    const int first_row_set = count(row_sets_);
    for (const Exprs& rows : term.row_sets)
      row_sets_.push_back(compile(rows, ansatz));
    for (const loss::PointGroup& group : points.at(term.kind))
      add_group(group, first_row_set + group.row_set, std::sqrt(term.weight / term.points));
  }
}

Objective::CompiledRows Objective::compile(const Exprs& rows, const problem::Ansatz& ansatz) {
  Exprs expressions;
  for (const Expr& row : rows)
    expressions.push_back(ansatz.substituted(row));
  const network::DerivativeSet channels = problem::smallest_derivative_set(expressions);
  CompiledRows compiled{.n_rows = count(rows),
                        .reverse_mode = network::ReverseMode(ansatz.graph, channels),
                        .inputs = Tape(ansatz.input_rows(channels))};
  for (int row = 0; row < compiled.n_rows; ++row)
    for (const Symbol& symbol : symbols_of({expressions[row]}, Symbol::Kind::output)) {
      expressions.push_back(derivative(expressions[row], Expr(symbol)));
      compiled.dependences.push_back({row, output_channel(symbol, channels)});
    }
  Exprs fixed_terms;
  for (Expr& expression : expressions)
    expression = extract_fixed_terms(expression, uses::output, fixed_terms);
  compiled.fixed_terms = Tape(fixed_terms);
  compiled.rows_and_derivatives = Tape(expressions);
  return compiled;
}

void Objective::add_group(const loss::PointGroup& points, int row_set, double scale) {
  const CompiledRows& rows = row_sets_[row_set];
  Group group{.row_set = row_set,
              .n_points = points.points.size(),
              .first_residual = n_residuals_,
              .targets = points.targets};
  const auto add_point_set = [&](const mesh::MappedPoints& at, double signed_scale) {
    group.point_sets.push_back(
        {values_or_limits(rows.inputs, at), values_or_limits(rows.fixed_terms, at), signed_scale});
  };
  add_point_set(points.points, scale);
  if (points.periodic_copies)
    add_point_set(*points.periodic_copies, -scale);
  n_residuals_ += rows.n_rows * group.n_points;
  groups_.push_back(std::move(group));
}

void Objective::set_parameters(const std::vector<double>& parameters) {
  const auto graph = std::make_shared<const network::Graph>(network::with_parameters(graph_, parameters));
  for (CompiledRows& rows : row_sets_)
    rows.reverse_mode.set_weights(graph);
}

Table Objective::zero_adjoints(const CompiledRows& rows, int n_points) const {
  return {graph_.outputs() * rows.reverse_mode.evaluator().derivatives().size(), n_points};
}

std::vector<network::ReversePass> Objective::evaluate(const Group& group, std::vector<double>& residuals,
                                                      const BatchVisitor& visit) const {
  const CompiledRows& rows = row_sets_[group.row_set];
  const network::DerivativeSet& channels = rows.reverse_mode.evaluator().derivatives();
  const int n_sets = count(group.point_sets);
  const bool has_targets = group.targets.rows() > 0;
  std::vector<network::ReversePass> passes;
  passes.reserve(n_sets);
  for (int set = 0; set < n_sets; ++set)
    passes.emplace_back(rows.reverse_mode);
  std::vector<Table> values(n_sets);

  // The network decides how many points make a batch.
  int first_point = 0;
  while (first_point < group.n_points) {
    for (int set = 0; set < n_sets; ++set) {
      const FixedValues& fixed = group.point_sets[set];
      const Table outputs = passes[set].forward(fixed.inputs, first_point);
      const int batch_size = outputs.points();
      Table& batch = values[set];
      batch = rows.rows_and_derivatives.run<double>(batch_size, [&](const Symbol& symbol, double* row) {
        if (symbol.kind == Symbol::Kind::field)
          std::copy_n(fixed.fixed_terms[placeholder_index(symbol.index)] + first_point, batch_size, row);
        else
          std::copy_n(outputs[output_channel(symbol, channels)], batch_size, row);
      });
      const double scale = fixed.scale;
      std::for_each(batch[0], batch[batch.rows()], [scale](double& value) { value *= scale; });
      for (int row = 0; row < rows.n_rows; ++row) {
        double* entries = &residuals[group.residual_index(row, first_point)];
        for (int q = 0; q < batch_size; ++q)
          entries[q] += batch[row][q] - (has_targets ? scale * group.targets[row][first_point + q] : 0);
      }
    }
    if (visit)
      for (int set = 0; set < n_sets; ++set)
        visit(passes[set], values[set], first_point);
    first_point += values[0].points();
  }
  return passes;
}

std::vector<double> Objective::residuals(const std::vector<double>& parameters) {
  set_parameters(parameters);
  std::vector<double> r(n_residuals_);
  parallel::for_each(count(groups_), [&](int k) { evaluate(groups_[k], r); });
  return r;
}

std::vector<double> Objective::residuals(const std::vector<double>& parameters, Table& jacobian) {
  set_parameters(parameters);
  std::vector<double> r(n_residuals_);
  if (jacobian.rows() != n_residuals_ || jacobian.points() != count(parameters))
    jacobian = Table(n_residuals_, count(parameters));
  parallel::for_each(count(groups_), [&](int index) {
    const Group& group = groups_[index];
    const CompiledRows& rows = row_sets_[group.row_set];
    std::fill(jacobian[group.first_residual], jacobian[group.residual_index(rows.n_rows, 0)], 0.0);
    // One backward pass for each row gives that row's derivatives at all points of the batch.
    evaluate(group, r, [&](network::ReversePass& pass, const Table& values, int first_point) {
      for (int row = 0; row < rows.n_rows; ++row) {
        Table adjoints = zero_adjoints(rows, values.points());
        for (int k = 0; k < count(rows.dependences); ++k)
          if (rows.dependences[k].row == row)
            std::copy_n(values[rows.n_rows + k], values.points(),
                        adjoints[rows.dependences[k].output_channel]);
        pass.add_rows(adjoints, group.residual_index(row, first_point), jacobian);
      }
    });
  });
  return r;
}

double Objective::value_and_gradient(const std::vector<double>& parameters, std::vector<double>& gradient) {
  // The groups are dealt out to a fixed number of partial sums, so that the order of the additions does not
  // depend on the threads. It is also the most threads that can be busy; each sum costs a vector.
  constexpr int max_partial_sums = 32;

  set_parameters(parameters);
  std::vector<double> r(n_residuals_);
  const int n_sums = std::min(count(groups_), max_partial_sums);
  std::vector<std::vector<double>> partial_sums(n_sums);
  parallel::for_each(n_sums, [&](int sum) {
    partial_sums[sum].resize(parameters.size());
    for (int index = sum; index < count(groups_); index += n_sums) {
      const Group& group = groups_[index];
      const CompiledRows& rows = row_sets_[group.row_set];
      // The derivative of |r|^2 by a channel is the sum of 2 r_i times that of r_i, so one pass serves all
      // rows.
      const auto run_backward = [&](network::ReversePass& pass, const Table& values, int first_point) {
        Table adjoints = zero_adjoints(rows, values.points());
        for (int k = 0; k < count(rows.dependences); ++k) {
          const Dependence& dependence = rows.dependences[k];
          const double* entries = &r[group.residual_index(dependence.row, first_point)];
          for (int q = 0; q < values.points(); ++q)
            adjoints[dependence.output_channel][q] += 2 * entries[q] * values[rows.n_rows + k][q];
        }
        pass.add_gradient(adjoints);
      };
      for (const network::ReversePass& pass : evaluate(group, r, run_backward))
        pass.collect(partial_sums[sum]);
    }
  });
  gradient.assign(parameters.size(), 0);
  for (const std::vector<double>& partial_sum : partial_sums)
    std::ranges::transform(partial_sum, gradient, gradient.begin(), std::plus());
  return std::inner_product(r.begin(), r.end(), r.begin(), 0.0);
}

} // namespace pinncheck::training
