#include "network/kernel.h"

#include "support/containers.h"

#include <utility>

// Vectors of unknown size cannot be kept in arrays, so Arm runs NEON.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "network/kernel.cpp"
#include <hwy/foreach_target.h>

#include "network/kernel_functions-inl.h"
#include "network/kernel_patterns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pinncheck::network::kernel::HWY_NAMESPACE {

/// The sums of a tile of rows by vectors fill most of the registers: 32 of them with AVX-512, else 16.
constexpr int tile_vectors = width >= 8 ? 4 : 2;

int lanes() {
  return width;
}
int batch_points() {
  return tile_vectors * width;
}

template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const double* HWY_RESTRICT packed, const double* bias, int columns,
                              const double* HWY_RESTRICT in, double* HWY_RESTRICT out) {
  Vector sums[Rows][Vectors]; // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's attributes
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      sums[r][v] = all(bias == nullptr ? 0 : bias[r]);
#pragma GCC unroll 2
  for (int k = 0; k < columns; ++k, packed += Rows, in += Vectors * width)
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sums[r][v] = hn::MulAdd(all(packed[r]), hn::Load(tag, in + v * width), sums[r][v]);
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      hn::Store(sums[r][v], tag, out + (r * Vectors + v) * width);
}

/// Takes as many tiles of `Rows` rows as fit, then goes on with smaller ones.
template <int Rows, int Vectors>
HWY_INLINE void multiply_rows(const double* packed, const double* bias, int rows, int columns,
                              const double* in, double* out) {
  for (; block_height(rows) == Rows; rows -= Rows) {
    multiply_tile<Rows, Vectors>(packed, bias, columns, in, out);
    packed += Rows * columns;
    out += Rows * Vectors * width;
    bias = bias == nullptr ? nullptr : bias + Rows;
  }
  if constexpr (Rows > 1)
    multiply_rows<Rows - 1, Vectors>(packed, bias, rows, columns, in, out);
}

void multiply(const double* packed, const double* bias, int rows, int columns, int stride, const double* in,
              double* out) {
  switch (stride / width) {
  case 1: return multiply_rows<tile_rows, 1>(packed, bias, rows, columns, in, out);
  case 2: return multiply_rows<tile_rows, 2>(packed, bias, rows, columns, in, out);
  case 3: return multiply_rows<tile_rows, std::min(3, tile_vectors)>(packed, bias, rows, columns, in, out);
  default: return multiply_rows<tile_rows, tile_vectors>(packed, bias, rows, columns, in, out);
  }
}

using Rows = std::array<const double*, highest_order + 2>;

template <int Factors>
HWY_INLINE void add_product_of(double coefficient, const Rows factors, bool is_first, int n,
                               double* HWY_RESTRICT out) {
  for (int i = 0; i < n; i += width) {
    Vector term = all(coefficient);
    for (int k = 1; k < Factors; ++k)
      term = term * hn::Load(tag, factors[k] + i);
    const Vector last = hn::Load(tag, factors[0] + i);
    hn::Store(is_first ? term * last : hn::MulAdd(term, last, hn::Load(tag, out + i)), tag, out + i);
  }
}

/// out += coefficient times the product of the first `size` factors; or out = that, if `is_first`.
HWY_INLINE void add_product(double coefficient, const Rows& factors, int size, bool is_first, int n,
                            double* out) {
  switch (size) {
  case 1: return add_product_of<1>(coefficient, factors, is_first, n, out);
  case 2: return add_product_of<2>(coefficient, factors, is_first, n, out);
  case 3: return add_product_of<3>(coefficient, factors, is_first, n, out);
  case 4: return add_product_of<4>(coefficient, factors, is_first, n, out);
  case 5: return add_product_of<5>(coefficient, factors, is_first, n, out);
  default: return add_product_of<6>(coefficient, factors, is_first, n, out);
  }
}

void compose(const Step& step, const std::vector<Summand>& chain, Pattern pattern, int order, int length,
             const double* in, double* out) {
  Derivatives d;
  for (int start = 0; start < length; start += chunk, in += chunk, out += chunk) {
    const int n = std::min(chunk, length - start);
    differentiate(step, order, n, in, d);
    if (pattern.variables > 0) {
      compose_usual(pattern, d, n, length, in, out);
      continue;
    }
    int target = -1;
    for (const Summand& summand : chain) {
      Rows factors{d.rows[summand.size].data()};
      for (int k = 0; k < summand.size; ++k)
        factors[k + 1] = in + summand.factors[k] * length;
      const bool is_first = std::exchange(target, summand.target) != summand.target;
      add_product(summand.coefficient, factors, summand.size + 1, is_first, n, out + target * length);
    }
  }
}

void product(const std::vector<Summand>& leibniz, int length, const double* a, const double* b, double* out) {
  for (int start = 0; start < length; start += chunk, a += chunk, b += chunk, out += chunk) {
    int target = -1;
    for (const Summand& summand : leibniz) {
      const bool is_first = std::exchange(target, summand.target) != summand.target;
      add_product_of<2>(summand.coefficient,
                        {a + summand.factors[0] * length, b + summand.factors[1] * length}, is_first,
                        std::min(chunk, length - start), out + target * length);
    }
  }
}

void pull_back(const Step& step, const std::vector<Adjoint>& adjoints, Pattern pattern, int order, int length,
               const double* in, const double* result, const double* slopes, double* out) {
  Derivatives d;
  for (int start = 0; start < length; start += chunk) {
    const int n = std::min(chunk, length - start);
    if (step.function == Function::tanh) {
      std::copy_n(result + start, n, d.rows[0].data());
      riccati(1, 0, 0, order + 1, n, d);
    } else {
      differentiate(step, order + 1, n, in + start, d);
    }
    if (pattern.second == Pattern::Second::sum) {
      pull_back_usual(pattern, d, n, length, in + start, slopes + start, out + start);
      continue;
    }
    int target = -1;
    for (const auto& [summand, derivative, source] : adjoints) {
      Rows factors{d.rows[derivative].data(), slopes + source * length + start};
      for (int k = 0; k < summand.size; ++k)
        factors[k + 2] = in + summand.factors[k] * length + start;
      const bool is_first = std::exchange(target, summand.target) != summand.target;
      add_product(summand.coefficient, factors, summand.size + 2, is_first, n, out + target * length + start);
    }
  }
}

double spin(int rounds) {
  constexpr int chains = 12;
  Vector sums[chains]; // NOLINT(modernize-avoid-c-arrays): as above
  for (int k = 0; k < chains; ++k)
    sums[k] = all(k);
  for (int round = 0; round < rounds; ++round)
#pragma GCC unroll 12
    for (Vector& sum : sums)
      sum = hn::MulAdd(sum, all(0.999), all(0.001));
  double total = 0;
  for (const Vector& sum : sums)
    total += hn::GetLane(sum);
  return total > 0 ? 2.0 * chains * width * rounds : 0;
}

void transpose(const double* HWY_RESTRICT in, int rows, int stride, int length, double* HWY_RESTRICT out) {
  int i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<double, 2> two;
  for (; i + 2 <= rows; i += 2)
    for (int p = 0; p < stride; p += 2) {
      const auto upper = hn::Load(two, in + i * stride + p);
      const auto lower = hn::Load(two, in + (i + 1) * stride + p);
      hn::Store(hn::InterleaveLower(two, upper, lower), two, out + p * length + i);
      hn::Store(hn::InterleaveUpper(two, upper, lower), two, out + (p + 1) * length + i);
    }
#endif
  for (; i < rows; ++i)
    for (int p = 0; p < stride; ++p)
      out[p * length + i] = in[i * stride + p];
}

/// The sizes of `add_outer`.
struct Outer {
  int rows;
  int columns;
  int channels;
  int stride;
};

template <int Height, int Vectors>
HWY_INLINE void add_outer_tile(const Outer& sizes, const double* left, const double* right,
                               double* HWY_RESTRICT out) {
  Vector sums[Height][Vectors]; // NOLINT(modernize-avoid-c-arrays): as above
#pragma GCC unroll 16
  for (int k = 0; k < Height * Vectors; ++k)
    sums[k / Vectors][k % Vectors] = hn::Load(tag, out + k / Vectors * sizes.columns + k % Vectors * width);
  for (int c = 0; c < sizes.channels; ++c, left += sizes.rows * sizes.stride)

#pragma GCC unroll 2
    for (int p = 0; p < sizes.stride; ++p, right += sizes.columns)
#pragma GCC unroll 8
      for (int r = 0; r < Height; ++r)
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
          sums[r][v] =
              hn::MulAdd(all(left[r * sizes.stride + p]), hn::Load(tag, right + v * width), sums[r][v]);
#pragma GCC unroll 16
  for (int k = 0; k < Height * Vectors; ++k)
    hn::Store(sums[k / Vectors][k % Vectors], tag, out + k / Vectors * sizes.columns + k % Vectors * width);
}

template <int Height, int Vectors>
HWY_INLINE void add_outer_rows(const Outer& sizes, int row, const double* left, const double* right,
                               double* sums) {
  for (; row + Height <= sizes.rows; row += Height)
    add_outer_tile<Height, Vectors>(sizes, left + row * sizes.stride, right, sums + row * sizes.columns);
  if constexpr (Height > 1)
    add_outer_rows<Height / 2, Vectors>(sizes, row, left, right, sums);
}

void add_outer(const double* left, const double* right, int rows, int columns, int channels, int stride,
               double* sums) {
  const Outer sizes{rows, columns, channels, stride};
  int column = 0;
  if (columns % (2 * width) != 0 && columns > width) {
    add_outer_rows<4, 3>(sizes, 0, left, right, sums);
    column = 3 * width;
  }
  for (; column + 2 * width <= columns; column += 2 * width)
    add_outer_rows<5, 2>(sizes, 0, left, right + column, sums + column);
  if (column < columns)
    add_outer_rows<8, 1>(sizes, 0, left, right + column, sums + column);
}

} // namespace pinncheck::network::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pinncheck::network::kernel {

HWY_EXPORT(lanes);
HWY_EXPORT(batch_points);
HWY_EXPORT(multiply);
HWY_EXPORT(compose);
HWY_EXPORT(product);
HWY_EXPORT(transpose);
HWY_EXPORT(spin);
HWY_EXPORT(pull_back);
HWY_EXPORT(add_outer);

int lanes() {
  return HWY_DYNAMIC_DISPATCH(lanes)();
}
void transpose(const double* in, int rows, int stride, int length, double* out) {
  HWY_DYNAMIC_DISPATCH(transpose)(in, rows, stride, length, out);
}

double spin(int rounds) {
  return HWY_DYNAMIC_DISPATCH(spin)(rounds);
}
int batch_points() {
  return HWY_DYNAMIC_DISPATCH(batch_points)();
}

std::vector<double> pack(const std::vector<double>& weights, int rows) {
  const int columns = count(weights) / rows;
  std::vector<double> packed;
  packed.reserve(weights.size());
  for (int first = 0; first < rows; first += block_height(rows - first))
    for (int column = 0; column < columns; ++column)
      for (int row = first; row < first + block_height(rows - first); ++row)
        packed.push_back(weights[row * columns + column]);
  return packed;
}

void multiply(const double* packed, const double* bias, int rows, int columns, int stride, const double* in,
              double* out) {
  HWY_DYNAMIC_DISPATCH(multiply)(packed, bias, rows, columns, stride, in, out);
}

void compose(const Step& step, const std::vector<Summand>& chain, Pattern pattern, int order, int length,
             const double* in, double* out) {
  HWY_DYNAMIC_DISPATCH(compose)(step, chain, pattern, order, length, in, out);
}

void product(const std::vector<Summand>& leibniz, int length, const double* a, const double* b, double* out) {
  HWY_DYNAMIC_DISPATCH(product)(leibniz, length, a, b, out);
}

void pull_back(const Step& step, const std::vector<Adjoint>& adjoints, Pattern pattern, int order, int length,
               const double* in, const double* result, const double* slopes, double* out) {
  HWY_DYNAMIC_DISPATCH(pull_back)(step, adjoints, pattern, order, length, in, result, slopes, out);
}

void add_outer(const double* left, const double* right, int rows, int columns, int channels, int stride,
               double* sums) {
  HWY_DYNAMIC_DISPATCH(add_outer)(left, right, rows, columns, channels, stride, sums);
}

} // namespace pinncheck::network::kernel
#endif
