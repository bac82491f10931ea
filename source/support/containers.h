#pragma once

#include <algorithm>
#include <vector>

namespace pinncheck::inline support {

/// The number of elements, signed: indices are `int` throughout.
template <class Container>
int count(const Container& container) {
  return static_cast<int>(container.size());
}

template <class Container, class Item>
bool contains(const Container& container, const Item& item) {
  return std::find(container.begin(), container.end(), item) != container.end();
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

} // namespace pinncheck::inline support
