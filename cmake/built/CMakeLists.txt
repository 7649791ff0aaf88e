# Stands in for the project when a wheel is made of what the folder EDDY_BUILD holds already.
cmake_minimum_required(VERSION 3.25)
project(eddyc NONE)
install(SCRIPT ${EDDY_BUILD}/cmake_install.cmake ALL_COMPONENTS)
