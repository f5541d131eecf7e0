# Each part of the Ethos-U target has a fragment of its own.
file(GLOB fragments CONFIGURE_DEPENDS *.cmake)
foreach(fragment IN LISTS fragments)
  include(${fragment})
endforeach()
