traceconv_module(PkgConfig::zstd)
