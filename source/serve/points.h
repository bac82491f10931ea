#pragma once

// What a client asks of a problem or of a result at points. A point is a row of coordinates, and then t if
// there is time.

#include "commands/scene.h"
#include "serve/message.h"

namespace pinncheck::serve {

/// The names of its variables, components and parts, and its bounding box.
Json describe(const problem::Problem& problem);

/// Some points of the domain, as the inputs that the problem gives a network there.
Table network_inputs_somewhere(const problem::Problem& problem);

/// The request "sample". It adds to `warnings`.
std::map<std::string, Array> sample(const problem::Problem& problem, const Json& request,
                                    std::vector<std::string>& warnings);

/// The solution's derivatives by all variables, as [point, component, variable]. The points must lie where
/// the solution has values.
Array gradients_at(const reference::AnyVerifier& verifier, const std::vector<std::vector<double>>& points);

/// By its name in fields.vtu, each function of the scene: [point], with further indices for a vector or a
/// matrix. It is NaN where there is no value.
std::map<std::string, Array> fields_at(const commands::Scene& scene,
                                       const std::vector<std::vector<double>>& points);

/// The number of entries of a point.
int n_coordinates(const problem::Problem& problem);

} // namespace pinncheck::serve
