#pragma once

#include "loss/loss.h"

namespace pinncheck::training {

enum class Optimizer { automatic, gauss_newton, lbfgs };

struct Recipe {
  /// Of the hidden layers.
  std::vector<int> widths;
  std::string activation = "tanh";
  loss::Design design = loss::Design::sobol;
  int sobolev_order = 0;
  unsigned long long seed = 0;
  int adam_steps = 0;
  double rate = 1e-3;
  /// The second stage. Its steps default to a number that suits it.
  Optimizer optimizer = Optimizer::automatic;
  std::optional<int> steps = {};
};

struct Trained {
  /// With the weights of the least loss that was seen.
  problem::Ansatz ansatz;
  std::array<loss::PointGroups, 3> points = {};
  /// The loss at the start, and after each step.
  std::vector<double> history = {};
  Optimizer optimizer = Optimizer::automatic;
};

/// The activations that can be trained.
const std::vector<std::string>& smooth_activations();

/// A perceptron that fits the problem's [network], with Glorot's random weights. Its first step scales the
/// inputs to [-1, 1].
problem::Ansatz untrained(const forms::Formulation& formulation, const Recipe& recipe);

/// Trains on this rank, until the steps are done or `goes_on`, which is told a line of progress, says no.
Trained train_network(const forms::Formulation& formulation, const Recipe& recipe,
                      const std::function<bool(const std::string&)>& goes_on = {});

} // namespace pinncheck::training
