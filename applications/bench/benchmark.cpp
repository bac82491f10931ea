#include "bench/benchmark.h"

#include "commands/command.h"
#include "io/problems/problem_reader.h"
#include "network/builder.h"
#include "network/kernel.h"
#include "support/containers.h"
#include "training/objective.h"
#include "training/trainer.h"
#include <chrono>
#include <ctime>
#include <fmt/format.h>
#include <tbb/task_arena.h>

namespace pinncheck {
namespace {

using Clock = double (*)();

double processor_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Calls a second: the best of five runs of 0.3 seconds.
double rate_of(const std::function<void()>& work, int threads = 1, Clock now = processor_seconds) {
  return tbb::task_arena(threads).execute([&] {
    work();
    double best = 0;
    for (int run = 0; run < 5; ++run) {
      const double start = now();
      int calls = 0;
      for (; now() < start + 0.3; ++calls)
        work();
      best = std::max(best, calls / (now() - start));
    }
    return best;
  });
}

/// The value, gradient and Hessian of a perceptron with two inputs and one output, at `size` points.
std::function<void()> jets_of(std::vector<int> widths, const std::string& activation, int size) {
  loss::Random random = loss::random_stream(0, 0);
  std::normal_distribution<double> normal;
  network::GraphBuilder builder(2);
  network::Operands x = builder.input();
  widths.push_back(1);
  for (const int width : widths) {
    std::vector<double> weights(x.size() * width);
    for (double& weight : weights)
      weight = normal(random) / std::sqrt(count(x));
    x = builder.affine(builder.dense(x, weights), 1, normal(random) / 10);
    x = width > 1 ? builder.activate(activation, x) : x;
  }
  Table points(2, size);
  std::generate(points[0], points[2], [&] { return loss::uniform_number(random); });
  return [=, graph = std::make_shared<const network::Graph>(builder.finish(x))] {
    network::evaluate_at(graph, network::DerivativeSet::holding(partials_up_to(2, 2)), points);
  };
}

/// The gradient of the mean square of laplacian(u) + 1 on `size` points.
std::function<void()> training_of(const std::vector<int>& widths, int size) {
  const forms::Formulation formulation = forms::load_formulation(
      io::parse_problem_file(fmt::format(R"toml(equations = {{ u = "-laplacian(u) = 1" }}
geometry = {{ square = "rectangle([0, 0], [1, 1])" }}
boundary = [{{ on = "all", conditions = ["u = 0"] }}]
loss = {{ residual = {{ points = {} }}, boundary = {{ weight = 0 }} }})toml",
                                         size),
                             "benchmark"));
  const problem::Ansatz ansatz = training::untrained(formulation, {widths});
  const loss::Loss loss(formulation);
  loss::Random random = loss::random_stream(0, 1);
  return [objective = std::make_shared<training::Objective>(loss.terms,
                                                            loss.draw(loss::Design::random, random), ansatz),
          parameters = network::parameters_of(*ansatz.graph)] {
    std::vector<double> slopes;
    objective->gradient(parameters, slopes);
  };
}

/// Of the dense layers alone, for the six derivatives at one point.
double flops_of(const std::vector<int>& widths) {
  double weights = 2 * widths.front() + widths.back();
  for (int k = 1; k < count(widths); ++k)
    weights += widths[k - 1] * widths[k];
  return 12 * weights;
}

} // namespace

Outcome benchmark() {
  return commands::run_command({}, [&](commands::CommandOutput& output) {
    constexpr int points = 2048;
    const std::vector<int> usual(4, 50);
    const std::vector<int> larger(4, 160);
    output.sections = {
        {"Speed in double precision, on one core unless said (measured)", {{"key", "value", "meaning"}}}};
    const auto add = [&](const std::string& key, double value, const std::string& meaning) {
      output.json[key] = value;
      output.sections[0].rows.push_back({key, fmt::format("{:.4g}", value), meaning});
      return value;
    };
    const auto gain = [](const std::function<void()>& work) {
      return rate_of(work, 2, wall_seconds) / rate_of(work, 1, wall_seconds);
    };
    const double peak = add(
        "peak_gflops", 1e-9 * network::kernel::spin(100000) * rate_of([] { network::kernel::spin(100000); }),
        "fused multiply-adds alone");
    const double jets = add("jets", points * rate_of(jets_of(usual, "tanh", points)),
                            "points a second: value, gradient and Hessian of 4x50 tanh");
    add("jets_share_of_peak", 1e-9 * jets * flops_of(usual) / peak, "counting the dense layers alone");
    add("training", rate_of(training_of(usual, 1024)), "loss gradients a second: 4x50 tanh, 1024 points");
    add("jets_wide", 256 * rate_of(jets_of(std::vector<int>(6, 512), "silu", 256)), "as jets, of 6x512 SiLU");
    add("jets_small", points * rate_of(jets_of({32, 32}, "tanh", points)), "as jets, of 2x32 tanh");
    add("jets_two_threads", gain(jets_of(usual, "tanh", 10 * points)), "times one thread, in wall time");
    add("training_two_threads", gain(training_of(usual, 1024)), "likewise");
    add("jets_tenfold_points", 10 * points * rate_of(jets_of(usual, "tanh", 10 * points)),
        "as jets, on ten times the points");
    add("jets_tenfold_network", points * rate_of(jets_of(larger, "tanh", points)),
        "as jets, of 4x160: ten times the weights");
    add("training_tenfold_points", rate_of(training_of(usual, 10240)),
        "as training, on ten times the points");
    add("training_tenfold_network", rate_of(training_of(larger, 1024)), "as training, of 4x160");
  });
}

} // namespace pinncheck
