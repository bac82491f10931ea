#pragma once

#include <exception>
#include <functional>
#include <string>

/// How an exception on one MPI rank reaches the others, in `together` (declared in parallel.h).
///
/// An exception cannot be sent, only its message and its index in a list of known classes. Each rank then
/// throws a new one of that class, so that all ranks take the same `catch` and stay in step.
namespace pinncheck::inline support::parallel {

/// One class of exceptions in that list.
struct ErrorKind {
  /// Whether an exception is of this class, or derives from it.
  std::function<bool(const std::exception&)> includes;
  /// Makes one on a rank that did not throw it.
  std::function<std::exception_ptr(const std::string& message)> make;
};

/// The kind for the class `Error`, which is rebuilt as `Error(message, arguments...)`, or as `Error()` if its
/// constructor takes no message.
template <class Error, class... Arguments>
ErrorKind error_kind(Arguments... arguments) {
  const auto includes = [](const std::exception& error) {
    return dynamic_cast<const Error*>(&error) != nullptr;
  };
  const auto make = [=]([[maybe_unused]] const std::string& message) {
    if constexpr (std::is_constructible_v<Error, std::string, Arguments...>)
      return std::make_exception_ptr(Error(message, arguments...));
    else
      return std::make_exception_ptr(Error());
  };
  return {.includes = includes, .make = make};
}

/// Adds a class to the list. Every rank must add the same kinds in the same order, and each after its base
/// classes, since an error travels as the last kind that includes it. The errors of support/ and
/// std::bad_alloc are known from the start, and any other travels as a std::runtime_error.
void add_error_kind(ErrorKind kind);

/// Collective. As `together`, for work that is itself collective, such as a whole command. A rank that fails
/// alone there may leave the others blocked in an MPI call, where no error can reach them. If they do not
/// arrive in time, that rank prints its error and aborts all ranks.
void together_or_abort(const std::function<void()>& work);

} // namespace pinncheck::inline support::parallel
