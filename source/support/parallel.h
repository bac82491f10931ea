#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

/// Threads within a process (TBB), and ranks across processes (MPI_COMM_WORLD). While MPI is not running
/// there is one rank, and everything here works without it.
///
/// A function marked "collective" must be called by all ranks, in the same order. So an exception on one rank
/// alone would leave the others waiting for ever: run any work that may throw in that way inside `together`.
namespace pinncheck::inline support::parallel {

/// Whether mpirun, srun or the like started this process.
bool is_launched();

/// Whether MPI has been started, and not ended yet.
bool is_mpi_running();
/// The number of this rank, from 0.
int rank();
/// How many ranks there are.
int ranks();

/// Calls `body(i)` for each i in [0, n_items), in any order, on this rank's threads. If several calls throw,
/// the error of the lowest i is rethrown, so that messages do not depend on timing. Calls for a higher i may
/// then be skipped.
void for_each(int n_items, const std::function<void(int)>& body);

/// Collective. Runs `work`, which must not be collective itself. If it throws on any rank, it throws on all.
/// It also throws an InputError if the ranks read different contents from one path.
/// rank_errors.h says how an error travels.
void together(const std::function<void()>& work);

/// Collective: `for_each` within `together`. Each rank has its own `n_items`. It throws Interrupted if a
/// monitor asks to stop: see progress.h.
void for_each_together(int n_items, const std::function<void(int)>& body);

/// Collective reductions over the ranks, with the result on all of them. Vectors are reduced entry by entry,
/// and must have one length on all ranks.
std::vector<double> sum(std::vector<double> values);
std::vector<double> max(std::vector<double> values);
double sum(double value);
double max(double value);
bool any(bool value);

/// Collective. The bytes of all ranks, joined in order of rank, on every rank. Their total must fit an `int`.
std::string gather_bytes(const std::string& bytes);

/// Collective. The items of all ranks, joined in order of rank, on every rank.
template <class Item>
std::vector<Item> gather(const std::vector<Item>& items) {
  static_assert(std::is_trivially_copyable_v<Item>);
  const std::string local_bytes(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
  const std::string all_bytes = gather_bytes(local_bytes);
  std::vector<Item> all_items(all_bytes.size() / sizeof(Item));
  if (!all_items.empty())
    std::memcpy(static_cast<void*>(all_items.data()), all_bytes.data(), all_bytes.size());
  return all_items;
}

/// Collective. The `items` of rank 0, on every rank.
template <class Item>
std::vector<Item> of_first_rank(std::vector<Item> items) {
  if (rank() > 0)
    items.clear();
  return gather(items);
}

/// This rank's part of a list that is the same on all ranks. Item i goes to rank i modulo `ranks()`.
template <class Item>
std::vector<Item> locally_owned(const std::vector<Item>& items) {
  std::vector<Item> local_items;
  for (std::size_t i = rank(); i < items.size(); i += ranks())
    local_items.push_back(items[i]);
  return local_items;
}

} // namespace pinncheck::inline support::parallel
