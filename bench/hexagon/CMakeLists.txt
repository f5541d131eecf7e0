add_executable(npu-hexagon-products products.cpp)
target_compile_definitions(npu-hexagon-products PRIVATE STAND_IN="$<TARGET_FILE:npu-hexagon-sim>")
target_link_libraries(npu-hexagon-products PRIVATE npu-core)
