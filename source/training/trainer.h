#pragma once

#include "loss/loss.h"

/// Trains a multilayer perceptron on a problem's loss, in two stages: Adam, then a second-order method.
/// docs/training.md describes it for users.
namespace pinncheck::training {

/// The method of the second stage.
using Optimizer = TrainingRecipe::Optimizer;

/// The network to make, and how to train it. The weights and the numbers of points are the problem's.
struct Recipe {
  /// Of the hidden layers.
  std::vector<int> widths;
  /// One of `smooth_activations`.
  std::string activation = "tanh";
  /// Of the points inside the domain. Those on the boundary are always stratified over its faces.
  loss::Design design = loss::Design::sobol;
  int sobolev_order = 0;
  /// Decides the initial weights and the points, and so the whole result.
  unsigned long long seed = 0;
  /// The first stage, and its learning rate.
  int adam_steps = 0;
  double rate = 1e-3;
  /// The second stage. Its number of steps defaults to one that suits the method.
  Optimizer optimizer = Optimizer::automatic;
  std::optional<int> steps = {};
};

struct Trained {
  /// With the weights of the lowest loss that was seen.
  problem::Ansatz ansatz;
  /// The points that it was trained on. They refer to the problem's mesh.
  loss::ByTerm<loss::PointGroups> points = {};
  /// The loss at the start, and after each step of both stages.
  std::vector<double> history = {};
  /// The method that was chosen for the second stage; never `automatic`.
  Optimizer optimizer = Optimizer::automatic;
};

/// The activations that can be trained.
const std::vector<std::string>& smooth_activations();

/// A perceptron that fits the problem's [network], with Glorot's uniform random weights and zero biases. Its
/// first step scales the inputs to about [-1, 1]. Throws an InputError if no such network fits.
problem::Ansatz untrained(const forms::Formulation& formulation, const Recipe& recipe);

/// Trains on this rank's threads; it is not collective. `should_continue` gets a line of progress after each
/// step, and can end the training early. Throws an InputError if all weights of the loss are zero, if the
/// loss is not finite at the start, or if Gauss-Newton is asked for and would need too much memory. Throws
/// UnknownDerivative if the Sobolev order needs one.
Trained train_network(const forms::Formulation& formulation, const Recipe& recipe,
                      const std::function<bool(const std::string& progress)>& should_continue = {});

} // namespace pinncheck::training
