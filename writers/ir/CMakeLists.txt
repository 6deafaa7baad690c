traceconv_module(schema_ir)
