# Defines rustencil::rustencil, the shared library, and rustencil::static. Both find the CUDA driver at run time.
get_filename_component(_rustencil_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET rustencil::rustencil)
  add_library(rustencil::rustencil SHARED IMPORTED)
  set_target_properties(rustencil::rustencil PROPERTIES
    IMPORTED_LOCATION "${_rustencil_prefix}/lib/librustencil.so.1"
    IMPORTED_SONAME librustencil.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_rustencil_prefix}/include")

  add_library(rustencil::static STATIC IMPORTED)
  set_target_properties(rustencil::static PROPERTIES
    IMPORTED_LOCATION "${_rustencil_prefix}/lib/librustencil.a"
    INTERFACE_LINK_LIBRARIES "m;dl;pthread"
    INTERFACE_INCLUDE_DIRECTORIES "${_rustencil_prefix}/include")
endif()
unset(_rustencil_prefix)
