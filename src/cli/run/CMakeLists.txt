# board.sh, as a string literal.
file(READ board.sh script)
file(CONFIGURE OUTPUT board.sh.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS board.sh)

# Apart from the command, for npuctl doctor and the tests.
add_library(npu-cli-run STATIC
  board.cpp bundles.cpp connection.cpp elf.cpp files.cpp local.cpp process.cpp remote.cpp summary.cpp update.cpp)
target_link_libraries(npu-cli-run PUBLIC npu-runtime)
target_include_directories(npu-cli-run PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

target_sources(npuctl PRIVATE command.cpp)
target_link_libraries(npuctl PRIVATE npu-cli-run)
