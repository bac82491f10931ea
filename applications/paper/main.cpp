#include "front.h"
#include "paper/paper.h"

using namespace pinncheck;

int main(int argc, char** argv) {
  return run_program(
      argc, argv, "pinncheck-paper", "Reruns the experiments of the paper on the stability of PINNs.",
      [](CLI::App& app, Call& call) {
        const auto options = std::make_shared<PaperOptions>();
        add_shared_options(app, call);
        app.add_option("--out", options->out, "Write the report and its figures to this folder")
            ->type_name("DIR");
        app.add_option("--seeds", options->seeds, "Repeat each experiment this often (default: 4)")
            ->transform(whole_number())
            ->check(CLI::Range(1, 100))
            ->option_text("N");
        app.add_option("--steps", options->steps, "Of Adam (default: 10000)")
            ->transform(whole_number())
            ->check(CLI::Range(10, 1000000))
            ->option_text("N");
        call.run = [=] { return reproduce_paper(*options); };
      });
}
