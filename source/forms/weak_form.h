#pragma once

// Weak forms as expressions: sums of integrals whose integrands are linear in the test functions.
//
// A form F(u; v) may be nonlinear in the fields u, and holds its data, so the equation is F(u; v) = 0 for all
// v. A bilinear form is the Jacobian of one that is linear in u. Poisson's equation has the cell integrand
//
//   field(0, {0}) * test_function(0, {0}) + ... - f * test_function(0)
//
// and a penalty on the jump of the normal derivative du_dn has the interior-face integrand
//
//   jump(du_dn) * jump(with_test_functions(du_dn))

#include "expression/test_functions.h"
#include "mesh/locate.h"

#include <optional>

namespace pinncheck::forms {

struct CellIntegral {
  Expr integrand;
  /// If set, the integral is only over the cells in which this is positive at one of the 2^dim Gauss points.
  /// It must hold no field.
  std::optional<Expr> only_where_positive = {};
};

struct BoundaryIntegral {
  Expr integrand;
  /// Faces of the input mesh, in rising order.
  std::vector<int> input_faces;
};

/// An integral over all faces between two active cells, periodic ones included. Each face counts once, with
/// either of its cells as the neighbour, so the integrand must not change if the two swap places.
struct InteriorFaceIntegral {
  Expr integrand;
};

/// The value of an integrand at one point, as a Dirac measure gives it.
struct PointIntegral {
  Expr integrand;
  mesh::Location at;
};

/// The sum of its integrals.
struct WeakForm {
  std::vector<CellIntegral> cells = {};
  std::vector<BoundaryIntegral> boundary_faces = {};
  std::vector<InteriorFaceIntegral> interior_faces = {};
  std::vector<PointIntegral> points = {};
};

/// `form` with each integrand replaced by `change` of it.
WeakForm transformed(WeakForm form, const std::function<Expr(Expr)>& change);
Exprs integrands_of(const WeakForm& form);

/// `form` with `weight` times v in place of each test function v. It must have no interior-face integral.
WeakForm with_weight(const WeakForm& form, Expr weight);

/// The integral of one integrand over all cells.
WeakForm cell_form(Expr integrand);

/// The sum of the cell integrands that apply on all cells.
Expr unconditional_integrand(const WeakForm& form);

/// sum_c source[c] v_c, for the test functions v.
Expr source_integrand(const Exprs& source);
/// sum_c dot(flux[c], grad v_c). `flux` is by component and axis.
Expr flux_integrand(const std::vector<Exprs>& flux);

// The rest is for the code that compiles a form.

/// factor * test_function(component, partial), where the factor holds no test function.
struct TestTerm {
  int component = 0;
  Partial partial;
  Expr factor;
};

/// An integrand as a sum of terms that are not zero: by component, and then in the order of a jet's partials.
/// It must be linear in the test functions, and hold nothing from a neighbour.
std::vector<TestTerm> test_terms(Expr integrand);

/// An interior-face integrand, written as if the two cells were one with twice the components. With n
/// components, the neighbour's component c is component n + c, in fields and test functions alike. Data
/// follow, as `pair_component` numbers them.
struct CellPairIntegrand {
  Expr integrand;
  /// They hold no field, and are evaluated in the neighbour.
  Exprs neighbour_data;
};

enum class Side { cell, neighbour, neighbour_data };

/// The number in a CellPairIntegrand of a component of one of the cells, or of an entry of `neighbour_data`.
/// Components from n on are data, such as rates.
constexpr int pair_component(Side side, int index, int n_components) {
  const int offset = static_cast<int>(side);
  if (side == Side::neighbour_data)
    return 2 * n_components + 3 * index + offset;
  return index < n_components ? offset * n_components + index
                              : 2 * n_components + 3 * (index - n_components) + offset;
}

/// The reverse.
constexpr std::pair<Side, int> side_and_index(int component, int n_components) {
  if (component < 2 * n_components)
    return {static_cast<Side>(component / n_components), component % n_components};
  const auto side = static_cast<Side>((component - 2 * n_components) % 3);
  return {side, (component - 2 * n_components) / 3 + (side == Side::neighbour_data ? 0 : n_components)};
}

CellPairIntegrand on_cell_pair(Expr integrand, int n_components);

} // namespace pinncheck::forms
