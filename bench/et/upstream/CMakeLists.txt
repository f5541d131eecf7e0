# Upstream's ET kernels, compiled from the host's source tree with upstream's own options, to run on our simulator.
set(ggml ${GGML_NPU_LLAMA_SOURCE}/ggml)
set(kernel_source ${ggml}/src/ggml-et/et-kernels/src)
if(NOT TARGET npu-sim-et-chip OR NOT EXISTS ${kernel_source}/mul_mat_Q8_0.c)
  message(STATUS "No bench of upstream's ET kernels: set GGML_NPU_LLAMA_SOURCE to a llama.cpp that has them")
  return()
endif()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/include)
add_library(npu-et-upstream STATIC card.cpp cycles.cpp layer.cpp matmul.cpp)
target_include_directories(npu-et-upstream SYSTEM PRIVATE ${ggml}/include ${ggml}/src/ggml-et ${generated})
target_include_directories(npu-et-upstream PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-et-upstream PUBLIC npu-sim-et fmt::fmt)
# The references take most of the tests' time otherwise.
target_compile_options(npu-et-upstream PRIVATE -O2)

# The kernels include these, and use nothing from them that sdk/ does not have.
foreach(header etsoc/isa/barriers.h etsoc/isa/cacheops-umode.h etsoc/isa/hart.h assert.h inttypes.h math.h string.h)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/empty/${header} CONTENT "")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/empty/stdio.h CONTENT "typedef struct FILE FILE;\n")

set(sdk ${CMAKE_CURRENT_SOURCE_DIR}/sdk)
set(sdk_files ${sdk}/mnemonics.inc ${sdk}/etsoc/common/utils.h)
set(compile ${NPU_RISCV_GCC} -march=rv64imf -mabi=lp64f -mcmodel=medany -std=gnu99 -O3 -ffreestanding -nostdlib
  -fno-zero-initialized-in-bss -ffunction-sections -fdata-sections -I${sdk} -Wa,-I${sdk} -Iempty -I${generated}
  -I${ggml}/include -I${ggml}/src -I${ggml}/src/ggml-et)

# upstream_image(NAME SOURCES ... [OPTIONS ...]) defines NAME_image().
function(upstream_image name)
  cmake_parse_arguments(PARSE_ARGV 1 image "" "" "SOURCES;OPTIONS")
  set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${name}_image.cpp
    COMMAND ${compile} -T${kernel_source}/linker.ld -Wl,--defsym=BASE_ADDRESS=0x8005801000
      -Wl,--gc-sections,-e,_start,--no-warn-rwx-segments ${image_OPTIONS} ${kernel_source}/crt.S ${image_SOURCES}
      -o ${name}.elf
    COMMAND ${NPU_RISCV_OBJCOPY} -O binary ${name}.elf ${name}.bin
    COMMAND ${CMAKE_COMMAND} -DINPUT=${name}.bin -DOUTPUT=${name}_image.cpp
      -DFUNCTION=npu::bench::upstream::${name}_image -P ${embed}
    DEPENDS ${image_SOURCES} ${sdk_files} ${embed} BYPRODUCTS ${name}.elf ${name}.bin VERBATIM)
  target_sources(npu-et-upstream PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}_image.cpp)
endfunction()

foreach(kernel f32 f32_matrix_engine f16 f16_matrix_engine Q8_0 Q4_0 Q4_0_matrix_engine)
  string(TOLOWER ${kernel} name)
  upstream_image(${name} SOURCES ${kernel_source}/mul_mat_${kernel}.c)
endforeach()

# The uberkernel, with the kernels that a layer of Qwen3 needs. A call of any other leads to zeros, and traps.
file(READ ${kernel_source}/uberkernel.c text)
string(REGEX MATCHALL "GGML_ET_UBERKERNEL_KERNEL_[A-Z0-9_]+" numbers "${text}")
string(REGEX MATCHALL "[A-Za-z0-9_]+_entry" absent "${text}")
list(REMOVE_DUPLICATES numbers)
list(REMOVE_DUPLICATES absent)
list(JOIN numbers ", " UBERKERNEL_ENUM_ENTRIES)
configure_file(${ggml}/src/ggml-et/cmake/ggml-et-uberkernel-kernel-map.h.in
  ${generated}/ggml-et-uberkernel-kernel-map.h @ONLY)
foreach(kernel flash_attn_ext_f16_me glu_f32 mul_mat_Q8_0 rms_norm_mul_f32 rope_f32 set_rows_f32)
  add_custom_command(OUTPUT ${kernel}.o
    COMMAND ${compile} -Dentry_point=${kernel}_entry -DET_UBERKERNEL -DUBERKERNEL_SUPPRESS_SCP_SETUP
      -c ${kernel_source}/${kernel}.c -o ${kernel}.o
    DEPENDS ${kernel_source}/${kernel}.c ${sdk_files} VERBATIM)
  list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${kernel}.o)
  list(REMOVE_ITEM absent ${kernel}_entry)
endforeach()
list(TRANSFORM absent REPLACE "(.+)" "-Wl,--defsym=\\1=0x8005800000")
upstream_image(uberkernel SOURCES ${kernel_source}/uberkernel.c ${objects} OPTIONS ${absent})

add_executable(npu-et-upstream-figures figures.cpp)
target_link_libraries(npu-et-upstream-figures PRIVATE npu-et-upstream CLI11::CLI11)
