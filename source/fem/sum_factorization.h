#pragma once

// Applies matrices along the axes of a cube of N^3 numbers, whose first axis runs fastest. N is a template
// parameter so that the compiler unrolls and vectorises the loops.

#include <array>
#include <vector>

namespace pinncheck::fem {

/// A square matrix, row by row, with its transpose. It does not own them.
struct AxisMatrixView {
  const double* entries = nullptr;
  const double* transposed_entries = nullptr;

  [[nodiscard]] AxisMatrixView transposed() const { return {transposed_entries, entries}; }
};

/// A square matrix that is stored with its transpose, since the kernels read each along its rows.
class AxisMatrix {
public:
  /// Zeros.
  explicit AxisMatrix(int size) : size_(size), entries_(size * size), transposed_entries_(size * size) {}

  [[nodiscard]] double operator()(int row, int column) const { return entries_[row * size_ + column]; }
  void set(int row, int column, double value) {
    entries_[row * size_ + column] = value;
    transposed_entries_[column * size_ + row] = value;
  }
  [[nodiscard]] AxisMatrixView view() const { return {entries_.data(), transposed_entries_.data()}; }

private:
  int size_;
  std::vector<double> entries_;
  std::vector<double> transposed_entries_;
};

/// out += `matrix` applied to `in` along one axis. The two must not overlap.
template <int N, int Axis>
void add_along_axis(AxisMatrixView matrix, const double* __restrict in, double* __restrict out) {
  // The cube is cut into slices of N rows, and the innermost loop runs along a row, contiguously. Along axis
  // 0 that makes the product slice * transpose(matrix), and along the others matrix * slice.
  constexpr int row_length = Axis == 2 ? N * N : N;
  constexpr int slice_size = N * row_length;
  for (int slice = 0; slice < N * N * N; slice += slice_size) {
    const double* left = Axis == 0 ? in + slice : matrix.entries;
    const double* right = Axis == 0 ? matrix.transposed_entries : in + slice;
    for (int i = 0; i < N; ++i)
      for (int j = 0; j < row_length; ++j) {
        double sum = out[slice + i * row_length + j];
#pragma GCC unroll 8
        for (int k = 0; k < N; ++k)
          sum += left[i * N + k] * right[k * row_length + j];
        out[slice + i * row_length + j] = sum;
      }
  }
}

/// A matrix for each axis.
using TensorProduct = std::array<AxisMatrixView, 3>;

inline TensorProduct on_all_axes(AxisMatrixView matrix) {
  return {matrix, matrix, matrix};
}

/// out += `matrices` applied to `in`, in 3 N^4 multiplications in place of N^6.
template <int N>
void add_tensor_product(const TensorProduct& matrices, const double* in, double* out) {
  std::array<double, std::size_t{N} * N * N> after_first{};
  std::array<double, std::size_t{N} * N * N> after_second{};
  add_along_axis<N, 0>(matrices[0], in, after_first.data());
  add_along_axis<N, 1>(matrices[1], after_first.data(), after_second.data());
  add_along_axis<N, 2>(matrices[2], after_second.data(), out);
}

} // namespace pinncheck::fem
