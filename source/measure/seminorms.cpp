#include "measure/seminorms.h"

#include "expression/calculus.h"
#include "expression/given_function.h"
#include "expression/test_functions.h"
#include "mesh/locate.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::measure {
namespace {

/// Relative to the domain. Empirical: the mesh is graded to well below it, so a smaller one costs more cells,
/// and a larger one hides more of a network's error.
constexpr double relative_hole_radius = 1e-5;

/// The expressions whose squares add up to a seminorm's integrand, for a quantity with these entries.
Exprs rows_of(const Exprs& entries, SeminormKind kind, int dim) {
  switch (kind) {
  case SeminormKind::curl: return apply_function("curl", {vector_of(entries)}, dim).entries;
  case SeminormKind::hessian: return partials_of_order(entries, dim, 2);
  case SeminormKind::gradient: return partials_of_order(entries, dim, 1);
  case SeminormKind::value:
  case SeminormKind::integral:
  case SeminormKind::largest: break;
  }
  return partials_of_order(entries, dim, 0);
}

/// `Seminorm::excess` of these rows. An edge vector has its curl, but no other derivative.
int excess_derivatives(const Exprs& rows, SeminormKind kind, const forms::DivergenceForm& form) {
  std::optional<int> excess;
  for (const Symbol& symbol : symbols_of(rows, Symbol::Kind::field)) {
    const int available =
        form.roles.empty() || kind == SeminormKind::curl ? 1 : form.weak_derivatives[symbol.index];
    excess = std::max(excess, std::optional(count(symbol.partial) - available));
  }
  return excess.value_or(-1) + (kind == SeminormKind::largest ? 1 : 0);
}

/// The name of a table in a flux that is interpolated between scattered points.
std::optional<std::string> scattered_coefficient(const forms::Formulation& formulation) {
  for (const problem::TableEntry& table : formulation.problem.file.tables)
    for (const Expr& node : nodes_of(formulation.form.fluxes_and_moments()))
      if (node.op() == Op::given && node.function()->name == table.name && node.function()->is_scattered)
        return table.name;
  return std::nullopt;
}

} // namespace

bool has_gradient_norm(const forms::Formulation& formulation, const Field& unknown) {
  const bool is_multiplier = !formulation.obstacle && formulation.form.is_multiplier(unknown.first);
  return !formulation.problem.evolution || (formulation.problem.variables().has_domain && !is_multiplier);
}

Seminorms::Seminorms(const forms::Formulation& formulation, const Regularity& regularity, Expr window,
                     const SeminormSelection& selection)
    : formulation_(formulation), regularity_(regularity), window_({window}),
      hole_radius_(relative_hole_radius * mesh::diameter(formulation.coarse_mesh().input)),
      holes_(formulation.dim() == 2 ? regularity.value_and_slope_jumps() : std::vector<Point>()),
      has_own_norms_(selection.has_own_norms) {
  const auto add_if_selected = [&](int quantity, SeminormKind kind) {
    if (selection.kinds.contains(kind))
      add(quantity, kind);
  };
  // The fields come first among the quantities, in their order.
  const int n_fields = count(formulation.fields());
  const int n_quantities = selection.has_all_quantities ? count(formulation.problem.quantities) : n_fields;
  for (int quantity = 0; quantity < n_quantities; ++quantity) {
    add(quantity, SeminormKind::value);
    add_if_selected(quantity, SeminormKind::largest);
    if (quantity >= n_fields)
      continue;
    const Field& unknown = formulation.fields()[quantity];
    if (has_gradient_norm(formulation, unknown))
      add_if_selected(quantity, SeminormKind::gradient);
    if (!formulation.problem.evolution)
      add_if_selected(quantity, SeminormKind::hessian);
    if (unknown.is_vector && contains(formulation.form.curl_components, unknown.first))
      add_if_selected(quantity, SeminormKind::curl);
  }
  for (int norm = 0; has_own_norms_ && norm < count(formulation.problem.own_norms); ++norm)
    add_own_norm(norm);
  if (selection.has_functionals)
    for (int functional = 0; functional < count(formulation.problem.functionals); ++functional)
      add_functional(functional);
}

void Seminorms::add(int quantity, SeminormKind kind) {
  Exprs rows = rows_of(formulation_.problem.quantities[quantity].entries, kind, formulation_.dim());
  std::ranges::transform(rows, rows.begin(), expanded);
  add({.quantity = quantity, .kind = kind, .size = count(rows)}, rows);
}

void Seminorms::add_functional(int functional) {
  const problem::Functional& it = formulation_.problem.functionals[functional];
  const bool is_integral = it.kind == problem::Functional::Kind::integral;
  // A rate is as smooth in space as its field.
  const Expr in_space = substitute(it.expression, [&](Symbol symbol) {
    std::erase_if(symbol.partial,
                  [&](int variable) { return formulation_.problem.variables().is_time(variable); });
    return Expr(symbol);
  });
  of_functionals_.push_back(size());
  add({.quantity = -1,
       .kind = is_integral ? SeminormKind::integral : SeminormKind::largest,
       .functional = functional},
      {in_space});
}

void Seminorms::add_own_norm(int norm) {
  const problem::Problem& problem = formulation_.problem;
  if (depends_on_mesh(problem.own_norms[norm].integrands()))
    return;
  for (const bool is_on_boundary : {false, true}) {
    Seminorm part{.quantity = count(problem.quantities) + 2 * norm + (is_on_boundary ? 1 : 0),
                  .own_norm = norm,
                  .is_on_boundary = is_on_boundary};
    const Exprs rows = rows_of_own_norm(part);
    part.size = count(rows);
    if (any_has(rows, uses::field) && !(is_on_boundary && problem.evolution))
      add(part, rows);
  }
}

Exprs Seminorms::rows_of_own_norm(const Seminorm& seminorm) const {
  const problem::OwnNorm& norm = formulation_.problem.own_norms[seminorm.own_norm.value()];
  return problem::square_roots_of(seminorm.is_on_boundary ? norm.on_boundary : norm.in_cells);
}

std::vector<int> Seminorms::parts_of_own_norm(int norm) const {
  std::vector<int> parts;
  for (int index = 0; index < size(); ++index)
    if (seminorms_[index].own_norm == norm)
      parts.push_back(index);
  return parts;
}

bool Seminorms::has_parts_on_boundary() const {
  return std::ranges::any_of(seminorms_, &Seminorm::is_on_boundary);
}

bool Seminorms::is_taken_on(const Seminorm& seminorm, const mesh::CellOrFace& where) const {
  if (!seminorm.is_on_boundary)
    return true;
  return where.is_face() &&
         std::ranges::binary_search(formulation_.problem.own_norms[seminorm.own_norm.value()].input_faces,
                                    mesh::input_face_of(formulation_.coarse_mesh(), where.as_face()));
}

std::vector<mesh::Subface> Seminorms::measured_faces(const mesh::Subcell& cell) const {
  std::vector<mesh::Subface> faces = mesh::boundary_faces(formulation_.coarse_mesh(), cell);
  std::erase_if(faces, [&](const mesh::Subface& face) {
    return std::ranges::none_of(seminorms_, [&](const Seminorm& seminorm) {
      return seminorm.is_on_boundary && is_taken_on(seminorm, face);
    });
  });
  return faces;
}

/// Fills in what follows from its `rows`.
void Seminorms::add(Seminorm seminorm, const Exprs& rows) {
  Exprs solved_rows;
  for (const Expr& row : rows)
    solved_rows.push_back(expanded(forms::with_eliminated(row, formulation_.form.eliminated)));
  seminorm.first = seminorms_.empty() ? 0 : seminorms_.back().first + seminorms_.back().size;
  seminorm.excess = excess_derivatives(solved_rows, seminorm.kind, formulation_.form);
  // A trace takes half a derivative more.
  if (seminorm.is_on_boundary)
    ++seminorm.excess;
  seminorm.order = field_order(rows);
  seminorm.solved_order = field_order(solved_rows);
  seminorm.absence = why_absent(seminorm);
  // Its weight, or its faces, may keep clear of the fault.
  if (seminorm.absence && seminorm.own_norm)
    seminorm.absence =
        "it may not exist. For derivatives of its order in the whole domain, " + *seminorm.absence;
  seminorms_.push_back(seminorm);
}

bool Seminorms::is_in_hole(const Point& x) const {
  return std::ranges::any_of(holes_, [&](const Point& jump) { return length(x - jump) < hole_radius_; });
}

bool Seminorms::sees(const mesh::MappedPoints& points) const {
  if (points.times.empty() && window_.has(uses::time))
    return true;
  const Table window = problem::evaluate(window_, points);
  return std::any_of(window[0], window[0] + points.size(), [](double value) { return value != 0; });
}

std::optional<Point> Seminorms::first_seen(const Seminorm& seminorm, const std::vector<Point>& points) const {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  if (seminorm.functional) {
    const Support support(formulation_.problem, formulation_.problem.functionals[*seminorm.functional]);
    const auto found = std::ranges::find_if(points, [&](const Point& x) { return support.touches(x); });
    return found == points.end() ? std::nullopt : std::optional(*found);
  }
  for (const Point& x : points) {
    if (window_.expressions()[0].is_constant())
      return x;
    const std::optional<mesh::Location> location = mesh::locate(coarse_mesh, {x})[0];
    if (location &&
        sees(mesh::mapped_point(coarse_mesh, mesh::Subcell{location->coarse_cell}, location->unit)))
      return x;
  }
  return std::nullopt;
}

std::optional<Point> Seminorms::first_seen(const Seminorm& seminorm,
                                           const std::vector<problem::Discontinuity>& jumps) const {
  std::vector<Point> points;
  for (const problem::Discontinuity& jump : jumps)
    if (seminorm.functional || (sees(jump.near) && sees(jump.far)))
      points.push_back(jump.near.x[0]);
  if (seminorm.functional)
    return first_seen(seminorm, points);
  return points.empty() ? std::nullopt : std::optional(points[0]);
}

/// At the distance r from a point load in d dimensions, the solution of an equation of order m is like r^(m -
/// d), with a logarithm where that power is even and d is. So a derivative of order k is square-integrable if
/// k < m - d / 2. It is bounded if k < m - d, and in 1D also if k = m - 1.
std::optional<std::string> Seminorms::why_lost_to_a_point_load(const Seminorm& seminorm) const {
  const forms::DivergenceForm& form = formulation_.form;
  const int dim = formulation_.dim();
  const bool is_maximum = seminorm.kind == SeminormKind::largest;
  // k - m / 2
  const int excess = seminorm.excess_of_derivatives();
  for (int c = 0; c < form.components(); ++c) {
    const int half_order = form.weak_derivatives[c];
    const bool is_lost =
        is_maximum ? excess >= half_order - (dim == 1 ? 0 : dim) : 2 * excess >= 2 * half_order - dim;
    for (const Symbol& load : symbols_of({form.point_loads[c]}, Symbol::Kind::parameter))
      if (const std::optional<Point> x =
              first_seen(seminorm, {formulation_.problem.loaded_points[load.index]});
          x && is_lost)
        return fmt::format("the point load at {} makes that infinite for the solution{}", describe(*x, dim),
                           seminorm.functional ? "" : ". With --within, errors can be measured away from it");
  }
  return std::nullopt;
}

/// Only jumps in the data are judged here. Whether a corner is singular shows in the computed solutions.
std::optional<std::string> Seminorms::why_absent(const Seminorm& seminorm) const {
  const int dim = formulation_.dim();
  const bool is_maximum = seminorm.kind == SeminormKind::largest;
  // A jump in the derivatives themselves leaves them bounded.
  const int excess = seminorm.excess_of_derivatives();

  // Each derivative costs the reference a power of the cell size, and doubles the exponent of its rounding.
  constexpr int max_solved_order = 3;
  if (seminorm.solved_order > max_solved_order)
    return "the reference would have to be differentiated four times for it";
  if (std::optional<std::string> reason = why_lost_to_a_point_load(seminorm))
    return reason;
  if (const std::optional<Point> x = first_seen(seminorm, regularity_.slope_jumps))
    if (seminorm.solved_order >= 2 ||
        (seminorm.solved_order == 1 && is_maximum && (dim == 3 || formulation_.problem.evolution)))
      return fmt::format("the gradient that the boundary conditions prescribe jumps at {}, so the solution's "
                         "second derivatives are not square-integrable",
                         describe(*x, dim));
  if (const std::optional<Point> x = first_seen(seminorm, regularity_.value_jumps)) {
    // Transport carries a jump along, and keeps the values square-integrable.
    const bool has_flux = formulation_.form.highest_order() >= 2 || formulation_.problem.evolution;
    if ((excess >= 0 && has_flux) || seminorm.solved_order >= 1)
      return fmt::format(
          "the boundary values jump at {}, so the solution's gradient is not square-integrable",
          describe(*x, dim));
    const bool is_value =
        seminorm.functional &&
        formulation_.problem.functionals[*seminorm.functional].kind == problem::Functional::Kind::value;
    if (is_maximum && (dim == 3 || formulation_.problem.evolution || is_value))
      return fmt::format("the boundary values jump at {}, where no reference converges uniformly",
                         describe(*x, dim));
  }
  const std::optional<Point> kink = first_seen(seminorm, regularity_.flux_discontinuities);
  if (kink && !is_maximum && excess >= 1)
    return fmt::format("a coefficient jumps at {}, so the solution has a kink there", describe(*kink, dim));
  if (const std::optional<std::string> table = scattered_coefficient(formulation_); table && excess >= 1)
    return fmt::format("the table {} is interpolated between scattered points, and is steep there on thin "
                       "simplices, which no mesh follows",
                       *table);
  // The gradient of r log r is unbounded, so here the maximum of a gradient is lost too.
  const std::optional<Point> neumann_jump = first_seen(seminorm, regularity_.given_flux_discontinuities);
  if (neumann_jump && seminorm.excess >= 1)
    return fmt::format("the flux on the boundary jumps at {}, so the solution is not smooth there",
                       describe(*neumann_jump, dim));
  // A field in H1 gains two derivatives on its source. The normal part of an edge vector jumps with it.
  const int lost_excess = formulation_.form.has(forms::Role::edge) ? 1 : 2;
  const std::optional<Point> source_jump = first_seen(seminorm, regularity_.source_discontinuities);
  if (source_jump && !is_maximum && excess >= lost_excess)
    return fmt::format("the data jump at {}, so the solution is not smooth there",
                       describe(*source_jump, dim));
  return std::nullopt;
}

std::optional<int> Seminorms::find(int quantity, SeminormKind kind) const {
  for (int index = 0; index < size(); ++index)
    if (seminorms_[index].quantity == quantity && seminorms_[index].kind == kind)
      return index;
  return std::nullopt;
}

int Seminorms::index_of(int quantity, SeminormKind kind) const {
  const std::optional<int> index = find(quantity, kind);
  PINNCHECK_ASSERT(index, "seminorm {} of quantity {} is not measured", static_cast<int>(kind), quantity);
  return index.value_or(0);
}

std::string Seminorms::name(int index) const {
  const Seminorm& seminorm = seminorms_.at(index);
  if (seminorm.functional)
    return formulation_.problem.functionals[*seminorm.functional].name;
  if (seminorm.own_norm)
    return "the norm " + formulation_.problem.own_norms[*seminorm.own_norm].name;
  const std::string& quantity = formulation_.problem.quantities[seminorm.quantity].name;
  switch (seminorm.kind) {
  case SeminormKind::gradient: return "the gradient of " + quantity;
  case SeminormKind::hessian: return "the Hessian of " + quantity;
  case SeminormKind::curl: return "the curl of " + quantity;
  case SeminormKind::largest: return "the largest " + quantity;
  case SeminormKind::integral:
  case SeminormKind::value: break;
  }
  return quantity;
}

Exprs Seminorms::rows(const problem::Ansatz& ansatz, RowsFor where) const {
  Exprs all_rows;
  for (const Seminorm& seminorm : seminorms_) {
    if (seminorm.functional)
      continue;
    if (seminorm.own_norm) {
      append(all_rows, seminorm.is_on_boundary && where == RowsFor::cells ? Exprs(seminorm.size)
                                                                          : rows_of_own_norm(seminorm));
      continue;
    }
    const Exprs entries = ansatz.entries_of(formulation_.problem.quantities[seminorm.quantity]);
    append(all_rows, rows_of(entries, seminorm.kind, formulation_.dim()));
  }
  return all_rows;
}

Table Seminorms::squares(const Table& values, const mesh::MappedPoints& points) const {
  PINNCHECK_DEBUG_ASSERT(values.points() == points.size(), "{} values for {} points", values.points(),
                         points.size());
  const Table window = problem::evaluate(window_, points);
  Table sums(size(), points.size());
  for (int index = 0; index < size(); ++index) {
    const Seminorm& seminorm = seminorms_[index];
    if (!is_taken_on(seminorm, points.on))
      continue;
    double* sum = sums[index];
    for (int row = seminorm.first; row < seminorm.first + seminorm.size; ++row)
      for (int q = 0; q < points.size(); ++q)
        sum[q] += window[0][q] != 0 ? values[row][q] * values[row][q] : 0;
    if (seminorm.kind != SeminormKind::largest || holes_.empty())
      continue;
    for (int q = 0; q < points.size(); ++q)
      if (is_in_hole(points.x[q]))
        sum[q] = 0;
  }
  return sums;
}

} // namespace pinncheck::measure
