#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"

/// The evaluator's inner loops, compiled for each instruction set and chosen at run time.
///
/// They work on a panel: up to `batch_points()` points, padded to a `stride` that is a multiple of `lanes()`.
/// The result of a step is a block [channel][element][stride], aligned to 64 bytes.
namespace pinncheck::network::kernel {

constexpr int tile_rows = 6;

/// The height of the next block, with `rows` left. Blocks of 5 make up for a rest, since lower ones are slow.
constexpr int block_height(int rows) {
  return rows < tile_rows ? rows : (rows % 5 == 0 && rows < 30) ? 5 : tile_rows;
}

/// A number of the `rows` that are left which `multiply` can take on their own.
constexpr int band_height(int rows) {
  return rows < 66 ? rows : 6 * tile_rows;
}

int lanes();
int batch_points();

/// The weights of a matrix as `multiply` reads them: blocks of rows, column by column within a block.
std::vector<double> pack(const std::vector<double>& weights, int rows);

/// out = matrix * in + bias, for one channel. `bias` may be null.
void multiply(const double* packed, const double* bias, int rows, int columns, int stride, const double* in,
              double* out);

/// The jets of f(in). Each channel holds `length` numbers.
void compose(const Step& step, const std::vector<Summand>& chain, Pattern pattern, int order, int length,
             const double* in, double* out);

/// The jets of a * b. Each channel holds `length` numbers.
void product(const std::vector<Summand>& leibniz, int length, const double* a, const double* b, double* out);

/// Does nothing but fused multiply-adds, as fast as a core can, and returns their floating-point operations.
double spin(int rounds);

/// The transpose of `compose`, which gave `result`: turns slopes by that into slopes by `in`.
void pull_back(const Step& step, const std::vector<Adjoint>& adjoints, Pattern pattern, int order, int length,
               const double* in, const double* result, const double* slopes, double* out);

/// out[p * length + i] = in[i * stride + p], for `rows` values of i. `length` is a multiple of `lanes()`.
void transpose(const double* in, int rows, int stride, int length, double* out);

/// sums[i][j] += left[c][i][p] * right[c][p][j], summed over the channels c and the points p. `columns` is a
/// multiple of `lanes()`.
void add_outer(const double* left, const double* right, int rows, int columns, int channels, int stride,
               double* sums);

} // namespace pinncheck::network::kernel
