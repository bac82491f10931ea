#pragma once

#include "support/channel.h"
#include "support/worker_protocol.h"

/// The worker's half of each kind of job. Each runs in a fresh process, receives its requests from the
/// channel, and sends its results by `reply`.
namespace pinncheck::worker {

/// See io/meshes/gmsh_jobs.h.
void read_msh(Channel& channel);
void mesh_geometry(Channel& channel);
/// See io/hdf5_job.h.
void read_hdf5(Channel& channel);

/// Answers the request that was last received.
template <class Result>
void reply(Channel& channel, const Result& result) {
  channel.send(ReplyHeader{});
  channel.send(result);
}

/// Runs `work`. If it throws an InputError, or the string that Gmsh throws, that is the answer to the
/// request.
void report_errors(Channel& channel, const std::function<void()>& work);

} // namespace pinncheck::worker
