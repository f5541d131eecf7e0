# Builds an image for each chip from every source below this folder, and embeds it with its table of marked waits.
file(GLOB_RECURSE own CONFIGURE_DEPENDS *.cpp)
set(portable formats/decode.cpp formats/encode.cpp formats/rows.cpp math/functions.cpp ops/rope.cpp)
list(TRANSFORM portable PREPEND ${PROJECT_SOURCE_DIR}/src/kernels/)

# Compressed instructions would be decoded as Tensix instructions.
set(machine -march=rv32im -mabi=ilp32)
set(flags -std=c++20 -O2 -g -Wall -Wextra -ffreestanding -fno-exceptions -fno-rtti -fno-math-errno
  -fno-threadsafe-statics -ffunction-sections -fdata-sections -I${PROJECT_SOURCE_DIR}/src
  -DNPU_ISA=tensix -DNPU_LANES=1 "-DNPU_PLATFORM_HEADER=\"kernels/math/soft_platform.h\"")
# That pass would make memcpy call itself. The limit is half of the leader's stack.
set(gcc_flags -fno-tree-loop-distribute-patterns -mstrict-align -Wstack-usage=8192)
# As everywhere else, uint32_t is to be an int. This compiler alone would make it a long.
list(APPEND gcc_flags -U__INT32_TYPE__ -D__INT32_TYPE__=int -U__UINT32_TYPE__ -D__UINT32_TYPE__=unsigned)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

add_library(npu-tensix-image OBJECT)
foreach(chip blackhole wormhole)
  string(COMPARE EQUAL ${chip} blackhole is_blackhole)
  set(objects "")
  foreach(source IN LISTS own portable)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
    string(REPLACE targets/tensix/device/ "" name ${name})
    string(MAKE_C_IDENTIFIER ${chip}_${name} name)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_custom_command(OUTPUT ${stem}.o
      COMMAND ${GGML_NPU_DEVICE_LAUNCHER} ${NPU_RISCV_GCC} ${machine} ${flags} ${gcc_flags}
        -DNPU_TENSIX_BLACKHOLE=${is_blackhole} -MD -MF ${stem}.d -MT ${stem}.o -c ${source} -o ${stem}.o
      DEPENDS ${source} DEPFILE ${stem}.d COMMENT "Compiling ${name}" VERBATIM)
    list(APPEND objects ${stem}.o)
  endforeach()

  set(image ${CMAKE_CURRENT_BINARY_DIR}/${chip})
  add_custom_command(OUTPUT ${image}_image.cpp ${image}_waits.cpp
    COMMAND ${NPU_RISCV_GCC} ${machine} -nostdlib -Wl,--gc-sections,--no-warn-rwx-segments
      -T ${CMAKE_CURRENT_SOURCE_DIR}/image.ld ${objects} -lgcc -o ${image}.elf
    COMMAND ${NPU_RISCV_OBJCOPY} -O binary -j .image ${image}.elf ${image}.bin
    COMMAND ${NPU_RISCV_OBJCOPY} --dump-section .waits=${image}.waits ${image}.elf
    COMMAND ${CMAKE_COMMAND} -DINPUT=${image}.bin -DOUTPUT=${image}_image.cpp -DFUNCTION=npu::tensix::${chip}_image
      -P ${embed}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${image}.waits -DOUTPUT=${image}_waits.cpp -DFUNCTION=npu::tensix::${chip}_waits
      -P ${embed}
    DEPENDS ${objects} image.ld ${embed} BYPRODUCTS ${image}.elf ${image}.bin ${image}.waits
    COMMENT "Linking the image for ${chip}" VERBATIM)
  target_sources(npu-tensix-image PRIVATE ${image}_image.cpp ${image}_waits.cpp)
endforeach()

npu_list_compile_commands(tensix
  COMMAND clang++ --target=riscv32-unknown-elf ${machine} ${flags} -DNPU_TENSIX_BLACKHOLE=1 SOURCES ${own})
