# A module is a folder with its subfolders: its .cc files join traceconv_core, and its *_test.cc files make one test program.

add_library(traceconv_core STATIC)
target_link_libraries(traceconv_core PUBLIC traceconv_settings)

# Everything that must exist before a source file can be compiled or linted.
add_custom_target(generated)

# traceconv_module([LIBRARY...]): readers/perf gives the targets readers_perf and readers_perf_test.
function(traceconv_module)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE "/" "_" name ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")

  add_library(${name} OBJECT ${sources})
  add_dependencies(${name} generated)
  target_link_libraries(${name} PRIVATE traceconv_settings ${ARGN})
  target_sources(traceconv_core PRIVATE $<TARGET_OBJECTS:${name}>)
  target_link_libraries(traceconv_core PRIVATE ${ARGN})

  if(TRACECONV_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_compile_options(${name}_test PRIVATE -O0)
    target_link_libraries(${name}_test PRIVATE traceconv_testing GTest::gtest_main ${ARGN})
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endfunction()

function(traceconv_add_subfolders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
