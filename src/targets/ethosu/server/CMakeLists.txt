add_library(npu-ethosu-server STATIC listener.cpp requests.cpp server.cpp session.cpp)
target_link_libraries(npu-ethosu-server PUBLIC npu-ethosu-stack)

# `npuctl serve`.
add_library(npu-ethosu-serve OBJECT command.cpp)
target_link_libraries(npu-ethosu-serve PUBLIC npu-ethosu-server npu-ethosu-board)
