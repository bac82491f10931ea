#include "front.h"
#include "paper/paper.h"

using namespace pinncheck;

namespace {

void add_options(CLI::App& app, Call& call) {
  // The ranges only catch slips of the keyboard: at their upper ends a run takes many minutes or more.
  const CLI::Range seeds_range(1, 100);
  const CLI::Range steps_range(10, 1000000);

  const auto options = std::make_shared<PaperOptions>();
  add_shared_options(app, call);
  app.add_option("--out", options->out, "Write the report and its figures to this folder")->type_name("DIR");
  app.add_option("--seeds", options->n_seeds, "Repeat each experiment this often (default: 4)")
      ->transform(whole_number())
      ->check(seeds_range)
      ->option_text("N");
  app.add_option("--steps", options->adam_steps, "Of Adam (default: 10000)")
      ->transform(whole_number())
      ->check(steps_range)
      ->option_text("N");
  call.run = [=] { return reproduce_paper(*options); };
}

} // namespace

int main(int argc, char** argv) {
  return run_program(argc, argv, "pinncheck-paper",
                     "Reruns the experiments of the paper on the stability of PINNs.", add_options);
}
