#pragma once

// The residual of a weak form at all stages of a step. It runs in every iteration of every step, so unlike
// `fem::Discretization::residual` it keeps the mapped shape functions, and the terms that do not change.

#include "fem/discretization.h"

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
  /// Collective. `form` holds rate components, and has no integral with a condition. `discretization` gives
  /// the space, and need not outlive this object.
  StageResidual(const forms::WeakForm& form, const fem::Discretization& discretization);

  /// Collective. The integrals for the DoFs of each locally owned cell, in the layout of `derivatives`. They
  /// may be NaN.
  [[nodiscard]] Table operator()(const StageValues& stages) const;

private:
  /// The sum over k of factor_k times a derivative of a test function. Its components are numbered as in a
  /// `forms::CellPairIntegrand`, even if it has one cell only.
  struct Integrand {
    Integrand(Expr integrand, int n_components);

    std::vector<forms::TestTerm> terms;
    /// That of the highest derivative; at least 1.
    int order = 1;
    /// The parts of the factors that hold no field and no time, what the neighbour adds to those, and the
    /// factors in terms of both.
    Tape fixed_terms;
    Tape neighbour_data;
    Tape factors;
  };

  /// One integrand on one cell, face or point.
  struct Site {
    const Integrand* integrand = nullptr;
    /// The cell, and on an interior face its neighbour, by their place in the vectors of `sum_over_sites`.
    std::vector<int> cells = {};
    std::vector<double> weights = {};
    Table fixed_terms = {};
    Table neighbour_data = {};
    /// For each block of each of those cells: a row for each shape function, with its components, their
    /// partials and the points, the last running fastest. Blocks of one element share it.
    std::vector<std::shared_ptr<const Table>> shapes = {};
  };

  const Integrand& add_integrand(Expr integrand);
  static Site make_site(const Integrand& integrand, std::vector<int> cells, const fem::ShapeValues& shapes);
  [[nodiscard]] Site make_face_site(const Integrand& integrand, const fem::InteriorFace& face,
                                    const fem::ShapeTables& tables) const;
  /// A row for each stage, with the DoFs of one of the site's cells after the other.
  [[nodiscard]] Table integrate(const Site& site, const StageValues& stages) const;
  [[nodiscard]] Table sum_over_sites(const StageValues& stages) const;

  int dim_;
  int dofs_per_cell_;
  std::vector<fem::BlockElement> elements_;
  /// For each component, the index of its block.
  std::vector<int> block_of_component_;
  /// Sites point to them.
  std::vector<std::unique_ptr<const Integrand>> integrands_;
  /// For each locally owned cell: its own, and those of the interior faces that name it first.
  std::vector<std::vector<Site>> sites_;
  /// Interior faces join the cells of different ranks. Each rank then works on the vectors of all.
  bool gathers_;
  /// For each of the space's cells: its place in those vectors.
  std::vector<int> places_;
};

} // namespace pinncheck::evolution
