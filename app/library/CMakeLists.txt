add_library(traceconv_library SHARED run.cc)
target_link_libraries(traceconv_library PRIVATE traceconv_core)
target_include_directories(traceconv_library INTERFACE $<INSTALL_INTERFACE:include>)
target_compile_features(traceconv_library INTERFACE cxx_std_17)
target_link_options(traceconv_library PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(traceconv_library PROPERTIES
  OUTPUT_NAME traceconv EXPORT_NAME traceconv SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# For plugins, which need the header and link nothing.
add_library(traceconv_plugin INTERFACE)
target_include_directories(traceconv_plugin INTERFACE $<INSTALL_INTERFACE:include>)
set_target_properties(traceconv_plugin PROPERTIES EXPORT_NAME plugin)
