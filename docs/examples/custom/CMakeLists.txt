cmake_minimum_required(VERSION 3.20)
project(example C)

find_package(eddyc 0.1 REQUIRED)

eddyc_add_model(decay MODEL model.onnxtxt OPTIONS
  --custom-op com.example.Scale=scale
  --custom-op com.example.KeepAbove=keep_above:float32[?])
target_sources(decay PRIVATE operators.c)
target_link_libraries(decay PRIVATE eddyc::headers)

add_executable(main main.c)
target_link_libraries(main PRIVATE decay)
