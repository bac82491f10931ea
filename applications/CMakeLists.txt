add_library(pinncheck_front OBJECT front.cpp options.cpp)
target_include_directories(pinncheck_front PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/source)
target_link_libraries(pinncheck_front PUBLIC pinncheck CLI11::CLI11 PRIVATE fmt::fmt nlohmann_json::nlohmann_json TBB::tbb)
pinncheck_enable_warnings(pinncheck_front)

function(add_application target folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE pinncheck_front)
  pinncheck_enable_warnings(${target})
endfunction()

add_application(pinncheck_main pinncheck pinncheck)
add_application(pinncheck_paper paper pinncheck-paper)
add_application(pinncheck_bench bench pinncheck-bench)

target_include_directories(pinncheck_main PRIVATE ${PROJECT_SOURCE_DIR}/source)

# These two are no part of the installed interface.
foreach(target pinncheck_paper pinncheck_bench)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/source)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json TBB::tbb)
endforeach()

# The program that runs Gmsh and HDF5 for the library. It links neither the library nor deal.II, so that it starts
# fast, and compiles for itself the few files that it shares with the library.
file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.cpp)
set(shared_sources io/meshes/cad_coordinates.cpp mesh/bounding_box.cpp support/assertions.cpp support/channel.cpp)
list(TRANSFORM shared_sources PREPEND ${PROJECT_SOURCE_DIR}/source/)
add_executable(pinncheck_worker ${worker_sources} ${shared_sources})
set_target_properties(pinncheck_worker PROPERTIES OUTPUT_NAME pinncheck-worker)
pinncheck_enable_warnings(pinncheck_worker)
target_include_directories(pinncheck_worker PRIVATE ${PROJECT_SOURCE_DIR}/source ${PROJECT_SOURCE_DIR}/include)
target_include_directories(pinncheck_worker SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(pinncheck_worker PRIVATE BOOST_ALLOW_DEPRECATED_HEADERS)
add_dependencies(pinncheck pinncheck_worker)

# The loader seeks each of up to 300000 symbols through up to 200 libraries in turn. Naming first those that define
# the most shortens the start.
function(load_first target)
  set(libraries)
  foreach(name ${ARGN})
    find_library(BUSY_${name} ${name})
    if(BUSY_${name} AND CMAKE_BUILD_TYPE STREQUAL "Release")
      list(APPEND libraries ${BUSY_${name}})
    endif()
  endforeach()
  target_link_libraries(${target} PRIVATE -Wl,--push-state,--no-as-needed ${libraries} -Wl,--pop-state)
endfunction()

# By falling number of bindings, as LD_DEBUG=bindings lists them. A library without development files goes by its
# file's name.
set(gmsh_libraries gmsh TKSTEPBase TKIGES TKMath TKGeomAlgo TKernel TKSTEPAttr TKXSBase TKV3d libalglib.so.3.19 TKGeomBase
                   TKG3d TKTopAlgo crypto TKBool TKBO TKSTEP TKBRep TKService TKShHealing TKLCAF TKFillet TKMesh TKSTEP209
                   TKXCAF TKG2d)
load_first(pinncheck_worker ${gmsh_libraries})
load_first(pinncheck_main deal.ii libopenblas.so.0 trilinos_teuchosparameterlist)
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_stand_ins(stand_ins ${BUSY_deal.ii})
  target_link_libraries(pinncheck_main PRIVATE -Wl,--push-state,--no-as-needed ${stand_ins} -Wl,--pop-state)
  set(stand_ins ${stand_ins} PARENT_SCOPE)
endif()
# MPI is only for mpi.h, which hdf5.h includes.
target_link_libraries(pinncheck_worker PRIVATE
  ${GMSH_LIBRARY} ${HDF5_C_LIBRARIES} MPI::MPI_CXX Boost::serialization fmt::fmt Threads::Threads)
