# The readers alone, under Clang's fuzzer and sanitizers. scripts/fuzz builds and runs this.
cmake_minimum_required(VERSION 3.25)
project(pinncheck_fuzz LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(tomlplusplus REQUIRED)

add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)
add_compile_definitions(ONNX_ML ONNX_NAMESPACE=onnx BOOST_ALLOW_DEPRECATED_HEADERS _GLIBCXX_ASSERTIONS HWY_COMPILE_ONLY_STATIC)

# A static library, so that what no reader calls needs none of its dependencies.
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../source)
set(folders support numerics expression mesh network problem io)
list(TRANSFORM folders REPLACE ".+" "${root}/\\0/*.cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders})
list(FILTER sources EXCLUDE REGEX "numerics/(dense|sparse)\\.cpp")
add_library(readers STATIC ${sources})
target_include_directories(readers PUBLIC ${root} ${root}/../include)
target_link_libraries(readers PUBLIC MPI::MPI_CXX tomlplusplus::tomlplusplus boost_serialization fmt hwy onnx_proto protobuf pugixml
                                     qhull_r tbb z zip ${CMAKE_DL_LIBS})

add_executable(fuzz_parsers parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE readers)
