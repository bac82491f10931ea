#pragma once

#include "report/drawings.h"
#include "report/figure.h"

/// The pictures and the files for ParaView of a problem with time.
namespace pinncheck::report {

struct TimePictures {
  /// Curves for ODEs, x-t pictures in 1D, and snapshots in 2D and 3D.
  std::vector<Figure> figures;
  /// The name and the content of fields.pvd, of its frames, and of fields.vtu, which is the last frame. ODEs
  /// have none.
  std::vector<std::pair<std::string, std::string>> files;
};

/// Collective. It plays the animation once. The frames lie at `n_frames` even times, but at no more than 101.
TimePictures pictures_in_time(const problem::Problem& problem, const Animation& animation, int n_frames);

/// For each field whose error is known, that in L2 against time.
std::vector<Figure> error_history_plots(const reference::Comparison& comparison);

} // namespace pinncheck::report
