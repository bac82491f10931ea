#pragma once

#include "plotting/figure.h"
#include "report/cuts.h"
#include "report/drawings.h"

/// The pictures and the files for ParaView of a problem with time.
namespace pinncheck::report {

struct TimePictures {
  /// x-t pictures in 1D, and snapshots in 2D and 3D. Then come curves: along the lines that were asked for,
  /// or else of the whole domain for ODEs and in 1D.
  std::vector<plotting::Figure> figures;
  /// The name and the content of fields.pvd, of its frames, and of fields.vtu, which is the last frame. ODEs
  /// have none.
  std::vector<std::pair<std::string, std::string>> files;
  std::vector<std::string> warnings;
};

/// Collective. It plays the animation once. The frames lie at `n_frames` even times, but at no more than 101.
TimePictures pictures_in_time(const problem::Problem& problem, const Animation& animation, const Cuts& cuts,
                              int n_frames);

/// For each field whose error is known, that in L2 against time.
std::vector<plotting::Figure> error_history_plots(const reference::Comparison& comparison);

} // namespace pinncheck::report
