# npu_list_compile_commands(NAME COMMAND word... SOURCES file...): writes NAME_compile_commands.json for clang-tidy,
# since CMake lists only what its own rules compile.
function(npu_list_compile_commands name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;SOURCES")
  list(JOIN arg_COMMAND " " words)
  string(REPLACE "\"" "\\\\\\\"" words "${words}") # once for the shell, and once for JSON
  set(entries "")
  foreach(source IN LISTS arg_SOURCES)
    list(APPEND entries
      "{\"directory\": \"${CMAKE_CURRENT_BINARY_DIR}\", \"file\": \"${source}\", \"command\": \"${words} -c ${source}\"}")
  endforeach()
  list(JOIN entries ",\n" entries)
  file(WRITE ${PROJECT_BINARY_DIR}/${name}_compile_commands.json "[${entries}]\n")
endfunction()
