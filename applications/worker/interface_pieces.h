#pragma once

#include "cad_model.h"

#include "io/meshes/gmsh_jobs.h"

/// An interface is a whole line or surface, but the data may jump across only some of it. The four lines of
/// `x > 0.4 and x < 0.6 and y > 0.4 and y < 0.6` should end at the corners of their square. This file finds
/// the pieces that the mesh must follow.
namespace pinncheck::worker {

/// An entity of the model: a piece of an interface, or of its trace, where it meets the boundary.
struct InterfacePiece {
  Entity entity;
  /// An index into `Jumps::interfaces`. Empty for the periodic copy of a trace, which lies on no interface.
  std::optional<int> interface;
};

/// Puts the questions to the library, which knows the problem.
using AskAboutJumps = std::function<io::JumpAnswers(const io::JumpQuestions&)>;

/// Leaves in the empty model these entities, and no others:
///  - the pieces of the interfaces across which the data jump;
///  - the copies of their traces on the opposite periodic parts;
///  - the traces of the other pieces, where the boundary conditions change. So a test in a boundary condition
///    puts no face inside the domain.
/// Calls `ask` once if the geometry has interfaces, and otherwise not at all.
std::vector<InterfacePiece> add_interface_pieces(const io::MeshingRequest& request, const AskAboutJumps& ask);

} // namespace pinncheck::worker
