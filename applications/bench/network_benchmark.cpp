#include "bench/benchmark.h"

#include "commands/command.h"
#include "io/problems/problem_reader.h"
#include "network/builder.h"
#include "network/kernel.h"
#include "support/containers.h"
#include "training/objective.h"
#include "training/trainer.h"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <ctime>

// The networks and the numbers of points must match those of benchmarks/autodiff.py.

namespace pinncheck {
namespace {

using Work = std::function<void()>;
/// Returns seconds.
using Clock = double (*)();

double processor_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double calls_per_second(const Work& work, int n_threads = 1, Clock now = processor_seconds) {
  // Other load only slows a run, so the best of several counts. Each is far longer than a tick of the clock.
  constexpr int n_runs = 5;
  constexpr double seconds_per_run = 0.3;
  return tbb::task_arena(n_threads).execute([&] {
    work(); // Warms the caches.
    double best_rate = 0;
    for (int run = 0; run < n_runs; ++run) {
      const double start = now();
      int n_calls = 0;
      while (now() < start + seconds_per_run) {
        work();
        ++n_calls;
      }
      best_rate = std::max(best_rate, n_calls / (now() - start));
    }
    return best_rate;
  });
}

double speedup_on_two_threads(const Work& work) {
  return calls_per_second(work, 2, wall_seconds) / calls_per_second(work, 1, wall_seconds);
}

/// Evaluates the value, gradient and Hessian of a perceptron with two inputs and one output.
Work jets_work(const std::vector<int>& hidden_widths, const std::string& activation, int n_points) {
  loss::Random random = loss::random_stream(0, loss::streams::initial_weights);
  std::normal_distribution<double> normal;
  network::GraphBuilder builder(2);
  // Weights and biases of these sizes keep the activations out of saturation, as in a real network.
  const auto dense_layer = [&](const network::Operands& previous, int width) {
    std::vector<double> weights(previous.size() * width);
    std::ranges::generate(weights, [&] { return normal(random) / std::sqrt(count(previous)); });
    return builder.affine(builder.dense(previous, weights), 1, normal(random) / 10);
  };
  network::Operands layer = builder.input();
  for (const int width : hidden_widths)
    layer = builder.activate(activation, dense_layer(layer, width));
  const auto graph = std::make_shared<const network::Graph>(builder.finish(dense_layer(layer, 1)));
  Table points(2, n_points);
  std::generate_n(points[0], 2 * n_points, [&] { return loss::uniform_number(random); });
  return [=] { network::evaluate_at(graph, network::DerivativeSet::holding(partials_up_to(2, 2)), points); };
}

/// Evaluates the gradient, by the parameters, of the mean square of laplacian(u) + 1.
Work training_work(const std::vector<int>& hidden_widths, int n_points) {
  const std::string text = fmt::format(R"toml(equations = {{ u = "-laplacian(u) = 1" }}
geometry = {{ square = "rectangle([0, 0], [1, 1])" }}
boundary = [{{ on = "all", conditions = ["u = 0"] }}]
loss = {{ residual = {{ points = {} }}, boundary = {{ weight = 0 }} }})toml",
                                       n_points);
  const forms::Formulation formulation = forms::load_formulation(io::parse_problem_file(text, "benchmark"));
  const problem::Ansatz ansatz = training::untrained(formulation, {.widths = hidden_widths});
  const loss::Loss loss(formulation);
  loss::Random random = loss::random_stream(0, loss::streams::training_points);
  const auto objective =
      std::make_shared<training::Objective>(loss.terms, loss.draw(loss::Design::random, random), ansatz);
  const std::vector<double> parameters = network::parameters_of(*ansatz.graph);
  return [=] {
    std::vector<double> gradient;
    objective->value_and_gradient(parameters, gradient);
  };
}

/// The floating-point operations of `jets_work` at one point, in the dense layers alone.
double flops_per_point(const std::vector<int>& hidden_widths) {
  // The value and five partials each take a multiplication and an addition.
  constexpr int flops_per_weight = 6 * 2;
  double n_weights = 2 * hidden_widths.front() + hidden_widths.back();
  for (int k = 1; k < count(hidden_widths); ++k)
    n_weights += hidden_widths[k - 1] * hidden_widths[k];
  return flops_per_weight * n_weights;
}

double peak_flops() {
  // Enough to hide the cost of a call and of reading the clock.
  constexpr int n_repetitions = 100000;
  return network::kernel::spin(n_repetitions) *
         calls_per_second([] { network::kernel::spin(n_repetitions); });
}

} // namespace

Outcome benchmark_networks() {
  return commands::run_command({}, [&](commands::CommandOutput& output) {
    constexpr int jets_points = 2048;
    constexpr int training_points = 1024;
    constexpr int wide_points = 256;
    const std::vector<int> usual(4, 50);
    const std::vector<int> tenfold(4, 160);
    const std::vector<int> medium(6, 256);
    const std::vector<int> wide(6, 512);
    const std::vector<int> small(2, 32);

    report::Section table{"Speed in double precision, on one core unless said (measured)",
                          {{"key", "value", "meaning"}}};
    const auto add = [&](const std::string& key, double value, const std::string& meaning) {
      output.json[key] = value;
      table.rows.push_back({key, fmt::format("{:.4g}", value), meaning});
    };
    const auto jets_rate = [](const std::vector<int>& widths, const std::string& activation, int n_points) {
      return n_points * calls_per_second(jets_work(widths, activation, n_points));
    };
    const double peak = peak_flops();
    const double usual_rate = jets_rate(usual, "tanh", jets_points);
    add("peak_gflops", peak / 1e9, "fused multiply-adds alone");
    add("jets", usual_rate, "points a second: value, gradient and Hessian of 4x50 tanh");
    add("jets_share_of_peak", usual_rate * flops_per_point(usual) / peak, "counting the dense layers alone");
    const double medium_rate = jets_rate(medium, "tanh", jets_points);
    add("jets_medium", medium_rate, "as jets, of 6x256 tanh");
    add("jets_medium_share_of_peak", medium_rate * flops_per_point(medium) / peak, "likewise");
    add("training", calls_per_second(training_work(usual, training_points)),
        "loss gradients a second: 4x50 tanh, 1024 points");
    add("jets_wide", jets_rate(wide, "silu", wide_points), "as jets, of 6x512 SiLU");
    add("jets_small", jets_rate(small, "tanh", jets_points), "as jets, of 2x32 tanh");
    add("jets_two_threads", speedup_on_two_threads(jets_work(usual, "tanh", 10 * jets_points)),
        "times one thread, in wall time");
    add("training_two_threads", speedup_on_two_threads(training_work(usual, training_points)), "likewise");
    add("jets_tenfold_points", jets_rate(usual, "tanh", 10 * jets_points),
        "as jets, on ten times the points");
    add("jets_tenfold_network", jets_rate(tenfold, "tanh", jets_points),
        "as jets, of 4x160: ten times the weights");
    add("training_tenfold_points", calls_per_second(training_work(usual, 10 * training_points)),
        "as training, on ten times the points");
    add("training_tenfold_network", calls_per_second(training_work(tenfold, training_points)),
        "as training, of 4x160");
    output.sections = {table};
  });
}

} // namespace pinncheck
