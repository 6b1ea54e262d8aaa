find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL 7.84 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(prometheus-cpp REQUIRED)
find_package(pugixml REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

# The service, as the CLI embeds it. What only a deployed server needs stays out, since each shared
# library adds to the CLI's start.
file(GLOB sources CONFIGURE_DEPENDS *.cc cache/*.cc rpc/*.cc samples/*.cc store/*.cc)
add_library(simplexnet_service STATIC ${sources})
target_link_libraries(simplexnet_service
  PUBLIC simplexnet_core simplexnet_proto
  PRIVATE absl::cleanup CLI11::CLI11 OpenSSL::Crypto TBB::tbb Threads::Threads)

add_custom_command(
  OUTPUT health.pb.cc health.pb.h
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} health.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/program
  DEPENDS program/health.proto)

file(GLOB sources CONFIGURE_DEPENDS program/*.cc s3/*.cc)
add_executable(simplexnet-server ${sources} health.pb.cc)
target_include_directories(simplexnet-server SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(simplexnet-server PRIVATE SIMPLEXNET_VERSION="${PROJECT_VERSION}")
target_link_libraries(simplexnet-server
  PRIVATE simplexnet_service absl::synchronization absl::time CLI11::CLI11 CURL::libcurl gRPC::grpc++_reflection
          nlohmann_json::nlohmann_json OpenSSL::Crypto prometheus-cpp::pull pugixml::pugixml
          spdlog::spdlog)
use_precompiled(grpc_headers simplexnet_service simplexnet-server)

# These run once, and take several times longer to compile with optimisation.
set_source_files_properties(flags.cc program/command_line.cc
  PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/health.pb.cc
  PROPERTIES COMPILE_OPTIONS "-O0;-w" SKIP_PRECOMPILE_HEADERS ON)
