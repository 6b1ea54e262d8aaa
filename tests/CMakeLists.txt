find_package(GTest REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET mpfr)

# Tests spend their time in the libraries, and compile three times sooner without optimisation.
precompile(test_headers LIBRARIES GTest::gmock_main HEADERS random gmock/gmock.h gtest/gtest.h
           OPTIONS -O0 -pthread)

# Makes one GoogleTest program from the sources in a folder. Further arguments are libraries.
function(simplexnet_add_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE GTest::gmock_main ${ARGN})
  use_precompiled(test_headers ${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(support)
add_subdirectory(core)
if(SIMPLEXNET_SERVICE)
  foreach(folder server client fuzz bench)
    add_subdirectory(${folder})
  endforeach()
endif()
