#pragma once

#include "forms/formulation.h"
#include "loss/sampler.h"
#include "problem/ansatz.h"

namespace pinncheck::loss {

/// Points of a term that share their rows and their regions.
struct PointGroup {
  /// Which of the term's sets of rows holds here.
  int set = 0;
  /// The points. On a period their copies follow, and the residual is the difference.
  std::vector<mesh::MappedPoints> sites = {};
  /// Values that the rows should have; none for zero.
  Table targets = {};
};

using PointGroups = std::vector<PointGroup>;

/// Its part of the loss is its weight times the mean, over its points, of the summed squares of the rows.
struct LossTerm {
  std::string name;
  double weight = 1;
  /// Zero if the problem has no such points.
  int points = 0;
  std::vector<Exprs> sets = {};
};

/// A PINN's loss, as the problem's [loss] describes it.
class Loss {
public:
  /// The places of the terms.
  static constexpr int residual = 0;
  static constexpr int boundary = 1;
  static constexpr int data = 2;

  /// A Sobolev `order` above 0 adds the residuals' derivatives up to it, on the boundary the tangential ones.
  /// Throws UnknownDerivative where those are not known.
  explicit Loss(const forms::Formulation& formulation, int order = 0);

  std::array<LossTerm, 3> terms;
  /// How the table of data was read.
  std::vector<std::string> notes;

  /// New points of one term. Those of the data are always the same.
  [[nodiscard]] PointGroups draw(int term, int points, Design design, Random& random) const;

  /// For each term, as many as it has.
  [[nodiscard]] std::array<PointGroups, 3> draw(Design design, Random& random) const;

  /// Where the points of the residual or of the boundary term lie.
  [[nodiscard]] const mesh::CellsOrFaces& patches(int term) const { return samplers_[term].patches(); }

  /// The points of `at`, which lies within one of those patches.
  [[nodiscard]] PointGroup group_on(int term, const mesh::MappedPoints& at) const;

private:
  void add_boundary(int order);
  void add_data();
  void place(const mesh::MappedPoints& at, int set, std::map<std::pair<int, std::vector<int>>, int>& open,
             PointGroups& batches) const;

  const forms::Formulation& formulation_;
  std::vector<Sampler> samplers_;
  std::map<int, int> set_of_face_;
  PointGroups data_;
};

/// The residuals of one term, for one ansatz.
class TermFormula {
public:
  TermFormula(const LossTerm& term, const problem::Ansatz& ansatz);

  Table operator()(const PointGroup& batch) const;

  /// One table for each batch. Runs on all threads.
  std::vector<Table> operator()(const PointGroups& batches) const;

private:
  std::vector<problem::Formula> formulas_;
};

/// For each point, the summed squares of its rows.
std::vector<double> squared_lengths(const std::vector<Table>& residuals);

/// Zero if there are no numbers.
double mean_of(const std::vector<double>& numbers);

/// The unbiased sample variance.
double variance_of(const std::vector<double>& numbers);

/// For each term, the mean square of its residuals, without its weight.
std::array<double, 3> mean_squares(const Loss& loss, const problem::Ansatz& ansatz,
                                   const std::array<PointGroups, 3>& points);

double weighted_sum(const Loss& loss, const std::array<double, 3>& means);

} // namespace pinncheck::loss
