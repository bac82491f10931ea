#pragma once

#include "support/channel.h"
#include "support/worker_protocol.h"

#include <chrono>
#include <memory>

/// A job for the worker program, which worker.h describes. The code is in worker.cpp.
namespace pinncheck::inline support {

class WorkerProcess;

/// How to word the failure of a library: "`what`. `advice`", or "`what` (the library's own words). `advice`".
struct FailureText {
  std::string what;
  std::string advice;
};

/// A process of its own, which answers calls until this object goes. Threads may run jobs at the same time,
/// but each job is for one thread at a time.
class WorkerJob {
public:
  /// `time_limit` is for each call. Throws a ComputationError if the worker is missing or does not start.
  WorkerJob(JobKind kind, FailureText failure, std::chrono::seconds time_limit);
  WorkerJob(const WorkerJob&) = delete;
  WorkerJob& operator=(const WorkerJob&) = delete;

  /// Sends a request and waits for its result. An InputError in the worker is thrown again here. If the job
  /// crashes, exits or passes its time limit, this and all later calls throw an InputError with the
  /// FailureText. A signal that would end this process ends the job at once, and unwinds the stack by
  /// Interrupted.
  template <class Result, class Request>
  Result call(const Request& request) {
    Result result{};
    exchange([&] { channel_->send(request); }, [&] { result = channel_->receive<Result>(); });
    return result;
  }

private:
  /// Gets a process from the worker. False if the worker does not answer as it should.
  bool connect(JobKind kind);
  void exchange(const std::function<void()>& send_request, const std::function<void()>& receive_result);
  /// Runs `messages` on the channel. False, with the channel closed, if the job ends or passes the time
  /// limit.
  bool communicate(std::chrono::seconds time_limit, const std::function<void()>& messages);

  FailureText failure_;
  std::chrono::seconds time_limit_;
  std::chrono::steady_clock::time_point deadline_;
  std::shared_ptr<WorkerProcess> worker_;
  /// Empty once the job has failed.
  std::optional<Channel> channel_;
};

} // namespace pinncheck::inline support
