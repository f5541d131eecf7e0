# Finds the libraries of the Ethos-U stack. Archives come first, so that what is built runs where they are not installed.
find_library(NPU_LIBFDT NAMES libfdt.a fdt)
find_path(NPU_FLATBUFFERS_HEADERS flatbuffers/flatbuffers.h)
find_library(NPU_STB_LIBRARY NAMES libstb.a stb)
find_path(NPU_XXHASH_HEADERS xxhash.h)
if(NPU_LIBFDT AND NPU_FLATBUFFERS_HEADERS AND NPU_STB_LIBRARY AND NPU_XXHASH_HEADERS)
  set(NPU_HAS_ETHOSU ON)
else()
  message(STATUS "No Ethos-U target: it needs libfdt, FlatBuffers, stb and xxHash. "
    "On Debian: apt-get install libfdt-dev libflatbuffers-dev libstb-dev libxxhash-dev")
endif()
