#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

/// Threads within a process, and MPI ranks across processes. Before MPI starts there is one rank.
/// A function marked "collective" must be called by all ranks, in the same order.
namespace pinncheck::inline support::parallel {

int rank();
int ranks();

/// Calls `body(i)` for each i in [0, count) on this rank's threads. If several calls throw, the error of
/// the lowest i is rethrown, so that messages do not depend on timing.
void for_each(int count, const std::function<void(int)>& body);

/// Collective. Runs `work`; if it throws on any rank, all throw that error, and so none is left waiting.
void together(const std::function<void()>& work);

/// Collective: `for_each` within `together`.
void for_each_together(int count, const std::function<void(int)>& body);

/// Collective reductions over the ranks; vectors are reduced entry by entry.
std::vector<double> sum(std::vector<double> values);
std::vector<double> max(std::vector<double> values);
double sum(double value);
double max(double value);
bool any(bool value);

/// Collective: the ranks' bytes in order of rank, on every rank.
std::string gather_bytes(const std::string& bytes);

/// Collective: the ranks' items in order of rank, on every rank.
template <class Item>
std::vector<Item> gather(const std::vector<Item>& items) {
  static_assert(std::is_trivially_copyable_v<Item>);
  const std::string bytes =
      gather_bytes({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)});
  std::vector<Item> all(bytes.size() / sizeof(Item));
  if (!all.empty())
    std::memcpy(static_cast<void*>(all.data()), bytes.data(), bytes.size());
  return all;
}

/// This rank's part of a list that every rank holds.
template <class Item>
std::vector<Item> locally_owned(const std::vector<Item>& items) {
  std::vector<Item> mine;
  for (std::size_t i = rank(); i < items.size(); i += ranks())
    mine.push_back(items[i]);
  return mine;
}

} // namespace pinncheck::inline support::parallel
