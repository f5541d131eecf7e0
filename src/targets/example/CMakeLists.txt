# An imaginary chip, to copy from. docs/adding-a-chip.md explains it.

# A real chip's code comes from its cross compiler, and is embedded: see targets/et/device. This one's is linked beside
# the CPU's, so its Team needs another name.
get_property(portable GLOBAL PROPERTY NPU_KERNEL_SOURCES)
add_library(npu-example-device OBJECT device/firmware.cpp ${portable})
target_link_libraries(npu-example-device PRIVATE npu-headers)
target_compile_definitions(npu-example-device PRIVATE NPU_ISA=example_isa NPU_LANES=4 Team=ExampleTeam
  NPU_PLATFORM_HEADER="targets/example/device/platform.h")
target_compile_options(npu-example-device PRIVATE -Og -g0 -fno-sanitize=all -fno-exceptions -fno-math-errno)
set_source_files_properties(device/firmware.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_library(npu-example-target OBJECT target.cpp)
target_link_libraries(npu-example-target PRIVATE npu-runtime)

npu_add_chip(example PARTS device target CONFORMS_AS EXAMPLE{}@sim PREVIEW)
