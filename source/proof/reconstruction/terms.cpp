#include "proof/reconstruction/terms.h"

#include "enclosure/subcell_bounds.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// The highest order, but in three variables, where a product of two models of order 8 costs over three times
/// as much.
constexpr int taylor_order(int n_variables) {
  return n_variables == 3 ? 6 : 8;
}
/// The remainders of the Taylor models may use up this fraction of the precision.
constexpr double remainder_fraction = 0.3;
/// A prism is not halved once its upper bound is within this factor of its lower bound.
constexpr double close_enough = 2;
/// Halving goes on only where it has just gained this factor, and for this many levels at most. Beyond that,
/// refining the triangulation gains more. A face is far cheaper to halve, and on a sphere its
/// element of area has a poor model.
constexpr double min_gain = 4;
constexpr int max_depth = 2;
constexpr int max_face_depth = 4;
} // namespace effort

void add_to(Sizes& sum, const Sizes& more) {
  sum.resize(more.size());
  for (int k = 0; k < count(sum); ++k)
    sum[k] = {.squared = rounded_up(sum[k].squared + more[k].squared, 1),
              .absolute = rounded_up(sum[k].absolute + more[k].absolute, 1),
              .largest = std::max(sum[k].largest, more[k].largest)};
}

/// The rows of all terms in the cells, or on one part.
struct JoinedRows {
  enclosure::EnclosedFormula formula;
  /// Term k has the rows from starts[k] to before starts[k + 1].
  std::vector<int> starts;
};

JoinedRows joined(const std::vector<Term>& terms, std::optional<int> part) {
  Exprs rows;
  std::vector<int> starts{0};
  for (const Term& term : terms) {
    if (!part)
      append(rows, term.in_cells);
    else if (!term.on_parts.empty())
      append(rows, term.on_parts[*part]);
    starts.push_back(count(rows));
  }
  return {enclosure::EnclosedFormula({}, rows), starts};
}

/// Gives the models of a formula in the symbols.
using Evaluation =
    std::function<enclosure::Cases(const enclosure::EnclosedFormula&, const enclosure::EnclosedGeometry&)>;

class TermEncloser {
public:
  /// `negligible` is what the remainders may add to the weighted size of one cell.
  TermEncloser(const DivergenceSystem& system, const std::vector<Term>& terms, const Evaluation& evaluation,
               int n_variables, double negligible)
      : system_(system), terms_(terms), evaluation_(evaluation),
        encloser_(system.coarse_mesh(), effort::taylor_order(n_variables), system.mapping_error),
        in_cells_(joined(terms, std::nullopt)), negligible_(negligible) {
    for (int part = 0; part < count(system.parts); ++part)
      on_parts_.push_back(joined(terms, part));
  }

  /// With its faces on the boundary.
  [[nodiscard]] Sizes on_cell(const enclosure::Prism& cell) const {
    Sizes sum = tightened(cell, bounds_on(cell), negligible_, 0);
    for (const mesh::Subface& face : mesh::boundary_faces(system_.coarse_mesh(), cell.on.cell))
      if (on_parts_[system_.index_of_part(face)].starts.back() > 0)
        add_to(sum, tightened({face, cell.during}, bounds_on({face, cell.during}), negligible_, 0));
    return sum;
  }

private:
  struct Bounds {
    /// Only of the squares, and only to steer the halving.
    Sizes lower;
    Sizes upper;
  };

  [[nodiscard]] Bounds bounds_on(const enclosure::Prism& prism) const {
    const JoinedRows& rows =
        prism.on.is_face() ? on_parts_[system_.index_of_part(prism.on.as_face())] : in_cells_;
    const enclosure::EnclosedGeometry geometry = encloser_(prism);
    const enclosure::Cases cases = evaluation_(rows.formula, geometry);
    const double measure = geometry.measure().mean().magnitude();
    Bounds bounds{Sizes(terms_.size()), Sizes(terms_.size())};
    for (int k = 0; k < count(terms_); ++k) {
      if (rows.starts[k] == rows.starts[k + 1])
        continue;
      const Interval squared = enclosure::integral_on(geometry, cases, rows.starts[k], rows.starts[k + 1]);
      bounds.lower[k].squared = squared.lower;
      // By Cauchy and Schwarz.
      bounds.upper[k] = {.squared = squared.upper,
                         .absolute = rounded_up(std::sqrt(rounded_up(measure) * rounded_up(squared.upper))),
                         .largest = enclosure::largest_on(cases, rows.starts[k], rows.starts[k + 1])};
    }
    return bounds;
  }

  /// Upper bounds on `prism`, which was halved `depth` times and has the bounds `whole`. It is halved further
  /// for as long as the remainders of the models, and not the terms themselves, make up the bound.
  [[nodiscard]] Sizes tightened(const enclosure::Prism& prism, const Bounds& whole, double negligible,
                                int depth) const {
    const double upper = weighted_size(terms_, whole.upper);
    if (depth == (prism.on.is_face() && !prism.lasts() ? effort::max_face_depth : effort::max_depth) ||
        upper <= effort::close_enough * weighted_size(terms_, whole.lower) + negligible)
      return whole.upper;
    const enclosure::Prisms children = enclosure::children(prism, system_.dim());
    std::vector<Bounds> bounds;
    Sizes halved_once;
    for (const enclosure::Prism& child : children) {
      bounds.push_back(bounds_on(child));
      add_to(halved_once, bounds.back().upper);
    }
    if (weighted_size(terms_, halved_once) > upper / effort::min_gain)
      return halved_once;
    Sizes sum;
    // Squares add up.
    for (int k = 0; k < count(children); ++k)
      add_to(sum, tightened(children[k], bounds[k], negligible / std::sqrt(count(children)), depth + 1));
    return sum;
  }

  const DivergenceSystem& system_;
  const std::vector<Term>& terms_;
  const Evaluation& evaluation_;
  enclosure::GeometryEncloser encloser_;
  JoinedRows in_cells_;
  std::vector<JoinedRows> on_parts_;
  double negligible_;
};

/// Collective. For each of `cells`.
std::vector<Sizes> sizes_on(const DivergenceSystem& system, const enclosure::Prisms& cells,
                            const std::vector<Term>& terms, const Evaluation& evaluation, double precision) {
  const TermEncloser encloser(system, terms, evaluation, system.dim() + (cells.at(0).lasts() ? 1 : 0),
                              effort::remainder_fraction * precision / std::sqrt(count(cells)));
  // Each rank takes one run of cells, so that gathering keeps their order.
  const auto first_cell_of = [&](long rank) {
    return static_cast<int>(rank * count(cells) / parallel::ranks());
  };
  const int first = first_cell_of(parallel::rank());
  const int n_local = first_cell_of(parallel::rank() + 1) - first;
  Sizes local(n_local * terms.size());
  parallel::for_each_together(n_local, [&](int k) {
    std::ranges::copy(encloser.on_cell(cells[first + k]), local.begin() + k * std::ssize(terms));
  });
  const Sizes all = parallel::gather(local);
  std::vector<Sizes> by_cell;
  for (auto next = all.begin(); next != all.end(); next += std::ssize(terms))
    by_cell.emplace_back(next, next + std::ssize(terms));
  return by_cell;
}

Evaluation evaluation_of(const Reconstruction& reconstruction) {
  return [&](const enclosure::EnclosedFormula& formula, const enclosure::EnclosedGeometry& geometry) {
    return reconstruction.enclose(formula, geometry);
  };
}

/// At each place, the smaller of the two meshes' cells.
std::vector<mesh::Subcell> common_refinement(const Reconstruction& a, const Reconstruction& b) {
  std::set<mesh::Subcell> cells;
  for (const mesh::Subcell& cell : a.active_cells())
    if (b.index().holding(cell))
      cells.insert(cell);
  for (const mesh::Subcell& cell : b.active_cells())
    if (a.index().holding(cell))
      cells.insert(cell);
  return {cells.begin(), cells.end()};
}

} // namespace

Sizes sum_of(const std::vector<Sizes>& by_cell) {
  Sizes sum;
  for (const Sizes& on_cell : by_cell)
    add_to(sum, on_cell);
  return sum;
}

double weighted_size(const std::vector<Term>& terms, const Sizes& sizes) {
  double sum = 0;
  for (int k = 0; k < count(terms); ++k)
    if (terms[k].weight > 0)
      sum += terms[k].weight * std::sqrt(sizes[k].squared);
  return sum;
}

std::vector<Sizes> sizes_by_cell(const Reconstruction& reconstruction, const std::vector<Term>& terms,
                                 double precision) {
  return sizes_on(reconstruction.system(),
                  enclosure::prisms_over(reconstruction.active_cells(), reconstruction.during()), terms,
                  evaluation_of(reconstruction), precision);
}

Sizes sizes_at_start(const Reconstruction& reconstruction, const std::vector<Term>& terms, double precision) {
  const enclosure::Prisms cells =
      enclosure::prisms_over(reconstruction.active_cells(), reconstruction.during().value().first_instant());
  return sum_of(sizes_on(reconstruction.system(), cells, terms, evaluation_of(reconstruction), precision));
}

Sizes sizes_of_jumps(const Reconstruction& before, const Reconstruction& after,
                     const std::vector<Term>& terms, double precision) {
  const enclosure::Subspan end = before.during().value().last_instant();
  const enclosure::Subspan start = after.during().value().first_instant();
  PINNCHECK_ASSERT(end.whole.end == start.whole.start, "the steps must leave no gap");
  const Evaluation jump = [&](const enclosure::EnclosedFormula& formula,
                              const enclosure::EnclosedGeometry& geometry) {
    enclosure::EnclosedGeometry earlier = geometry;
    earlier.during = end;
    return enclosure::difference(before.enclose(formula, earlier), after.enclose(formula, geometry));
  };
  return sum_of(sizes_on(after.system(), enclosure::prisms_over(common_refinement(before, after), start),
                         terms, jump, precision));
}

} // namespace pinncheck::proof
