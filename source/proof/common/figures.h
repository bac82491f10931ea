#pragma once

/// The norms of the error that a certificate has, and what theorems say of them.

#include "forms/formulation.h"
#include "proof/common/theorem.h"

#include <pinncheck/verification.h>

namespace pinncheck::proof {

/// One norm of the error in one field.
struct Figure {
  Field field;
  Norm norm = Norm::l2;

  /// Such as "u.l2".
  [[nodiscard]] std::string key() const;
};

/// The key of the error in the operator's own norm.
constexpr auto energy_key = "energy_error";

/// By field, and then by norm.
std::vector<Figure> figures_of(const forms::Formulation& formulation);

/// Whether a field is compared with the solution without its mean, as nothing fixes its constant.
bool is_mean_free(const forms::Formulation& formulation, const Field& field);

/// Upper bounds on the error of a reconstruction, by key, or why a norm has none. A key that is left out gets
/// a general reason.
struct SurrogateErrors {
  std::map<std::string, Expected<double>> bounds = {};
  std::vector<enclosure::Hypothesis> hypotheses = {};
  /// Sentences that the user must not miss.
  std::vector<std::string> notes = {};

  void set(const Field& field, Norm norm, Expected<double> bound) {
    bounds[Figure{field, norm}.key()] = std::move(bound);
  }
  [[nodiscard]] const Expected<double>& at(const Field& field, Norm norm) const {
    return bounds.at(Figure{field, norm}.key());
  }
};

/// Bounds on the error of the network, by key.
struct ErrorBounds {
  std::map<std::string, Expected<ProvenBound>> figures = {};
  /// Why there are none for any other key.
  std::string why_no_other = "no theorem bounds this norm for such a problem";
  /// Why a finer reconstruction failed, if one did. The bounds then come from the best before it.
  std::optional<std::string> refinement_failure = {};
  /// The bounds are for Dirichlet and initial values that may have been mended so as to fit together
  /// (dirichlet_continuity.h, waves.h). No component of those lies farther than this from its formula. Any
  /// bound that is to stand beside them must allow for that.
  double mending = 0;
  /// Those of the `SurrogateErrors`.
  std::vector<std::string> notes = {};

  [[nodiscard]] Expected<ProvenBound> at(const std::string& key) const {
    return figures.contains(key) ? figures.at(key) : Absence{why_no_other};
  }
};

} // namespace pinncheck::proof
