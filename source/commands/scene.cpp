#include "commands/scene.h"

#include "commands/command.h"
#include "proof/common/attempt.h"
#include "report/pictures.h"
#include "report/time_pictures.h"
#include "report/verify_report.h"
#include "report/vtu.h"
#include "support/containers.h"
#include "support/progress.h"

#include <pinncheck/errors.h>

namespace pinncheck::commands {
namespace {

void add_stationary(const Scene& scene, const report::Drawing& drawing, CommandOutput& output) {
  show_progress("Drawing");
  output.files.emplace_back("fields.vtu", report::to_vtu(scene.formulation.coarse_mesh(), drawing));
  append(output.pictures, report::pictures_of(scene.formulation.problem, drawing, output.cuts));
  if (scene.comparison && scene.comparison->verification.reference)
    append(output.plots,
           report::convergence_plots(scene.comparison->verifier.stationary->computed().value()));
}

void add_in_time(const Scene& scene, const report::Animation& animation, CommandOutput& output) {
  int n_frames = default_times;
  if (scene.comparison) {
    append(output.pictures, report::error_history_plots(*scene.comparison));
    const std::vector<Moment>& moments = scene.comparison->verification.history.value().moments;
    n_frames = moments.empty() ? default_times : count(moments);
  }
  const report::TimePictures pictures =
      report::pictures_in_time(scene.formulation.problem, animation, output.cuts, n_frames);
  append(output.files, pictures.files);
  append(output.pictures, pictures.figures);
  append(output.warnings, pictures.warnings);
}

} // namespace

Scene scene_of(const reference::Comparison& comparison) {
  const auto kept = std::make_shared<const reference::Comparison>(comparison);
  if (kept->verifier.in_time)
    return {kept->verifier.formulation(), report::animate_comparison(*kept), kept};
  return {kept->verifier.formulation(), report::draw_comparison(*kept), kept};
}

void draw_scene(CommandOutput& output) {
  if (!output.scene || output.is_drawn)
    return;
  output.is_drawn = true;
  const Scene scene = output.scene();
  if (const auto* drawing = std::get_if<report::Drawing>(&scene.fields))
    add_stationary(scene, *drawing, output);
  else
    add_in_time(scene, std::get<report::Animation>(scene.fields), output);
  append(output.warnings, scene.notes);
}

void try_to_draw_scene(CommandOutput& output) {
  std::optional<std::string> failure;
  try {
    failure = proof::failure_of([&] { draw_scene(output); });
  } catch (const InputError& error) {
    failure = error.what();
  }
  if (failure)
    output.warnings.push_back("The report has no pictures: " + *failure +
                              (failure->ends_with('.') ? "" : "."));
}

} // namespace pinncheck::commands
