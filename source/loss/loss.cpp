#include "loss/loss.h"

#include "expression/calculus.h"
#include "loss/statistics.h"
#include "loss/surface_derivatives.h"
#include "measure/interfaces.h"
#include "measure/point_values.h"
#include "reference/predictions.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::loss {
namespace {

/// Appends one point, with as much of it as expressions and their limits on a face read.
void append_point(const mesh::MappedPoints& point, mesh::MappedPoints& points) {
  points.dim = point.dim;
  points.regions = point.regions;
  // The smallest cell sets the depth from which limits are taken, so that each point stays in its cell.
  points.longest_edge =
      points.x.empty() ? point.longest_edge : std::min(points.longest_edge, point.longest_edge);
  points.normal_points_inward = point.normal_points_inward;
  append(points.x, point.x);
  append(points.times, point.times);
  append(points.inside, point.inside);
  append(points.normal, point.normal);
}

/// Empty unless the points lie on the first of two periodic parts of the boundary.
std::optional<mesh::MappedPoints> periodic_copies_of(const mesh::CoarseMesh& coarse_mesh,
                                                     const mesh::MappedPoints& points) {
  if (!points.on.is_face())
    return std::nullopt;
  const std::optional<int> period = measure::period_of(coarse_mesh, points.on.as_face());
  if (!period)
    return std::nullopt;
  return measure::periodic_copy(coarse_mesh, coarse_mesh.input.periods[*period], points);
}

/// Sorts single points into groups.
class PointGrouper {
public:
  PointGroups groups;

  /// Returns the index of the group that the point has joined.
  int add(const mesh::CoarseMesh& coarse_mesh, const mesh::MappedPoints& point, int row_set) {
    // A group is one task for a thread. Empirical: smaller ones have more overhead, and larger ones leave
    // threads idle. Sums run group by group, so a change moves the last digits of a training run.
    constexpr int max_group_size = 128;

    const auto [entry, is_new] = open_groups_.try_emplace({row_set, *point.regions}, 0);
    int& index = entry->second;
    if (is_new || groups[index].points.size() == max_group_size) {
      index = count(groups);
      groups.push_back({.row_set = row_set});
    }
    PointGroup& group = groups[index];
    append_point(point, group.points);
    if (const std::optional<mesh::MappedPoints> copy = periodic_copies_of(coarse_mesh, point)) {
      if (!group.periodic_copies)
        group.periodic_copies.emplace();
      append_point(*copy, *group.periodic_copies);
    }
    return index;
  }

private:
  /// By row set and regions: the group that is being filled.
  std::map<std::pair<int, std::vector<int>>, int> open_groups_;
};

/// What decides the boundary term's rows on a face.
struct FaceClass {
  /// Exactly one of these is set.
  std::optional<int> period = {};
  std::optional<int> condition_set = {};
  /// Empty unless derivatives along the face are needed.
  Exprs unit_normal = {};

  bool operator==(const FaceClass&) const = default;
};

/// The index in `LossTerm::row_sets` that holds at these points. Only faces have more than one set.
int row_set_at(const mesh::CoarseMesh& coarse_mesh, const std::map<int, int>& row_set_of_face,
               const mesh::MappedPoints& points) {
  return points.on.is_face() ? row_set_of_face.at(mesh::input_face_of(coarse_mesh, points.on.as_face())) : 0;
}

std::optional<TimeSpan> span_of(const problem::Problem& problem) {
  return problem.evolution ? std::optional(problem.evolution->span) : std::nullopt;
}

} // namespace

Loss::Loss(const forms::Formulation& formulation, int sobolev_order) : formulation_(formulation) {
  PINNCHECK_ASSERT(sobolev_order >= 0 && sobolev_order <= max_sobolev_order, "Sobolev order {}",
                   sobolev_order);
  if (sobolev_order > 0 && !formulation.problem.variables().has_domain)
    throw network::UnknownDerivative("a system of ODEs has no derivatives in space");
  add_residual_term(sobolev_order);
  add_boundary_term(sobolev_order);
  if (formulation.problem.evolution)
    add_initial_term(sobolev_order);
  add_data_term();
  if (!formulation.problem.conditions.at_points.empty())
    notes.emplace_back(
        "The loss has no term for the conditions at points. Give their values as [loss] data.");
  if (!formulation.problem.loaded_points.empty())
    notes.emplace_back("The loss does not see the point loads, since no collocation point meets one. To "
                       "train with such a load, write it as a narrow source, such as a Gaussian.");
}

void Loss::add_residual_term(int sobolev_order) {
  const problem::LossWeight& settings = formulation_.problem.file.loss.residual;
  Exprs rows = formulation_.problem.residuals();
  std::ranges::transform(rows, rows.begin(), expanded);
  terms.push_back({.kind = TermKind::residual,
                   .name = "residual",
                   .weight = settings.weight,
                   .points = settings.points,
                   .row_sets = {with_partials(rows, formulation_.dim(), sobolev_order)}});
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  samplers_.try_emplace(TermKind::residual, coarse_mesh, mesh::all_coarse_cells(coarse_mesh),
                        span_of(formulation_.problem));
}

void Loss::add_boundary_term(int sobolev_order) {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  std::vector<mesh::Subface> faces;
  if (formulation_.problem.variables().has_domain)
    faces = mesh::boundary_faces(coarse_mesh);
  for (const mesh::Period& period : coarse_mesh.input.periods)
    append(faces, mesh::periodic_faces(coarse_mesh, period));
  const problem::LossWeight& settings = formulation_.problem.file.loss.boundary;
  LossTerm term{.kind = TermKind::boundary,
                .name = "boundary",
                .weight = settings.weight,
                .points = faces.empty() ? 0 : settings.points};

  // One for each row set.
  std::vector<FaceClass> classes;
  for (const mesh::Subface& face : faces) {
    FaceClass face_class{.period = measure::period_of(coarse_mesh, face)};
    if (!face_class.period)
      face_class.condition_set = formulation_.boundary.set_of(coarse_mesh, face);
    if (sobolev_order > 0)
      face_class.unit_normal = normal_field(coarse_mesh, face);
    const Exprs rows =
        face_class.condition_set
            ? forms::measured_rows(formulation_.boundary.condition_sets[*face_class.condition_set])
            : measure::periodic_rows(formulation_, coarse_mesh.input.periods[face_class.period.value()]);
    // The surface gradient holds the normal, so the surface Hessian always differentiates it.
    const bool differentiates_normal =
        sobolev_order > 1 || (sobolev_order == 1 && any_has(rows, uses::normal));
    if (differentiates_normal && !has_known_curvature(coarse_mesh, face))
      throw network::UnknownDerivative(
          "derivatives along a curved face need its curvature, which only circles and spheres have");
    const int row_set = static_cast<int>(std::ranges::find(classes, face_class) - classes.begin());
    row_set_of_face_[mesh::input_face_of(coarse_mesh, face)] = row_set;
    if (row_set == count(classes)) {
      classes.push_back(face_class);
      term.row_sets.push_back(with_surface_derivatives(rows, face_class.unit_normal, sobolev_order));
    }
  }
  terms.push_back(term);
  samplers_.try_emplace(TermKind::boundary, coarse_mesh, faces, span_of(formulation_.problem));
}

void Loss::add_initial_term(int sobolev_order) {
  const problem::Problem& problem = formulation_.problem;
  const problem::Evolution& evolution = problem.evolution.value();
  Exprs rows = evolution.initial_residuals();
  std::ranges::transform(rows, rows.begin(), expanded);
  terms.push_back({.kind = TermKind::initial,
                   .name = "initial",
                   .weight = problem.file.loss.initial.weight,
                   .points = problem.variables().has_domain ? problem.file.loss.initial.points : 1,
                   .row_sets = {with_partials(rows, formulation_.dim(), sobolev_order)},
                   .has_fixed_points = !problem.variables().has_domain});
  samplers_.try_emplace(TermKind::initial, problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh),
                        TimeSpan{evolution.span.start, evolution.span.start});
}

void Loss::add_data_term() {
  const problem::LossTable& settings = formulation_.problem.file.loss;
  const int n_components = formulation_.components();
  terms.push_back({.kind = TermKind::data,
                   .name = "data",
                   .weight = settings.data_weight,
                   .row_sets = {problem::all_components(n_components)},
                   .has_fixed_points = true});
  if (settings.data.empty())
    return;
  const reference::Predictions table =
      reference::read_predictions(formulation_.problem, settings.data, io::ValueKind::measured);
  append(notes, table.notes);
  Exprs& rows = terms.back().row_sets[0];
  rows.clear();
  for (const int c : table.components)
    rows.push_back(field(c));
  terms.back().points = count(table.places);

  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  PointGrouper grouper;
  std::map<int, std::vector<int>> table_rows_of_group;
  for (int k = 0; k < count(table.places); ++k) {
    const mesh::MappedPoints point = measure::mapped_point_at(coarse_mesh, table.places[k]);
    table_rows_of_group[grouper.add(coarse_mesh, point, 0)].push_back(k);
  }
  data_points_ = std::move(grouper.groups);
  for (const auto& [group, table_rows] : table_rows_of_group) {
    Table& targets = data_points_[group].targets;
    targets = Table(count(rows), count(table_rows));
    for (int q = 0; q < count(table_rows); ++q)
      for (int k = 0; k < count(rows); ++k)
        targets[k][q] = table.values[table_rows[q]][table.components[k]];
  }
}

PointGroups Loss::draw(TermKind kind, int n_points, Design design, Random& random) const {
  if (kind == TermKind::data)
    return data_points_;
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  PointGrouper grouper;
  samplers_.at(kind).draw(n_points, design, random, [&](const mesh::MappedPoints& point) {
    grouper.add(coarse_mesh, point, row_set_at(coarse_mesh, row_set_of_face_, point));
  });
  return std::move(grouper.groups);
}

ByTerm<PointGroups> Loss::draw(Design design, Random& random) const {
  ByTerm<PointGroups> points;
  for (const LossTerm& term : terms)
    points[term.kind] = draw(term.kind, term.points, design, random);
  return points;
}

PointGroup Loss::as_group(const mesh::MappedPoints& points) const {
  return {.row_set = row_set_at(formulation_.coarse_mesh(), row_set_of_face_, points),
          .points = points,
          .periodic_copies = periodic_copies_of(formulation_.coarse_mesh(), points)};
}

TermFormula::TermFormula(const LossTerm& term, const problem::Ansatz& ansatz) {
  for (const Exprs& rows : term.row_sets)
    formulas_.emplace_back(ansatz, rows);
}

Table TermFormula::operator()(const PointGroup& group) const {
  const problem::Formula& formula = formulas_.at(group.row_set);
  Table residuals = formula(group.points);
  if (group.periodic_copies)
    residuals -= formula(*group.periodic_copies);
  if (group.targets.rows() > 0)
    residuals -= group.targets;
  return residuals;
}

std::vector<Table> TermFormula::operator()(const PointGroups& groups) const {
  std::vector<Table> residuals(groups.size());
  parallel::for_each(count(groups), [&](int k) { residuals[k] = (*this)(groups[k]); });
  return residuals;
}

std::vector<double> squared_lengths(const std::vector<Table>& residuals) {
  std::vector<double> squares;
  for (const Table& table : residuals)
    for (int q = 0; q < table.points(); ++q) {
      double sum = 0;
      for (int row = 0; row < table.rows(); ++row)
        sum += table[row][q] * table[row][q];
      squares.push_back(sum);
    }
  return squares;
}

ByTerm<double> mean_squares(const Loss& loss, const problem::Ansatz& ansatz,
                            const ByTerm<PointGroups>& points) {
  ByTerm<double> means;
  for (const LossTerm& term : loss.terms)
    means[term.kind] = mean_of(squared_lengths(TermFormula(term, ansatz)(points.at(term.kind))));
  return means;
}

double weighted_sum(const Loss& loss, const ByTerm<double>& means) {
  double sum = 0;
  for (const LossTerm& term : loss.terms)
    sum += term.weight * means.at(term.kind);
  return sum;
}

double fresh_loss(const Loss& loss, const problem::Ansatz& ansatz, unsigned long long seed) {
  Random random = random_stream(seed, streams::fresh_points);
  return weighted_sum(loss, mean_squares(loss, ansatz, loss.draw(Design::random, random)));
}

} // namespace pinncheck::loss
