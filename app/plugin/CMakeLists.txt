traceconv_module(schema_ir ${CMAKE_DL_LIBS})
