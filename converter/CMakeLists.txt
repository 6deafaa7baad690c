traceconv_add_subfolders(.)
