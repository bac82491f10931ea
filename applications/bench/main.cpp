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
  const CLI::Option* elasticity =
      app.add_flag("--elasticity")->description("Solve elasticity there, not Poisson's equation");
  call.run = [=] {
    if (solve->count() == 0)
      return benchmark_networks();
    return benchmark_solver(*n_dofs, elasticity->count() > 0 ? BenchmarkEquation::elasticity
                                                             : BenchmarkEquation::poisson);
  };
}

} // namespace

int main(int argc, char** argv) {
  return run_program(argc, argv, "pinncheck-bench", "Times the evaluator and the trainer.", add_options);
}
