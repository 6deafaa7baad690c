# schemas/NAME.proto gives the header "schemas/NAME.pb.h" and the library schema_NAME, on protobuf's lite runtime.
file(GLOB protos CONFIGURE_DEPENDS *.proto)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
foreach(proto IN LISTS protos)
  get_filename_component(name ${proto} NAME_WE)
  set(stem ${PROJECT_BINARY_DIR}/generated/schemas/${name}.pb)
  add_custom_command(OUTPUT ${stem}.h ${stem}.cc
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=lite:${PROJECT_BINARY_DIR}/generated ${proto}
    DEPENDS ${proto})
  add_custom_target(generate_${name} DEPENDS ${stem}.h)
  add_dependencies(generated generate_${name})
  add_library(schema_${name} STATIC ${stem}.cc)
  add_dependencies(schema_${name} generated)
  set_target_properties(schema_${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(schema_${name} PRIVATE -O1 -ffunction-sections -fdata-sections)
  target_include_directories(schema_${name} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(schema_${name} PUBLIC protobuf::libprotobuf-lite)
endforeach()
include(perfetto_numbers.cmake)
