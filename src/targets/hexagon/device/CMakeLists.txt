# Builds the DSP library, which is the same file on a chip and on the simulator.
include(kernels.cmake)

# npu_hexagon_module(NAME FLAGS flag... [NO_TIDY]): links libggml-npu-dsp-NAME.so, and embeds it in the object library
# npu-hexagon-NAME as npu::hexagon::NAME_module(). The flags choose the architecture, the lanes and the platform.
function(npu_hexagon_module name)
  get_property(portable GLOBAL PROPERTY NPU_KERNEL_SOURCES)
  # Registers are saved in line, since the shared routines for that are in compiler-rt. The vector combiner would turn
  # each unaligned load into several instructions.
  npu_compile_hexagon(objects NAME hexagon_${name}
    SOURCES ${portable} ${hvx_kernels}
      service/arithmetic.cpp service/bytes.cpp service/crew.cpp service/reduction.cpp service/resources.cpp
      service/service.cpp
    ${ARGN} FLAGS -mhvx-length=128b -fPIC -fvisibility=hidden -mllvm=-spill-func-threshold=99
      -mllvm=-hexagon-vector-combine=false
      -I${PROJECT_SOURCE_DIR}/src -DNPU_ISA=hexagon)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/libggml-npu-dsp-${name}.so)
  set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${library}.cpp
    COMMAND ${NPU_HEXAGON_LLD} ${NPU_HEXAGON_SHARED} --gc-sections ${objects} -o ${library}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${library} -DOUTPUT=${library}.cpp -DFUNCTION=npu::hexagon::${name}_module -P ${embed}
    DEPENDS ${objects} ${embed} BYPRODUCTS ${library} COMMENT "Linking the ${name} DSP library" VERBATIM)
  add_library(npu-hexagon-${name} OBJECT ${library}.cpp)
endfunction()

npu_hexagon_module(tested FLAGS -mv66 -mhvx -DNPU_LANES=1 "-DNPU_PLATFORM_HEADER=\"targets/hexagon/device/hvx/platform.h\"")
# No emulator runs this one, so a chip checks it against the other before it uses it.
npu_hexagon_module(floats NO_TIDY FLAGS -mv68 -mhvx -mhvx-qfloat -DNPU_LANES=32 -DNPU_HVX_FLOATS
  "-DNPU_PLATFORM_HEADER=\"targets/hexagon/device/hvx/platform.h\"")
