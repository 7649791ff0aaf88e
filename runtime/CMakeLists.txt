# The runtime is built once per target, into files that the compiler carries with it.

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp os/*.cpp routines/*.cpp gpu/*.cpp)
file(GLOB headers CONFIGURE_DEPENDS *.h core/*.h os/*.h routines/*.h gpu/*.h)
set(flags -O2 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -fno-exceptions
  -fno-rtti -fno-threadsafe-statics -fno-stack-protector -fstack-clash-protection -nostdinc++
  -Wall -Wextra -Wno-missing-field-initializers -Werror)

# The same code as a library for the host, which unit tests and linters see.
add_library(eddy_runtime STATIC ${sources})
target_compile_options(eddy_runtime PRIVATE ${flags})
target_include_directories(eddy_runtime PUBLIC ${PROJECT_SOURCE_DIR})

set(files)
foreach(arch x86_64 aarch64)
  set(triple ${arch}-linux-gnu)
  if(arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    set(libraries /lib/${triple})
    set(includes)
  else()
    # From Debian's libc6-dev-arm64-cross or libc6-dev-amd64-cross.
    set(libraries /usr/${triple}/lib)
    set(includes -nostdlibinc -isystem /usr/${triple}/include)
  endif()

  add_custom_command(OUTPUT ${arch}-runtime.o
    COMMAND ${CMAKE_CXX_COMPILER} --target=${triple} -std=c++20 ${flags} ${includes}
            $<$<STREQUAL:${arch},aarch64>:-mno-outline-atomics> -I${PROJECT_SOURCE_DIR}
            -fno-addrsig -fuse-ld=lld -r -nostdlib ${sources} -o ${arch}-runtime.o
    DEPENDS ${sources} ${headers}
    COMMAND_EXPAND_LISTS)
  list(APPEND files ${arch}-runtime.o)

  foreach(library libc libm)
    add_custom_command(OUTPUT ${arch}-${library}.so
      COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/embedded/write_stub.py
              --clang ${CMAKE_C_COMPILER} --nm ${LLVM_TOOLS_BINARY_DIR}/llvm-nm --target ${triple}
              ${libraries}/${library}.so.6 ${arch}-${library}.so
      DEPENDS embedded/write_stub.py ${libraries}/${library}.so.6)
    list(APPEND files ${arch}-${library}.so)
  endforeach()
endforeach()

# What runs on a GPU, as bitcode that the compiler links with the kernels.
file(GLOB device_sources CONFIGURE_DEPENDS gpu/device/*.cpp)
add_library(eddy_device OBJECT ${device_sources}
  core/Failure.cpp core/Pool.cpp core/Random.cpp core/Sequences.cpp core/Stack.cpp)
target_include_directories(eddy_device PRIVATE ${PROJECT_SOURCE_DIR} gpu/device/libc)
target_compile_options(eddy_device PRIVATE ${flags} --target=nvptx64-nvidia-cuda -march=sm_80
  --cuda-feature=+ptx78 -ffreestanding -nostdlibinc -fno-sanitize=all -g0 -ffp-contract=off
  -fno-math-errno -fno-unroll-loops -emit-llvm -Wno-unused-command-line-argument
  -Wno-format) # There, int64_t is a long long.
add_custom_command(OUTPUT device.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link $<TARGET_OBJECTS:eddy_device> -o device.bc
  DEPENDS eddy_device $<TARGET_OBJECTS:eddy_device>
  COMMAND_EXPAND_LISTS)
list(APPEND files device.bc)

add_custom_target(eddy_runtime_objects DEPENDS ${files})

# Not through ccache, which does not notice when a file behind #embed changes.
list(TRANSFORM files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_library(eddy_runtime_files STATIC embedded/Files.cpp)
add_dependencies(eddy_runtime_files eddy_runtime_objects)
set_target_properties(eddy_runtime_files PROPERTIES CXX_COMPILER_LAUNCHER "")
set_source_files_properties(embedded/Files.cpp PROPERTIES OBJECT_DEPENDS "${files}")
target_include_directories(eddy_runtime_files PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(eddy_runtime_files PRIVATE
  -Wno-c23-extensions --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
