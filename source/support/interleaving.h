#pragma once

#include <functional>

/// Lets the items of a `parallel::for_each` wait for each other, so that they can share one costly request.
///
/// A network that another process evaluates costs a round trip for each call, and a quadrature calls it for
/// each cell. With interleaving, each item runs as a coroutine until it needs the network. One round trip
/// then serves all that wait. Which items wait together depends on their indices alone, and not on the
/// threads.
namespace pinncheck::inline support::parallel {

/// While one lives, `for_each` interleaves its items. That leaves short loops to one thread.
class Interleaving {
public:
  Interleaving();
  ~Interleaving();
  Interleaving(const Interleaving&) = delete;
  Interleaving& operator=(const Interleaving&) = delete;

  [[nodiscard]] static bool is_on();
};

/// For `for_each`. `body` must throw nothing. A loop within an interleaved one runs in order.
void run_interleaved(int n_items, const std::function<void(int)>& body);

/// Returns once each other item of this thread has ended, or has called this too. Outside an interleaved loop
/// it returns at once. The caller must hold no lock and no thread-local memory, and be in no `catch` block.
void wait_for_other_items();

} // namespace pinncheck::inline support::parallel
