# What `cmake --install` installs, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(programs pinncheck_main pinncheck_paper pinncheck_bench)
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
set_property(TARGET pinncheck_main APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_library}/pinncheck/stand-ins)
set_target_properties(pinncheck PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(pinncheck_main PROPERTIES EXPORT_NAME program)
target_compile_features(pinncheck INTERFACE cxx_std_17)

install(TARGETS pinncheck pinncheck_main EXPORT pinncheck INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS pinncheck_paper pinncheck_bench)
# source/support/worker.cpp looks for it there, relative to the library.
install(TARGETS pinncheck_worker DESTINATION ${CMAKE_INSTALL_LIBDIR}/pinncheck)
install(TARGETS ${stand_ins} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pinncheck/stand-ins)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY examples meshes DESTINATION ${CMAKE_INSTALL_DATADIR}/pinncheck)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)

# Debian's Python looks there under /usr. Under /usr/local it looks in a folder of its version, which gets a pointer.
# pinncheck/_program.py finds the program from there.
install(DIRECTORY applications/python/pinncheck DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
find_program(SYSTEM_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
if(SYSTEM_PYTHON)
  execute_process(COMMAND ${SYSTEM_PYTHON} -c "import sysconfig; print(sysconfig.get_python_version(), end='')"
                  OUTPUT_VARIABLE python_version)
  file(WRITE ${PROJECT_BINARY_DIR}/pinncheck.pth "../../python3/dist-packages\n")
  install(CODE "if(CMAKE_INSTALL_PREFIX STREQUAL /usr/local)
    file(INSTALL \"${PROJECT_BINARY_DIR}/pinncheck.pth\" DESTINATION /usr/local/lib/python${python_version}/dist-packages)
  endif()")
endif()

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pinncheck)
write_basic_package_version_file(pinncheck-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT pinncheck NAMESPACE pinncheck:: FILE pinncheck-targets.cmake DESTINATION ${config_folder})
install(FILES cmake/pinncheck-config.cmake ${PROJECT_BINARY_DIR}/pinncheck-config-version.cmake DESTINATION ${config_folder})

add_custom_command(OUTPUT pinncheck.1 DEPENDS pinncheck_main cmake/manual.cmake
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:pinncheck_main> -DVERSION=${PROJECT_VERSION} -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake)
# All that is installed, without the tests. scripts/run builds this.
add_custom_target(product ALL DEPENDS pinncheck.1)
add_dependencies(product ${programs})
install(FILES ${PROJECT_BINARY_DIR}/pinncheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pinncheck developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It compares the network with a finite element reference, and proves bounds on its error.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0-pthread, openmpi-bin, python3-numpy")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-matplotlib)
include(CPack)
