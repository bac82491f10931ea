#pragma once

#include "io/networks/pickle.h"
#include "io/networks/weights.h"

namespace pinncheck::io {

/// The tensors of the one state dict in a pickle that torch.save wrote. `storage(key)` gives a storage's
/// bytes.
Weights read_state_dict(const Pickle& pickle, const std::function<std::string(const std::string&)>& storage);

} // namespace pinncheck::io
