#pragma once

#include <memory>
#include <string>

namespace pinncheck {

/// Sets up MPI and the threads. One must live during each call of the library. There may be several, at one
/// time or one after another. Under `mpirun`, all ranks must make the same calls.
///
/// If the program has started MPI, it must end it too, after its last call. Otherwise the first session
/// starts MPI, which then runs until the process exits, since it cannot be started twice.
class Session {
public:
  /// `threads` is for each rank; 0 shares the machine's cores among its ranks. Of several living sessions,
  /// the one with the fewest counts. Throws a std::runtime_error that names TMPDIR if no temporary file can
  /// be written.
  explicit Session(int threads = 0);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// True on one rank: the one that should print.
  [[nodiscard]] static bool is_leader();

private:
  struct Data;
  std::unique_ptr<Data> data_;
};

/// "0.1.0"
std::string version();

} // namespace pinncheck
