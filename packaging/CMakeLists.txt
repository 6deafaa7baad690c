# The manual page and the completion scripts are templates, filled in from the program's own table of flags.

add_executable(fill_template fill_template.cc)
target_link_libraries(fill_template PRIVATE traceconv_core)

# The program that fills them in must run where it is built.
add_custom_target(manuals ALL)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

function(traceconv_manual kind template installed)
  get_filename_component(folder ${installed} DIRECTORY)
  get_filename_component(name ${installed} NAME)
  add_custom_command(OUTPUT ${name}
    COMMAND fill_template ${kind} ${CMAKE_CURRENT_SOURCE_DIR}/${template} ${name}
    DEPENDS fill_template ${template})
  target_sources(manuals PRIVATE ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()

traceconv_manual(man traceconv.man ${CMAKE_INSTALL_MANDIR}/man1/traceconv.1)
traceconv_manual(bash completion.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/traceconv)
traceconv_manual(zsh completion.zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_traceconv)
