#include "bench/benchmark.h"
#include "front.h"

using namespace pinncheck;

int main(int argc, char** argv) {
  return run_program(
      argc, argv, "pinncheck-bench", "Times the evaluator and the trainer.", [](CLI::App& app, Call& call) {
        add_shared_options(app, call);
        const auto unknowns = std::make_shared<long long>(0);
        app.add_option("--solve", *unknowns, "Instead, solve on a cube with about so many unknowns")
            ->transform(whole_number())
            ->check(CLI::Range(1000LL, 1'000'000'000LL))
            ->option_text("N");
        const CLI::Option* elastic =
            app.add_flag("--elasticity")->description("Solve elasticity there, not Poisson's equation");
        call.run = [=] {
          return *unknowns > 0 ? benchmark_solver(*unknowns, elastic->count() > 0) : benchmark();
        };
      });
}
