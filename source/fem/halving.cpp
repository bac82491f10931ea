#include "fem/halving.h"

#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {

void halve(const mesh::HalvedCells& halved, Triangulation& triangulation) {
  while (true) {
    std::vector<bool> marks;
    for (const mesh::Subcell& cell : triangulation.active_cells())
      marks.push_back(halved.contains(cell) && triangulation.can_refine(cell));
    if (!parallel::any(contains(marks, true)))
      break;
    triangulation.refine(marks);
  }
  triangulation.rebalance();
}

} // namespace pinncheck::fem
