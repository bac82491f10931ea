#pragma once

#include <fmt/core.h>

#include <string>

/// Assertions, which catch faults of the program. For faults of the input, see errors.h.
namespace pinncheck::inline support {

/// Throws a std::logic_error that names the place, the condition and `message`.
[[noreturn]] void fail_assertion(const char* file, int line, const char* condition,
                                 const std::string& message);

} // namespace pinncheck::inline support

/// Guards what a caller must ensure, or what the code itself has established. A failure is a fault of the
/// program, never of its input: a user's mistake is an InputError. It throws, so that a host process
/// survives, and it stays on in Release. The further arguments are those of fmt::format, and are evaluated on
/// failure only.
#define PINNCHECK_ASSERT(condition, ...)                                                                     \
  ((condition) ? void()                                                                                      \
               : ::pinncheck::fail_assertion(__FILE__, __LINE__, #condition, fmt::format(__VA_ARGS__)))

/// The same for inner loops. It is compiled always, and run only in a build without NDEBUG.
#ifdef NDEBUG
#define PINNCHECK_DEBUG_ASSERT(condition, ...) (true ? void() : PINNCHECK_ASSERT(condition, __VA_ARGS__))
#else
#define PINNCHECK_DEBUG_ASSERT(condition, ...) PINNCHECK_ASSERT(condition, __VA_ARGS__)
#endif
