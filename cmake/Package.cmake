# The manual page, shell completion, and CPack's .deb and .tar.gz.

include(GNUInstallDirs)

add_subdirectory(packaging)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC OPTIONAL)

# All that `cmake --install` needs, without the tests.
add_custom_target(shipped)
add_dependencies(shipped traceconv traceconv_library manuals)

# The .tar.gz has its libraries in lib/traceconv. An RPATH, unlike a RUNPATH, also serves the libraries that those
# load. The build tree gets the same one, as CMake would pad it with empty entries, which mean the current folder.
function(traceconv_use_bundled_libraries target folder)
  file(RELATIVE_PATH bundle ${folder} ${CMAKE_INSTALL_PREFIX}/lib/traceconv)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bundle}")
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_options(${target} PRIVATE -Wl,--disable-new-dtags)
endfunction()
traceconv_use_bundled_libraries(traceconv ${CMAKE_INSTALL_FULL_BINDIR})
traceconv_use_bundled_libraries(traceconv_library ${CMAKE_INSTALL_FULL_LIBDIR})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/stage.cmake)
set(CPACK_PACKAGE_FILE_NAME traceconv-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The traceconv project" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "Converts, cuts, splits and merges traces and profiles: Linux perf, ftrace,
Perfetto, Chrome JSON, NetTrace, pprof and others.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)  # Loaded only for --debuginfod.
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
