// The files of PyTorch's torch.save. A *state dict* maps the names of a model's tensors, such as "0.weight",
// to the tensors. It may be the whole file, or lie anywhere in a checkpoint.
//
// The file is a zip archive. FOLDER/data.pkl is a pickle of everything but the numbers. Those lie in
// *storages*, FOLDER/data/KEY, and each tensor is a strided view of one storage.

#pragma once

#include "io/networks/pickle.h"
#include "io/networks/weights.h"

namespace pinncheck::io {

/// Gives the bytes of the storage with a key.
using StorageReader = std::function<std::string(const std::string& key)>;

/// Whether a checkpoint may hold several. The names of their tensors then start with their keys and a dot.
enum class StateDicts { one, several };

/// The tensors of the state dicts in the pickle. Throws GraphError if there is none, or too many.
WeightFile read_state_dict(const Pickle& pickle, const StorageReader& read_storage,
                           StateDicts allowed = StateDicts::one);

/// The same from a whole archive; nothing if PyTorch did not write it.
std::optional<WeightFile> read_pytorch_archive(ZipArchive& archive, StateDicts allowed = StateDicts::one);

} // namespace pinncheck::io
