# Debian's deal.II is linked to Gmsh, Open CASCADE and Assimp, which bring 60 libraries with them. pinncheck calls
# none of deal.II's wrappers for those, and loading them is half of a program's start. The
# loader takes a library as found if one of that name is loaded already. So a program links small stand-ins with
# those names, which define just the symbols that deal.II imports. Each function among them aborts with a message.
#
# PETSc can have none: its headers make each of deal.II's MPI calls pass through its log.
#
# This is for our own programs alone. A program that links libpinncheck gets the real libraries, as it may use them.
set(unused_by_deal_ii "^lib(gmsh|TK[A-Za-z0-9]+|assimp)\\.so")

# The lines "NAME TYPE" of nm, for the dynamic symbols of a library.
function(dynamic_symbols result library which)
  execute_process(COMMAND ${CMAKE_NM} --dynamic --portability ${which} ${library} OUTPUT_VARIABLE text
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "\n${text}" PARENT_SCOPE)
endfunction()

# `imports` lists the undefined symbols of deal.II.
function(add_stand_in target library imports)
  cmake_path(GET library FILENAME soname)
  dynamic_symbols(exports ${library} --defined-only)
  set(source "#include <stdio.h>\n#include <stdlib.h>\n
static void refuse(void) {
  fputs(\"error: deal.II called ${soname}, which pinncheck does not load. Please report this.\\n\", stderr);
  abort();
}\n")
  foreach(symbol ${imports})
    string(FIND "${exports}" "\n${symbol} " position)
    if(position EQUAL -1)
      continue()
    endif()
    string(LENGTH "\n${symbol} " length)
    math(EXPR position "${position} + ${length}")
    string(SUBSTRING "${exports}" ${position} 1 type)
    if(type MATCHES "[TW]")
      string(APPEND source "void ${symbol}(void) { refuse(); }\n")
    else()
      string(APPEND source "void* ${symbol};\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT stand_ins/${target}.c CONTENT "${source}" @ONLY)

  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/stand_ins/${target}.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${soname} PREFIX "" SUFFIX "" EXPORT_COMPILE_COMMANDS OFF
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stand-ins)
endfunction()

# Sets `result` to the targets of all stand-ins.
function(add_stand_ins result deal_ii)
  dynamic_symbols(undefined ${deal_ii} --undefined-only)
  string(REGEX MATCHALL "\n[A-Za-z0-9_]+ " imports "${undefined}")
  list(TRANSFORM imports STRIP)
  execute_process(COMMAND ${CMAKE_READELF} --dynamic ${deal_ii} OUTPUT_VARIABLE section COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "lib[A-Za-z0-9_]+\\.so[.0-9]*" sonames "${section}")
  list(FILTER sonames INCLUDE REGEX ${unused_by_deal_ii})
  set(targets)
  foreach(soname ${sonames})
    find_library(REAL_${soname} ${soname} REQUIRED)
    string(MAKE_C_IDENTIFIER stand_in_${soname} target)
    add_stand_in(${target} ${REAL_${soname}} "${imports}")
    list(APPEND targets ${target})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
