add_library(npu-probe MODULE probe.cpp)
target_link_libraries(npu-probe PRIVATE ${CMAKE_DL_LIBS})
target_link_options(npu-probe PRIVATE LINKER:--as-needed)
install(TARGETS npu-probe LIBRARY DESTINATION lib)

target_sources(npuctl PRIVATE command.cpp hosts.cpp)
add_dependencies(npuctl npu-probe)
