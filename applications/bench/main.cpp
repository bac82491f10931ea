#include "bench/benchmark.h"
#include "front.h"

using namespace pinncheck;

namespace {

void add_options(CLI::App& app, Call& call) {
  // From about the smallest mesh that the benchmark makes, to beyond any memory that it is meant for.
  constexpr long long min_dofs = 1000;
  constexpr long long max_dofs = 1'000'000'000;

  add_shared_options(app, call);
  const auto n_dofs = std::make_shared<long long>();
  const CLI::Option* solve =
      app.add_option("--solve", *n_dofs, "Instead, solve on a cube with about so many unknowns")
          ->transform(whole_number())
          ->check(CLI::Range(min_dofs, max_dofs))
          ->option_text("N");
  const auto equation = std::make_shared<BenchmarkEquation>(BenchmarkEquation::poisson);
  const auto add_equation = [&](const std::string& flag, BenchmarkEquation chosen, const std::string& what) {
    app.add_flag_callback(
        flag, [=] { *equation = chosen; }, "Solve " + what + " there, not Poisson's equation");
  };
  add_equation("--advection", BenchmarkEquation::advection, "advection and diffusion");
  add_equation("--elasticity", BenchmarkEquation::elasticity, "elasticity");
  add_equation("--stokes", BenchmarkEquation::stokes, "Stokes flow");
  add_equation("--curl", BenchmarkEquation::curl, "a curl-curl problem");
  call.run = [=] {
    return solve->count() == 0 ? benchmark_networks() : benchmark_solver(*n_dofs, *equation);
  };
}

} // namespace

int main(int argc, char** argv) {
  return run_program(argc, argv, "pinncheck-bench", "Times the evaluator and the trainer.", add_options);
}
