// The chain rule for the usual sets of channels, in one pass over a chunk. It follows kernel_functions-inl.h,
// and is included once for each instruction set likewise.
#if defined(PINNCHECK_KERNEL_PATTERNS) == defined(HWY_TARGET_TOGGLE)
#ifdef PINNCHECK_KERNEL_PATTERNS
#undef PINNCHECK_KERNEL_PATTERNS
#else
#define PINNCHECK_KERNEL_PATTERNS
#endif

HWY_BEFORE_NAMESPACE();
namespace pinncheck::network::kernel::HWY_NAMESPACE {

template <int Variables, Pattern::Second Second>
void compose_pattern(const Derivatives& d, int n, long length, const double* HWY_RESTRICT in,
                     double* HWY_RESTRICT out) {
  for (int i = 0; i < n; i += width, in += width, out += width) {
    const Vector slope = d.get(1, i);
    hn::Store(d.get(0, i), tag, out);
    long second = (1 + Variables) * length;
    Vector squares = all(0);
#pragma GCC unroll 3
    for (int a = 1; a <= Variables; ++a) {
      const Vector first = hn::Load(tag, in + a * length);
      hn::Store(slope * first, tag, out + a * length);
      squares = hn::MulAdd(first, first, squares);
#pragma GCC unroll 3
      for (int b = a; b <= Variables && Second == Pattern::Second::all; ++b, second += length)
        hn::Store(hn::MulAdd(d.get(2, i) * first, hn::Load(tag, in + b * length),
                             slope * hn::Load(tag, in + second)),
                  tag, out + second);
    }
    if constexpr (Second == Pattern::Second::sum)
      hn::Store(hn::MulAdd(d.get(2, i), squares, slope * hn::Load(tag, in + second)), tag, out + second);
  }
}

inline void compose_usual(Pattern pattern, const Derivatives& d, int n, int length, const double* in,
                          double* out) {
  using Second = Pattern::Second;
  constexpr std::array kernels{
      compose_pattern<1, Second::none>, compose_pattern<2, Second::none>, compose_pattern<3, Second::none>,
      compose_pattern<1, Second::sum>,  compose_pattern<2, Second::sum>,  compose_pattern<3, Second::sum>,
      compose_pattern<1, Second::all>,  compose_pattern<2, Second::all>,  compose_pattern<3, Second::all>};
  kernels[3 * static_cast<int>(pattern.second) + pattern.variables - 1](d, n, length, in, out);
}

/// The transpose, for a pattern with the sum of second derivatives.
template <int Variables>
void pull_back_pattern(const Derivatives& d, int n, long length, const double* HWY_RESTRICT in,
                       const double* HWY_RESTRICT slopes, double* HWY_RESTRICT out) {
  const long last = (1 + Variables) * length;
  for (int i = 0; i < n; i += width, in += width, slopes += width, out += width) {
    const Vector by_sum = hn::Load(tag, slopes + last);
    const Vector bend = by_sum * d.get(2, i);
    Vector mixed = by_sum * hn::Load(tag, in + last);
    Vector squares = all(0);
#pragma GCC unroll 3
    for (int a = 1; a <= Variables; ++a) {
      const Vector first = hn::Load(tag, in + a * length);
      const Vector by_first = hn::Load(tag, slopes + a * length);
      hn::Store(hn::MulAdd(bend + bend, first, by_first * d.get(1, i)), tag, out + a * length);
      mixed = hn::MulAdd(by_first, first, mixed);
      squares = hn::MulAdd(first, first, squares);
    }
    hn::Store(by_sum * d.get(1, i), tag, out + last);
    hn::Store(hn::MulAdd(by_sum * squares, d.get(3, i),
                         hn::MulAdd(mixed, d.get(2, i), hn::Load(tag, slopes) * d.get(1, i))),
              tag, out);
  }
}

inline void pull_back_usual(Pattern pattern, const Derivatives& d, int n, int length, const double* in,
                            const double* slopes, double* out) {
  constexpr std::array kernels{pull_back_pattern<1>, pull_back_pattern<2>, pull_back_pattern<3>};
  kernels[pattern.variables - 1](d, n, length, in, slopes, out);
}

} // namespace pinncheck::network::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
