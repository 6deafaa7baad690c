# The libraries that more than one folder uses. A folder finds those that only it needs.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ZLIB REQUIRED)
find_path(ROBIN_MAP_INCLUDE_DIR tsl/robin_map.h REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(elf REQUIRED IMPORTED_TARGET libelf)

target_include_directories(traceconv_settings SYSTEM INTERFACE
  ${ROBIN_MAP_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(traceconv_settings INTERFACE fmt::fmt Threads::Threads)

find_package(GTest QUIET)
option(TRACECONV_TESTS "Build the unit tests" ${GTest_FOUND})
if(TRACECONV_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()
