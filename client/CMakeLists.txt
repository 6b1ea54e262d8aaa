find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(TBB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(simplexnet_client STATIC ${sources})
add_library(simplexnet::client ALIAS simplexnet_client)
set_target_properties(simplexnet_client PROPERTIES EXPORT_NAME client)
target_compile_features(simplexnet_client PUBLIC cxx_std_20)
target_include_directories(simplexnet_client PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(simplexnet_client
  PUBLIC simplexnet_proto absl::status absl::statusor
  PRIVATE absl::function_ref absl::strings OpenSSL::Crypto)

# The parts of the CLI that are tested without running it.
file(GLOB sources CONFIGURE_DEPENDS points/*.cc cli/report.cc cli/units.cc)
add_library(simplexnet_cli_parts STATIC ${sources})
target_link_libraries(simplexnet_cli_parts PUBLIC simplexnet_client simplexnet_core
  PRIVATE absl::flat_hash_set)

file(GLOB program CONFIGURE_DEPENDS cli/*.cc)
list(REMOVE_ITEM program ${sources})
add_executable(simplexnet ${program})
target_compile_definitions(simplexnet PRIVATE SIMPLEXNET_VERSION="${PROJECT_VERSION}")
target_link_libraries(simplexnet
  PRIVATE simplexnet_cli_parts simplexnet_service absl::cleanup CLI11::CLI11
          nlohmann_json::nlohmann_json TBB::tbb)
use_precompiled(grpc_headers simplexnet_client simplexnet_cli_parts simplexnet)
# Parsing the command line takes no time, and CLI11 compiles three times sooner this way.
set_source_files_properties(cli/arguments.cc
  PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
