# All that lies between the runtime and a kernel.
add_library(failing-ttsim MODULE link/failing_ttsim.cpp)
npu_test(tensix-link link/card_test.cpp link/open_test.cpp)
target_compile_definitions(test-tensix-link PRIVATE FAILING_TTSIM="$<TARGET_FILE:failing-ttsim>")
add_dependencies(test-tensix-link failing-ttsim)
