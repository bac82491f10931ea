#pragma once

#include <exception>
#include <functional>
#include <string>

/// How an error on one rank reaches the others. `together` is declared in parallel.h.
namespace pinncheck::inline support::parallel {

/// A class of exceptions that `together` can make on a rank that did not throw one.
struct ErrorKind {
  std::function<bool(const std::exception&)> includes;
  std::function<std::exception_ptr(const std::string& message)> make;
};

/// `more` are the arguments of its constructor after the message. A class with a fixed message takes none.
template <class Error, class... More>
ErrorKind error_kind(More... more) {
  const auto make = [=]([[maybe_unused]] const std::string& message) {
    if constexpr (std::is_constructible_v<Error, std::string, More...>)
      return std::make_exception_ptr(Error(message, more...));
    else
      return std::make_exception_ptr(Error());
  };
  return {[](const std::exception& error) { return dynamic_cast<const Error*>(&error) != nullptr; }, make};
}

/// Every rank must add the same kinds in the same order, and each after its base classes: an error travels as
/// the last kind that includes it. Those of support/ and std::bad_alloc are known from the start.
void add_error_kind(ErrorKind kind);

/// Collective. As `together`, for work that is itself collective. A rank that fails alone there may leave the
/// others waiting for it, beyond help. It then prints its error and aborts all ranks.
void together_or_abort(const std::function<void()>& work);

} // namespace pinncheck::inline support::parallel
