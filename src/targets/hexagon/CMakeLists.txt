add_subdirectory(device)

add_library(npu-hexagon-target OBJECT capacity.cpp doctor.cpp driver.cpp exchange.cpp selftest.cpp target.cpp weights.cpp
  floats/check.cpp floats/choice.cpp floats/trial.cpp
  planner/kernels.cpp planner/planner.cpp
  transport/block.cpp transport/channel.cpp transport/domains.cpp transport/errand.cpp transport/library.cpp
  transport/memory.cpp transport/module.cpp transport/process.cpp transport/session.cpp)
target_link_libraries(npu-hexagon-target PUBLIC npu-runtime ${CMAKE_DL_LIBS})
target_include_directories(npu-hexagon-target PUBLIC ${PROJECT_SOURCE_DIR})

npu_add_chip(hexagon PARTS target tested floats CONFORMS_AS HTP{}:0@sim)
# The stand-in is loaded at run time.
if(TARGET npu-hexagon-sim)
  add_dependencies(npu-hexagon npu-hexagon-sim)
endif()
