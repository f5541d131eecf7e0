add_subdirectory(device)

file(GLOB sources CONFIGURE_DEPENDS *.cpp card/*.cpp planner/*.cpp)
add_library(npu-tensix-target OBJECT ${sources})
target_link_libraries(npu-tensix-target PUBLIC npu-runtime npu-sim-tensix ${CMAKE_DL_LIBS})
# The packer reads blocks with the kernels' own code.
set_source_files_properties(weights.cpp PROPERTIES COMPILE_DEFINITIONS
  "NPU_ISA=tensix_packer;NPU_LANES=4;NPU_PLATFORM_HEADER=\"kernels/math/soft_platform.h\"")

npu_add_chip(tensix PARTS image target)
