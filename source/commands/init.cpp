#include "commands/command.h"
#include "support/files.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

constexpr auto problem_text = R"toml(# A problem for pinncheck. It runs as it is; change it into yours.

# The unknowns, each "scalar" or "vector", and one equation for each, as it stands in your loss.
fields = { u = "scalar" }
equations = { u = "-div(k*grad(u)) = f" }

# In place of [geometry] you may name a mesh here:
# mesh = "plate.msh"

# Shapes: interval, rectangle, box, disk, ball, polygon. Join them with +, - and &.
[geometry]
plate = "rectangle([-1, -1], [1, 1])"
hole = "disk([0, 0], radius)"
domain = "plate - hole"

# Numbers and expressions, in any order. --set radius=0.2 overrides one.
[define]
radius = 0.3
k = "1 + x^2"
f = 1

# A part with no condition has zero flux, which is a homogeneous Neumann condition.
[[boundary]]
on = "plate"
conditions = ["u = 0"]                          # Dirichlet

[[boundary]]
on = "hole"
conditions = ["dot(k*grad(u), n) + 2*u = 1"]    # Robin; n is the outward normal

# What the network's file does not say.
[network]
# activation = "tanh"                                  # for a file of weights alone
# inputs = ["x", "y"]                                  # scale them here if your code does
# outputs = { u = "(1 - x^2)*(1 - y^2)*out[0]" }       # a hard constraint
)toml";

constexpr auto evolution_text =
    R"toml(# A problem with time for pinncheck. It runs as it is; change it into yours.

time = [0, 1]

# The unknowns, each "scalar" or "vector", and one equation for each, as it stands in your loss.
# u_t and u_tt are derivatives in time, and dt(...) is that of any expression.
fields = { u = "scalar" }
equations = { u = "u_t + u*u_x = nu*u_xx" }

# Shapes: interval, rectangle, box, disk, ball, polygon. In place of [geometry] you may name a mesh.
# With neither, and no [[boundary]], the equations are ODEs.
[geometry]
domain = "interval(-1, 1)"

# Numbers and expressions, which may depend on t. --set nu=0.05 overrides one.
[define]
nu = "0.01/pi"

# An equation with u_tt takes u_t here too.
[initial]
u = "-sin(pi*x)"

# A part with no condition has zero flux, which is a homogeneous Neumann condition.
[[boundary]]
on = "all"
conditions = ["u = 0"]

# What the network's file does not say.
[network]
# activation = "tanh"                                     # for a file of weights alone
# inputs = ["x", "t"]                                     # their order, and any scaling in your code
# outputs = { u = "t*(1 - x^2)*out[0] - sin(pi*x)" }      # hard constraints
)toml";

void run_init(const InitOptions& options, CommandOutput& output) {
  const std::string name = options.file.string();
  on_leader([&] {
    std::error_code ignored;
    if (std::filesystem::exists(std::filesystem::symlink_status(options.file, ignored)))
      throw InputError(
          name + ": this file exists already, and is left as it is. Name another: pinncheck init NAME.toml");
    write_files(std::filesystem::absolute(options.file).parent_path(),
                {{options.file.filename().string(), options.time ? evolution_text : problem_text}});
  });
  output.json["file"] = name;
  output.sections = {{.title = "Wrote " + name,
                      .notes = {"Try it:    pinncheck solve " + name,
                                fmt::format("Then:      pinncheck verify {} network.onnx", name)}}};
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::init(const InitOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_init, options));
}
