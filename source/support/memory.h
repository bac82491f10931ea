#pragma once

/// How much memory the run may use, so that refinement can stop before the kernel kills the process.
namespace pinncheck::inline support {

/// Collective. An estimate of the bytes that all ranks together can still allocate: the number of ranks times
/// what the poorest rank has. It respects the machine's available memory, the limit of the control group (a
/// container or a batch job), and that on the address space (`ulimit -v`).
/// It is measured at the first call, and later calls return that same value.
double available_memory();

} // namespace pinncheck::inline support
