# find_package(pinncheck) gives the library pinncheck::pinncheck, the executable pinncheck::program, and
#
#   pinncheck_add_test(NAME name PROBLEM file NETWORK file REQUIRE limit... [COMMAND certify] [OPTIONS word...])
#   pinncheck_add_test(NAME name COMMAND coercivity PROBLEM file REQUIRE limit... [OPTIONS word...])
#
# which adds a test that passes only if every limit is met. Paths are relative to the current source folder.
include(${CMAKE_CURRENT_LIST_DIR}/pinncheck-targets.cmake)

function(pinncheck_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "NAME;PROBLEM;NETWORK;COMMAND" "REQUIRE;OPTIONS")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "pinncheck_add_test does not know: ${given_UNPARSED_ARGUMENTS}")
  endif()
  set(needed NAME PROBLEM NETWORK REQUIRE)
  if("${given_COMMAND}" STREQUAL "coercivity")
    # A network is then where a nonlinear operator is linearised.
    list(REMOVE_ITEM needed NETWORK)
    list(TRANSFORM given_NETWORK PREPEND "--at-network=")
  endif()
  foreach(key ${needed})
    if(NOT DEFINED given_${key})
      message(FATAL_ERROR "pinncheck_add_test needs ${key}, as in NAME a PROBLEM a.toml NETWORK a.onnx REQUIRE l2.relative=1e-3")
    endif()
  endforeach()
  if(NOT DEFINED given_COMMAND)
    set(given_COMMAND verify)
  endif()
  list(TRANSFORM given_REQUIRE PREPEND "--require=")
  add_test(NAME ${given_NAME} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND pinncheck::program ${given_COMMAND} ${given_PROBLEM} ${given_NETWORK} ${given_REQUIRE} ${given_OPTIONS})
endfunction()
