pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
# RE2 asks for an older C++ standard in its flags.
set_target_properties(PkgConfig::re2 PROPERTIES INTERFACE_COMPILE_OPTIONS "")
traceconv_module(PkgConfig::re2 PkgConfig::zstd)
