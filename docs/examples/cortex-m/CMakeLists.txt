cmake_minimum_required(VERSION 3.20)
project(firmware C)

find_package(eddyc REQUIRED)

eddyc_add_model(vad MODEL silero_vad.onnx STATE stateN=state
  OPTIONS --bind sr=16000 --shape input=1x576 --shape state=2x1x128)

add_executable(firmware main.c start.c)
target_link_libraries(firmware PRIVATE vad)
target_link_options(firmware PRIVATE --specs=rdimon.specs -nostartfiles
  LINKER:--gc-sections,--defsym=flash=$<IF:$<STREQUAL:${CORE},cortex-m55>,0x28000000,0x400>
  -T${CMAKE_CURRENT_SOURCE_DIR}/boards.ld)
