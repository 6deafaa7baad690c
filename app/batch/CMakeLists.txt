traceconv_module(simdjson::simdjson ZLIB::ZLIB)
