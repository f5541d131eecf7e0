# What is installed beside the binaries, and how cpack makes the .deb and the archive. The wheel is in pyproject.toml.

add_custom_target(npu-installed)  # all that `cmake --install` needs
foreach(target ggml-npu npuctl npu-accel npu-delegate npu-hexagon-sim)
  if(TARGET ${target})
    add_dependencies(npu-installed ${target})
  endif()
endforeach()

# In a wheel, bin/ and lib/ are inside the Python package, and share/ is the environment's.
set(share share)
if(SKBUILD)
  set(share ${SKBUILD_DATA_DIR}/share)
endif()
install(FILES npuctl.1 DESTINATION ${share}/man/man1)
install(FILES completion/npuctl.bash DESTINATION ${share}/bash-completion/completions RENAME npuctl)
install(FILES completion/npuctl.zsh DESTINATION ${share}/zsh/site-functions RENAME _npuctl)
install(FILES completion/npuctl.fish DESTINATION ${share}/fish/vendor_completions.d)

# npuctl's advice names the manual's pages.
set(doc ${share}/doc/ggml-npu)
install(FILES ../README.md DESTINATION ${doc} OPTIONAL)
install(DIRECTORY ../docs DESTINATION ${doc} OPTIONAL)
install(FILES ../LICENSE DESTINATION ${doc})
install(FILES copyright DESTINATION ${doc})

# The notices of the libraries that are compiled in. `copyright` lists them.
set(CPACK_NPU_NOTICES libcli11-dev libfdt-dev libflatbuffers-dev libfmt-dev libstb-dev libxxhash-dev nlohmann-json3-dev)
foreach(package IN LISTS CPACK_NPU_NOTICES)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${doc}/notices RENAME ${package} OPTIONAL)
endforeach()
install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION ${doc}/notices OPTIONAL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The ggml-npu authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "NPU back end for llama.cpp and whisper.cpp")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
string(REPLACE x86_64 amd64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CPACK_DEBIAN_PACKAGE_ARCHITECTURE})
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "qemu-user, openssh-client, adb")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A plugin that unmodified ggml hosts load. It runs their models on the CPU, the
ET-SoC-1, Hexagon NPUs, Tenstorrent cards and Arm's Ethos-U, or on simulators
of those chips. npuctl lists and tests the devices, and runs a host on them.")

set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/finish_tree.cmake)
set(CPACK_NPU_COMPILER ${CMAKE_CXX_COMPILER})
set(CPACK_NPU_READELF ${CMAKE_READELF})
npu_list_packages_of_missing_chips(CPACK_NPU_MISSING)
include(CPack)
