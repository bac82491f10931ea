add_library(pinncheck_front OBJECT front.cpp options.cpp)
target_include_directories(pinncheck_front PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/source)
target_link_libraries(pinncheck_front PUBLIC pinncheck CLI11::CLI11 PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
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
# The loader seeks each of 300000 symbols through 200 libraries in turn. Naming first those that define the most
# shortens the start.
set(busiest_libraries)
foreach(name deal.ii openblas TKSTEPBase TKSTEPAttr TKernel TKMath TKIGES TKXSBase TKGeomAlgo TKGeomBase TKV3d TKSTEP TKG3d
             TKTopAlgo TKBool TKService)
  find_library(BUSY_${name} ${name})
  if(BUSY_${name} AND CMAKE_BUILD_TYPE STREQUAL "Release")
    list(APPEND busiest_libraries ${BUSY_${name}})
  endif()
endforeach()
target_link_libraries(pinncheck_main PRIVATE -Wl,--push-state,--no-as-needed ${busiest_libraries} -Wl,--pop-state)

# These two are no part of the installed interface.
foreach(target pinncheck_paper pinncheck_bench)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/source)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json TBB::tbb)
endforeach()
