#include "front.h"
#include "studies/benchmark.h"

using namespace pinncheck;

int main(int argc, char** argv) {
  return run_program(argc, argv, "pinncheck-bench", "Times the evaluator and the trainer.",
                     [](CLI::App& app, Call& call) {
                       add_shared_options(app, call);
                       call.run = benchmark;
                     });
}
