# The parsers alone, under Clang's fuzzer and sanitizers. scripts/fuzz builds and runs this.
cmake_minimum_required(VERSION 3.25)
project(pinncheck_fuzz LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../source)
file(GLOB sources ${root}/expression/*.cpp ${root}/network/*.cpp ${root}/io/*.cpp ${root}/io/tables/*.cpp ${root}/io/networks/*.cpp ${root}/support/*.cpp)
foreach(name numerics/point mesh/cell_region mesh/cell_shape mesh/conformity mesh/element_types mesh/mesh mesh/pinches
             mesh/raw_mesh io/meshes/inp_elements io/meshes/inp_keywords io/meshes/inp_model io/meshes/inp_reader
             io/meshes/medit_reader io/meshes/unv_reader io/meshes/vtk_grid io/meshes/vtk_reader
             io/meshes/words io/meshes/xdmf_document io/meshes/xdmf_reader)
  list(APPEND sources ${root}/${name}.cpp)
endforeach()
add_executable(fuzz_parsers parsers.cpp ${sources})
target_include_directories(fuzz_parsers PRIVATE ${root} ${root}/../include ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(fuzz_parsers PRIVATE ONNX_ML ONNX_NAMESPACE=onnx NDEBUG _GLIBCXX_ASSERTIONS HWY_COMPILE_ONLY_STATIC)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz_parsers PRIVATE -O1 -gline-tables-only ${sanitizers})
target_link_options(fuzz_parsers PRIVATE ${sanitizers})
target_link_libraries(fuzz_parsers PRIVATE MPI::MPI_CXX ${HDF5_C_LIBRARIES} boost_serialization fmt hwy onnx_proto protobuf pugixml tbb zip)
