file(GLOB targets CONFIGURE_DEPENDS targets/*.cc)
simplexnet_add_test(fuzz_test ${CMAKE_CURRENT_SOURCE_DIR} simplexnet_service)
target_sources(fuzz_test PRIVATE ${targets})
target_compile_definitions(fuzz_test PRIVATE FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

if(NOT SIMPLEXNET_FUZZERS)
  # Gives the linter a compile command for the entry point.
  add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL libfuzzer/entry.cc)
  target_compile_definitions(fuzz_entry PRIVATE FUZZ_TARGET=ParseFormula)
  target_link_libraries(fuzz_entry PRIVATE simplexnet_core)
  return()
endif()

add_library(fuzz_targets STATIC ${targets} ${PROJECT_SOURCE_DIR}/server/rpc/read_messages.cc)
target_link_libraries(fuzz_targets PUBLIC simplexnet_core simplexnet_proto)

function(simplexnet_add_fuzzer name target)
  add_executable(fuzz_${name} libfuzzer/entry.cc ${ARGN})
  target_compile_definitions(fuzz_${name} PRIVATE FUZZ_TARGET=${target})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_targets -fsanitize=fuzzer)
endfunction()
simplexnet_add_fuzzer(formula ParseFormula)
simplexnet_add_fuzzer(request CheckRequest)
simplexnet_add_fuzzer(store ReadStoredFile libfuzzer/section_mutator.cc)
