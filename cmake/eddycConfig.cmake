# find_package(eddyc) reads this. It gives the program eddyc::eddyc.

include("${CMAKE_CURRENT_LIST_DIR}/eddycTargets.cmake")
