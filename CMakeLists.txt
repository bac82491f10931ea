cmake_minimum_required(VERSION 3.25)
project(pinncheck VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Measures how wrong a physics-informed neural network is")

option(BUILD_TESTING "Build the tests" ON)
option(PINNCHECK_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/stand_ins.cmake)

add_subdirectory(source)
add_subdirectory(applications)
include(cmake/install.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
