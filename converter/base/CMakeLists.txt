# The static library, because the shared one has every format, and so loads libxml2 and ICU.
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
find_path(ARCHIVE_INCLUDE_DIR archive_entry.h REQUIRED)
find_package(BZip2 REQUIRED GLOBAL)
pkg_check_modules(archive_needs REQUIRED IMPORTED_TARGET GLOBAL liblzma nettle)
add_library(libarchive UNKNOWN IMPORTED GLOBAL)
set_target_properties(libarchive PROPERTIES IMPORTED_LOCATION ${ARCHIVE_LIBRARY})
target_include_directories(libarchive INTERFACE ${ARCHIVE_INCLUDE_DIR})
target_link_libraries(libarchive INTERFACE PkgConfig::archive_needs BZip2::BZip2 PkgConfig::zstd ZLIB::ZLIB)

traceconv_module(libarchive PkgConfig::zstd PkgConfig::deflate ZLIB::ZLIB simdjson::simdjson)
