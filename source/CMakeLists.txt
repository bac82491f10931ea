file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pinncheck SHARED ${sources})
pinncheck_enable_warnings(pinncheck)
pinncheck_precompile_headers(pinncheck)
target_include_directories(pinncheck PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                     PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(pinncheck SYSTEM PRIVATE ${CHOLMOD_FOLDER})
target_compile_definitions(pinncheck PRIVATE ONNX_ML ONNX_NAMESPACE=onnx BOOST_ALLOW_DEPRECATED_HEADERS)
target_compile_options(pinncheck PRIVATE -fno-semantic-interposition)
target_link_libraries(pinncheck PRIVATE
  pinncheck_deal MPI::MPI_CXX TBB::tbb LAPACK::LAPACK Eigen3::Eigen Boost::context Boost::serialization fmt::fmt hwy::hwy
  ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json
  ${LAPACKE_LIBRARY} ${CHOLMOD_LIBRARY} ${MUMPS_LIBRARY} ${UMFPACK_LIBRARY} ${ZIP_LIBRARY} pugixml::pugixml ZLIB::ZLIB
  PNG::PNG OpenSSL::Crypto ${LBFGS_LIBRARY} ${QHULL_LIBRARY} ${CMAKE_DL_LIBS})
set_source_files_properties(api/session.cpp PROPERTIES
  COMPILE_DEFINITIONS PINNCHECK_VERSION="${PROJECT_VERSION}")
set_source_files_properties(network/kernel.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  # Some of Highway's intrinsics compile only with optimisation.
  set_source_files_properties(network/kernel.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
if(PINNCHECK_UNITY OR CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  pinncheck_join_sources(pinncheck UNITY_BUILD_MODE GROUP)
  set(folders api commands constants discrete evolution fem forms loss_analysis measure plotting problem reference report serve spectra)
  # With optimisation, GCC 12 warns falsely of this one as a unit.
  if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
    list(APPEND folders mesh)
  endif()
  foreach(folder ${folders})
    file(GLOB files ${folder}/*.cpp)
    set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endif()
