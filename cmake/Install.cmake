# What `cmake --install` puts in place. No internal header is among it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS traceconv traceconv_library traceconv_plugin EXPORT traceconv)
install(DIRECTORY include/traceconv TYPE INCLUDE)
install(FILES schemas/ir.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/traceconv)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/traceconv
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

# find_package(traceconv) gives traceconv::traceconv (the library), traceconv::plugin and traceconv::program.
set_target_properties(traceconv PROPERTIES EXPORT_NAME program)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/traceconv)
install(EXPORT traceconv FILE traceconvConfig.cmake NAMESPACE traceconv:: DESTINATION ${config_folder})
write_basic_package_version_file(traceconvConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/traceconvConfigVersion.cmake DESTINATION ${config_folder})
