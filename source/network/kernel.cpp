// Highway includes this file again for each instruction set, each time with another HWY_NAMESPACE. The part
// under HWY_ONCE is compiled once, and dispatches to the best of those copies. kernel.h has the contracts.
//
// The loops over a tile are unrolled by pragma, so that its sums become registers. Nearly all of the time of
// an evaluation is spent here: run scripts/benchmark after any change. Even the form of a conditional or of a
// loop's header changes the code that GCC makes of it.

#include "network/kernel.h"

#include "support/containers.h"

#include <utility>

// SVE's vectors have no size at compile time and cannot be kept in arrays, so Arm runs NEON.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "network/kernel.cpp"
#include <hwy/foreach_target.h>

#include "network/kernel_functions-inl.h"
#include "network/kernel_patterns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pinncheck::network::kernel::HWY_NAMESPACE {

/// The SIMD vectors of points in a full batch, and so in a tile. A tile needs a register for each row and
/// vector, one for each vector of the input, and one for a weight: 6 * 4 + 4 + 1 = 29 of the 32 registers of
/// AVX-512, which has 8 lanes, and 6 * 2 + 2 + 1 = 15 of the 16 of AVX2.
constexpr int tile_vectors = n_lanes >= 8 ? 4 : 2;

int lanes() {
  return n_lanes;
}
int max_batch_points() {
  return tile_vectors * n_lanes;
}

/// `multiply` for one tile, with a stride of `Vectors` SIMD vectors.
template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const double* HWY_RESTRICT packed, const double* bias, int columns,
                              const double* HWY_RESTRICT in, double* HWY_RESTRICT out) {
  Vector sums[Rows][Vectors]; // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's attributes
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      sums[r][v] = splat(bias == nullptr ? 0 : bias[r]);
#pragma GCC unroll 2
  for (int k = 0; k < columns; ++k, packed += Rows, in += Vectors * n_lanes)
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sums[r][v] = hn::MulAdd(splat(packed[r]), hn::Load(tag, in + v * n_lanes), sums[r][v]);
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      hn::Store(sums[r][v], tag, out + (r * Vectors + v) * n_lanes);
}

/// Runs the leading tiles that have `Rows` rows, and then goes on with lower ones.
template <int Rows, int Vectors>
HWY_INLINE void multiply_rows(const double* packed, const double* bias, int rows, int columns,
                              const double* in, double* out) {
  for (; tile_height(rows) == Rows; rows -= Rows) {
    multiply_tile<Rows, Vectors>(packed, bias, columns, in, out);
    packed += Rows * columns;
    out += Rows * Vectors * n_lanes;
    bias = bias == nullptr ? nullptr : bias + Rows;
  }
  if constexpr (Rows > 1)
    multiply_rows<Rows - 1, Vectors>(packed, bias, rows, columns, in, out);
}

void multiply(const double* packed, const double* bias, int rows, int columns, int stride, const double* in,
              double* out) {
  switch (stride / n_lanes) {
  case 1: multiply_rows<tile_rows, 1>(packed, bias, rows, columns, in, out); break;
  case 2: multiply_rows<tile_rows, 2>(packed, bias, rows, columns, in, out); break;
  case 3: multiply_rows<tile_rows, std::min(3, tile_vectors)>(packed, bias, rows, columns, in, out); break;
  default: multiply_rows<tile_rows, tile_vectors>(packed, bias, rows, columns, in, out);
  }
}

/// Where the factors of one summand lie. The longest has a derivative of f, `highest_order` channels, and an
/// adjoint.
using FactorRows = std::array<const double*, highest_order + 2>;

/// out += coefficient times the product of the first `Factors` rows, for `n` numbers. The first summand of a
/// channel `overwrites` it instead, which saves clearing it.
template <int Factors>
HWY_INLINE void add_product_of(double coefficient, const FactorRows factors, bool overwrites, int n,
                               double* HWY_RESTRICT out) {
  for (int i = 0; i < n; i += n_lanes) {
    Vector term = splat(coefficient);
    for (int k = 1; k < Factors; ++k)
      term = term * hn::Load(tag, factors[k] + i);
    const Vector last = hn::Load(tag, factors[0] + i);
    hn::Store(overwrites ? term * last : hn::MulAdd(term, last, hn::Load(tag, out + i)), tag, out + i);
  }
}

/// The same, for a number of factors that is known at run time only.
HWY_INLINE void add_product(double coefficient, const FactorRows& factors, int n_factors, bool overwrites,
                            int n, double* out) {
  switch (n_factors) {
  case 1: add_product_of<1>(coefficient, factors, overwrites, n, out); break;
  case 2: add_product_of<2>(coefficient, factors, overwrites, n, out); break;
  case 3: add_product_of<3>(coefficient, factors, overwrites, n, out); break;
  case 4: add_product_of<4>(coefficient, factors, overwrites, n, out); break;
  case 5: add_product_of<5>(coefficient, factors, overwrites, n, out); break;
  default: add_product_of<6>(coefficient, factors, overwrites, n, out);
  }
}

/// Summands are ordered by target, so the first of a channel is one whose target differs from that before it.
constexpr int no_target = -1;

void compose(const Step& step, const std::vector<Summand>& chain_rule, DerivativePattern pattern, int order,
             int length, const double* in, double* out) {
  DerivativeRows derivatives;
  for (int start = 0; start < length; start += chunk_size, in += chunk_size, out += chunk_size) {
    const int n = std::min(chunk_size, length - start);
    if (pattern.is_usual() && step.function == Function::tanh) {
      start_tanh(n, in, derivatives);
      compose_usual<Contents::started_tanh>(pattern, derivatives, n, length, in, out);
      continue;
    }
    differentiate(step, order, n, in, derivatives);
    if (pattern.is_usual()) {
      compose_usual<Contents::derivatives>(pattern, derivatives, n, length, in, out);
      continue;
    }
    int target = no_target;
    for (const Summand& summand : chain_rule) {
      FactorRows factors{derivatives.rows[summand.size].data()};
      for (int k = 0; k < summand.size; ++k)
        factors[k + 1] = in + summand.factors[k] * length;
      const bool overwrites = std::exchange(target, summand.target) != summand.target;
      add_product(summand.coefficient, factors, summand.size + 1, overwrites, n, out + target * length);
    }
  }
}

void product(const std::vector<Summand>& product_rule, int length, const double* a, const double* b,
             double* out) {
  for (int start = 0; start < length;
       start += chunk_size, a += chunk_size, b += chunk_size, out += chunk_size) {
    int target = no_target;
    for (const Summand& summand : product_rule) {
      const bool overwrites = std::exchange(target, summand.target) != summand.target;
      add_product_of<2>(summand.coefficient,
                        {a + summand.factors[0] * length, b + summand.factors[1] * length}, overwrites,
                        std::min(chunk_size, length - start), out + target * length);
    }
  }
}

void compose_adjoint(const Step& step, const std::vector<AdjointSummand>& chain_rule,
                     DerivativePattern pattern, int order, int length, const double* in, const double* result,
                     const double* adjoints, double* out) {
  DerivativeRows derivatives;
  for (int start = 0; start < length; start += chunk_size) {
    const int n = std::min(chunk_size, length - start);
    // Differentiating the chain rule takes one more derivative of f. Those of tanh are polynomials in its
    // value, which the forward pass has kept.
    if (step.function == Function::tanh) {
      std::copy_n(result + start, n, derivatives.rows[0].data());
      riccati_derivatives(/*a=*/1, /*b=*/0, 0, order + 1, n, derivatives);
    } else {
      differentiate(step, order + 1, n, in + start, derivatives);
    }
    if (pattern.second == DerivativePattern::Second::laplacian) {
      compose_adjoint_usual(pattern, derivatives, n, length, in + start, adjoints + start, out + start);
      continue;
    }
    int target = no_target;
    for (const auto& [summand, derivative, source] : chain_rule) {
      FactorRows factors{derivatives.rows[derivative].data(), adjoints + source * length + start};
      for (int k = 0; k < summand.size; ++k)
        factors[k + 2] = in + summand.factors[k] * length + start;
      const bool overwrites = std::exchange(target, summand.target) != summand.target;
      add_product(summand.coefficient, factors, summand.size + 2, overwrites, n,
                  out + target * length + start);
    }
  }
}

double spin(int repetitions) {
  // Enough independent sums for two FMA units with a latency of up to six cycles. With the two constants,
  // they fit 16 registers.
  constexpr int chains = 12;
  // Each sum tends to 1, so that it neither overflows nor becomes subnormal, which would be slow.
  constexpr double factor = 0.999;
  constexpr double addend = 0.001;
  Vector sums[chains]; // NOLINT(modernize-avoid-c-arrays): as above
  for (int k = 0; k < chains; ++k)
    sums[k] = splat(k);
  for (int repetition = 0; repetition < repetitions; ++repetition)
#pragma GCC unroll 12
    for (Vector& sum : sums)
      sum = hn::MulAdd(sum, splat(factor), splat(addend));
  double total = 0;
  for (const Vector& sum : sums)
    total += hn::GetLane(sum);
  // The total is always positive. Testing it keeps the compiler from dropping the loop.
  return total > 0 ? 2.0 * chains * n_lanes * repetitions : 0;
}

void transpose(const double* HWY_RESTRICT in, int rows, int stride, int out_stride,
               double* HWY_RESTRICT out) {
  int i = 0;
#if HWY_TARGET != HWY_SCALAR
  // Squares of 2 by 2, for which every instruction set has a shuffle. An odd last row is left to the plain
  // loop.
  const hn::FixedTag<double, 2> two;
  for (; i + 2 <= rows; i += 2)
    for (int p = 0; p < stride; p += 2) {
      const auto upper = hn::Load(two, in + i * stride + p);
      const auto lower = hn::Load(two, in + (i + 1) * stride + p);
      hn::Store(hn::InterleaveLower(two, upper, lower), two, out + p * out_stride + i);
      hn::Store(hn::InterleaveUpper(two, upper, lower), two, out + (p + 1) * out_stride + i);
    }
#endif
  for (; i < rows; ++i)
    for (int p = 0; p < stride; ++p)
      out[p * out_stride + i] = in[i * stride + p];
}

/// As in `add_outer_products`.
struct OuterProductSizes {
  int rows;
  int columns;
  int n_channels;
  int stride;
};

/// `add_outer_products` for a tile of the sums, of `Height` rows by `Vectors` SIMD vectors, which stays in
/// registers.
template <int Height, int Vectors>
HWY_INLINE void add_outer_tile(const OuterProductSizes& sizes, const double* left, const double* right,
                               double* HWY_RESTRICT out) {
  Vector sums[Height][Vectors]; // NOLINT(modernize-avoid-c-arrays): as above
#pragma GCC unroll 16
  for (int k = 0; k < Height * Vectors; ++k)
    sums[k / Vectors][k % Vectors] = hn::Load(tag, out + k / Vectors * sizes.columns + k % Vectors * n_lanes);
  for (int c = 0; c < sizes.n_channels; ++c, left += sizes.rows * sizes.stride)
#pragma GCC unroll 2
    for (int p = 0; p < sizes.stride; ++p, right += sizes.columns)
#pragma GCC unroll 8
      for (int r = 0; r < Height; ++r)
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
          sums[r][v] =
              hn::MulAdd(splat(left[r * sizes.stride + p]), hn::Load(tag, right + v * n_lanes), sums[r][v]);
#pragma GCC unroll 16
  for (int k = 0; k < Height * Vectors; ++k)
    hn::Store(sums[k / Vectors][k % Vectors], tag, out + k / Vectors * sizes.columns + k % Vectors * n_lanes);
}

/// A column of such tiles, from `row` down. Tiles of half the height take the rows that are left over.
template <int Height, int Vectors>
HWY_INLINE void add_outer_rows(const OuterProductSizes& sizes, int row, const double* left,
                               const double* right, double* sums) {
  for (; row + Height <= sizes.rows; row += Height)
    add_outer_tile<Height, Vectors>(sizes, left + row * sizes.stride, right, sums + row * sizes.columns);
  if constexpr (Height > 1)
    add_outer_rows<Height / 2, Vectors>(sizes, row, left, right, sums);
}

void add_outer_products(const double* left, const double* right, int rows, int columns, int n_channels,
                        int stride, double* sums) {
  const OuterProductSizes sizes{rows, columns, n_channels, stride};
  // The columns go two vectors at a time. An odd number of vectors starts with three, so that the narrowest
  // tile, which loads the most for each FMA, is used only if there is just one. The heights give 12, 10 and 8
  // sums: enough to keep the FMA units busy, and few enough for 16 registers.
  int column = 0;
  if (columns % (2 * n_lanes) != 0 && columns > n_lanes) {
    add_outer_rows<4, 3>(sizes, 0, left, right, sums);
    column = 3 * n_lanes;
  }
  for (; column + 2 * n_lanes <= columns; column += 2 * n_lanes)
    add_outer_rows<5, 2>(sizes, 0, left, right + column, sums + column);
  if (column < columns)
    add_outer_rows<8, 1>(sizes, 0, left, right + column, sums + column);
}

} // namespace pinncheck::network::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pinncheck::network::kernel {

HWY_EXPORT(lanes);
HWY_EXPORT(max_batch_points);
HWY_EXPORT(multiply);
HWY_EXPORT(compose);
HWY_EXPORT(product);
HWY_EXPORT(transpose);
HWY_EXPORT(spin);
HWY_EXPORT(compose_adjoint);
HWY_EXPORT(add_outer_products);

int lanes() {
  return HWY_DYNAMIC_DISPATCH(lanes)();
}
void transpose(const double* in, int rows, int stride, int out_stride, double* out) {
  HWY_DYNAMIC_DISPATCH(transpose)(in, rows, stride, out_stride, out);
}

double spin(int repetitions) {
  return HWY_DYNAMIC_DISPATCH(spin)(repetitions);
}
int max_batch_points() {
  return HWY_DYNAMIC_DISPATCH(max_batch_points)();
}

std::vector<double> pack(const std::vector<double>& weights, int rows) {
  const int columns = count(weights) / rows;
  std::vector<double> packed;
  packed.reserve(weights.size());
  for (int first = 0; first < rows; first += tile_height(rows - first))
    for (int column = 0; column < columns; ++column)
      for (int row = first; row < first + tile_height(rows - first); ++row)
        packed.push_back(weights[row * columns + column]);
  return packed;
}

void multiply(const double* packed, const double* bias, int rows, int columns, int stride, const double* in,
              double* out) {
  HWY_DYNAMIC_DISPATCH(multiply)(packed, bias, rows, columns, stride, in, out);
}

void compose(const Step& step, const std::vector<Summand>& chain_rule, DerivativePattern pattern, int order,
             int length, const double* in, double* out) {
  HWY_DYNAMIC_DISPATCH(compose)(step, chain_rule, pattern, order, length, in, out);
}

void product(const std::vector<Summand>& product_rule, int length, const double* a, const double* b,
             double* out) {
  HWY_DYNAMIC_DISPATCH(product)(product_rule, length, a, b, out);
}

void compose_adjoint(const Step& step, const std::vector<AdjointSummand>& chain_rule,
                     DerivativePattern pattern, int order, int length, const double* in, const double* result,
                     const double* adjoints, double* out) {
  HWY_DYNAMIC_DISPATCH(compose_adjoint)(step, chain_rule, pattern, order, length, in, result, adjoints, out);
}

void add_outer_products(const double* left, const double* right, int rows, int columns, int n_channels,
                        int stride, double* sums) {
  HWY_DYNAMIC_DISPATCH(add_outer_products)(left, right, rows, columns, n_channels, stride, sums);
}

} // namespace pinncheck::network::kernel
#endif
