traceconv_module(simdjson::simdjson)
