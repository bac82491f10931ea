#include "loss/loss.h"

#include "analysis/interfaces.h"
#include "analysis/predictions.h"
#include "expression/calculus.h"
#include "support/errors.h"
#include "support/parallel.h"
#include "support/text.h"
#include <numeric>

namespace pinncheck {
namespace {

constexpr int batch_points = 128;

/// Appends one point, with as much of it as expressions and their limits on a face read. The smallest cell
/// sets the depth from which those limits are taken, so that each point stays in its own.
void add_point(const Sample& point, Sample& points) {
  points.dim = point.dim;
  points.regions = point.regions;
  points.longest_edge =
      points.x.empty() ? point.longest_edge : std::min(points.longest_edge, point.longest_edge);
  points.normal_points_inward = point.normal_points_inward;
  append(points.x, point.x);
  append(points.inside, point.inside);
  append(points.normal, point.normal);
}

/// The normal of a side as a function of position. That of a flat side is the plain symbol, which is
/// constant.
Exprs normal_of(const Domain& domain, const Patch& side) {
  Exprs n{normal(0), normal(1), normal(2)};
  n.resize(domain.dim());
  if (const Round* round = round_of(domain, side)) {
    const Sample at = sample(domain, side, gauss(1));
    for (int i = 0; i < domain.dim(); ++i)
      n[i] = coordinate(i) - round->centre[i];
    const Expr scale =
        std::copysign(1.0, dot(at.normal[0], at.x[0] - round->centre)) / call(Op::sqrt, dot(n, n));
    for (Expr& entry : n)
      entry = scale * entry;
  }
  return n;
}

bool is_flat(const Domain& domain, const Patch& side) {
  const std::vector<Point> normals = sample(domain, side, uniform(3)).normal;
  return std::all_of(normals.begin(), normals.end(),
                     [&](const Point& n) { return length(n - normals[0]) < 1e-9; });
}

/// The part of a vector that is at right angles to `n`.
Exprs tangential(Exprs vector, const Exprs& n) {
  const Expr along = dot(vector, n);
  for (int i = 0; i < count(n); ++i)
    vector[i] = vector[i] - along * n[i];
  return vector;
}

Exprs surface_gradient(Expr row, const Exprs& n) {
  Exprs gradient;
  for (int axis = 0; axis < count(n); ++axis)
    gradient.push_back(spatial_derivative(row, axis));
  return tangential(gradient, n);
}

/// Each row with the entries of its surface gradient and, for order 2, of its surface Hessian.
Exprs with_tangential(const Exprs& rows, const Exprs& n, int order) {
  Exprs all = rows;
  for (int k = 0; k < count(rows) && order > 0 && count(n) > 1; ++k) {
    const Exprs gradient = surface_gradient(substitute(expanded(rows[k]),
                                                       [&](const Symbol& symbol) {
                                                         return symbol.kind == Symbol::Kind::normal
                                                                    ? n[symbol.index]
                                                                    : Expr(symbol);
                                                       }),
                                            n);
    append(all, gradient);
    for (int j = 0; j < count(n) && order > 1; ++j) {
      Exprs column;
      for (const Expr entry : gradient)
        column.push_back(surface_gradient(entry, n)[j]);
      append(all, tangential(column, n));
    }
  }
  return all;
}

} // namespace

Loss::Loss(const Problem& problem, int order) : problem_(problem) {
  const LossTable& table = problem.file.loss;
  Exprs rows = problem.residuals();
  std::transform(rows.begin(), rows.end(), rows.begin(), expanded);
  terms = {LossTerm{"residual",
                    table.residual.weight,
                    table.residual.points,
                    {with_partials(rows, problem.dim(), order)}},
           {"boundary", table.boundary.weight},
           {"data", table.data_weight, 0, {all_components(problem.components())}}};
  samplers_.emplace_back(problem.domain, all_boxes(problem.domain));
  add_boundary(order);
  if (!table.data.empty())
    add_data();
}

void Loss::add_boundary(int order) {
  const Domain& domain = problem_.domain;
  std::vector<Patch> sides = boundary_sides(domain);
  for (const Period& period : domain.mesh.periods)
    for (const Patch& box : all_boxes(domain))
      append(sides, periodic_sides(domain, box, period));
  // A set is given by its rule, or by its period counted down from -1, and by its normal.
  std::vector<std::pair<int, Exprs>> kinds;
  for (const Patch& side : sides) {
    std::pair kind{problem_.boundary.rule_of(domain, side), order > 0 ? normal_of(domain, side) : Exprs{}};
    for (int k = 0; k < count(domain.mesh.periods); ++k)
      kind.first = domain.mesh.periods[k].faces.contains(face_of(domain, side)) ? -1 - k : kind.first;
    const Exprs rows =
        kind.first < 0 ? periodic_rows(problem_) : measured_rows(problem_.boundary.rules[kind.first]);
    if (order + (any_has(rows, uses::normal) ? 1 : 0) > 1 && order > 0 && round_of(domain, side) == nullptr &&
        !is_flat(domain, side))
      throw UnknownDerivative(
          "derivatives along a curved face need its curvature, which only circles and spheres have");
    set_of_face_[face_of(domain, side)] =
        static_cast<int>(std::find(kinds.begin(), kinds.end(), kind) - kinds.begin());
    if (contains(kinds, kind))
      continue;
    kinds.push_back(kind);
    terms[boundary].sets.push_back(with_tangential(rows, kind.second, order));
  }
  terms[boundary].points = sides.empty() ? 0 : problem_.file.loss.boundary.points;
  samplers_.emplace_back(domain, sides);
}

void Loss::add_data() {
  const Predictions table = read_predictions(problem_, problem_.file.loss.data, ValueKind::measured);
  notes = table.notes;
  terms[data].points = count(table.places);
  std::map<std::pair<int, std::vector<int>>, int> open;
  std::map<int, std::vector<int>> members;
  for (int k = 0; k < count(table.places); ++k) {
    const Sample at = sample_at(problem_.domain, {table.places[k].box}, table.places[k].unit);
    place(at, 0, open, data_);
    members[open.at({0, *at.regions})].push_back(k);
  }
  for (const auto& [batch, own] : members) {
    Table& targets = data_[batch].targets = Table(problem_.components(), count(own));
    for (int q = 0; q < count(own); ++q)
      for (int c = 0; c < targets.rows(); ++c)
        targets[c][q] = table.values[own[q]][c];
  }
}

void Loss::place(const Sample& at, int set, std::map<std::pair<int, std::vector<int>>, int>& open,
                 Batches& batches) const {
  const Domain& domain = problem_.domain;
  const auto [entry, is_new] = open.try_emplace({set, *at.regions}, 0);
  if (is_new || batches[entry->second].sites[0].size() == batch_points) {
    entry->second = count(batches);
    batches.push_back({set, {Sample{}}});
  }
  std::vector<Sample>& sites = batches[entry->second].sites;
  add_point(at, sites[0]);
  for (const Period& period : domain.mesh.periods)
    if (at.patch.side >= 0 && period.faces.contains(face_of(domain, at.patch))) {
      sites.resize(2);
      add_point(periodic_twin(domain, period, at), sites[1]);
    }
}

Batches Loss::draw(int term, int points, Design design, Random& random) const {
  if (term == data)
    return data_;
  Batches batches;
  std::map<std::pair<int, std::vector<int>>, int> open;
  samplers_[term].draw(points, design, random, [&](const Sample& at) {
    place(at, term == residual ? 0 : set_of_face_.at(face_of(problem_.domain, at.patch)), open, batches);
  });
  return batches;
}

std::array<Batches, 3> Loss::draw(Design design, Random& random) const {
  std::array<Batches, 3> all;
  for (int term = 0; term < count(terms); ++term)
    all[term] = draw(term, terms[term].points, design, random);
  return all;
}

Batch Loss::batch_on(int term, const Sample& at) const {
  if (term == residual)
    return {0, {at}};
  const Domain& domain = problem_.domain;
  const int face = face_of(domain, at.patch);
  Batch batch{set_of_face_.at(face), {at}};
  for (const Period& period : domain.mesh.periods)
    if (period.faces.contains(face))
      batch.sites.push_back(periodic_twin(domain, period, at));
  return batch;
}

TermFormula::TermFormula(const LossTerm& term, const Ansatz& ansatz) {
  for (const Exprs& rows : term.sets)
    formulas_.emplace_back(ansatz, rows);
}

Table TermFormula::operator()(const Batch& batch) const {
  Table table = formulas_[batch.set](batch.sites[0]);
  if (batch.sites.size() > 1)
    table -= formulas_[batch.set](batch.sites[1]);
  if (batch.targets.rows() > 0)
    table -= batch.targets;
  return table;
}

std::vector<Table> TermFormula::operator()(const Batches& batches) const {
  std::vector<Table> tables(batches.size());
  parallel::for_each(count(batches), [&](int k) { tables[k] = (*this)(batches[k]); });
  return tables;
}

std::vector<double> squared_lengths(const std::vector<Table>& residuals) {
  std::vector<double> squares;
  for (const Table& table : residuals)
    for (int q = 0; q < table.points(); ++q) {
      double& sum = squares.emplace_back();
      for (int row = 0; row < table.rows(); ++row)
        sum += table[row][q] * table[row][q];
    }
  return squares;
}

double mean_of(const std::vector<double>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0) / std::max(1, count(numbers));
}

double variance_of(const std::vector<double>& numbers) {
  const double mean = mean_of(numbers);
  double sum = 0;
  for (const double number : numbers)
    sum += (number - mean) * (number - mean);
  return sum / std::max(1, count(numbers) - 1);
}

std::array<double, 3> mean_squares(const Loss& loss, const Ansatz& ansatz,
                                   const std::array<Batches, 3>& points) {
  std::array<double, 3> means{};
  for (int t = 0; t < count(means); ++t)
    means[t] = mean_of(squared_lengths(TermFormula(loss.terms[t], ansatz)(points[t])));
  return means;
}

double weighted_sum(const Loss& loss, const std::array<double, 3>& means) {
  double sum = 0;
  for (int t = 0; t < count(means); ++t)
    sum += loss.terms[t].weight * means[t];
  return sum;
}

} // namespace pinncheck
