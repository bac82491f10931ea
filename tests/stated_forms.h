#pragma once

// Weak forms in few words, and checks of what `pinncheck coercivity` finds for them.

#include "problem_folder.h"

namespace pinncheck::testing {

inline std::string form(const std::string& integrand) {
  return "form = '" + integrand + "'\n";
}

inline std::string form_on(const std::string& part, const std::string& integrand) {
  return fmt::format("[[boundary]]\non = '{}'\n{}", part, form(integrand));
}

inline std::string dirichlet_form(const std::string& more = "") {
  return form("dot(grad(u), grad(test(u)))" + more);
}

inline std::string stokes_form() {
  return "fields = { v = 'vector', p = 'scalar' }\n" +
         form("inner(grad(v), grad(test(v))) - p*div(test(v)) - test(p)*div(v)") + on("all", {"v = 0"});
}

/// The true value must lie within the uncertainty of `found`, and that below `relative_uncertainty` of it.
inline void check_estimate(const nlohmann::json& found, double exact, double relative_uncertainty = 1e-4) {
  // Of the closed forms, and of figures that have no error but rounding.
  constexpr double rounding = 1e-10;
  BOOST_REQUIRE_MESSAGE(found.at("estimate").is_number(), "it should be " << exact << ", and is " << found);
  const double uncertainty = found.at("uncertainty");
  const double error = std::abs(found.at("estimate").get<double>() - exact);
  BOOST_TEST((error <= uncertainty + rounding * std::abs(exact) &&
              uncertainty <= relative_uncertainty * std::abs(exact)),
             "it should be " << exact << ", and is " << found);
}

inline void check_close(const nlohmann::json& found, double exact, double relative_error) {
  BOOST_REQUIRE_MESSAGE(found.is_number(), "it should be " << exact << ", and is " << found);
  BOOST_TEST(found.get<double>() == exact, boost::test_tools::tolerance(relative_error));
}

} // namespace pinncheck::testing
