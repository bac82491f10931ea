#pragma once

#include "report/drawings.h"

#include <variant>

namespace pinncheck::commands {

/// The default of --times.
constexpr int default_times = 21;

/// The fields that a command can show.
struct Scene {
  const forms::Formulation& formulation;
  std::variant<report::Drawing, report::Animation> fields;
  /// If they are those of a network beside the solution. `fields` refers to it.
  std::shared_ptr<const reference::Comparison> comparison = {};
  /// What to tell the user with the pictures.
  std::vector<std::string> notes = {};
};

/// Collective. It owns all that its scene refers to, and must outlive that. So a result can be drawn long
/// after its command has ended, or never.
using SceneMaker = std::function<Scene()>;

Scene scene_of(const reference::Comparison& comparison);

struct CommandOutput;

/// Collective. Adds the files and the pictures of the output's scene, if it has one that is not drawn yet.
void draw_scene(CommandOutput& output);

/// The same for figures that do not rest on the scene: a failure becomes a warning.
void try_to_draw_scene(CommandOutput& output);

} // namespace pinncheck::commands
