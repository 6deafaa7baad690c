traceconv_module(ZLIB::ZLIB)
