# How the compiler's own libraries and programs are declared.

add_library(eddy_settings INTERFACE)
target_include_directories(eddy_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(eddy_settings SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
# Without a timestamp in the precompiled header, ccache can reuse what was built on it.
target_compile_options(eddy_settings INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror
  -fvisibility-inlines-hidden "SHELL:-Xclang -fno-pch-timestamp")

# A program needs only glibc when it runs. Debian's CMake targets would lead back to libLLVM.so, and
# LLD takes archives in any order, so these are simply listed.
file(GLOB archives ${LLVM_LIBRARY_DIR}/lib*.a)
list(FILTER archives INCLUDE REGEX "/lib(LLVM|MLIR|Polly|lld)[^/]*$")
list(FILTER archives EXCLUDE REGEX "CAPI|Test|Exegesis|WindowsManifest")
add_library(eddy_llvm INTERFACE)
target_link_libraries(eddy_llvm INTERFACE ${archives} libz.a libzstd.a eddy_fmt)
target_link_options(eddy_llvm INTERFACE -static-libstdc++ LINKER:--gc-sections)
# Older systems' shared libgcc has no conversions of 16-bit floats.
target_link_libraries(eddy_llvm INTERFACE gcc)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pch.cpp CONTENT "")
add_library(eddy_pch OBJECT ${PROJECT_BINARY_DIR}/pch.cpp)
target_link_libraries(eddy_pch PRIVATE eddy_settings)
target_precompile_headers(eddy_pch PRIVATE
  <fmt/format.h>
  <llvm/IR/IRBuilder.h>
  <llvm/IR/Module.h>
  <llvm/Support/JSON.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/IRMapping.h>
  <mlir/IR/Matchers.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>
  <mlir/Transforms/GreedyPatternRewriteDriver.h>)

# eddy_use_mlir(TARGET): the shared settings, and the precompiled MLIR headers.
function(eddy_use_mlir target)
  target_link_libraries(${target} PUBLIC eddy_settings)
  target_precompile_headers(${target} REUSE_FROM eddy_pch)
endfunction()

# eddy_add_folder(FOLDER [USES FOLDER...] [LINKS LIBRARY...] [PRECOMPILE HEADER...]): the library of
# a folder under the current one. Its files may include only from the runtime and from the folders
# that it uses, directly or not. Those must have been added before, so dependencies point one way.
function(eddy_add_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "USES;LINKS;PRECOMPILE")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  string(MAKE_C_IDENTIFIER eddy/${folder} target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC eddy_settings eddy_llvm ${library_LINKS})
  if(library_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE ${library_PRECOMPILE})
  else()
    eddy_use_mlir(${target})
  endif()

  set(visible runtime ${folder})
  foreach(used ${library_USES})
    string(MAKE_C_IDENTIFIER eddy/${used} used)
    get_target_property(below ${used} EDDY_VISIBLE_FOLDERS)
    list(APPEND visible ${below})
    target_link_libraries(${target} PUBLIC ${used})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set_target_properties(${target} PROPERTIES EDDY_VISIBLE_FOLDERS "${visible}")
  add_custom_command(OUTPUT ${target}.checked DEPENDS ${sources} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFOLDER=${folder} "-DVISIBLE=${visible}"
            -P ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.checked)
  target_sources(${target} PRIVATE ${target}.checked)
endfunction()

# eddy_add_dialect(NAME ...): such a folder, with the code that its Ops.td defines.
function(eddy_add_dialect name)
  eddy_add_folder(${ARGV})
  set(flags -dialect=${name} -typedefs-dialect=${name} -attrdefs-dialect=${name})
  set(files Dialect Types Attributes Enums Interfaces Ops)
  set(generators dialect typedef attrdef enum op-interface op)
  foreach(file generator IN ZIP_LISTS files generators)
    eddy_tablegen(eddy_dialects_${name} ${name}/Ops.td ${name}/${file}.h.inc -gen-${generator}-decls ${flags})
    eddy_tablegen(eddy_dialects_${name} ${name}/Ops.td ${name}/${file}.cpp.inc -gen-${generator}-defs ${flags})
  endforeach()
endfunction()

# eddy_tablegen(TARGET SOURCE OUTPUT FLAG...): TARGET needs OUTPUT, which mlir-tblgen writes.
function(eddy_tablegen target source output)
  file(GLOB_RECURSE definitions ${PROJECT_SOURCE_DIR}/dialects/*.td)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  add_custom_command(OUTPUT ${output}
    COMMAND mlir-tblgen ${ARGN} -I${PROJECT_SOURCE_DIR} -I${LLVM_INCLUDE_DIR} --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}
    DEPENDS ${source} ${definitions})
  target_sources(${target} PRIVATE ${output})
endfunction()
