# simplexnet._native. pip brings its own Python and nanobind; otherwise they are those of .venv.
if(NOT SKBUILD)
  file(GLOB nanobind_DIR CONFIGURE_DEPENDS
       ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nanobind/cmake)
  # Python cannot load a module that needs a sanitizer's runtime.
  if(NOT nanobind_DIR OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
    return()
  endif()
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# With its backend in a package of its own, one module serves every Python from 3.11 on.
nanobind_add_module(simplexnet_native NOMINSIZE NB_SUPPRESS_WARNINGS PROTECT_STACK
                    BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11
                    files.cc module.cc)
set_target_properties(simplexnet_native PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
# It takes only the translation of messages from the service, and so does not load gRPC.
target_link_libraries(simplexnet_native PRIVATE simplexnet_service OpenSSL::Crypto)
target_link_options(simplexnet_native PRIVATE LINKER:--as-needed,--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS simplexnet_native DESTINATION simplexnet)
  install(TARGETS simplexnet simplexnet-server DESTINATION simplexnet_programs/bin)
  install(FILES programs.py DESTINATION simplexnet_programs RENAME __init__.py)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python_EXECUTABLE}]]
          [[${PROJECT_SOURCE_DIR}/client/python/stubs.py]] \${CMAKE_INSTALL_PREFIX})")
endif()
