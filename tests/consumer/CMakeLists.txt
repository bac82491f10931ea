# A user's project, which tests/install.sh builds against an installation.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)
find_package(pinncheck 0.1 REQUIRED)
enable_testing()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE pinncheck::pinncheck)
add_test(NAME library COMMAND consumer ${EXAMPLE}/problem.toml ${EXAMPLE}/network.onnx)

# The example's relative error is 6.9e-5.
pinncheck_add_test(NAME met PROBLEM ${EXAMPLE}/problem.toml NETWORK ${EXAMPLE}/network.onnx REQUIRE l2.relative=1e-4 c0.value=1e-3)
pinncheck_add_test(NAME proven COMMAND certify PROBLEM ${EXAMPLE}/problem.toml NETWORK ${EXAMPLE}/network.onnx
                   REQUIRE c0_error=1e-4 OPTIONS --gap 1.1)
pinncheck_add_test(NAME missed PROBLEM ${EXAMPLE}/problem.toml NETWORK ${EXAMPLE}/network.onnx REQUIRE l2.relative=1e-5)
pinncheck_add_test(NAME coercive COMMAND coercivity PROBLEM ${EXAMPLE}/problem.toml REQUIRE alpha=0.99 OPTIONS --norm h1_semi)
pinncheck_add_test(NAME too_weak COMMAND coercivity PROBLEM ${EXAMPLE}/problem.toml REQUIRE alpha=1.01 OPTIONS --norm h1_semi)
set_tests_properties(missed too_weak PROPERTIES WILL_FAIL ON)
