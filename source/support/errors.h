#pragma once

// The failures that a user is told of are public. A fault of the program itself is none of them: see
// assertions.h.

#include <pinncheck/errors.h>
