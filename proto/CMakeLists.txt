# Current Protocol Buffers ship a package file that lists their dependencies. Debian 12's do not.
find_package(Protobuf CONFIG QUIET GLOBAL)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED GLOBAL)
endif()
find_package(gRPC CONFIG REQUIRED GLOBAL)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/simplexnet/v1)
set(sources ${generated}/network.pb.cc ${generated}/network_service.pb.cc
            ${generated}/network_service.grpc.pb.cc)
list(TRANSFORM sources REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE headers)
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
          simplexnet/v1/network.proto simplexnet/v1/network_service.proto
  COMMAND protobuf::protoc --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          simplexnet/v1/network_service.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS simplexnet/v1/network.proto simplexnet/v1/network_service.proto
  COMMENT "Generating the C++ stubs")

add_library(simplexnet_proto STATIC ${sources} ${headers})
add_library(simplexnet::proto ALIAS simplexnet_proto)
set_target_properties(simplexnet_proto PROPERTIES EXPORT_NAME proto POSITION_INDEPENDENT_CODE ON)
target_compile_options(simplexnet_proto PRIVATE -w -fno-semantic-interposition)
target_include_directories(simplexnet_proto SYSTEM
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(simplexnet_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)

precompile(grpc_headers LIBRARIES gRPC::grpc++ protobuf::libprotobuf
           HEADERS filesystem thread grpcpp/grpcpp.h grpcpp/impl/codegen/proto_utils.h
                   google/protobuf/generated_message_reflection.h google/protobuf/message.h)
