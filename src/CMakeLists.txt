# Object libraries throughout: a linker would drop a target's registration from an archive.

add_library(npu-headers INTERFACE)
target_include_directories(npu-headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(kernels)
add_subdirectory(runtime)
add_subdirectory(targets/host)

# The runtime and every target. A chip joins it with npu_add_chip.
add_library(npu-core INTERFACE)
target_link_libraries(npu-core INTERFACE npu-runtime $<TARGET_OBJECTS:npu-runtime> npu-host)
add_library(npu-preview-chips INTERFACE)

if(NPU_HAS_ETHOSU)
  add_subdirectory(targets/ethosu)
  add_subdirectory(frontends/tflite)
endif()
if(NPU_HAS_RISCV)
  add_subdirectory(targets/et)
  add_subdirectory(targets/tensix)
endif()
if(NPU_HAS_HEXAGON)
  add_subdirectory(targets/hexagon)
endif()
add_subdirectory(targets/example)

add_subdirectory(frontends/ggml)
add_subdirectory(cli)
npu_add_preview()

install(TARGETS ggml-npu npuctl LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
