add_library(npu-et-card OBJECT
  card.cpp device_port.cpp diagnosis.cpp dma.cpp exchange.cpp open.cpp reply.cpp simulator_port.cpp)
target_link_libraries(npu-et-card PUBLIC npu-runtime npu-sim-et)
