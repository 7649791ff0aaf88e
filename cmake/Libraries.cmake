# How the compiler's own libraries and programs are declared.

add_library(eddy_settings INTERFACE)
target_include_directories(eddy_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(eddy_settings SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
# Without a timestamp in the precompiled header, ccache can reuse what was built on it.
target_compile_options(eddy_settings INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror
  -fvisibility-inlines-hidden "SHELL:-Xclang -fno-pch-timestamp")
target_link_libraries(eddy_settings INTERFACE MLIR LLVM fmt::fmt)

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
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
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

# eddy_add_library(NAME DEPENDENCY... [PRECOMPILE HEADER...]): a library of every source file under
# the current folder. The headers, if any, are precompiled in place of the shared ones.
function(eddy_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" PRECOMPILE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC eddy_settings ${library_UNPARSED_ARGUMENTS})
  if(library_PRECOMPILE)
    target_precompile_headers(${name} PRIVATE ${library_PRECOMPILE})
  else()
    eddy_use_mlir(${name})
  endif()
endfunction()

# eddy_tablegen(TARGET SOURCE OUTPUT FLAG...): TARGET needs OUTPUT, which mlir-tblgen writes.
function(eddy_tablegen target source output)
  file(GLOB_RECURSE definitions ${PROJECT_SOURCE_DIR}/dialects/*.td)
  add_custom_command(OUTPUT ${output}
    COMMAND mlir-tblgen ${ARGN} -I${PROJECT_SOURCE_DIR} -I${LLVM_INCLUDE_DIR} --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}
    DEPENDS ${source} ${definitions})
  target_sources(${target} PRIVATE ${output})
endfunction()
