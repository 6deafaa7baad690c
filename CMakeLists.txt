cmake_minimum_required(VERSION 3.25)
project(traceconv VERSION 0.2.0 DESCRIPTION "Offline trace converter" LANGUAGES C CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

add_subdirectory(schemas)
traceconv_add_subfolders(converter)
traceconv_add_subfolders(readers)
traceconv_add_subfolders(writers)
traceconv_add_subfolders(app)
if(TRACECONV_TESTS)
  add_subdirectory(fuzz)
endif()

add_executable(simdjson_walk bench/simdjson_walk.cc)
target_link_libraries(simdjson_walk PRIVATE traceconv_settings simdjson::simdjson)

include(cmake/Install.cmake)
include(cmake/Package.cmake)
