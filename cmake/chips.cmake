# How a chip's folder joins the rest of the build.

# npu_add_chip(NAME PARTS part... [CONFORMS_AS device] [PREVIEW]): links the object libraries npu-NAME-part into the
# plugin, npuctl and the tests.
#
#   CONFORMS_AS   The conformance suite opens that device, with 0 to 3 for {}, and expects every op that chips have.
#   PREVIEW       Only the conformance suite and the target npu-preview get the chip, so it is never installed.
function(npu_add_chip name)
  cmake_parse_arguments(PARSE_ARGV 1 arg PREVIEW CONFORMS_AS PARTS)
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_PARTS OR (arg_CONFORMS_AS AND NOT arg_CONFORMS_AS MATCHES "^[A-Z]+{}"))
    message(FATAL_ERROR "Expected npu_add_chip(${name} PARTS part... [CONFORMS_AS FAMILY{}@TRANSPORT] [PREVIEW])")
  endif()
  add_library(npu-${name} INTERFACE)
  foreach(part IN LISTS arg_PARTS)
    target_link_libraries(npu-${name} INTERFACE npu-${name}-${part} $<TARGET_OBJECTS:npu-${name}-${part}>)
  endforeach()
  if(arg_PREVIEW)
    set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
    target_link_libraries(npu-preview-chips INTERFACE npu-${name})
  else()
    target_link_libraries(npu-core INTERFACE npu-${name})
  endif()
  if(arg_CONFORMS_AS)
    set_property(GLOBAL APPEND_STRING PROPERTY NPU_CONFORMING_CHIPS "{\"${name}\",\"${arg_CONFORMS_AS}\"},")
  endif()
endfunction()

# npu_add_preview(): the target npu-preview, which links the plugin and npuctl once more, with the chips in preview.
function(npu_add_preview)
  add_library(ggml-npu-preview MODULE EXCLUDE_FROM_ALL)
  add_executable(npuctl-preview EXCLUDE_FROM_ALL $<TARGET_OBJECTS:npuctl>)
  add_custom_target(npu-preview)
  foreach(original ggml-npu npuctl)
    get_property(libraries TARGET ${original} PROPERTY LINK_LIBRARIES)
    get_property(options TARGET ${original} PROPERTY LINK_OPTIONS)
    target_link_libraries(${original}-preview PRIVATE ${libraries} npu-preview-chips)
    target_link_options(${original}-preview PRIVATE ${options})
    add_dependencies(npu-preview ${original}-preview)
  endforeach()
endfunction()
