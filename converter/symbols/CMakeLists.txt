pkg_check_modules(dw REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(xz REQUIRED IMPORTED_TARGET GLOBAL liblzma)
find_library(IBERTY_LIBRARY iberty REQUIRED)

traceconv_module(PkgConfig::dw PkgConfig::elf PkgConfig::xz ZLIB::ZLIB ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
