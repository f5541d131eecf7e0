# cpack runs this on the installed tree. It refuses a tree that is not whole or needs an uncommon library, and gives the
# .deb its Depends and Debian's layout.
cmake_policy(VERSION 3.25)
set(tree ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})

if(CPACK_NPU_MISSING)
  list(JOIN CPACK_NPU_MISSING " " missing)
  message(FATAL_ERROR "A package has every chip, and this build leaves some out. Install these, and build again:\n"
    " apt-get install ${missing}")
endif()
foreach(package IN LISTS CPACK_NPU_NOTICES)
  if(NOT EXISTS ${tree}/share/doc/ggml-npu/notices/${package})
    message(FATAL_ERROR "A package holds the notice of each library in it, and /usr/share/doc/${package}/copyright "
      "is missing. Make packages on Debian, with ${package} installed.")
  endif()
endforeach()

# dpkg-shlibdeps can't read a cross build, whose libraries are not installed.
file(GLOB binaries ${tree}/bin/* ${tree}/lib/*)
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${CPACK_NPU_READELF} --dynamic --version-info --wide ${binaries}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "Shared library: .[-+._a-zA-Z0-9]+" needed "${listing}")
string(REPLACE "Shared library: [" "" needed "${needed}")
list(FILTER needed EXCLUDE REGEX "^(ld-linux-.*|libc|libm|libgcc_s|libstdc\\+\\+)\\.so")
if(needed)
  list(REMOVE_DUPLICATES needed)
  message(FATAL_ERROR "A package may need only the C and C++ libraries, and this build also needs ${needed}.")
endif()

if(CPACK_GENERATOR STREQUAL "DEB")
  string(REGEX MATCHALL "GLIBC_[0-9.]+" versions "${listing}")
  list(SORT versions COMPARE NATURAL)
  list(GET versions -1 glibc)
  string(REPLACE GLIBC_ "" glibc ${glibc})
  execute_process(COMMAND ${CPACK_NPU_COMPILER} -dM -E -include cstddef -x c++ /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "_GLIBCXX_RELEASE ([0-9]+)" ignored "${macros}")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc}), libgcc-s1, libstdc++6 (>= ${CMAKE_MATCH_1})")

  execute_process(COMMAND gzip --best --no-name ${tree}/share/man/man1/npuctl.1 COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${tree}/share/zsh/site-functions ${tree}/share/zsh/vendor-completions)
endif()
