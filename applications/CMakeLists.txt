add_library(pinncheck_front OBJECT front.cpp)
target_include_directories(pinncheck_front PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pinncheck_front PUBLIC pinncheck CLI11::CLI11 PRIVATE nlohmann_json::nlohmann_json)
pinncheck_enable_warnings(pinncheck_front)

function(add_application target folder name)
  add_executable(${target} ${folder}/main.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE pinncheck_front)
  pinncheck_enable_warnings(${target})
endfunction()

add_application(pinncheck_main pinncheck pinncheck)
add_application(pinncheck_paper paper pinncheck-paper)
add_application(pinncheck_bench bench pinncheck-bench)
# These two are no part of the installed interface.
target_include_directories(pinncheck_paper PRIVATE ${PROJECT_SOURCE_DIR}/source)
target_include_directories(pinncheck_bench PRIVATE ${PROJECT_SOURCE_DIR}/source)
