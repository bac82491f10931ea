#include "loss/loss.h"

#include "expression/calculus.h"
#include "measure/interfaces.h"
#include "reference/predictions.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"
#include "support/text.h"
#include <numeric>

namespace pinncheck::loss {
namespace {

constexpr int batch_points = 128;

/// Appends one point, with as much of it as expressions and their limits on a face read. The smallest cell
/// sets the depth from which those limits are taken, so that each point stays in its own.
void add_point(const mesh::MappedPoints& point, mesh::MappedPoints& points) {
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
Exprs normal_of(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& side) {
  Exprs n{normal(0), normal(1), normal(2)};
  n.resize(coarse_mesh.dim());
  if (const mesh::SphericalManifold* round = mesh::spherical_manifold_of(coarse_mesh, side)) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, side, gauss(1));
    for (int i = 0; i < coarse_mesh.dim(); ++i)
      n[i] = coordinate(i) - round->centre[i];
    const Expr scale =
        std::copysign(1.0, dot(at.normal[0], at.x[0] - round->centre)) / call(Op::sqrt, dot(n, n));
    for (Expr& entry : n)
      entry = scale * entry;
  }
  return n;
}

bool is_flat(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& side) {
  const std::vector<Point> normals = mesh::mapped_quadrature(coarse_mesh, side, uniform(3)).normal;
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

Loss::Loss(const forms::Formulation& formulation, int order) : formulation_(formulation) {
  const problem::LossTable& table = formulation.problem.file.loss;
  Exprs rows = formulation.problem.residuals();
  std::transform(rows.begin(), rows.end(), rows.begin(), expanded);
  terms = {LossTerm{"residual",
                    table.residual.weight,
                    table.residual.points,
                    {with_partials(rows, formulation.dim(), order)}},
           {"boundary", table.boundary.weight},
           {"data", table.data_weight, 0, {problem::all_components(formulation.components())}}};
  samplers_.emplace_back(formulation.coarse_mesh(), mesh::all_coarse_cells(formulation.coarse_mesh()));
  add_boundary(order);
  if (!table.data.empty())
    add_data();
}

void Loss::add_boundary(int order) {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  std::vector<mesh::Subface> sides = mesh::boundary_faces(coarse_mesh);
  for (const mesh::Period& period : coarse_mesh.input.periods)
    for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh))
      append(sides, mesh::periodic_faces(coarse_mesh, box, period));
  // A set is given by its rule, or by its period counted down from -1, and by its normal.
  std::vector<std::pair<int, Exprs>> kinds;
  for (const mesh::Subface& side : sides) {
    std::pair kind{formulation_.boundary.set_of(coarse_mesh, side),
                   order > 0 ? normal_of(coarse_mesh, side) : Exprs{}};
    for (int k = 0; k < count(coarse_mesh.input.periods); ++k)
      kind.first = coarse_mesh.input.periods[k].faces.contains(mesh::input_face_of(coarse_mesh, side))
                       ? -1 - k
                       : kind.first;
    const Exprs rows = kind.first < 0
                           ? measure::periodic_rows(formulation_)
                           : forms::measured_rows(formulation_.boundary.condition_sets[kind.first]);
    if (order + (any_has(rows, uses::normal) ? 1 : 0) > 1 && order > 0 &&
        mesh::spherical_manifold_of(coarse_mesh, side) == nullptr && !is_flat(coarse_mesh, side))
      throw network::UnknownDerivative(
          "derivatives along a curved face need its curvature, which only circles and spheres have");
    set_of_face_[mesh::input_face_of(coarse_mesh, side)] =
        static_cast<int>(std::find(kinds.begin(), kinds.end(), kind) - kinds.begin());
    if (contains(kinds, kind))
      continue;
    kinds.push_back(kind);
    terms[boundary].sets.push_back(with_tangential(rows, kind.second, order));
  }
  terms[boundary].points = sides.empty() ? 0 : formulation_.problem.file.loss.boundary.points;
  samplers_.emplace_back(coarse_mesh, sides);
}

void Loss::add_data() {
  const reference::Predictions table = reference::read_predictions(
      formulation_.problem, formulation_.problem.file.loss.data, io::ValueKind::measured);
  notes = table.notes;
  terms[data].points = count(table.places);
  std::map<std::pair<int, std::vector<int>>, int> open;
  std::map<int, std::vector<int>> members;
  for (int k = 0; k < count(table.places); ++k) {
    const mesh::MappedPoints at = mesh::mapped_point(
        formulation_.coarse_mesh(), mesh::Subcell{table.places[k].coarse_cell}, table.places[k].unit);
    place(at, 0, open, data_);
    members[open.at({0, *at.regions})].push_back(k);
  }
  for (const auto& [batch, own] : members) {
    Table& targets = data_[batch].targets = Table(formulation_.components(), count(own));
    for (int q = 0; q < count(own); ++q)
      for (int c = 0; c < targets.rows(); ++c)
        targets[c][q] = table.values[own[q]][c];
  }
}

void Loss::place(const mesh::MappedPoints& at, int set, std::map<std::pair<int, std::vector<int>>, int>& open,
                 PointGroups& batches) const {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  const auto [entry, is_new] = open.try_emplace({set, *at.regions}, 0);
  if (is_new || batches[entry->second].sites[0].size() == batch_points) {
    entry->second = count(batches);
    batches.push_back({set, {mesh::MappedPoints{}}});
  }
  std::vector<mesh::MappedPoints>& sites = batches[entry->second].sites;
  add_point(at, sites[0]);
  for (const mesh::Period& period : coarse_mesh.input.periods)
    if (at.on.is_face() && period.faces.contains(mesh::input_face_of(coarse_mesh, at.on.as_face()))) {
      sites.resize(2);
      add_point(measure::periodic_copy(coarse_mesh, period, at), sites[1]);
    }
}

PointGroups Loss::draw(int term, int points, Design design, Random& random) const {
  if (term == data)
    return data_;
  PointGroups batches;
  std::map<std::pair<int, std::vector<int>>, int> open;
  samplers_[term].draw(points, design, random, [&](const mesh::MappedPoints& at) {
    place(at,
          term == residual
              ? 0
              : set_of_face_.at(mesh::input_face_of(formulation_.coarse_mesh(), at.on.as_face())),
          open, batches);
  });
  return batches;
}

std::array<PointGroups, 3> Loss::draw(Design design, Random& random) const {
  std::array<PointGroups, 3> all;
  for (int term = 0; term < count(terms); ++term)
    all[term] = draw(term, terms[term].points, design, random);
  return all;
}

PointGroup Loss::group_on(int term, const mesh::MappedPoints& at) const {
  if (term == residual)
    return {0, {at}};
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  const int face = mesh::input_face_of(coarse_mesh, at.on.as_face());
  PointGroup batch{set_of_face_.at(face), {at}};
  for (const mesh::Period& period : coarse_mesh.input.periods)
    if (period.faces.contains(face))
      batch.sites.push_back(measure::periodic_copy(coarse_mesh, period, at));
  return batch;
}

TermFormula::TermFormula(const LossTerm& term, const problem::Ansatz& ansatz) {
  for (const Exprs& rows : term.sets)
    formulas_.emplace_back(ansatz, rows);
}

Table TermFormula::operator()(const PointGroup& batch) const {
  Table table = formulas_[batch.set](batch.sites[0]);
  if (batch.sites.size() > 1)
    table -= formulas_[batch.set](batch.sites[1]);
  if (batch.targets.rows() > 0)
    table -= batch.targets;
  return table;
}

std::vector<Table> TermFormula::operator()(const PointGroups& batches) const {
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

std::array<double, 3> mean_squares(const Loss& loss, const problem::Ansatz& ansatz,
                                   const std::array<PointGroups, 3>& points) {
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

} // namespace pinncheck::loss
