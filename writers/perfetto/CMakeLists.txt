traceconv_module()
