#pragma once

#include "io/networks/weights.h"

/// The files of Keras 3. `source` names the file in errors.
namespace pinncheck::io {

/// What `model.save_weights` writes: an HDF5 file that has a group "vars" for each layer.
Weights read_keras_weights(const std::string& bytes, const std::string& source);

/// A Sequential or Functional model, from the config.json and the model.weights.h5 in a .keras archive.
network::Graph read_keras_model(const std::string& config, const std::string& weights,
                                const std::string& source);

/// The arrays of an HDF5 file of weights by their paths, without those of the optimiser and the metrics.
/// `unread` lists the layers that have none.
Weights keras_variables(const std::string& bytes, const std::string& source);

std::string keras_export_advice();

} // namespace pinncheck::io
