#pragma once

#include "forms/formulation.h"
#include "loss/sampler.h"
#include "problem/ansatz.h"
#include "support/assertions.h"

/// The loss of a physics-informed network, as a problem's [loss] describes it:
///   loss = sum over the terms t of w_t mean |R_t|^2,
/// with w_t a weight, R_t a vector of residuals, and the mean taken over the term's collocation points.
namespace pinncheck::loss {

/// A loss has one term of each kind, even if it has no points for it. Only one with time has `initial`.
enum class TermKind {
  /// The residuals of the equations, at points in the domain.
  residual,
  /// The residuals of all conditions, imposed or only measured, and the jumps between periodic faces.
  boundary,
  /// The residuals of the initial conditions, at points in the domain at the start.
  initial,
  /// The fields less measured values, at the points of a table.
  data
};

/// One value for each of some terms.
template <class Value>
using ByTerm = std::map<TermKind, Value>;

struct LossTerm {
  TermKind kind = TermKind::residual;
  /// Its key in [loss] and in JSON.
  std::string name = {};
  double weight = 1;
  /// The number of its points. It is zero if the problem has no boundary, or no data.
  int points = 0;
  /// The entries of R_t, in terms of the fields. The boundary has several sets, since its parts have
  /// different conditions. The other terms have one.
  std::vector<Exprs> row_sets = {};
  /// As those of a table are, and the start of a system of ODEs.
  bool has_fixed_points = false;

  /// Whether its points are drawn at random.
  [[nodiscard]] bool is_sampled() const { return !has_fixed_points; }
  /// Whether it adds to the loss at all.
  [[nodiscard]] bool contributes() const { return weight > 0 && points > 0; }
};

/// The term of this kind in a list of `LossTerm`, constant or not. It must be there.
template <class Terms>
auto& term_of(Terms& terms, TermKind kind) {
  const auto term = std::ranges::find(terms, kind, &LossTerm::kind);
  PINNCHECK_ASSERT(term != terms.end(), "the loss has no term of kind {}", static_cast<int>(kind));
  return *term;
}

/// Points of one term that have the same rows and lie in the same regions, and so are evaluated together.
struct PointGroup {
  /// An index into `LossTerm::row_sets`.
  int row_set = 0;
  /// Drawn points come from many cells, so they hold only what expressions read: no grid, mapping or JxW.
  mesh::MappedPoints points = {};
  /// On a periodic face: the copies of the points. The residual is the rows at the points less those here.
  std::optional<mesh::MappedPoints> periodic_copies = {};
  /// Of the data term: the values that the rows should have, as [row][point]. Otherwise it has no rows.
  Table targets = {};
};

/// The points of one term. They refer to the problem's mesh, which must outlive them.
using PointGroups = std::vector<PointGroup>;

/// The terms of a loss, and the means to draw their points. The formulation must outlive it.
class Loss {
public:
  static constexpr int max_sobolev_order = 2;

  /// A Sobolev order above 0 adds the residuals' derivatives in space up to that order to the rows; on the
  /// boundary, those along it. Throws UnknownDerivative if they need the curvature of a face that is no
  /// circle or sphere, and an InputError if the table of data is faulty.
  explicit Loss(const forms::Formulation& formulation, int sobolev_order = 0);

  /// In the order of TermKind. Points are drawn in this order.
  std::vector<LossTerm> terms;
  /// Sentences for the user on how the table of data was read, and on what the loss leaves out.
  std::vector<std::string> notes;

  /// New points for one term. The data term always gets those of its table, whatever is asked.
  [[nodiscard]] PointGroups draw(TermKind kind, int n_points, Design design, Random& random) const;

  /// New points for every term, as many as it has.
  [[nodiscard]] ByTerm<PointGroups> draw(Design design, Random& random) const;

  /// The coarse cells or faces that the points of a sampled term are drawn from.
  [[nodiscard]] const mesh::CellsOrFaces& support(TermKind kind) const {
    return samplers_.at(kind).support();
  }

  /// Mapped points within the support of a sampled term, as a group. Use it to integrate the term.
  [[nodiscard]] PointGroup as_group(const mesh::MappedPoints& points) const;

private:
  void add_residual_term(int sobolev_order);
  void add_boundary_term(int sobolev_order);
  void add_initial_term(int sobolev_order);
  void add_data_term();

  const forms::Formulation& formulation_;
  ByTerm<Sampler> samplers_;
  /// For each face of the input mesh in the boundary term's support: its index in `row_sets`.
  std::map<int, int> row_set_of_face_;
  PointGroups data_points_;
};

/// The residuals R_t of one term, compiled for one ansatz. They do not hold the weight.
class TermFormula {
public:
  TermFormula(const LossTerm& term, const problem::Ansatz& ansatz);

  /// As [row][point].
  Table operator()(const PointGroup& group) const;

  /// One table for each group. It runs on all threads.
  std::vector<Table> operator()(const PointGroups& groups) const;

private:
  std::vector<problem::Formula> formulas_;
};

/// |R_t|^2 at each point, table by table.
std::vector<double> squared_lengths(const std::vector<Table>& residuals);

/// For each term, mean |R_t|^2 over its points; zero if it has none.
ByTerm<double> mean_squares(const Loss& loss, const problem::Ansatz& ansatz,
                            const ByTerm<PointGroups>& points);

/// The value of the loss, from `mean_squares`.
double weighted_sum(const Loss& loss, const ByTerm<double>& means);

/// The value of the loss on the random points of the seed's `streams::fresh_points`.
double fresh_loss(const Loss& loss, const problem::Ansatz& ansatz, unsigned long long seed);

} // namespace pinncheck::loss
