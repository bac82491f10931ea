#pragma once

#include <pinncheck/commands.h>

namespace pinncheck {

/// Times the evaluator and the loss gradient, as docs/performance.md describes.
Outcome benchmark();

} // namespace pinncheck
