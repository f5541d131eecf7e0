# Builds the DSP library, which is the same file on a chip and on the simulator.
include(kernels.cmake)

# Registers are saved in line, since the shared routines for that are in compiler-rt. The vector combiner would turn
# each unaligned load into several instructions.
set(common_flags -mhvx-length=128b -fPIC -fvisibility=hidden -mllvm=-spill-func-threshold=99
  -mllvm=-hexagon-vector-combine=false -I${PROJECT_SOURCE_DIR}/src -DNPU_ISA=hexagon
  "-DNPU_PLATFORM_HEADER=\"targets/hexagon/device/hvx/platform.h\"")
set(tested_flags -mv66 -mhvx -DNPU_LANES=1)

# The check of HVX floats runs no all-reduce, so both builds link the one that the simulator tests.
npu_compile_hexagon(reduction NAME hexagon_reduction SOURCES service/reduction.cpp FLAGS ${tested_flags} ${common_flags})

# npu_hexagon_module(NAME FLAGS flag... [NO_TIDY]): links libggml-npu-dsp-NAME.so, and embeds it in the object library
# npu-hexagon-NAME as npu::hexagon::NAME_module(). The flags choose the architecture and the lanes.
function(npu_hexagon_module name)
  get_property(portable GLOBAL PROPERTY NPU_KERNEL_SOURCES)
  npu_compile_hexagon(objects NAME hexagon_${name}
    SOURCES ${portable} ${hvx_kernels}
      service/arithmetic.cpp service/bytes.cpp service/crew.cpp service/resources.cpp service/service.cpp
    ${ARGN} FLAGS ${common_flags})
  list(APPEND objects ${reduction})
  set(library ${CMAKE_CURRENT_BINARY_DIR}/libggml-npu-dsp-${name}.so)
  set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${library}.cpp
    COMMAND ${NPU_HEXAGON_LLD} ${NPU_HEXAGON_SHARED} --gc-sections ${objects} -o ${library}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${library} -DOUTPUT=${library}.cpp -DFUNCTION=npu::hexagon::${name}_module -P ${embed}
    DEPENDS ${objects} ${embed} BYPRODUCTS ${library} COMMENT "Linking the ${name} DSP library" VERBATIM)
  add_library(npu-hexagon-${name} OBJECT ${library}.cpp)
endfunction()

npu_hexagon_module(tested FLAGS ${tested_flags})
# No emulator runs this one, so a chip checks it against the other before it uses it.
npu_hexagon_module(floats NO_TIDY FLAGS -mv68 -mhvx -mhvx-qfloat -DNPU_LANES=32 -DNPU_HVX_FLOATS)
add_dependencies(npu-hexagon-floats npu-hexagon-tested)  # so that only one of them makes the shared object file
