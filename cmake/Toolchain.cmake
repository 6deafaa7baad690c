# Compiler settings. The default build is the optimised one that we ship and measure.

option(TRACECONV_WERROR "Treat compiler warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile each module as one unit, which takes less than half the time" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(traceconv_settings INTERFACE)
target_include_directories(traceconv_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(traceconv_settings SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(traceconv_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -fno-plt -ffunction-sections -fdata-sections
  # As on x86-64, so that every processor writes the same bytes.
  -fsigned-char -ffp-contract=off
  $<$<BOOL:${TRACECONV_WERROR}>:-Werror>
  # GCC 12 reports these two inside std::string and std::optional.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
  # In a unity build it takes each source file for a header.
  $<$<AND:$<CXX_COMPILER_ID:GNU>,$<BOOL:${CMAKE_UNITY_BUILD}>>:-Wno-subobject-linkage>)
target_link_options(traceconv_settings INTERFACE -Wl,--gc-sections -Wl,--as-needed)
