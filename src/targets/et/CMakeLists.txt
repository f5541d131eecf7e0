add_subdirectory(card)
add_subdirectory(device)

add_library(npu-et-target OBJECT doctor.cpp driver.cpp selftest.cpp target.cpp tuning.cpp weights.cpp
  planner/attention.cpp planner/matmul.cpp planner/rows.cpp planner/scene.cpp planner/schedule.cpp)
target_link_libraries(npu-et-target PRIVATE npu-et-card)
# The packer reads blocks with the kernels' own code.
set_source_files_properties(weights.cpp PROPERTIES COMPILE_DEFINITIONS
  "NPU_ISA=et_packer;NPU_LANES=4;NPU_PLATFORM_HEADER=\"kernels/math/soft_platform.h\"")

if(NPU_SIMULATES_ET)
  set(simulated ET{}@sim)
endif()
npu_add_chip(et PARTS card image target CONFORMS_AS "${simulated}")
