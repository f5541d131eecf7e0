# The stand-in for libcdsprpc.so, with the program that it runs under QEMU inside it.
npu_compile_hexagon(objects NAME hexagon_guest FLAGS -mv66 -I${PROJECT_SOURCE_DIR}
  SOURCES guest/cache.cpp guest/linux.cpp guest/loader.cpp guest/main.cpp guest/mappings.cpp guest/queue.cpp
    guest/resources.cpp guest/synchronisation.cpp guest/threads.cpp)
set(guest ${CMAKE_CURRENT_BINARY_DIR}/guest_program)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_custom_command(OUTPUT ${guest}.cpp
  COMMAND ${NPU_HEXAGON_LLD} -static --gc-sections -e start_guest ${objects} -o ${guest}.elf
  COMMAND ${CMAKE_COMMAND} -DINPUT=${guest}.elf -DOUTPUT=${guest}.cpp -DFUNCTION=npu::sim::hexagon::guest_program
    -P ${embed}
  DEPENDS ${objects} ${embed} BYPRODUCTS ${guest}.elf COMMENT "Linking the Hexagon simulator's guest" VERBATIM)

# The tests reach the parsers directly.
add_library(npu-hexagon-sim-parsers OBJECT host/library.cpp host/options.cpp)
target_include_directories(npu-hexagon-sim-parsers PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-hexagon-sim-parsers PUBLIC fmt::fmt-header-only)

add_library(npu-hexagon-sim MODULE ${guest}.cpp host/calls.cpp host/controls.cpp host/descriptor.cpp host/emulator.cpp
  host/failure.cpp host/process.cpp host/queue.cpp host/requests.cpp host/runtime.cpp)
set_target_properties(npu-hexagon-sim PROPERTIES OUTPUT_NAME ggml-npu-fastrpc-sim)
target_link_libraries(npu-hexagon-sim PRIVATE npu-hexagon-sim-parsers Threads::Threads)
# Its threads outlive a dlclose, and its calls to itself must not reach the real library.
target_link_options(npu-hexagon-sim PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic LINKER:--no-undefined
  LINKER:-soname,libggml-npu-fastrpc-sim.so
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS npu-hexagon-sim LIBRARY DESTINATION lib)
