#pragma once

#include <string>

namespace pinncheck {

/// Starts MPI and the threads, and ends them. A process makes one, before any command.
/// Under `mpirun`, all ranks must run the same commands.
class Session {
public:
  /// `threads` is for each rank; 0 shares the machine's cores among its ranks.
  /// Throws a std::runtime_error that names TMPDIR if no temporary file can be written.
  explicit Session(int threads = 0);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// True on one rank: the one that should print.
  [[nodiscard]] static bool is_leader();
};

/// "0.1.0"
std::string version();

} // namespace pinncheck
