# The `sanitize` preset includes this: one build serves the sanitized tests and the fuzzers.

# A null pointer faults anyway. The other checks that are left out double the time to build.
add_compile_options(-gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
  -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=alignment,function,null,object-size
  -fno-sanitize-recover=all -fsanitize-address-outline-instrumentation
  -fno-sanitize-coverage=stack-depth
  -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_LIST_DIR}/not_covered.txt)

# The shared library, because Python must preload the same one.
execute_process(COMMAND ${CMAKE_CXX_COMPILER}
  --print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so OUTPUT_VARIABLE library)
cmake_path(GET library PARENT_PATH folder)
add_link_options(-fsanitize=address,undefined -shared-libsan -Wl,-rpath,${folder})

function(eddy_adapt_to_sanitizers)
  # LLVM's allocators poison memory in its headers, which its uninstrumented libraries then hand
  # out without unpoisoning it.
  target_compile_definitions(eddy_settings INTERFACE
    __asan_poison_memory_region=__asan_unpoison_memory_region)
  target_compile_options(onnx PRIVATE -fno-sanitize=all -g0)
  target_compile_options(eddy_runtime PRIVATE -Wno-pass-failed)
endfunction()
cmake_language(DEFER CALL eddy_adapt_to_sanitizers)
