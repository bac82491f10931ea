# The parsers alone, under Clang's fuzzer and sanitizers. scripts/fuzz builds and runs this.
cmake_minimum_required(VERSION 3.25)
project(pinncheck_fuzz LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../source)
file(GLOB sources ${root}/expression/*.cpp ${root}/network/*.cpp ${root}/network_files/*.cpp ${root}/support/*.cpp)
foreach(name mesh/cell_region mesh/cell_shape mesh/conformity mesh/element_types mesh/mesh mesh/pinches
             mesh/raw_mesh mesh_files/inp_elements mesh_files/inp_keywords mesh_files/inp_model mesh_files/inp_reader
             mesh_files/medit_reader mesh_files/unv_reader mesh_files/vtk_grid mesh_files/vtk_reader
             mesh_files/words mesh_files/xdmf_document mesh_files/xdmf_reader)
  list(APPEND sources ${root}/${name}.cpp)
endforeach()
add_executable(fuzz_parsers parsers.cpp ${sources})
target_include_directories(fuzz_parsers PRIVATE ${root} ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(fuzz_parsers PRIVATE ONNX_ML ONNX_NAMESPACE=onnx NDEBUG _GLIBCXX_ASSERTIONS HWY_COMPILE_ONLY_STATIC)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz_parsers PRIVATE -O1 -gline-tables-only ${sanitizers})
target_link_options(fuzz_parsers PRIVATE ${sanitizers})
target_link_libraries(fuzz_parsers PRIVATE MPI::MPI_CXX ${HDF5_C_LIBRARIES} boost_serialization fmt hwy onnx_proto protobuf pugixml tbb zip)
