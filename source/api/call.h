#pragma once

#include <pinncheck/monitor.h>

#include <functional>
#include <mutex>
#include <optional>

namespace pinncheck::api {

/// While the lock is held, no other thread is within the library. One thread may take it several times.
std::unique_lock<std::recursive_mutex> take_turn();

/// Collective. Runs the body of a public function, and leaves the host process as it was. Calls from several
/// threads take turns, BLAS is serial meanwhile, and an exception on one rank reaches all. Calls may nest.
void run_call(const Monitor& monitor, const std::function<void()>& body);

/// The same for a body with a result.
template <class Body>
auto result_of_call(const Monitor& monitor, const Body& body) {
  std::optional<decltype(body())> result;
  run_call(monitor, [&] { result.emplace(body()); });
  return std::move(result).value();
}

/// Collective. Throws an InputError that names `what`, a plural, unless all ranks give one hash. Each rank
/// works on its own cells, so arguments that differ would give the result for a patchwork.
void check_same_on_all_ranks(std::size_t hash, std::string_view what);

} // namespace pinncheck::api
