# find_package(eddyc) reads this. It gives eddyc::eddyc, eddyc::headers and the function below.

cmake_policy(VERSION 3.20)

include("${CMAKE_CURRENT_LIST_DIR}/eddycTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/eddycPlatform.cmake")

# eddyc_add_model(<target> MODEL <file or folder> [STATIC | SHARED] [NAME <prefix>] [CPU <name>...]
#                 [WEIGHTS <file>] [STATE <output=input>...] [OPTIONS <flag>...]
#                 [DEPENDS <file or target>...])
#
# Adds a library with the compiled model. What links to it can include "<prefix>.h".
function(eddyc_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED" "MODEL;NAME;WEIGHTS"
    "CPU;STATE;OPTIONS;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "eddyc_add_model(${target}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "eddyc_add_model(${target}): give the model, with MODEL <file>")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "eddyc_add_model(${target}): give STATIC or SHARED, not both")
  endif()

  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL BASE_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.eddyc")
  set(stem "${folder}/${arg_NAME}")
  _eddyc_platform(platform)
  set(suffixes .o .h)
  if(platform MATCHES "windows")
    set(suffixes .dll .lib .h)
  elseif(platform MATCHES "^wasm")
    set(suffixes .wasm .mjs .d.mts)
  endif()
  list(GET suffixes 0 suffix)
  list(TRANSFORM suffixes PREPEND "${stem}" OUTPUT_VARIABLE outputs)
  if(arg_STATIC AND NOT suffix STREQUAL ".o")
    message(FATAL_ERROR "eddyc_add_model(${target}): the target ${platform} has no STATIC library")
  endif()

  set(flags --name "${arg_NAME}" --target "${platform}")
  foreach(cpu IN LISTS arg_CPU)
    list(APPEND flags --cpu "${cpu}")
  endforeach()
  foreach(pair IN LISTS arg_STATE)
    list(APPEND flags "--state=${pair}")
  endforeach()
  if(DEFINED arg_WEIGHTS)
    cmake_path(ABSOLUTE_PATH arg_WEIGHTS BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    list(APPEND flags --weights "${arg_WEIGHTS}")
    list(APPEND outputs "${arg_WEIGHTS}")
  endif()

  # CMake cannot spell a colon for Make. The depfile has the model too, once it exists.
  if(NOT (CMAKE_GENERATOR MATCHES "Makefiles" AND arg_MODEL MATCHES ":")
     AND NOT IS_DIRECTORY "${arg_MODEL}")
    list(APPEND arg_DEPENDS "${arg_MODEL}")
  endif()

  set(depfile "${stem}.d")
  set(spelled_folder "${target}.eddyc")
  cmake_policy(PUSH)
  # CMake fails to escape a $ in the path of a depfile that it rewrites, so Ninja gets ours as it is.
  if(CMAKE_GENERATOR MATCHES "Ninja" AND folder MATCHES "[$]")
    cmake_policy(SET CMP0116 OLD)
    file(RELATIVE_PATH spelled_folder "${CMAKE_BINARY_DIR}" "${folder}")
    string(REPLACE "$" "$$" spelled_folder "${spelled_folder}")
    set(depfile "${spelled_folder}/${arg_NAME}.d")
    string(REPLACE " " "\\ " spelled_folder "${spelled_folder}")
  endif()

  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT ${outputs}
    COMMAND eddyc::eddyc compile --quiet "${arg_MODEL}" -o "${stem}${suffix}"
            --depfile "${stem}.sources" ${flags} ${arg_OPTIONS}
    COMMAND "${CMAKE_COMMAND}" -D "stem=${stem}" -D "spelled=${spelled_folder}/${arg_NAME}"
            -D "suffix=${suffix}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/eddycLinkSources.cmake"
    DEPENDS eddyc::eddyc ${arg_DEPENDS}
    DEPFILE "${depfile}"
    COMMENT "Compiling the model ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  cmake_policy(POP)

  if(suffix STREQUAL ".wasm")
    add_custom_target(${target} ALL DEPENDS ${outputs})
    return()
  elseif(suffix STREQUAL ".dll")
    add_custom_target(${target}.files ALL DEPENDS ${outputs})
    add_library(${target} SHARED IMPORTED GLOBAL)
    add_dependencies(${target} ${target}.files)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${stem}.dll"
      IMPORTED_IMPLIB "${stem}.lib" INTERFACE_INCLUDE_DIRECTORIES "${folder}")
    return()
  endif()

  # An ordinary library made of the object, so it can be installed, versioned and given sources.
  set(kind "")
  if(arg_STATIC)
    set(kind STATIC)
  elseif(arg_SHARED)
    set(kind SHARED)
  endif()
  add_library(${target} ${kind} "${stem}.o" "${stem}.h")
  set(language CXX)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  endif()
  set_source_files_properties("${stem}.o" PROPERTIES EXTERNAL_OBJECT ON LANGUAGE ${language})
  set_target_properties(${target} PROPERTIES PUBLIC_HEADER "${stem}.h")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${target} PRIVATE -lm)
endfunction()
