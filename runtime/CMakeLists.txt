# The runtime is built once per target, into files that the compiler carries with it.

set(flags -O2 -fvisibility=hidden -ffunction-sections -fdata-sections -fno-exceptions -fno-rtti
  -fno-threadsafe-statics -fno-stack-protector -nostdinc++
  -Wall -Wextra -Wno-missing-field-initializers -Werror)
set(for_bitcode -fno-sanitize=all -g0 -emit-llvm -Wno-unused-command-line-argument
  -Wno-pass-failed)
set(linux_flags -fPIC -fstack-clash-protection)
set(linux_folders os/linux os/hosted gpu)

# eddy_sources(VARIABLE FOLDER...)
function(eddy_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# eddy_embed(NAME [PATH]): the compiler carries this file, by default one that is built here.
function(eddy_embed name)
  list(APPEND ARGN ${CMAKE_CURRENT_BINARY_DIR}/${name})
  list(GET ARGN 0 path)
  set_property(DIRECTORY APPEND PROPERTY embedded_names ${name})
  set_property(DIRECTORY APPEND PROPERTY embedded_paths ${path})
endfunction()

# eddy_add_runtime(NAME FOLDERS FOLDER... FLAGS FLAG...): NAME.o, and its layouts in NAME.bc. The
# first folder is the system's own. The linters read the others as the host builds them.
function(eddy_add_runtime name)
  cmake_parse_arguments(PARSE_ARGV 1 runtime "" "" "FOLDERS;FLAGS")
  list(POP_FRONT runtime_FOLDERS system)
  eddy_sources(own ${system})
  eddy_sources(shared core routines ${runtime_FOLDERS})
  set(layout embedded/Layout.cpp)
  foreach(part own shared layout)
    add_library(${name}-${part} OBJECT ${${part}})
    target_include_directories(${name}-${part} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(${name}-${part} PRIVATE ${flags} ${runtime_FLAGS} ${for_bitcode})
  endforeach()
  set_target_properties(${name}-shared PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  set(parts $<TARGET_OBJECTS:${name}-own> $<TARGET_OBJECTS:${name}-shared>)
  add_custom_command(OUTPUT ${name}.o ${name}.bc
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${parts} -o ${name}-all.bc
    COMMAND ${CMAKE_CXX_COMPILER} ${flags} ${runtime_FLAGS} -Wno-unused-command-line-argument
            -fno-addrsig -Xclang -disable-llvm-passes -c ${name}-all.bc -o ${name}.o
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:${name}-layout> ${name}.bc
    DEPENDS ${parts} $<TARGET_OBJECTS:${name}-layout> ${name}-own ${name}-shared ${name}-layout
    COMMAND_EXPAND_LISTS)
  eddy_embed(${name}.o)
  eddy_embed(${name}.bc)
endfunction()

# eddy_add_stub(NAME TRIPLE LIBRARY): a stand-in for a system's library.
function(eddy_add_stub name triple library)
  add_custom_command(OUTPUT ${name}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/embedded/write_stub.py
            --clang ${CMAKE_C_COMPILER} --nm ${LLVM_TOOLS_BINARY_DIR}/llvm-nm --target ${triple}
            ${library} ${name}
    DEPENDS embedded/write_stub.py ${library})
  eddy_embed(${name})
endfunction()

# The same code as a library for the host, which unit tests and linters see.
eddy_sources(sources core routines ${linux_folders})
add_library(eddy_runtime STATIC ${sources})
target_compile_options(eddy_runtime PRIVATE ${flags} ${linux_flags})
target_include_directories(eddy_runtime PUBLIC ${PROJECT_SOURCE_DIR})

foreach(arch x86_64 aarch64)
  set(triple ${arch}-linux-gnu)
  set(libraries /lib/${triple})
  set(arch_flags --target=${triple} $<$<STREQUAL:${arch},aarch64>:-mno-outline-atomics>)
  if(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    # From Debian's libc6-dev-arm64-cross or libc6-dev-amd64-cross.
    set(libraries /usr/${triple}/lib)
    list(APPEND arch_flags -nostdlibinc -isystem/usr/${triple}/include)
  endif()
  eddy_add_runtime(${arch}-linux FOLDERS ${linux_folders} FLAGS ${arch_flags} ${linux_flags})
  eddy_add_stub(${arch}-libc.so ${triple} ${libraries}/libc.so.6)
  eddy_add_stub(${arch}-libm.so ${triple} ${libraries}/libm.so.6)
  # musl has the same functions on both.
  eddy_add_stub(${arch}-musl.so ${arch}-linux-musl
    /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-musl/libc.so)
endforeach()

set(mingw /usr/x86_64-w64-mingw32)
eddy_add_runtime(windows FOLDERS os/windows os/hosted FLAGS --target=x86_64-w64-windows-gnu
  -nostdlibinc -isystem${mingw}/include -D_UCRT -D_USE_MATH_DEFINES
  -D_WIN32_WINNT=0x0A00 -DWIN32_LEAN_AND_MEAN)
# MinGW leaves the system's mathematics out of its list, in favour of its own.
set(functions acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor
  fma fmax fmin fmod log log10 log1p log2 nearbyint pow rint round sin sinh sqrt tan tanh trunc)
list(TRANSFORM functions REPLACE ".+" "\\0\n\\0f\n")
string(JOIN "" functions ${functions})
file(CONFIGURE OUTPUT ucrt-math.def
  CONTENT "LIBRARY api-ms-win-crt-math-l1-1-0.dll\nEXPORTS\n${functions}")
# One archive, as LLD orders imports by their archive's name, and that is a temporary one.
add_custom_command(OUTPUT windows.a DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/ucrt-math.def
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-dlltool -m i386:x86-64 -d ucrt-math.def -l windows.a
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-ar qL --format=gnu windows.a ${mingw}/lib/libucrt.a
          ${mingw}/lib/libkernel32.a ${mingw}/lib/libsynchronization.a)
eddy_embed(windows.a)

eddy_add_runtime(wasm FOLDERS os/wasm os/single
  FLAGS --target=wasm32-wasip1 -Os -nostdlibinc -isystem/usr/include/wasm32-wasi)
# The usual printf would complain of long doubles on stderr, which needs WASI.
eddy_embed(wasm-printf.a /usr/lib/wasm32-wasi/libc-printscan-long-double.a)
eddy_embed(wasm-libc.a /usr/lib/wasm32-wasi/libc.a)
eddy_embed(wasm-builtins.a
  ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib/wasi/libclang_rt.builtins-wasm32.a)
eddy_embed(module.mjs ${CMAKE_CURRENT_SOURCE_DIR}/os/wasm/module.mjs)
eddy_embed(module.d.mts ${CMAKE_CURRENT_SOURCE_DIR}/os/wasm/module.d.mts)

set(cortex_flags -Os -nostdlibinc -isystem/usr/include/newlib -fno-unwind-tables)
eddy_add_runtime(armv7em FOLDERS os/cortex-m os/single
  FLAGS --target=thumbv7em-none-eabihf -mfpu=fpv4-sp-d16 ${cortex_flags})
eddy_add_runtime(armv8.1m FOLDERS os/cortex-m os/single
  FLAGS --target=thumbv8.1m.main-none-eabihf -mfpu=fpv5-sp-d16 ${cortex_flags})

# What runs on a GPU, as bitcode that the compiler links with the kernels.
eddy_sources(device_sources gpu/device)
add_library(eddy_device OBJECT ${device_sources}
  core/Failure.cpp core/Pool.cpp core/Random.cpp core/Sequences.cpp core/Stack.cpp)
target_include_directories(eddy_device PRIVATE ${PROJECT_SOURCE_DIR} gpu/device/libc)
target_compile_options(eddy_device PRIVATE ${flags} ${for_bitcode} --target=nvptx64-nvidia-cuda
  -march=sm_80 --cuda-feature=+ptx78 -ffreestanding -nostdlibinc -ffp-contract=off -fno-math-errno
  -fno-unroll-loops)
add_custom_command(OUTPUT device.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link $<TARGET_OBJECTS:eddy_device> -o device.bc
  DEPENDS eddy_device $<TARGET_OBJECTS:eddy_device>
  COMMAND_EXPAND_LISTS)
eddy_embed(device.bc)
eddy_embed(eddy.h ${CMAKE_CURRENT_SOURCE_DIR}/eddy.h)

get_directory_property(names embedded_names)
get_directory_property(paths embedded_paths)
foreach(name path IN ZIP_LISTS names paths)
  string(MAKE_C_IDENTIFIER eddy_file_${name} symbol)
  string(APPEND definitions "EMBED(${symbol}, \"${path}\")\n")
  string(APPEND entries "\n      {\"${name}\", {${symbol}, ${symbol}_end}},")
endforeach()
configure_file(embedded/Files.cpp.in Files.cpp @ONLY)
add_custom_target(eddy_runtime_objects DEPENDS ${paths})
# Not through ccache, which does not notice when an included file changes.
add_library(eddy_runtime_files STATIC ${CMAKE_CURRENT_BINARY_DIR}/Files.cpp)
add_dependencies(eddy_runtime_files eddy_runtime_objects)
set_target_properties(eddy_runtime_files PROPERTIES CXX_COMPILER_LAUNCHER "")
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/Files.cpp PROPERTIES
  OBJECT_DEPENDS "${paths}")
target_include_directories(eddy_runtime_files PUBLIC ${PROJECT_SOURCE_DIR})
