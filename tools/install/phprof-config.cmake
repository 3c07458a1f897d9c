# find_package(phprof) defines:
#   phprof::phprof   the header and the library: the program is profiled whenever it runs
#   phprof::header   the header alone: marks do nothing until the library is preloaded
if(TARGET phprof::phprof)
  return()
endif()

# Real path first: /lib may be a link to /usr/lib.
get_filename_component(_phprof_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_phprof_prefix "${_phprof_prefix}/../../.." ABSOLUTE)
set(_phprof_library "${_phprof_prefix}/lib/libphprof.so")

add_library(phprof::header INTERFACE IMPORTED)
set_target_properties(phprof::header PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_phprof_prefix}/include")

# phprof.h refers to the library weakly, so --as-needed would drop it.
add_library(phprof::phprof SHARED IMPORTED)
set_target_properties(phprof::phprof PROPERTIES
  IMPORTED_LOCATION "${_phprof_library}"
  IMPORTED_SONAME libphprof.so
  INTERFACE_LINK_LIBRARIES phprof::header
  INTERFACE_LINK_OPTIONS "LINKER:--push-state,--no-as-needed,${_phprof_library},--pop-state")

unset(_phprof_library)
unset(_phprof_prefix)
