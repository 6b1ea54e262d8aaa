# cmake --install, find_package(simplexnet) and the Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/simplexnet)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/simplexnet)
set(debian_packages libabsl-dev libeigen3-dev libflint-arb2 libgmp-dev libhwy-dev libsleef-dev libssl-dev
                    libtbb-dev libxxhash-dev nlohmann-json3-dev pkg-config)

install(TARGETS simplexnet_core EXPORT core INCLUDES DESTINATION ${headers})
install(EXPORT core NAMESPACE simplexnet:: DESTINATION ${package})

# The headers that users include, and then whatever those include.
set(waiting core/build/build.h core/build/sampled/sampled.h core/build/serialization.h
            core/build/prove_again.h core/export/export.h core/verify/verify.h
            core/status_macros.h)
while(waiting)
  list(POP_FRONT waiting header)
  if(NOT header IN_LIST installed)
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${headers}/${folder})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(STRINGS ${header} included REGEX "^#include \"core/")
    list(TRANSFORM included REPLACE "[^\"]*\"([^\"]*)\".*" "\\1")
    list(APPEND waiting ${included})
  endif()
endwhile()

if(SIMPLEXNET_SERVICE)
  install(TARGETS simplexnet simplexnet-server)
  install(TARGETS simplexnet_client simplexnet_proto EXPORT client INCLUDES DESTINATION ${headers})
  install(EXPORT client NAMESPACE simplexnet:: DESTINATION ${package})
  install(FILES client/client.h client/options.h DESTINATION ${headers}/client)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/simplexnet DESTINATION ${headers}
          FILES_MATCHING PATTERN *.h)
  install(DIRECTORY proto/simplexnet DESTINATION ${CMAKE_INSTALL_DATADIR}/simplexnet/proto)
  # gRPC's CMake package insists on its compiler plugins.
  list(APPEND debian_packages libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc)
endif()

# The core is a static library, so its users look for the same packages as it does.
file(STRINGS core/CMakeLists.txt core_dependencies REGEX "^(find_package|pkg_check_modules)\\(")
list(JOIN core_dependencies "\n" core_dependencies)
configure_package_config_file(cmake/simplexnet-config.cmake.in simplexnet-config.cmake
                              INSTALL_DESTINATION ${package} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(simplexnet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/simplexnet-config.cmake
              ${PROJECT_BINARY_DIR}/simplexnet-config-version.cmake DESTINATION ${package})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The simplexnet project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Neural networks with proven error bounds")
  set(CPACK_PACKAGE_DESCRIPTION "The gRPC server, the command line and the C++ libraries.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  list(JOIN debian_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  include(CPack)
endif()
