traceconv_module(PkgConfig::elf)
