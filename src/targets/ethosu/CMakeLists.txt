# An archive, so that the delegate, the preload library and the tests each take only what they call.
file(GLOB sources CONFIGURE_DEPENDS client/*.cpp driver/*.cpp stream/*.cpp weights/*.cpp)
add_library(npu-ethosu-stack STATIC ${sources})
target_link_libraries(npu-ethosu-stack PUBLIC npu-runtime npu-sim-ethosu)
