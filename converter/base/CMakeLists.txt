traceconv_module(PkgConfig::zstd PkgConfig::deflate ZLIB::ZLIB simdjson::simdjson)
