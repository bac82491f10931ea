#pragma once

namespace pinncheck::api {

/// Tells `parallel::together` of each class of errors that code catches by name, so that all ranks take the
/// same handler when only one has thrown. Call it once.
void add_error_kinds();

} // namespace pinncheck::api
