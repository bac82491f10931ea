// Follows ever better networks with one reference, as a training loop would. The reference is refined only
// when a network needs it.

#include <pinncheck/pinncheck.h>

#include <cmath>
#include <cstdio>

namespace {

/// Its solution is sin(pi x) sin(pi y).
constexpr auto poisson = R"toml(
equations = { u = "-laplacian(u) = 2*pi^2*sin(pi*x)*sin(pi*y)" }
geometry = { square = "rectangle([0, 0], [1, 1])" }
boundary = [{ on = "all", conditions = ["u = 0"] }]
)toml";

/// The solution times `factor`, as a perceptron with two sines: 2 sin a sin b = cos(a - b) - cos(a + b).
pinncheck::Network scaled_solution(double factor) {
  const double pi = std::acos(-1.0);
  const pinncheck::DenseLayer hidden{2, 2, {pi, -pi, pi, pi}, {pi / 2, pi / 2}};
  const pinncheck::DenseLayer output{2, 1, {factor / 2, -factor / 2}};
  return pinncheck::Network::from_layers({hidden, output}, "sin");
}

void follow_networks() {
  const pinncheck::Session session;
  pinncheck::ReferenceOptions options;
  options.norms = {pinncheck::Norm::l2, pinncheck::Norm::h1_semi};
  pinncheck::Reference reference(pinncheck::Problem::parse(poisson), options);

  std::puts("reference's DoFs  L2 error  uncertainty");
  for (int digits = 1; digits <= 8; ++digits) {
    const pinncheck::Network network = scaled_solution(1 + std::pow(10, -digits));
    reference.refine_for({network});
    const pinncheck::Verification verification = reference.verify(network);
    // A figure that cannot be given has a reason in its place.
    const pinncheck::Expected<pinncheck::NormError>& error =
        verification.errors[0].norms.at(pinncheck::Norm::l2);
    if (error)
      std::printf("%16lld  %.2e  %.1e\n", reference.summary().value().n_dofs, error->value,
                  error->uncertainty);
    else
      std::printf("no figure: %s\n", error.reason().c_str());
    for (const std::string& warning : verification.warnings)
      std::fprintf(stderr, "note: %s\n", warning.c_str());
  }
}

} // namespace

int main() {
  try {
    follow_networks();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
