find_package(Boost REQUIRED COMPONENTS program_options)
traceconv_module(Boost::program_options)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS TRACECONV_VERSION="${PROJECT_VERSION}")

add_executable(traceconv main.cc)
target_link_libraries(traceconv PRIVATE traceconv_core)
set_target_properties(traceconv PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
