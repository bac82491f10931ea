// The files of Keras 3.
//
// `model.save_weights` writes an HDF5 file in which each layer has a group, and the layer's k-th *variable*
// (a weight or a stored statistic) is the dataset vars/k in it: "layers/dense_1/vars/0". `model.save` writes
// a .keras file: a zip archive of such a file and of config.json, which describes the layers and how they are
// connected.
//
// These functions throw GraphError; for damaged HDF5, an InputError that starts with `source`.

#pragma once

#include "io/networks/weights.h"

namespace pinncheck::io {

/// The variables in an HDF5 file, named by their paths, without those of the optimiser and the metrics.
/// `unread` lists the layers that have none.
WeightFile read_keras_variables(const std::string& bytes, const std::string& source);

/// The same for `to_perceptron`, named "LAYER/kernel" and "LAYER/bias". Refuses signs of any other
/// architecture.
WeightFile read_keras_weights(const std::string& bytes, const std::string& source);

/// A Sequential or Functional model, from the contents of config.json and model.weights.h5 in a .keras file.
network::Graph read_keras_model(const std::string& config, const std::string& weights,
                                const std::string& source);

/// For messages: how to export a Keras model as ONNX.
std::string keras_export_advice();

} // namespace pinncheck::io
