traceconv_module()

# The page, with its style sheet and scripts inside, becomes a string in "writers/flamegraph/page.h".
set(scripts page/text.js page/stacks.js page/trees.js page/graph.js page/table.js page/page.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.html page/page.css ${scripts})
file(READ page/page.html page)
file(READ page/page.css style)
foreach(name IN LISTS scripts)
  file(READ ${name} text)
  string(APPEND script "${text}")
endforeach()
string(CONFIGURE "${page}" page @ONLY)
configure_file(page.h.in ${PROJECT_BINARY_DIR}/generated/writers/flamegraph/page.h @ONLY)
