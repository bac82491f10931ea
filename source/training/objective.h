#pragma once

#include "loss/loss.h"
#include "network/reverse.h"

/// A loss on fixed points, as a least-squares problem in the parameters of a network.
namespace pinncheck::training {

/// The loss is |r|^2, where the vector r holds each residual at each point, times the root of its term's
/// weight over its number of points. Parameters are in the order of `network::parameters_of`.
///
/// Each call runs on all threads, and its result does not depend on their number. Make one call at a time.
class Objective {
public:
  /// The ansatz must have a network. Terms that do not contribute are left out. No argument is referred to
  /// afterwards.
  Objective(const std::vector<loss::LossTerm>& terms, const loss::ByTerm<loss::PointGroups>& points,
            const problem::Ansatz& ansatz);

  /// The length of r.
  [[nodiscard]] int n_residuals() const { return n_residuals_; }

  std::vector<double> residuals(const std::vector<double>& parameters);

  /// Also sets `jacobian[i][k]` to the derivative of r_i by parameter k. It reuses a table of the right size.
  std::vector<double> residuals(const std::vector<double>& parameters, Table& jacobian);

  /// Returns the loss, and sets `gradient` to its derivatives by the parameters.
  double value_and_gradient(const std::vector<double>& parameters, std::vector<double>& gradient);

private:
  /// A row depends on this channel of an output of the network.
  struct Dependence {
    int row = 0;
    /// A row of the table that the network gives: output * (number of channels) + channel.
    int output_channel = 0;
  };

  /// One row set of a term, split into what changes with the parameters and what does not.
  struct CompiledRows {
    int n_rows = 0;
    network::ReverseMode reverse_mode;
    /// The channels of the network's inputs.
    Tape inputs = {};
    /// The largest subexpressions that hold no output of the network, such as loads and coefficients.
    Tape fixed_terms = {};
    /// From the outputs and the fixed terms: the rows, then one derivative for each of `dependences`.
    Tape rows_and_derivatives = {};
    std::vector<Dependence> dependences = {};
  };

  /// The values of `CompiledRows::inputs` and `fixed_terms` at some points, which are computed once.
  struct FixedValues {
    Table inputs;
    Table fixed_terms;
    /// The factor with which the rows at these points enter r. It is negative at periodic copies.
    double scale = 1;
  };

  /// One `loss::PointGroup`, which is one task for a thread.
  struct Group {
    /// An index into `row_sets_`.
    int row_set = 0;
    int n_points = 0;
    int first_residual = 0;
    Table targets = {};
    /// For the points, and then for their periodic copies if there are any.
    std::vector<FixedValues> point_sets = {};

    [[nodiscard]] int residual_index(int row, int point) const {
      return first_residual + row * n_points + point;
    }
  };

  /// Called for each batch of points and each point set, once the batch's entries of r are complete. `pass`
  /// has just run forward on the batch, and `values` are `rows_and_derivatives` there, times the scale.
  using BatchVisitor = std::function<void(network::ReversePass& pass, const Table& values, int first_point)>;

  static CompiledRows compile(const Exprs& rows, const problem::Ansatz& ansatz);
  void add_group(const loss::PointGroup& points, int row_set, double scale);
  void set_parameters(const std::vector<double>& parameters);
  /// A table of zeros, laid out as the network's outputs at a batch of points.
  [[nodiscard]] Table zero_adjoints(const CompiledRows& rows, int n_points) const;
  /// Adds the group's entries to r. Returns the pass of each point set, with what `visit` has gathered in it.
  std::vector<network::ReversePass> evaluate(const Group& group, std::vector<double>& residuals,
                                             const BatchVisitor& visit = {}) const;

  network::Graph graph_;
  std::vector<CompiledRows> row_sets_;
  std::vector<Group> groups_;
  int n_residuals_ = 0;
};

} // namespace pinncheck::training
