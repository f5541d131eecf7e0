# Shortens our builds of llama.cpp. What runs a model or picks a token keeps its optimisation; the parsers of arguments,
# JSON and chat templates, the web library and the harness of test-backend-ops lose most of theirs.
function(npu_optimise_less)
  target_compile_options(llama-common PRIVATE -Og)
  set_source_files_properties(common/sampling.cpp TARGET_DIRECTORY llama-common PROPERTIES COMPILE_OPTIONS -O3)
  target_compile_options(cpp-httplib PRIVATE -Og)
  target_compile_options(test-backend-ops PRIVATE -O1)
endfunction()

# The targets do not exist yet.
cmake_language(DEFER CALL npu_optimise_less)
