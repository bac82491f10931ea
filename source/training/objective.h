#pragma once

#include "loss/loss.h"
#include "network/reverse.h"

namespace pinncheck::training {

/// A loss on fixed points, as a function of a network's parameters. It runs on all threads, and its results
/// do not depend on their number.
class Objective {
public:
  Objective(const std::array<loss::LossTerm, 3>& terms, const std::array<loss::PointGroups, 3>& points,
            const problem::Ansatz& ansatz);

  /// The number of residuals.
  [[nodiscard]] int size() const { return size_; }

  /// Scaled, so that their squares sum to the loss.
  std::vector<double> residuals(const std::vector<double>& parameters);

  /// The same, and their slopes, one row each.
  std::vector<double> residuals(const std::vector<double>& parameters, Table& jacobian);

  /// Returns the loss.
  double gradient(const std::vector<double>& parameters, std::vector<double>& slopes);

private:
  /// Rows, compiled so that what does not depend on the network is computed once.
  struct Set {
    int rows = 0;
    network::ReverseMode reverser;
    Tape inputs = {};
    Tape known = {};
    /// The rows, then their slopes: that of row places[k].first by output channel places[k].second.
    Tape values = {};
    std::vector<std::pair<int, int>> places = {};
  };
  struct Part {
    int set = 0;
    double scale = 1;
    /// Its first residual. They run row by row.
    int first = 0;
    Table targets;
    /// For each site.
    std::vector<Table> inputs = {};
    std::vector<Table> known = {};
  };
  /// Gets one site's pass, the values of `Set::values` there times the site's share in the residual, and the
  /// panel's first point. The panel's residuals are complete by then.
  using Visitor = std::function<void(network::ReversePass&, const Table& values, int first)>;

  static Set compile(const Exprs& rows, const problem::Ansatz& ansatz);
  void load(const std::vector<double>& parameters);
  std::vector<network::ReversePass> sweep(const Part& part, std::vector<double>& residuals,
                                          const Visitor& visit) const;

  network::Graph graph_;
  std::vector<Set> sets_;
  std::vector<Part> parts_;
  int size_ = 0;
};

} // namespace pinncheck::training
