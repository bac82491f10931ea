#include "mesh/element_types.h"

namespace pinncheck::mesh {
namespace {

ElementType extended(ElementType type, const std::vector<std::vector<int>>& middles) {
  for (const std::vector<int>& ends : middles) {
    Corners corners = 0;
    for (const int end : ends)
      corners |= type.nodes[end];
    type.nodes.push_back(corners);
  }
  return type;
}

std::map<int, ElementType> all_types() {
  std::map<int, ElementType> types{{15, {0, 1, {1}}},         {1, {1, 2, {1, 2}}},
                                   {2, {2, 3, {1, 2, 4}}},    {3, {2, 4, {1, 2, 8, 4}}},
                                   {4, {3, 4, {1, 2, 4, 8}}}, {5, {3, 8, {1, 2, 8, 4, 16, 32, 128, 64}}}};
  types[8] = extended(types[1], {{0, 1}});
  types[9] = extended(types[2], {{0, 1}, {1, 2}, {2, 0}});
  types[16] = extended(types[3], {{0, 1}, {1, 2}, {2, 3}, {3, 0}});
  types[10] = extended(types[16], {{0, 1, 2, 3}});
  types[11] = extended(types[4], {{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1}});
  types[17] = extended(
      types[5],
      {{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 5}, {2, 3}, {2, 6}, {3, 7}, {4, 5}, {4, 7}, {5, 6}, {6, 7}});
  types[12] = extended(types[17], {{0, 1, 2, 3},
                                   {0, 1, 5, 4},
                                   {0, 3, 7, 4},
                                   {1, 2, 6, 5},
                                   {2, 3, 7, 6},
                                   {4, 5, 6, 7},
                                   {0, 1, 2, 3, 4, 5, 6, 7}});
  return types;
}

} // namespace

const ElementType* element_type(int type) {
  static const std::map<int, ElementType> types = all_types();
  const auto found = types.find(type);
  return found == types.end() ? nullptr : &found->second;
}

} // namespace pinncheck::mesh
