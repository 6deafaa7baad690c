traceconv_module()

# The page, with its style sheet and script inside, becomes a string in "writers/flamegraph/page.h".
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css page.js)
file(READ page.html page)
file(READ page.css style)
file(READ page.js script)
string(REPLACE "<link rel=\"stylesheet\" href=\"page.css\">" "<style>\n${style}</style>" page "${page}")
string(REPLACE "<script src=\"page.js\"></script>" "<script>\n${script}</script>" page "${page}")
configure_file(page.h.in ${PROJECT_BINARY_DIR}/generated/writers/flamegraph/page.h @ONLY)
