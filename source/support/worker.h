#pragma once

/// Gmsh and HDF5 may crash, hang or exit on a damaged file, so they run in another program, the worker of
/// applications/worker. The first job of worker_job.h starts it.
///
/// The library may live in a process with other threads, where `fork` without `exec` is unsafe. So the worker
/// is started by `posix_spawn`. Loading Gmsh takes over 0.1 s, so that is done once: the worker has a single
/// thread, and forks a fresh process for each job. It prints nothing, and ends when this process does.
namespace pinncheck::inline support {

/// Ends the worker and waits for it. While jobs are open, that is put off until the last one closes. A later
/// job starts a new worker.
void stop_worker();

} // namespace pinncheck::inline support
