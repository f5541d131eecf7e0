# Finds the tools that build code for the ET-SoC-1 and the Tensix cores, and embeds assembly files with them.
find_program(NPU_RISCV_GCC riscv64-unknown-elf-gcc)
find_program(NPU_RISCV_OBJCOPY riscv64-unknown-elf-objcopy)
if(NPU_RISCV_GCC AND NPU_RISCV_OBJCOPY)
  set(NPU_HAS_RISCV ON)
  # Cards work on any host, but our simulator is written for x86-64.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(NPU_SIMULATES_ET ON)
  endif()
else()
  message(STATUS "No ET or Tenstorrent target: riscv64-unknown-elf-gcc was not found. On Debian: apt-get install gcc-riscv64-unknown-elf")
endif()

# npu_embed_riscv(TARGET SOURCE FUNCTION): gives the target `std::span<const unsigned char> FUNCTION()`, whose name
# includes its namespace. It returns the flat image of a position-independent assembly file.
function(npu_embed_riscv target source function)
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(name ${source} NAME_WE)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(embed ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  add_custom_command(OUTPUT ${stem}_image.cpp
    COMMAND ${NPU_RISCV_GCC} -march=rv64imf -mabi=lp64f -mno-relax -nostdlib -Wl,-Ttext=0,-e,0 -I${PROJECT_SOURCE_DIR}
      -MD -MF ${stem}.d -MT ${stem}_image.cpp ${source} -o ${stem}.elf
    COMMAND ${NPU_RISCV_OBJCOPY} -O binary -j .text ${stem}.elf ${stem}.bin
    COMMAND ${CMAKE_COMMAND} -DINPUT=${stem}.bin -DOUTPUT=${stem}_image.cpp -DFUNCTION=${function} -P ${embed}
    DEPENDS ${source} ${embed} DEPFILE ${stem}.d BYPRODUCTS ${stem}.elf ${stem}.bin VERBATIM)
  target_sources(${target} PRIVATE ${stem}_image.cpp)
endfunction()
