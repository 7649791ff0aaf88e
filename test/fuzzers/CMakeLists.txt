# libFuzzer programs. They link only under the `sanitize` preset; elsewhere the linters read them.

find_package(Protobuf REQUIRED)

function(eddy_add_fuzzer name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN}
    "$<FILTER:$<TARGET_OBJECTS:eddyc>,INCLUDE,/(data/[^I]|render/|Arguments)>")
  eddy_use_mlir(${name})
  target_link_libraries(${name} PRIVATE eddy_compiler_driver eddy_runtime)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer -static-libsan)
endfunction()

eddy_add_fuzzer(fuzz-importer ImporterFuzzer.cpp FieldMutations.cpp Mutations.cpp)
eddy_add_fuzzer(fuzz-data DataFuzzer.cpp ${PROJECT_SOURCE_DIR}/docs/examples/silero/wav.c)
eddy_add_fuzzer(fuzz-text TextFuzzer.cpp)

set_source_files_properties(${PROJECT_SOURCE_DIR}/docs/examples/silero/wav.c PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON)

get_directory_property(onnx_root DIRECTORY ${PROJECT_SOURCE_DIR}/third_party DEFINITION onnx_root)
add_custom_command(TARGET fuzz-importer POST_BUILD
  COMMAND protobuf::protoc -I${onnx_root} --descriptor_set_out=onnx.descriptors onnx/onnx-ml.proto)
set_source_files_properties(FieldMutations.cpp Mutations.cpp PROPERTIES
  COMPILE_DEFINITIONS ONNX_DESCRIPTORS="${CMAKE_CURRENT_BINARY_DIR}/onnx.descriptors"
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-fno-sanitize=all;-Wno-unused-command-line-argument")
