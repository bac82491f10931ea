#pragma once

#include <string>
#include <string_view>

/// What the library and the worker program say to each other about every job: see worker.h.
///
///   library: hands the worker one end of a new channel
///   worker:  `worker_greeting`
///   library: a JobKind
///
/// Then come any number of calls. In each, the library sends a request, and the worker a ReplyHeader that is
/// followed by the result if all went well. The job ends when the library closes the channel.
namespace pinncheck::inline support {

/// Raise its number with any change to the messages of any job, so that a worker of another version is
/// refused.
constexpr std::string_view worker_greeting = "pinncheck-worker 1";

/// The calls of each are listed in io/meshes/gmsh_jobs.h and io/hdf5_job.h.
enum class JobKind { read_msh, mesh_geometry, read_hdf5 };

struct ReplyHeader {
  enum class Status {
    success,
    /// `text` is the whole message of an InputError.
    input_error,
    /// `text` is the error as Gmsh words it.
    library_error
  };
  Status status = Status::success;
  std::string text = {};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& status& text;
  }
};

} // namespace pinncheck::inline support
