# Fails if a file under FOLDER includes a header of the project from outside the folders in VISIBLE.

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${FOLDER}/*.h ${ROOT}/${FOLDER}/*.cpp)
list(JOIN VISIBLE "|" visible)
foreach(file ${files})
  file(STRINGS ${ROOT}/${file} includes REGEX "^#include \"")
  list(FILTER includes EXCLUDE REGEX "\"(${visible})/")
  foreach(include ${includes})
    message(SEND_ERROR "${file} has ${include}, but ${FOLDER} does not use that folder")
  endforeach()
endforeach()
