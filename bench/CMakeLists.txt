add_executable(npu-peak peak.cpp)
target_link_libraries(npu-peak PRIVATE Threads::Threads fmt::fmt nlohmann_json::nlohmann_json)
