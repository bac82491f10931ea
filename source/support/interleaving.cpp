#include "support/interleaving.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <utility>
#include <vector>

namespace pinncheck::inline support::parallel {
namespace {

using boost::context::fiber;

/// With some 50 points each, so many items make a batch in which a framework's overhead no longer counts.
constexpr int items_per_group = 256;
/// Address space only, until it is used. The items of a loop run tapes, and do not recurse deeply.
constexpr std::size_t stack_bytes = 1UL << 20U;

std::atomic<int> n_interleavings = 0;

/// Within an item: the way back to `run_group`. It is null outside.
thread_local fiber* scheduler = nullptr;

/// A coroutine takes one item after the other, so a loop that never waits needs just one.
void run_group(int first, int end, const std::function<void(int)>& body) {
  int next = first;
  const auto take_items = [&](fiber&& caller) {
    scheduler = &caller;
    while (next < end)
      body(next++);
    scheduler = nullptr;
    return std::move(caller);
  };
  std::vector<fiber> coroutines;
  while (next < end)
    coroutines.push_back(
        fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(stack_bytes), take_items)
            .resume());
  while (!coroutines.empty()) {
    for (fiber& coroutine : coroutines)
      if (coroutine)
        coroutine = std::move(coroutine).resume();
    std::erase_if(coroutines, [](const fiber& coroutine) { return !coroutine; });
  }
}

} // namespace

Interleaving::Interleaving() {
  ++n_interleavings;
}

Interleaving::~Interleaving() {
  --n_interleavings;
}

bool Interleaving::is_on() {
  return n_interleavings > 0;
}

void run_interleaved(int n_items, const std::function<void(int)>& body) {
  if (scheduler != nullptr) {
    for (int i = 0; i < n_items; ++i)
      body(i);
    return;
  }
  tbb::parallel_for(0, (n_items + items_per_group - 1) / items_per_group, [&](int group) {
    // Otherwise a library that waits for its own tasks could start another group on an item's stack.
    tbb::this_task_arena::isolate(
        [&] { run_group(group * items_per_group, std::min(n_items, (group + 1) * items_per_group), body); });
  });
}

void wait_for_other_items() {
  fiber* const caller = std::exchange(scheduler, nullptr);
  if (caller != nullptr)
    *caller = std::move(*caller).resume();
  scheduler = caller;
}

} // namespace pinncheck::inline support::parallel
