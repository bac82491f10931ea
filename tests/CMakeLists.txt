find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)
find_library(ONNX_LIBRARY onnx REQUIRED)

# Each NAME_test.cpp holds the suite NAME_test, and is one test of ctest.
file(GLOB suites CONFIGURE_DEPENDS *_test.cpp)
set(helpers fixtures.cpp program.cpp known_errors.cpp)
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  list(REMOVE_ITEM helpers known_errors.cpp)
  # Unoptimised and instrumented, the other suites would take hours. These cover the code that does not call deal.II.
  set(suites conformity enclosure_property evaluator expression hdf5 mesh mesh_formats mesh_groups numerics onnx problem
             stages table taylor_model weights)
  list(TRANSFORM suites APPEND _test.cpp)
endif()
add_executable(pinncheck_tests main.cpp ${helpers} ${suites})
target_include_directories(pinncheck_tests PRIVATE ${PROJECT_SOURCE_DIR}/source)
target_compile_definitions(pinncheck_tests PRIVATE ONNX_ML ONNX_NAMESPACE=onnx
  PROJECT_FOLDER="${PROJECT_SOURCE_DIR}" PROGRAM="$<TARGET_FILE:pinncheck_main>" MPIEXEC="${MPIEXEC_EXECUTABLE}")
target_compile_options(pinncheck_tests PRIVATE $<$<CONFIG:Release>:-O1>)
pinncheck_precompile_headers(pinncheck_tests <boost/test/unit_test.hpp>)
# It defines the module before it includes that header.
set_source_files_properties(main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
pinncheck_enable_warnings(pinncheck_tests)
if(PINNCHECK_UNITY)
  pinncheck_join_sources(pinncheck_tests UNITY_BUILD_BATCH_SIZE 8)
endif()
target_link_libraries(pinncheck_tests PRIVATE pinncheck Boost::unit_test_framework Eigen3::Eigen fmt::fmt hwy::hwy
  nlohmann_json::nlohmann_json ${ONNX_LIBRARY} ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)
add_dependencies(pinncheck_tests pinncheck_main)
if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  add_dependencies(pinncheck_tests pinncheck_paper pinncheck_bench)
endif()

foreach(file ${suites})
  cmake_path(GET file STEM suite)
  add_test(NAME ${suite} COMMAND pinncheck_tests --run_test=${suite})
  set_tests_properties(${suite} PROPERTIES TIMEOUT 1500)
endforeach()

# A program that links the library, and has its own ideas about MPI and BLAS. host_test runs it.
add_executable(pinncheck_host host/main.cpp)
pinncheck_enable_warnings(pinncheck_host)
target_link_libraries(pinncheck_host PRIVATE pinncheck MPI::MPI_CXX ${CMAKE_DL_LIBS})
set_target_properties(pinncheck_host PROPERTIES OUTPUT_NAME pinncheck-host)
add_dependencies(pinncheck_tests pinncheck_host)

# Installing, and the tests with builds of their own, are for the usual build.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  return()
endif()

foreach(way tree package clone)
  add_test(NAME install_${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${way} ${PROJECT_BINARY_DIR})
endforeach()
add_test(NAME install_debian COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fresh_debian.sh ${PROJECT_BINARY_DIR})

# The Python package, with Debian's NumPy and PyTorch. Each test_NAME.py is one test of ctest.
file(GLOB python_suites CONFIGURE_DEPENDS python/test_*.py)
foreach(file ${python_suites})
  cmake_path(GET file STEM suite)
  add_test(NAME python_${suite} COMMAND /usr/bin/python3 -m pytest -q ${file})
  list(APPEND python_tests python_${suite})
endforeach()
add_test(NAME python_pip COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/pip.sh)
add_test(NAME python_frameworks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/frameworks.sh ${PROJECT_BINARY_DIR}/frameworks)
set_tests_properties(${python_tests} python_pip python_frameworks PROPERTIES
  ENVIRONMENT "PINNCHECK_PROGRAM=$<TARGET_FILE:pinncheck_main>;OMP_NUM_THREADS=1;PYTHONDONTWRITEBYTECODE=1")

add_test(NAME fuzz COMMAND ${PROJECT_SOURCE_DIR}/scripts/fuzz)
add_test(NAME onnx_runtime
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/onnx_runtime.sh $<TARGET_FILE:pinncheck_main> ${PROJECT_BINARY_DIR}/onnxruntime)
add_test(NAME debug COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-checked Debug)
set_tests_properties(debug fuzz onnx_runtime install_package install_clone install_debian python_frameworks
                     PROPERTIES LABELS slow TIMEOUT 7200)

# Never built here, but listed so that clang-tidy knows how to read them.
add_library(other_sources OBJECT EXCLUDE_FROM_ALL fuzz/parsers.cpp consumer/main.cpp
            ${PROJECT_SOURCE_DIR}/examples/library/main.cpp)
target_include_directories(other_sources PRIVATE ${PROJECT_SOURCE_DIR}/source ${PROJECT_SOURCE_DIR}/include)
