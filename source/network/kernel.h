// The inner loops of the evaluator and of reverse mode. With the Highway library they are compiled once for
// each SIMD instruction set, and the best that the processor has is chosen at run time.
//
// They work on a batch: up to `max_batch_points()` points, padded to a `stride` that is a multiple of
// `lanes()`. The result of a step is a block [channel][element][stride], aligned for SIMD loads, so that a
// SIMD vector holds one quantity at neighbouring points. `length` is the size of one channel: elements times
// stride. No output may overlap an input.

#pragma once

#include "network/derivative_set.h"
#include "network/graph.h"

namespace pinncheck::network::kernel {

/// `multiply` works on a tile of a few matrix rows at a time, and keeps a sum in a register for each of them
/// and each vector of points. Six rows are as many as fit: see `tile_vectors` in kernel.cpp.
constexpr int tile_rows = 6;
/// Tiles of one row fewer lie within so many last rows of a matrix.
constexpr int last_rows = tile_rows * (tile_rows - 1);

/// The height of the next tile, with `rows` left. A low tile has too few independent sums to keep the FMA
/// units busy, so the last rows go in up to five tiles of 5 where that leaves no remainder, as it does for
/// any matrix of 20 rows or more. The heights never rise from one tile to the next.
constexpr int tile_height(int rows) {
  // One expression: with early returns, GCC lays out the loops of `multiply` differently.
  return rows < tile_rows                                    ? rows
         : (rows % (tile_rows - 1) == 0 && rows < last_rows) ? tile_rows - 1
                                                             : tile_rows;
}

/// The height of the next band, with `rows` left: a part of a packed matrix that `multiply` can take on its
/// own.
constexpr int band_height(int rows) {
  // Empirical: a higher band of a wide matrix drops out of the cache between channels, and lower ones read
  // the input more often.
  constexpr int band_rows = 6 * tile_rows;
  // The last rows stay in one band, so that `pack` and `multiply` agree on their tiles.
  return rows < band_rows + last_rows ? rows : band_rows;
}

/// The number of doubles in a SIMD vector.
int lanes();
int max_batch_points();

/// A matrix, given row by row, in the order in which `multiply` reads it: tile by tile, and column by column
/// within a tile.
std::vector<double> pack(const std::vector<double>& weights, int rows);

/// out = matrix * in + bias for one channel, with `in` as [columns][stride] and `out` as [rows][stride].
/// `bias` may be null.
void multiply(const double* packed, const double* bias, int rows, int columns, int stride, const double* in,
              double* out);

/// All channels of f(in), for the function f of an apply step. `chain_rule`, `pattern` and `order` are the
/// `chain_summands`, the `pattern_of` and the `order` of one DerivativeSet.
void compose(const Step& step, const std::vector<Summand>& chain_rule, DerivativePattern pattern, int order,
             int length, const double* in, double* out);

/// All channels of a * b, given the `product_summands`. Given the `product_adjoint_summands`, and the
/// adjoints of a product as `a`, it gives the adjoints of the factor that is not `b`.
void product(const std::vector<Summand>& product_rule, int length, const double* a, const double* b,
             double* out);

/// Reverse mode of the `compose` that turned `in` into `result`: from the `adjoints` of `result`, those of
/// `in`.
void compose_adjoint(const Step& step, const std::vector<AdjointSummand>& chain_rule,
                     DerivativePattern pattern, int order, int length, const double* in, const double* result,
                     const double* adjoints, double* out);

/// out[p * out_stride + i] = in[i * stride + p], for i < rows and p < stride. `out_stride` is a multiple of
/// `lanes()`.
void transpose(const double* in, int rows, int stride, int out_stride, double* out);

/// sums[i][j] += left[c][i][p] * right[c][p][j], summed over c < n_channels and p < stride, for i < rows and
/// j < columns. `columns` is a multiple of `lanes()`.
void add_outer_products(const double* left, const double* right, int rows, int columns, int n_channels,
                        int stride, double* sums);

/// Does nothing but fused multiply-adds (FMA), as fast as a core can, and returns the number of
/// floating-point operations that it did. Time it to find the core's peak.
double spin(int repetitions);

} // namespace pinncheck::network::kernel
