# An archive, so that the delegate, the preload library and the tests each take only what they call.
file(GLOB sources CONFIGURE_DEPENDS client/*.cpp driver/*.cpp stream/*.cpp weights/*.cpp)
add_library(npu-ethosu-stack STATIC ${sources})
target_link_libraries(npu-ethosu-stack PUBLIC npu-runtime npu-sim-ethosu)

# The device for ggml. It converts rows with the kernels' own code.
file(GLOB sources CONFIGURE_DEPENDS *.cpp products/*.cpp)
get_property(formats GLOBAL PROPERTY NPU_KERNEL_SOURCES)
list(FILTER formats INCLUDE REGEX "/formats/[^/]+$")
add_library(npu-ethosu-target OBJECT ${sources} ${formats})
target_link_libraries(npu-ethosu-target PUBLIC npu-ethosu-stack)
target_include_directories(npu-ethosu-target SYSTEM PRIVATE ${NPU_XXHASH_HEADERS})
target_compile_options(npu-ethosu-target PRIVATE $<$<CONFIG:Release>:-O3>)
set_source_files_properties(products/rows.cpp ${formats} PROPERTIES COMPILE_DEFINITIONS
  "NPU_ISA=ethosu_rows;NPU_LANES=4;NPU_PLATFORM_HEADER=\"kernels/math/soft_platform.h\"")

npu_add_chip(ethosu PARTS target)

# Apart, so that only npuctl needs libfdt.
add_library(npu-ethosu-board STATIC board/device_tree.cpp board/uio_board.cpp)
target_link_libraries(npu-ethosu-board PUBLIC npu-ethosu-stack ${NPU_LIBFDT})

add_subdirectory(preload)
add_subdirectory(server)
