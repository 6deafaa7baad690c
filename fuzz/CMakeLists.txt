add_library(fuzz_targets STATIC scratch_file.cc symbol_files.cc targets.cc traces.cc)
target_compile_definitions(fuzz_targets PRIVATE TRACECONV_TESTDATA="${PROJECT_SOURCE_DIR}/testdata")
target_link_libraries(fuzz_targets PUBLIC traceconv_testing)

# tests/test_fuzz_inputs.py runs it.
add_executable(fuzz_replay replay_main.cc)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

# Only ./dev fuzz builds it, with clang.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer_main.cc mutator.cc)
target_compile_options(fuzzer PRIVATE -fno-sanitize=all)
target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
