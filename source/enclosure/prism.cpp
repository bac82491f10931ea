#include "enclosure/prism.h"

#include "support/containers.h"

namespace pinncheck::enclosure {

Prisms prisms_over(const mesh::CellsOrFaces& subcells, const std::optional<Subspan>& during) {
  Prisms prisms;
  for (const mesh::CellOrFace& subcell : subcells)
    prisms.push_back({subcell, during});
  return prisms;
}

Prisms halves_in_space(const Prism& prism, int dim) {
  if (prism.on.is_face() && dim == 1)
    return {prism};
  return prisms_over(mesh::children(prism.on, dim), prism.during);
}

Prisms halves_in_time(const Prism& prism) {
  if (!prism.during || prism.during->is_instant())
    return {prism};
  const auto [whole, step, lower, size] = *prism.during;
  return {{prism.on, Subspan{whole, step, lower, size / 2}},
          {prism.on, Subspan{whole, step, lower + size / 2, size / 2}}};
}

Prisms children(const Prism& prism, int dim) {
  Prisms parts;
  for (const Prism& half : halves_in_time(prism))
    append(parts, halves_in_space(half, dim));
  return parts;
}

} // namespace pinncheck::enclosure
