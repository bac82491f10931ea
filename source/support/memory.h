#pragma once

namespace pinncheck::inline support {

/// Collective. About how many bytes all ranks together could still take when this was first asked: the least
/// that the machine, the control group and the limit on the address space allow.
double available_memory();

} // namespace pinncheck::inline support
