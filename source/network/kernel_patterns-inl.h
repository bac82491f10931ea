// The chain rule for y = f(z), written out for the usual sets of channels (DerivativePattern). It takes one
// pass over a chunk, where a list of summands takes one pass each. Part of kernel.cpp, which includes it
// after kernel_functions-inl.h, and likewise once for each instruction set.
//
// `in` points to a chunk of `n` values of z, whose further channels follow at distances of `length`.
// `derivatives` holds f and its derivatives at those values. Below, a and b are variables, and z_a is the
// derivative by a.
#if defined(PINNCHECK_KERNEL_PATTERNS) == defined(HWY_TARGET_TOGGLE)
#ifdef PINNCHECK_KERNEL_PATTERNS
#undef PINNCHECK_KERNEL_PATTERNS
#else
#define PINNCHECK_KERNEL_PATTERNS
#endif

HWY_BEFORE_NAMESPACE();
namespace pinncheck::network::kernel::HWY_NAMESPACE {

/// What `derivatives` holds for `compose_pattern`: f, f' and f'', or what `start_tanh` has left.
enum class Contents { derivatives, started_tanh };

/// y = f,   y_a = f' z_a,   y_ab = f'' z_a z_b + f' z_ab,   laplacian(y) = f'' |grad z|^2 + f' laplacian(z).
template <Contents Given, int Variables, DerivativePattern::Second Second>
void compose_pattern(const DerivativeRows& derivatives, int n, long length, const double* HWY_RESTRICT in,
                     double* HWY_RESTRICT out) {
  for (int i = 0; i < n; i += n_lanes, in += n_lanes, out += n_lanes) {
    constexpr bool is_tanh = Given == Contents::started_tanh;
    const Vector f = is_tanh ? finish_tanh(derivatives, i, hn::Load(tag, in)) : derivatives.get(0, i);
    const Vector f1 = is_tanh ? hn::NegMulAdd(f, f, splat(1)) : derivatives.get(1, i);
    const Vector f2 = is_tanh ? splat(-2) * f * f1 : derivatives.get(2, i);
    hn::Store(f, tag, out);
    long second_offset = (1 + Variables) * length;
    Vector gradient_squared = splat(0);
#pragma GCC unroll 3
    for (int a = 1; a <= Variables; ++a) {
      const Vector z_a = hn::Load(tag, in + a * length);
      hn::Store(f1 * z_a, tag, out + a * length);
      gradient_squared = hn::MulAdd(z_a, z_a, gradient_squared);
      if constexpr (Second == DerivativePattern::Second::all) {
#pragma GCC unroll 3
        for (int b = a; b <= Variables; ++b, second_offset += length)
          hn::Store(
              hn::MulAdd(f2 * z_a, hn::Load(tag, in + b * length), f1 * hn::Load(tag, in + second_offset)),
              tag, out + second_offset);
      }
    }
    if constexpr (Second == DerivativePattern::Second::laplacian)
      hn::Store(hn::MulAdd(f2, gradient_squared, f1 * hn::Load(tag, in + second_offset)), tag,
                out + second_offset);
  }
}

/// Runs the kernel of `pattern`, which must be a usual one.
template <Contents Given>
void compose_usual(DerivativePattern pattern, const DerivativeRows& derivatives, int n, int length,
                   const double* in, double* out) {
  using Second = DerivativePattern::Second;
  constexpr std::array kernels{
      compose_pattern<Given, 1, Second::none>,      compose_pattern<Given, 2, Second::none>,
      compose_pattern<Given, 3, Second::none>,      compose_pattern<Given, 1, Second::laplacian>,
      compose_pattern<Given, 2, Second::laplacian>, compose_pattern<Given, 3, Second::laplacian>,
      compose_pattern<Given, 1, Second::all>,       compose_pattern<Given, 2, Second::all>,
      compose_pattern<Given, 3, Second::all>};
  kernels[DerivativePattern::max_variables * static_cast<int>(pattern.second) + pattern.variables - 1](
      derivatives, n, length, in, out);
}

/// Reverse mode for a pattern with the Laplacian. Let A, A_a and A_L be the `adjoints` of y, y_a and
/// laplacian(y). Differentiating the formulas above gives the adjoints
///   of laplacian(z):   A_L f'
///   of z_a:            A_a f' + 2 A_L f'' z_a
///   of z:              A f' + (sum of A_a z_a + A_L laplacian(z)) f'' + A_L |grad z|^2 f'''.
template <int Variables>
void compose_adjoint_pattern(const DerivativeRows& derivatives, int n, long length,
                             const double* HWY_RESTRICT in, const double* HWY_RESTRICT adjoints,
                             double* HWY_RESTRICT out) {
  const long laplacian_offset = (1 + Variables) * length;
  for (int i = 0; i < n; i += n_lanes, in += n_lanes, adjoints += n_lanes, out += n_lanes) {
    const Vector laplacian_adjoint = hn::Load(tag, adjoints + laplacian_offset);
    const Vector f2_adjoint = laplacian_adjoint * derivatives.get(2, i);
    Vector adjoints_times_z = laplacian_adjoint * hn::Load(tag, in + laplacian_offset);
    Vector gradient_squared = splat(0);
#pragma GCC unroll 3
    for (int a = 1; a <= Variables; ++a) {
      const Vector z_a = hn::Load(tag, in + a * length);
      const Vector adjoint_a = hn::Load(tag, adjoints + a * length);
      hn::Store(hn::MulAdd(f2_adjoint + f2_adjoint, z_a, adjoint_a * derivatives.get(1, i)), tag,
                out + a * length);
      adjoints_times_z = hn::MulAdd(adjoint_a, z_a, adjoints_times_z);
      gradient_squared = hn::MulAdd(z_a, z_a, gradient_squared);
    }
    hn::Store(laplacian_adjoint * derivatives.get(1, i), tag, out + laplacian_offset);
    hn::Store(hn::MulAdd(laplacian_adjoint * gradient_squared, derivatives.get(3, i),
                         hn::MulAdd(adjoints_times_z, derivatives.get(2, i),
                                    hn::Load(tag, adjoints) * derivatives.get(1, i))),
              tag, out);
  }
}

inline void compose_adjoint_usual(DerivativePattern pattern, const DerivativeRows& derivatives, int n,
                                  int length, const double* in, const double* adjoints, double* out) {
  constexpr std::array kernels{compose_adjoint_pattern<1>, compose_adjoint_pattern<2>,
                               compose_adjoint_pattern<3>};
  kernels[pattern.variables - 1](derivatives, n, length, in, adjoints, out);
}

} // namespace pinncheck::network::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
