# Builds the one image that runs on every transport, as ${image}.bin.
option(GGML_NPU_ET_PAD "Pad the ET-SoC-1's code against erratum 1.29, at several times its run time" OFF)

get_property(portable GLOBAL PROPERTY NPU_KERNEL_SOURCES)
list(APPEND portable ${CMAKE_CURRENT_SOURCE_DIR}/portable.cpp)
set(hot activation.cpp lanes.cpp launch.cpp map.cpp norm.cpp rope.cpp
  attention/attention.cpp attention/products.cpp attention/softmax.cpp
  matmul/experts.cpp matmul/feed.cpp matmul/gemm.cpp matmul/gemv.cpp matmul/matmul.cpp matmul/patches.cpp
  matmul/stage.cpp matmul/tiles.cpp)
list(TRANSFORM hot PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

# Under the lp64 convention no f register outlives a call, which the hot kernels rely on. They are compiled without the
# F extension, so that the compiler keeps out of those registers (see isa/packed.h).
set(machine -mabi=lp64 -mcmodel=medany -mno-relax)
set(flags -std=c++20 -O2 -g -Wall -Wextra -ffreestanding -fno-exceptions -fno-rtti -fno-jump-tables -fno-math-errno
  -ffunction-sections -fdata-sections -I${PROJECT_SOURCE_DIR}/src
  -DNPU_ISA=et -DNPU_LANES=1 "-DNPU_PLATFORM_HEADER=\"targets/et/device/isa/platform.h\"")
# That pass would make memcpy call itself, and the attribute would keep the assembler to the compiler's extensions.
set(gcc_flags -fno-tree-loop-distribute-patterns -mno-riscv-attribute)

set(checked "")
foreach(source IN LISTS portable hot)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
  string(MAKE_C_IDENTIFIER ${name} name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(architecture -march=rv64imf)
  if(source IN_LIST hot)
    set(architecture -march=rv64im)
  endif()
  set(pad "")
  if(GGML_NPU_ET_PAD)
    set(pad COMMAND ${CMAKE_COMMAND} -DFILE=${stem}.s -P ${CMAKE_CURRENT_SOURCE_DIR}/pad.cmake)
  endif()
  add_custom_command(OUTPUT ${stem}.o
    COMMAND ${GGML_NPU_DEVICE_LAUNCHER} ${NPU_RISCV_GCC} ${architecture} ${machine} ${flags} ${gcc_flags}
      -MD -MF ${stem}.d -MT ${stem}.o -S ${source} -o ${stem}.s
    ${pad}
    COMMAND ${NPU_RISCV_GCC} -march=rv64imf ${machine} -c ${stem}.s -o ${stem}.o
    DEPENDS ${source} pad.cmake DEPFILE ${stem}.d BYPRODUCTS ${stem}.s
    COMMENT "Compiling ${name} for the ET-SoC-1" VERBATIM)
  list(APPEND objects ${stem}.o)
  if(source MATCHES "/targets/et/")
    list(APPEND checked ${source})
  endif()
endforeach()
npu_list_compile_commands(et COMMAND clang++ --target=riscv64-unknown-elf -march=rv64imf -mabi=lp64 ${flags}
  SOURCES ${checked})

set(image ${CMAKE_CURRENT_BINARY_DIR}/image)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_custom_command(OUTPUT ${image}.cpp
  COMMAND ${NPU_RISCV_GCC} -march=rv64imf ${machine} -nostdlib -Wl,--gc-sections,--no-relax
    -T ${CMAKE_CURRENT_SOURCE_DIR}/image.ld ${objects} -o ${image}.elf
  COMMAND ${NPU_RISCV_OBJCOPY} -O binary -j .text ${image}.elf ${image}.bin
  COMMAND ${CMAKE_COMMAND} -DINPUT=${image}.bin -DOUTPUT=${image}.cpp -DFUNCTION=npu::et::device_image -P ${embed}
  DEPENDS ${objects} image.ld ${embed} BYPRODUCTS ${image}.elf ${image}.bin
  COMMENT "Linking the ET-SoC-1's image" VERBATIM)
add_library(npu-et-image OBJECT ${image}.cpp)
