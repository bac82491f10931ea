#pragma once

#include "evolution/step.h"
#include "expression/tape.h"
#include "forms/well_posedness.h"

namespace pinncheck::evolution {

/// Where coefficients hold the fields, only the solution shows whether the problem stays well posed. A
/// diffusivity may turn negative, and an outflow without a condition may turn into an inflow.
class PosednessWatch {
public:
  /// `formulation` must outlive it.
  explicit PosednessWatch(const forms::Formulation& formulation);

  /// Set if either happens during the step. Steps must come in order.
  std::optional<forms::Horizon> look_at(const Step& step);

private:
  struct Diffusion {
    forms::PrincipalPart part;
    Tape entries;
    /// Of an eigenvalue, so far.
    double largest = 0;
  };
  struct Flow {
    int component = 0;
    Tape squared_speed;
    /// For each set of conditions: the speed at which it enters where no value is given.
    std::vector<Tape> free_inflow = {};
    double largest_speed = 0;
  };

  std::optional<std::string> check(Diffusion& diffusion, const fem::PiecewisePolynomial& fields,
                                   double time) const;
  std::optional<std::string> check(Flow& flow, const fem::PiecewisePolynomial& fields, double time) const;

  const forms::Formulation& formulation_;
  std::vector<Diffusion> diffusions_;
  std::vector<Flow> flows_;
};

} // namespace pinncheck::evolution
