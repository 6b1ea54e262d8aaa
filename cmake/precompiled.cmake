# Parsing other libraries' headers is half of a build's time, so each set of them is parsed once.

# precompile(NAME LIBRARIES ... HEADERS ... [OPTIONS ...]) makes the set NAME. It has the standard
# and Abseil headers that most files use, and HEADERS.
function(precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 set "" "" "LIBRARIES;HEADERS;OPTIONS")
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(${name} PRIVATE ${set_LIBRARIES})
  # ccache needs the second option. With the third, a set that does not fit only costs time.
  target_compile_options(${name} PRIVATE -fPIC ${set_OPTIONS}
    "$<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess;-Wno-error=invalid-pch>")
  set(headers algorithm array bit cmath functional map memory numeric optional set span string
      variant vector absl/container/flat_hash_map.h absl/functional/function_ref.h
      absl/status/statusor.h absl/strings/str_cat.h absl/strings/str_format.h
      absl/strings/str_join.h ${set_HEADERS})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${headers})
endfunction()

# use_precompiled(NAME TARGET...) also gives the targets the set's options.
function(use_precompiled name)
  get_target_property(options ${name} COMPILE_OPTIONS)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE ${options})
    target_precompile_headers(${target} REUSE_FROM ${name})
  endforeach()
endfunction()
