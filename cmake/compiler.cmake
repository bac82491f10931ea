if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or Sanitize" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Contraction is off so that results, and the rounding that intervals account for, are the same on every
# processor. The evaluator's kernel asks for fused operations by name.
add_compile_options(-ffp-contract=off)

# Both check the inner assertions, and the indices of the standard library. Debug also links deal.II's checked
# library, and is optimised a little so that the tests end.
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_compile_options(-O1 -D_GLIBCXX_ASSERTIONS)
elseif(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  add_compile_options(-D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# It shortens a build from cold, but hides a missing include, and ccache keeps nothing of it.
option(PINNCHECK_PRECOMPILE "Precompile the common headers" OFF)
function(pinncheck_precompile_headers target)
  if(PINNCHECK_PRECOMPILE OR CMAKE_BUILD_TYPE STREQUAL "Sanitize")
    target_precompile_headers(${target} PRIVATE <algorithm> <filesystem> <functional> <map> <memory> <numeric> <optional> <set>
                                                <fmt/format.h> <boost/numeric/interval.hpp> ${ARGN})
  endif()
endfunction()

# Files that instantiate the same templates compile about four times as fast as one unit. No two of them may then
# define the same name in their unnamed namespaces. An edit rebuilds the whole unit, so this too is for a build from cold.
option(PINNCHECK_UNITY "Compile the files of a folder as one unit" OFF)
function(pinncheck_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON ${ARGN})
  # The joining alone lets a name shadow one of another file, and a class hold a member of a private type.
  target_compile_options(${target} PRIVATE -Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local -Wno-subobject-linkage>)
endfunction()

function(pinncheck_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                                           $<$<BOOL:${PINNCHECK_WERROR}>:-Werror>)
  # GCC 12 raises these falsely inside std::string and std::vector.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-stringop-overflow -Wno-array-bounds>)
endfunction()
