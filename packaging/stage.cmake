# CPack runs this once for each package, between installing and packing.
if(CPACK_GENERATOR MATCHES "^(DEB|TGZ)$")
  execute_process(
    COMMAND ${CMAKE_CURRENT_LIST_DIR}/stage.sh
      ${CPACK_GENERATOR} ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}
    COMMAND_ERROR_IS_FATAL ANY)
endif()
