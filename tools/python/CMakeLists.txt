# The Python package. The build lays it out in build/python, from where the tests import it.

set(Python_EXECUTABLE ${Python3_EXECUTABLE}) # nanobind knows it by this name.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/eddyc)

# It only loads artifacts, so it links nothing of the compiler.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(eddy_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN eddyc ${sources})
set_target_properties(eddy_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(eddy_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(eddy_python PRIVATE Python::NumPy)
target_compile_definitions(eddy_python PRIVATE
  EDDY_VERSION="${PROJECT_VERSION}" NPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION)
target_compile_options(eddy_python PRIVATE -Wall -Wextra -Werror)
# Each of its files would parse the same large headers.
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Links, so that an edit of the Python source needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS eddyc/*.py eddyc/*.pyi eddyc/py.typed eddyc/capi eddyc/transformers)
foreach(path ${modules} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  cmake_path(GET path FILENAME name)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${package})
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

install(TARGETS eddy_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
