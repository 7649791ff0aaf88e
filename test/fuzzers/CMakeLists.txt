# libFuzzer programs. They link only under the `sanitize` preset; elsewhere the linters read them.

function(eddy_add_fuzzer name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN}
    "$<FILTER:$<TARGET_OBJECTS:eddyc>,INCLUDE,/(data/[^I]|render/|Arguments)>")
  eddy_use_mlir(${name})
  target_link_libraries(${name} PRIVATE eddy_compiler eddy_runtime)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer -static-libsan)
endfunction()

eddy_add_fuzzer(fuzz-importer ImporterFuzzer.cpp Mutations.cpp)
eddy_add_fuzzer(fuzz-data DataFuzzer.cpp ${PROJECT_SOURCE_DIR}/docs/examples/silero/wav.c)
eddy_add_fuzzer(fuzz-text TextFuzzer.cpp)

set_source_files_properties(${PROJECT_SOURCE_DIR}/docs/examples/silero/wav.c PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(Mutations.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-sanitize=all)
