# npu_host_kernels(ISA PLATFORM LANES FLAG...): the kernels as `kernels_ISA`, in the library npu-host-ISA.
function(npu_host_kernels isa platform lanes)
  set(device ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/device)
  get_property(sources GLOBAL PROPERTY NPU_KERNEL_SOURCES)
  get_property(host_sources GLOBAL PROPERTY NPU_HOST_KERNEL_SOURCES)
  if(platform STREQUAL portable)
    set(own portable_entry.cpp)
  else()
    set(own entry.cpp float_tile.cpp
      attention/attention.cpp attention/key_tile.cpp attention/narrow.cpp attention/wide.cpp
      matmul/columns.cpp matmul/float_methods.cpp matmul/integer_methods.cpp matmul/matmul.cpp matmul/panels.cpp
      matmul/quantise.cpp)
    if(platform STREQUAL neon)
      list(APPEND own matmul/grid.cpp)
    else()
      list(APPEND own matmul/shorts.cpp)
    endif()
  endif()
  list(TRANSFORM own PREPEND ${device}/)
  add_library(npu-host-${isa} OBJECT ${sources} ${host_sources} ${own})
  target_link_libraries(npu-host-${isa} PRIVATE npu-headers)
  target_compile_definitions(npu-host-${isa} PRIVATE NPU_ON_HOST NPU_ISA=${isa} NPU_KERNELS=kernels_${isa} NPU_LANES=${lanes}
    NPU_PLATFORM_HEADER="targets/host/device/isa/${platform}.h")
  target_compile_options(npu-host-${isa} PRIVATE
    $<IF:$<CONFIG:Debug>,-Og,-O3> -ffp-contract=fast -fno-math-errno -fno-exceptions -Wno-psabi ${ARGN})
endfunction()

# With any optimisation, Clang takes a minute to instrument these unrolled loops.
set_source_files_properties(device/matmul/integer_methods.cpp PROPERTIES
  COMPILE_OPTIONS $<$<AND:$<CONFIG:Debug>,$<CXX_COMPILER_ID:Clang>>:-O0>)

add_library(npu-host-target OBJECT cpu.cpp driver.cpp target.cpp thread_team.cpp topology.cpp weights.cpp
  tuning/defaults.cpp tuning/file.cpp)
target_link_libraries(npu-host-target PRIVATE npu-runtime)

# For npuctl and the benchmarks.
add_library(npu-host-tune OBJECT tuning/command.cpp tuning/trial.cpp)
target_link_libraries(npu-host-tune PRIVATE npu-runtime)

set(parts target portable)
npu_host_kernels(portable portable 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND parts avx2 avx512)
  npu_host_kernels(avx2 avx2 8 -mavx2 -mfma -mf16c)
  npu_host_kernels(avx512 avx512 16 -mfma -mf16c -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mavx512bf16)
  # So that clang-tidy reads the code that only Arm compiles.
  npu_list_compile_commands(neon SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/device/matmul/grid.cpp
    COMMAND clang++ --target=aarch64-none-elf -march=armv8.2-a+dotprod+i8mm -std=c++20 -ffreestanding -Wall -Wextra
      -I${PROJECT_SOURCE_DIR}/src -DNPU_ON_HOST -DNPU_ISA=i8mm -DNPU_LANES=4
      [[-DNPU_PLATFORM_HEADER="targets/host/device/isa/neon.h"]])
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND parts neon dotprod i8mm)
  # GCC's first scheduling pass moves a tile's loads so far up that its sums spill.
  set(in_order $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  npu_host_kernels(neon neon 4 -march=armv8-a ${in_order})
  npu_host_kernels(dotprod neon 4 -march=armv8.2-a+dotprod ${in_order})
  npu_host_kernels(i8mm neon 4 -march=armv8.2-a+dotprod+i8mm ${in_order})
endif()

add_library(npu-host INTERFACE)
foreach(part IN LISTS parts)
  target_link_libraries(npu-host INTERFACE npu-host-${part} $<TARGET_OBJECTS:npu-host-${part}>)
endforeach()
