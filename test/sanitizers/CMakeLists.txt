# The runtime under each sanitizer, for EDDYC_SANITIZE to name.

get_target_property(sources eddy_runtime SOURCES)
get_target_property(flags eddy_runtime COMPILE_OPTIONS)
list(FILTER flags EXCLUDE REGEX "sanitize")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*.h)

set(address_checks address,undefined)
set(thread_checks thread)
foreach(sanitizer address thread)
  add_custom_command(OUTPUT ${sanitizer}.o
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 ${flags} -O1 -gline-tables-only -I${PROJECT_SOURCE_DIR}
            -fsanitize=${${sanitizer}_checks} -fno-sanitize-recover=all -fno-sanitize-link-runtime
            -fno-sanitize=function -Wno-pass-failed -fuse-ld=lld -r -nostdlib
            ${sources} -o ${sanitizer}.o
    DEPENDS ${sources} ${headers})
endforeach()
add_custom_target(eddy_sanitized_runtimes DEPENDS address.o thread.o)
