#pragma once

#include <algorithm>
#include <vector>

/// Short forms of three common operations on standard containers.
namespace pinncheck::inline support {

/// The number of elements as an `int`, which is the type of indices throughout the code.
template <class Container>
int count(const Container& container) {
  return static_cast<int>(container.size());
}

/// A linear search. `item` may have any type that compares with the elements.
template <class Container, class Item>
bool contains(const Container& container, const Item& item) {
  return std::find(container.begin(), container.end(), item) != container.end();
}

/// Copies `more` to the end of `items`. They must be two different vectors.
template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

/// Appends those of `more` that are not among the items yet.
template <class Item>
void append_new(std::vector<Item>& items, const std::vector<Item>& more) {
  for (const Item& item : more)
    if (!contains(items, item))
      items.push_back(item);
}

} // namespace pinncheck::inline support
