#include "support/memory.h"

#include "support/parallel.h"
#include "support/text.h"
#include <cmath>
#include <fstream>
#include <sys/resource.h>

namespace pinncheck::inline support {
namespace {

/// The number after `key` in a file of the kernel, or its first one for an empty key.
std::optional<double> number_in(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  std::string word;
  while (!key.empty() && file >> word && word != key) {
  }
  return file >> word ? parse_number(word) : std::nullopt;
}

double own_share() {
  double machine = 1024 * number_in("/proc/meminfo", "MemAvailable:").value_or(HUGE_VAL);
  std::string group;
  std::getline(std::ifstream("/proc/self/cgroup"), group);
  for (const std::string& file :
       {"/sys/fs/cgroup" + group.substr(group.rfind(':') + 1) + "/memory.max",
        std::string("/sys/fs/cgroup/memory.max"), std::string("/sys/fs/cgroup/memory/memory.limit_in_bytes")})
    machine = std::min(machine, number_in(file).value_or(HUGE_VAL) -
                                    1024 * number_in("/proc/self/status", "VmRSS:").value_or(0));
  const char* neighbours = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  machine /= parse_number(neighbours == nullptr ? "" : neighbours).value_or(1);
  rlimit limit{};
  ::getrlimit(RLIMIT_AS, &limit);
  // Threads and BLAS reserve addresses that they never fill.
  return std::min(machine, static_cast<double>(limit.rlim_cur) -
                               1024 * number_in("/proc/self/status", "VmSize:").value_or(0) - 5e8);
}

} // namespace

double available_memory() {
  static const double bytes = std::max(0.0, -parallel::max(-own_share())) * parallel::ranks();
  return bytes;
}

} // namespace pinncheck::inline support
