add_subdirectory(chip)

add_library(npu-sim-et STATIC
  board/chip_array.cpp board/driver.cpp board/firmware.cpp board/memory.cpp
  board/sysemu/process.cpp board/sysemu/sysemu_array.cpp board/sysemu/verdict.cpp)
npu_embed_riscv(npu-sim-et board/sysemu/boot.S npu::sim::et::sysemu_boot_image)
target_include_directories(npu-sim-et PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-sim-et PRIVATE npu-sim-et-chip Threads::Threads)
