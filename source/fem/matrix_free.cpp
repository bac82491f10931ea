#include "fem/matrix_free.h"

#include "expression/calculus.h"
#include "fem/cell_map.h"
#include "fem/cell_operator.h"
#include "forms/primal_problem.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <deal.II/lac/diagonal_matrix.h>
#include <deal.II/lac/precondition.h>
#include <deal.II/lac/solver_cg.h>
#include <deal.II/lac/solver_gmres.h>

#include <random>

namespace pinncheck::fem {
namespace {

using linear_algebra::Symmetry;

/// Empirical. A factorisation is faster below this many DoFs, unless the degree is high: then the cell
/// matrices alone cost more than the iteration. That comes sooner where one solve by conjugate gradients is
/// all.
constexpr Dof min_dofs = 12000;
constexpr int high_degree = 5;
constexpr int high_degree_if_simple = 4;

/// A definite problem takes 10 to 30 iterations, and Stokes flow 50 to 150. An iteration is given up once it
/// has had the second number, and is too slow to end within the first.
constexpr int max_iterations = 600;
constexpr int min_iterations = 80;
/// Each step of GMRES up to a restart keeps a vector.
constexpr int gmres_restart = 60;

/// Empirical. The smoother is Chebyshev's polynomial of this degree in the Jacobi-preconditioned operator. It
/// damps the eigenvalues from the largest, which some iterations estimate, down to this many times less. The
/// coarse space must take care of the rest.
constexpr int smoother_degree = 3;
constexpr double smoothing_range = 20;
constexpr int eigenvalue_iterations = 12;
/// From this degree on, the gap to a linear coarse space is too wide for that smoother.
constexpr int min_degree_for_quadratic_coarse_space = 4;

/// A cycle only approximates the inverse, so the error that it shows is taken this many times larger.
constexpr double error_safety_factor = 10;
/// A small residual with an error above floor + factor * tolerance is lowered by that factor once more. If
/// the error stays, the matrix is nearly singular, which is left to the solver with a matrix. Both are
/// empirical.
constexpr double accepted_error_floor = 1e-6;
constexpr double accepted_error_factor = 100;

/// A linear map, as deal.II's solvers take a matrix or a preconditioner.
class Operator : public dealii::Subscriptor {
public:
  using Action = std::function<void(DealVector& result, const DealVector& x)>;

  Operator(Dof n_dofs, Action action) : n_dofs_(n_dofs), action_(std::move(action)) {}

  void vmult(DealVector& result, const DealVector& x) const { action_(result, x); }
  [[nodiscard]] Dof m() const { return n_dofs_; }
  /// The smoother needs this to compile, and calls it only if it is given no diagonal.
  [[nodiscard]] static double el(Dof row, Dof column) {
    PINNCHECK_ASSERT(false, "entry ({}, {}) of the operator is not stored", row, column);
    return 0;
  }

private:
  Dof n_dofs_;
  Action action_;
};

class PacedControl : public dealii::SolverControl {
public:
  explicit PacedControl(double goal)
      : SolverControl(max_iterations, goal, /*log_history=*/false, /*log_result=*/false) {}

  State check(unsigned step, double residual) override {
    parallel::together(throw_if_stop_requested);
    const State state = SolverControl::check(step, residual);
    const double progress = std::log(residual / initial_value()) / std::log(tolerance() / initial_value());
    const bool is_too_slow = step >= min_iterations && progress * max_iterations < step;
    return state == iterate && is_too_slow ? failure : state;
  }
};

/// The term m (weight m . x) that makes the matrix regular where a multiplier is fixed only up to a constant.
/// With it, A x = b - s m for the uniform source s = weight m . x, as in ConstrainedSolver.
struct Border {
  /// m, the load vector of a unit source.
  DofVector load;
  /// It makes the term act on a constant as the Schur complement does on other functions.
  double weight = 0;

  [[nodiscard]] double source(const DealVector& x) const { return weight * (load.deal_ii() * x); }
};

class TwoLevelSolver : public MatrixFreeSolver {
public:
  TwoLevelSolver(const Discretization& fine, const FieldFunction& state, const Discretization& coarse,
                 const linear_algebra::Matrix& coarse_matrix)
      : fine_(fine), has_multipliers_(fine.problem().has(forms::Role::multiplier)),
        symmetry_(coarse_matrix.is_symmetric() ? Symmetry::symmetric : Symmetry::general),
        cell_operator_(fine, state, symmetry_, coarse.space().elements[0]),
        scaling_(make_block_scaling(fine.problem().blocks, fine.problem().fields,
                                    cell_operator_.block_sizes(), symmetry_)),
        fine_map_(fine), coarse_map_(coarse), averaging_weights_(fine_map_.averaging_weights()),
        primal_block_(as_operator([this](DealVector& result, const DealVector& x) {
          fine_map_.load(x);
          apply_to_loaded(CellOperator::Part::primal, result);
        })),
        coarse_solver_(coarse_matrix, coarse.near_null_space()), fine_scratch_(fine.zero().deal_ii()),
        coarse_defect_(coarse.zero()) {
    set_up_smoother();
    for (const int component : fine.problem().constant_null_space) {
      DofVector load = fine.unit_load_vector(component);
      const double volume = inner_product(load, fine.block_indicator(component));
      borders_.push_back({std::move(load), cell_operator_.schur_integral(component) / (volume * volume)});
    }
  }

  DofVector times(const DofVector& direction) override {
    DofVector product = fine_.zero();
    fine_map_.load_unconstrained(direction.deal_ii());
    apply_to_loaded(CellOperator::Part::whole, product.deal_ii());
    return product;
  }

  std::optional<DiscreteSolution> solve(const DofVector& right_side, double tolerance) override {
    DiscreteSolution solution{.x = fine_.zero()};
    if (!try_iterate(solution, right_side, tolerance))
      return std::nullopt;
    const double accepted_error = accepted_error_floor + accepted_error_factor * tolerance;
    const double closer_tolerance = tolerance / accepted_error_factor;
    if (!(solution.algebraic_error < accepted_error) && closer_tolerance > full_accuracy)
      try_iterate(solution, right_side, closer_tolerance);
    if (!(solution.algebraic_error < accepted_error))
      return std::nullopt;
    for (const Border& border : borders_)
      solution.compatibility_defects.push_back(border.source(solution.x.deal_ii()));
    solution.x = fine_.distribute_constraints(std::move(solution.x), Inhomogeneity::zero);
    return solution;
  }

  [[nodiscard]] const BlockScaling& scaling() const override { return scaling_; }

private:
  using Smoother = dealii::PreconditionChebyshev<Operator, DealVector>;

  [[nodiscard]] Operator as_operator(Operator::Action action) const {
    return {fine_.space().n_dofs, std::move(action)};
  }

  void apply_to_loaded(CellOperator::Part part, DealVector& result) {
    fine_map_.sum_over_cells(result, [&](int cell, double* values) {
      cell_operator_.apply(cell, part, fine_map_.read(cell), values);
    });
  }

  /// C^T A C, with the borders.
  void multiply(DealVector& result, const DealVector& x) {
    fine_map_.load(x);
    apply_to_loaded(CellOperator::Part::whole, result);
    for (const Border& border : borders_)
      result.add(border.source(x), border.load.deal_ii());
  }

  // ---- The iterations. They start from what they are given.

  /// Returns whether it has converged.
  bool try_iterate(DiscreteSolution& solution, const DofVector& right_side, double tolerance) {
    const bool is_definite = symmetry_ == Symmetry::symmetric && !has_multipliers_;
    try {
      solution.iterations += is_definite ? solve_by_cg(solution.x, right_side, tolerance)
                                         : solve_by_gmres(solution.x, right_side, tolerance);
    } catch (const dealii::ExceptionBase&) {
      return false;
    }
    solution.algebraic_error = algebraic_error(solution.x, right_side);
    return true;
  }

  int solve_by_cg(DofVector& x, const DofVector& right_side, double tolerance) {
    PacedControl control(tolerance * right_side.deal_ii().l2_norm());
    dealii::SolverCG<DealVector>(control).solve(
        primal_block_, x.deal_ii(), right_side.deal_ii(),
        as_operator(std::bind_front(&TwoLevelSolver::apply_cycle, this)));
    return static_cast<int>(control.last_step());
  }

  /// The rows are equilibrated, and it is preconditioned from the right. So it minimises a residual in which
  /// all equations count, whatever their units.
  int solve_by_gmres(DofVector& x, const DofVector& right_side, double tolerance) {
    const DofVector rows = fine_.assembler().blockwise(scaling_.rows);
    const DofVector inverse_rows = entrywise_quotient(entrywise_quotient(rows, rows), rows);
    const Operator matrix = as_operator([&](DealVector& result, const DealVector& vector) {
      multiply(result, vector);
      result.scale(rows.deal_ii());
    });
    const Operator preconditioner = as_operator([&](DealVector& result, const DealVector& vector) {
      DealVector unscaled = vector;
      unscaled.scale(inverse_rows.deal_ii());
      precondition(result, unscaled);
    });
    const DofVector scaled = entrywise_product(right_side, rows);
    PacedControl control(tolerance * l2_norm(scaled));
    // The default pool would keep the Krylov vectors until the program ends.
    dealii::PrimitiveVectorMemory<DealVector> memory;
    const dealii::SolverGMRES<DealVector>::AdditionalData settings(gmres_restart + 2,
                                                                   /*right_preconditioning=*/true);
    dealii::SolverGMRES<DealVector>(control, memory, settings)
        .solve(matrix, x.deal_ii(), scaled.deal_ii(), preconditioner);
    return static_cast<int>(control.last_step());
  }

  /// The preconditioner, applied to the residual, gives about the error that is left in `x`.
  double algebraic_error(const DofVector& x, const DofVector& right_side) {
    DofVector residual = fine_.zero();
    multiply(residual.deal_ii(), x.deal_ii());
    residual.deal_ii().sadd(-1, right_side.deal_ii());
    DofVector error = fine_.zero();
    precondition(error.deal_ii(), residual.deal_ii());
    const std::vector<double> amplitudes = block_amplitudes(scaling_.gains, block_norms(fine_.space(), x));
    return error_safety_factor * relative_norm(fine_.space(), error, amplitudes);
  }

  // ---- The preconditioner.

  /// Solves approximately with the upper block triangle (A G; 0 S), where S is the Schur complement: see
  /// Elman, Silvester and Wathen, Finite Elements and Fast Iterative Solvers (2014), section 9.2.
  void precondition(DealVector& x, const DealVector& right_side) {
    if (!has_multipliers_) {
      apply_cycle(x, right_side);
      return;
    }
    DealVector multipliers(right_side.get_partitioner());
    fine_map_.load(right_side);
    fine_map_.sum_over_cells(multipliers, [&](int cell, double* values) {
      double* residual = fine_map_.read(cell);
      apply_averaging_weights(cell, residual);
      cell_operator_.apply_schur_inverse(cell, residual, values);
      apply_averaging_weights(cell, values);
    });
    DealVector defect(right_side.get_partitioner());
    fine_map_.load(multipliers);
    apply_to_loaded(CellOperator::Part::whole, defect);
    defect.sadd(-1, right_side);
    // It neither reads nor sets the multipliers.
    apply_cycle(x, defect);
    x += multipliers;
  }

  void set_up_smoother() {
    const bool is_symmetric = symmetry_ == Symmetry::symmetric;
    // deal.II estimates the largest eigenvalue by conjugate gradients, which needs symmetry.
    Smoother::AdditionalData settings(smoother_degree, smoothing_range,
                                      is_symmetric ? eigenvalue_iterations : 0);
    settings.preconditioner = std::make_shared<dealii::DiagonalMatrix<DealVector>>(fine_scratch_);
    DealVector& inverse_diagonal = settings.preconditioner->get_vector();
    fine_map_.sum_over_cells(
        inverse_diagonal, [&](int cell, double* values) { cell_operator_.diagonal(cell, values); },
        CellMap::Weights::squared);
    // Constrained DoFs and multipliers have the diagonal zero, and so stay zero.
    for (double& entry : inverse_diagonal)
      entry = entry == 0 ? 0 : 1 / std::abs(entry);
    if (!is_symmetric)
      settings.max_eigenvalue = largest_eigenvalue(inverse_diagonal);
    smoother_.initialize(primal_block_, settings);
  }

  /// Of the Jacobi-preconditioned primal block, by the power method.
  double largest_eigenvalue(const DealVector& inverse_diagonal) {
    // The method converges from below, and slowly.
    constexpr int n_steps = 2 * eigenvalue_iterations;
    constexpr double margin = 1.25;
    DealVector x(inverse_diagonal.get_partitioner());
    std::minstd_rand random(1 + parallel::rank());
    for (double& entry : x)
      entry = std::uniform_real_distribution(-1.0, 1.0)(random);
    x.scale(inverse_diagonal);
    for (int step = 0; step < n_steps; ++step) {
      x *= 1 / x.l2_norm();
      primal_block_.vmult(fine_scratch_, x);
      x = fine_scratch_;
      x.scale(inverse_diagonal);
    }
    return margin * x.l2_norm();
  }

  /// Sets `x` to an approximate solution for the primal block. It smooths before and after, and so is
  /// symmetric.
  void apply_cycle(DealVector& x, const DealVector& right_side) {
    smoother_.vmult(x, right_side);

    DealVector& defect = fine_scratch_;
    primal_block_.vmult(defect, x);
    defect.sadd(-1, right_side);
    fine_map_.load(defect);
    coarse_map_.sum_over_cells(coarse_defect_.deal_ii(), [&](int cell, double* coarse_values) {
      double* fine_values = fine_map_.read(cell);
      apply_averaging_weights(cell, fine_values);
      cell_operator_.restrict_to_coarse(fine_values, coarse_values);
    });

    DealVector& correction = fine_scratch_;
    coarse_map_.load(coarse_solver_.precondition(coarse_defect_).deal_ii());
    fine_map_.sum_over_cells(correction, [&](int cell, double* fine_values) {
      cell_operator_.prolongate(coarse_map_.read(cell), fine_values);
      apply_averaging_weights(cell, fine_values);
    });
    x += correction;

    smoother_.step(x, right_side);
  }

  /// The transfers visit a DoF from each of its cells. These weights make it count once.
  void apply_averaging_weights(int cell, double* values) const {
    const int n = fine_.space().dofs_per_cell();
    const float* weights = &averaging_weights_[static_cast<std::size_t>(cell) * n];
    std::transform(values, values + n, weights, values, std::multiplies());
  }

  const Discretization& fine_;
  bool has_multipliers_;
  /// Of the primal block.
  Symmetry symmetry_;
  CellOperator cell_operator_;
  BlockScaling scaling_;
  CellMap fine_map_;
  CellMap coarse_map_;
  std::vector<float> averaging_weights_;
  Operator primal_block_;
  Smoother smoother_;
  linear_algebra::LinearSolver coarse_solver_;
  std::vector<Border> borders_;
  DealVector fine_scratch_;
  DofVector coarse_defect_;
};

/// Whether a coefficient may jump within a cell, which only the quadrature of the residual is meant to see.
bool has_branching_coefficient(Expr integrand) {
  return std::ranges::any_of(symbols_of({integrand}, Symbol::Kind::field), [&](const Symbol& symbol) {
    return derivative(integrand, Expr(symbol)).has(uses::branch);
  });
}

/// Collective.
bool suits_space(const Discretization& discretization) {
  const forms::VariationalProblem& problem = discretization.problem();
  const Expr integrand = forms::unconditional_integrand(problem.form);
  const int degree = discretization.degree();
  const bool is_simple = problem.is_linear && !problem.has(forms::Role::multiplier);
  const bool pays = discretization.space().n_dofs >= min_dofs ||
                    degree >= (is_simple ? high_degree_if_simple : high_degree);
  if (!pays || degree < CellOperator::min_degree || degree > CellOperator::max_degree ||
      discretization.compile(forms::cell_form(integrand)).order() > 1)
    return false;
  if (discretization.quadrature_kind() != QuadratureKind::gauss && has_branching_coefficient(integrand))
    return false;
  const auto is_upwinded = [&](const mesh::Subcell& cell) {
    return discretization.form().has_conditional_terms(problem.coarse_mesh, cell);
  };
  return !parallel::any(std::ranges::any_of(discretization.space().cells, is_upwinded)) &&
         !discretization.has_flat_cells();
}

} // namespace

bool MatrixFreeSolver::suits(const forms::VariationalProblem& problem) {
  const auto is_multiplier = [&](int component) {
    return problem.blocks[component].role == forms::Role::multiplier;
  };
  const auto has_plain_equation = [](const forms::Block& block) {
    return block.order == 2 || block.role == forms::Role::multiplier;
  };
  const auto is_load = [](const forms::PointIntegral& integral) {
    return !integral.integrand.has(uses::field);
  };
  return problem.dim() == 3 && !problem.has_curl_curl_field && problem.form.interior_faces.empty() &&
         std::ranges::all_of(problem.blocks, has_plain_equation) &&
         std::ranges::all_of(problem.form.points, is_load) &&
         std::ranges::all_of(problem.constant_null_space, is_multiplier);
}

std::unique_ptr<MatrixFreeSolver> MatrixFreeSolver::create(const Discretization& discretization,
                                                           const DofVector& u) {
  const forms::VariationalProblem& problem = discretization.problem();
  if (!suits(problem) || !suits_space(discretization))
    return nullptr;
  FieldFunction state = [&](const mesh::MappedPoints& points, int order) {
    return Jets::zero(points.dim, order, problem.components(), points.size());
  };
  if (!problem.is_linear)
    state = as_function(discretization.to_piecewise(u));

  const forms::PrimalProblem primal = forms::primal_problem(problem);
  const auto reordered_state = [&](const mesh::MappedPoints& points, int order) {
    const Jets jets = state(points, order);
    Jets reordered = jets;
    for (int c = 0; c < jets.functions(); ++c)
      std::copy_n(jets.row(primal.original_components[c]), jets.partials() * jets.points(), reordered.row(c));
    return reordered;
  };
  const Discretization coarse(primal.problem, discretization.triangulation(),
                              discretization.degree() < min_degree_for_quadratic_coarse_space ? 1 : 2);
  return std::make_unique<TwoLevelSolver>(discretization, state, coarse,
                                          coarse.jacobian(coarse.form(), reordered_state).matrix);
}

} // namespace pinncheck::fem
