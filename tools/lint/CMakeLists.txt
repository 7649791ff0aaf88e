# Only `tools/dev lint` builds it, and installs Clang's headers for it.
add_library(eddy_tidy_scope MODULE EXCLUDE_FROM_ALL TidyScope.cpp)
target_link_libraries(eddy_tidy_scope PRIVATE eddy_settings)
