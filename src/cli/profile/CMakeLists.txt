add_library(npu-profile OBJECT as_json.cpp as_page.cpp as_text.cpp command.cpp layers.cpp notes.cpp
  profile.cpp reader.cpp report.cpp timeline.cpp wording.cpp)
target_link_libraries(npu-profile PRIVATE npu-runtime)
target_link_libraries(npuctl PRIVATE npu-profile)

set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
foreach(file page.html page.css page.js timeline.js)
  string(REPLACE . _ name ${file})
  set(input ${CMAKE_CURRENT_SOURCE_DIR}/page/${file})
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${name}.cpp -DFUNCTION=npu::cli::profile::${name} -P ${embed}
    DEPENDS ${input} ${embed} VERBATIM)
  target_sources(npu-profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
