#include "support/memory.h"

#include "support/parallel.h"
#include "support/text.h"

#include <sys/resource.h>

#include <cmath>
#include <fstream>

namespace pinncheck::inline support {
namespace {

/// Threads and BLAS will reserve addresses for stacks and buffers that they never fill, and those count
/// against `ulimit -v`. The figure is a rough guess: with less, an allocation may fail in mid-solve, and with
/// more, refinement stops earlier than it must.
constexpr double reserved_address_bytes = 5e8;

/// The size in a line such as "VmRSS: 1234 kB" of a file in /proc. The kernel's kB has 1024 bytes.
std::optional<double> proc_bytes(const std::string& path, const std::string& key) {
  std::ifstream file(path);
  std::string word;
  while (file >> word)
    if (word == key) {
      double kilobytes = 0;
      file >> kilobytes;
      return 1024 * kilobytes;
    }
  return std::nullopt;
}

/// The limit of the control group in bytes, or infinity.
double control_group_limit() {
  // In version 2 of control groups the line reads "0::/PATH".
  std::string line;
  std::getline(std::ifstream("/proc/self/cgroup"), line);
  const std::string group = line.substr(line.rfind(':') + 1);
  double limit = HUGE_VAL;
  // The process's group, the root group as a container sees it, and the root group of version 1.
  for (const std::string& file :
       std::vector<std::string>{group + "/memory.max", "/memory.max", "/memory/memory.limit_in_bytes"}) {
    std::string word; // A number, or "max".
    std::ifstream("/sys/fs/cgroup" + file) >> word;
    limit = std::min(limit, parse_number(word).value_or(HUGE_VAL));
  }
  return limit;
}

double available_to_this_rank() {
  const double in_machine = proc_bytes("/proc/meminfo", "MemAvailable:").value_or(HUGE_VAL);
  const double in_group = control_group_limit() - proc_bytes("/proc/self/status", "VmRSS:").value_or(0);
  const char* local_size = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  const double n_ranks_on_machine = parse_number(local_size == nullptr ? "" : local_size).value_or(1);

  rlimit address_limit{};
  ::getrlimit(RLIMIT_AS, &address_limit);
  const double in_address_space = static_cast<double>(address_limit.rlim_cur) -
                                  proc_bytes("/proc/self/status", "VmSize:").value_or(0) -
                                  reserved_address_bytes;
  return std::min({in_machine / n_ranks_on_machine, in_group / n_ranks_on_machine, in_address_space});
}

} // namespace

double available_memory() {
  static const double minimum_over_ranks = -parallel::max(-available_to_this_rank());
  return std::max(0.0, minimum_over_ranks) * parallel::ranks();
}

} // namespace pinncheck::inline support
