cmake_minimum_required(VERSION 3.20)
project(example C)

find_package(eddyc 0.1 REQUIRED)

eddyc_add_model(scale MODEL scale.onnxtxt STATIC OPTIONS --bind gain=2)
eddyc_add_model(score MODEL score.onnxtxt SHARED)

add_executable(main main.c)
target_link_libraries(main PRIVATE scale score)
