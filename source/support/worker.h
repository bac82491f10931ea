#pragma once

/// Gmsh and HDF5 may crash, hang or exit on a damaged file, so they run in another program, the worker of
/// applications/worker. This file starts and stops it, and worker_job.h gives it jobs.
///
/// The library may live in a process with other threads, where `fork` without `exec` is unsafe. So the worker
/// is started by `posix_spawn`. Loading Gmsh takes over 0.1 s, so that is done once: the worker has a single
/// thread, and forks a fresh process for each job. It prints nothing, and ends when this process does.
namespace pinncheck::inline support {

/// Starts the worker unless it runs, and returns while it is still loading. This only saves time, since the
/// first job would start it too. Any failure is left for that job to report.
void start_worker();

/// Ends the worker and waits for it. While jobs are open, that is put off until the last one closes. A later
/// job starts a new worker.
void stop_worker();

} // namespace pinncheck::inline support
