#pragma once

#include "fem/discretization.h"

#include <memory>

// The residual of a weak form at all stages of a step. It runs in every iteration of every step, so unlike
// `fem::Discretization::residual` it keeps the mapped shape functions, and the terms that do not change.
namespace pinncheck::evolution {

/// The fields at some stages.
struct StageValues {
  std::vector<double> times;
  /// Entry r has the time derivatives of order r, with a row for each stage as `fem::CellTransfer` has them.
  /// There must be one for each order that the form uses.
  std::vector<Table> derivatives;
};

class StageResidual {
public:
  /// `form` holds rate components, and has no integral with a condition and none over interior faces.
  /// `discretization` gives the space, and need not outlive this object.
  StageResidual(const forms::WeakForm& form, const fem::Discretization& discretization);

  /// The integrals for the DoFs of each locally owned cell, in the layout of `derivatives`. They may be NaN.
  [[nodiscard]] Table operator()(const StageValues& stages) const;

private:
  /// The sum over k of factor_k times a derivative of a test function.
  struct Integrand {
    explicit Integrand(Expr integrand);

    std::vector<forms::TestTerm> terms;
    /// The parts of the factors that hold no field and no time, and the factors in terms of those.
    Tape fixed_terms;
    Tape factors;
  };

  /// One integrand on one cell or face.
  struct Site {
    const Integrand* integrand = nullptr;
    std::vector<double> weights = {};
    Table fixed_terms = {};
    /// For each block: a row for each shape function, with its components, their partials and the points, the
    /// last running fastest. Blocks of one element share it.
    std::vector<std::shared_ptr<const Table>> shapes = {};
  };

  static Site make_site(const Integrand& integrand, const fem::ShapeValues& shapes);
  void add_integral(int cell, const Site& site, const StageValues& stages, Table& sums) const;

  int dim_;
  int dofs_per_cell_;
  std::vector<fem::BlockElement> elements_;
  /// For each component, the index of its block.
  std::vector<int> block_of_component_;
  /// That of the cells, and then those of the boundary's integrals. Sites point to them.
  std::vector<std::unique_ptr<const Integrand>> integrands_;
  /// For each locally owned cell.
  std::vector<std::vector<Site>> sites_;
};

} // namespace pinncheck::evolution
