# A project of its own, built against an installed traceconv:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.16)
project(traceconv_examples LANGUAGES C CXX)

find_package(traceconv REQUIRED)

add_library(ninja_log MODULE plugins/ninja_log.c)
set_target_properties(ninja_log PROPERTIES PREFIX "")
target_link_libraries(ninja_log PRIVATE traceconv::plugin)

add_executable(summarise library/summarise.cc)
target_link_libraries(summarise PRIVATE traceconv::traceconv)
