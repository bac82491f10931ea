#pragma once

#include <pinncheck/monitor.h>
#include <pinncheck/network.h>
#include <pinncheck/problem.h>

namespace pinncheck {

/// The weights of the loss and its numbers of points are those of the problem's [loss]. The activation is the
/// problem's, or tanh.
struct TrainingRecipe {
  enum class Design {
    random,
    /// A Latin hypercube: along each axis, one point in each of as many equal strata.
    latin,
    /// Sobol's sequence, with a random shift so that each draw differs.
    sobol
  };
  /// `automatic` takes Gauss-Newton while its steps are cheap, and else L-BFGS.
  enum class Optimizer { automatic, gauss_newton, lbfgs };

  /// Of the hidden layers.
  std::vector<int> widths = {20, 20, 20};
  unsigned long long seed = 0;
  /// Of the points inside the domain.
  Design design = Design::sobol;
  int sobolev_order = 0;
  /// The first stage.
  int adam_steps = 1000;
  double learning_rate = 1e-3;
  /// The second stage. Its number of steps defaults to one that suits the method.
  Optimizer optimizer = Optimizer::automatic;
  std::optional<int> steps = {};
  Monitor monitor = {};
};

/// What `pinncheck train` gives. All figures are measured.
struct TrainingRun {
  struct LossTerm {
    /// Its key in [loss].
    std::string name;
    double weight = 1;
    int n_points = 0;
    /// Without the weight: on the points that were trained on, and on fresh random ones.
    double mean_square = 0;
    double fresh_mean_square = 0;
    /// False for the data, whose points are always the same.
    bool is_sampled = true;
  };
  /// With the weights of the lowest loss that was seen; and the same as the bytes of an ONNX file.
  Network network;
  std::string onnx = {};
  long long n_parameters = 0;
  std::vector<LossTerm> terms = {};
  double loss = 0;
  double fresh_loss = 0;
  /// The loss at the start, and after each step.
  std::vector<double> history = {};
  /// The one that was chosen; never `automatic`.
  TrainingRecipe::Optimizer optimizer = TrainingRecipe::Optimizer::automatic;
  unsigned long long seed = 0;
  bool is_interrupted = false;
  std::vector<std::string> warnings = {};
};

/// Collective: every rank trains the same network. If the monitor stops it, it returns the best one so far.
TrainingRun train_network(const Problem& problem, const TrainingRecipe& options = {});

/// With the keys of `pinncheck train --json`.
std::string to_json(const TrainingRun& run);

} // namespace pinncheck
