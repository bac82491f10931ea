// The chain rule from unit coordinates t to physical coordinates x.
//
// Given are the derivatives of v(t) = u(x(t)), and wanted are those of u. Below, a and b are unit axes and i
// and j physical ones; A is a partial by t, and I a partial by x. Faà di Bruno's formula has the form
//   v_A = sum over I with |I| <= |A| of C(A, I) u_I,
// where C holds products of the mapping's derivatives up to order |A|. It is solved order by order: the terms
// with |I| < |A| are known by then, and go to the left. What remains is the chain rule of an affine mapping
// with the same Jacobian, which the inverse Jacobian undoes index by index.
//
// Orders 1 and 2 are written out, since assembly spends its time in them. A subcell's coordinates are t
// divided by its size, up to a shift, so a given derivative of order n is first divided by size^n.

#include "mesh/mapped_points.h"
#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::mesh {
namespace {

/// sum[q] += scale * left[q] * right[q], for q < n.
void add_product(int n, double scale, const double* left, const double* right, double* __restrict sum) {
  for (int q = 0; q < n; ++q)
    sum[q] += scale * left[q] * right[q];
}

/// `partial_position(dim, {a, b})` for axes in either order, without allocating.
int hessian_position(int dim, int a, int b) {
  const auto [low, high] = std::minmax(a, b);
  return 1 + dim + low * dim - low * (low + 1) / 2 + high;
}

/// u_i = sum over a of v_a dt_a/dx_i.
void add_gradient(const Jets& jets, const MappedPoints& points, double size, int function, Jets& result) {
  const int dim = points.dim;
  for (int i = 0; i < dim; ++i)
    for (int a = 0; a < dim; ++a)
      add_product(points.size(), 1 / size, jets.row(function, 1 + a), points.inverse_jacobian[a * dim + i],
                  result.row(function, 1 + i));
}

/// u_ij = sum over a and b of dt_a/dx_i R_ab dt_b/dx_j, with R_ab = v_ab - sum over i of u_i d2x_i/dt_a dt_b.
void add_hessian(const Jets& jets, const MappedPoints& points, double size, int function, Jets& result) {
  const int dim = points.dim;
  const int n = points.size();
  Table remainder(count_partials(dim, 2), n);
  for (int ab = 1 + dim; ab < remainder.rows(); ++ab) {
    std::transform(jets.row(function, ab), jets.row(function, ab) + n, remainder[ab],
                   [&](double value) { return value / (size * size); });
    for (int i = 0; i < dim; ++i)
      add_product(n, -1, result.row(function, 1 + i), points.mapping.row(i, ab), remainder[ab]);
  }
  // Row a * dim + j is the sum over b of R_ab dt_b/dx_j.
  Table mixed(dim * dim, n);
  for (int a = 0; a < dim; ++a)
    for (int j = 0; j < dim; ++j) {
      for (int b = 0; b < dim; ++b)
        add_product(n, 1, remainder[hessian_position(dim, a, b)], points.inverse_jacobian[b * dim + j],
                    mixed[a * dim + j]);
      for (int i = 0; i <= j; ++i)
        add_product(n, 1, points.inverse_jacobian[a * dim + i], mixed[a * dim + j],
                    result.row(function, hessian_position(dim, i, j)));
    }
}

/// The chain rule of any order at some points. Its coefficients depend on the mapping alone, so they are
/// tabulated once for all functions. Both tables are Jets in form only: entry (A, I) is `row(A, I)`, where a
/// partial is given by its position.
class GeneralChainRule {
public:
  GeneralChainRule(const MappedPoints& points, int order)
      : points_(points), dim_(points.dim), partials_(partials_up_to(dim_, order)),
        forward_(Jets::zero(dim_, order, count(partials_), points.size())), inverse_(forward_) {
    std::fill_n(forward_.row(0, 0), points.size(), 1.0);
    std::fill_n(inverse_.row(0, 0), points.size(), 1.0);
    for (int position = 1; position < count(partials_); ++position) {
      tabulate_forward(position);
      tabulate_inverse(position);
    }
  }

  /// Adds the physical derivatives of one order to `result`, which must hold all lower ones.
  void add_order(const Jets& jets, double size, int function, int order, Jets& result) const {
    const int n = points_.size();
    const int begin = count_partials(dim_, order - 1);
    const int end = count_partials(dim_, order);
    const double scale = std::pow(size, -order);
    std::vector<double> remainder(n);
    for (int by_t = begin; by_t < end; ++by_t) {
      std::transform(jets.row(function, by_t), jets.row(function, by_t) + n, remainder.begin(),
                     [&](double value) { return scale * value; });
      for (int by_x = 1; by_x < begin; ++by_x)
        add_product(n, -1, forward_.row(by_t, by_x), result.row(function, by_x), remainder.data());
      for (int by_x = begin; by_x < end; ++by_x)
        add_product(n, 1, inverse_.row(by_x, by_t), remainder.data(), result.row(function, by_x));
    }
  }

private:
  /// The position of a partial after one more differentiation.
  [[nodiscard]] int raised(int position, int axis) const {
    return partial_position(dim_, with_variable(partials_[position], axis));
  }

  /// C(A, .) from the rows of lower order. Let a be the first axis of A. Then v_a = sum over i of x_i,a u_i,
  /// and by Leibniz's rule each further axis of A acts either on x_i,a or on u_i. If the axes S act on the
  /// former and T on the latter, C(A, I + i) gains x_i,aS C(T, I).
  void tabulate_forward(int position) {
    const Partial& axes = partials_[position];
    for (unsigned subset = 0; subset < 1U << (axes.size() - 1); ++subset) {
      Partial on_mapping{axes[0]};
      Partial on_function;
      for (int k = 1; k < count(axes); ++k) {
        Partial& target = ((subset >> (k - 1)) & 1U) != 0 ? on_mapping : on_function;
        target.push_back(axes[k]);
      }
      const int mapping_row = partial_position(dim_, on_mapping);
      const int lower_row = partial_position(dim_, on_function);
      for (int by_x = 0; by_x < count_partials(dim_, count(on_function)); ++by_x)
        for (int i = 0; i < dim_; ++i)
          add_product(points_.size(), 1, points_.mapping.row(i, mapping_row), forward_.row(lower_row, by_x),
                      forward_.row(position, raised(by_x, i)));
    }
  }

  /// D(I, .), the inverse of the block of C with |A| = |I|. With the Jacobian held fixed, d/dx_i is the sum
  /// over a of dt_a/dx_i d/dt_a. So for I = J + i, D(I, A + a) gains dt_a/dx_i D(J, A).
  void tabulate_inverse(int position) {
    Partial lower = partials_[position];
    const int i = lower.back();
    lower.pop_back();
    const int lower_row = partial_position(dim_, lower);
    for (int by_t = count_partials(dim_, count(lower) - 1); by_t < count_partials(dim_, count(lower)); ++by_t)
      for (int a = 0; a < dim_; ++a)
        add_product(points_.size(), 1, points_.inverse_jacobian[a * dim_ + i], inverse_.row(lower_row, by_t),
                    inverse_.row(position, raised(by_t, a)));
  }

  const MappedPoints& points_;
  int dim_;
  std::vector<Partial> partials_;
  /// C and D.
  Jets forward_;
  Jets inverse_;
};

} // namespace

Jets to_physical(const Jets& jets, const MappedPoints& points, double subcell_size) {
  PINNCHECK_ASSERT(jets.order <= points.mapping.order,
                   "order {} needs as many derivatives of the mapping, but the points carry {}", jets.order,
                   points.mapping.order);
  PINNCHECK_ASSERT(jets.points() == points.size(), "{} values for {} points", jets.points(), points.size());
  Jets result = Jets::zero(points.dim, jets.order, jets.functions(), points.size());
  for (int function = 0; function < jets.functions(); ++function) {
    std::copy_n(jets.row(function), points.size(), result.row(function));
    if (jets.order >= 1)
      add_gradient(jets, points, subcell_size, function, result);
    if (jets.order >= 2)
      add_hessian(jets, points, subcell_size, function, result);
  }
  if (jets.order >= 3) {
    const GeneralChainRule chain_rule(points, jets.order);
    for (int function = 0; function < jets.functions(); ++function)
      for (int order = 3; order <= jets.order; ++order)
        chain_rule.add_order(jets, subcell_size, function, order, result);
  }
  return result;
}

} // namespace pinncheck::mesh
