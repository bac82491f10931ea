#include "io/hdf5_file.h"

#include "io/hdf5_job.h"
#include "support/worker_job.h"

namespace pinncheck::io {
namespace {

using Kind = Hdf5Request::Kind;

/// For each call. The file is in memory and its size is limited, so a call that takes longer is taken to
/// hang.
constexpr std::chrono::seconds time_limit{60};

} // namespace

struct Hdf5File::Job : WorkerJob {
  using WorkerJob::WorkerJob;
};

Hdf5File::Hdf5File(std::string bytes, std::string source) {
  const FailureText failure{.what = source + ": the HDF5 file is damaged",
                            .advice = "Save or copy it again."};
  job_ = std::make_unique<Job>(JobKind::read_hdf5, failure, time_limit);
  job_->call<bool>(Hdf5Image{.bytes = std::move(bytes), .source = std::move(source)});
}

Hdf5File::~Hdf5File() = default;

std::vector<Hdf5Member> Hdf5File::members(const std::string& group) const {
  return job_->call<std::vector<Hdf5Member>>(Hdf5Request{.kind = Kind::members, .path = group});
}

Hdf5Array Hdf5File::array(const std::string& path, long long max_values) const {
  return job_->call<Hdf5Array>(Hdf5Request{.kind = Kind::array, .path = path, .max_values = max_values});
}

std::optional<std::string> Hdf5File::text_attribute(const std::string& path, const std::string& name) const {
  const auto texts = job_->call<std::vector<std::string>>(
      Hdf5Request{.kind = Kind::text_attribute, .path = path, .attribute = name});
  if (texts.empty())
    return std::nullopt;
  return texts.front();
}

} // namespace pinncheck::io
