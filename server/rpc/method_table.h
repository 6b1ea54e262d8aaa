#pragma once

#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <list>
#include <string>

#include "server/rpc/calls.h"

namespace simplexnet {

// A gRPC service whose methods are members of `Self`, and all go through Calls::Handle. Unlike a
// generated one, it lets the handler of a unary method write its own reply at no extra cost: on the
// wire, a stream of one reply is the same.
template <typename Self>
class MethodTable : public grpc::Service {
 protected:
  using Context = grpc::ServerContext;

  // `name` is a literal.
  template <typename Request, typename Response>
  void Add(const char* name, Right right,
           absl::Status (Self::*method)(Context&, const Request&, Response&)) {
    using Message = google::protobuf::MessageLite;
    using Handler = grpc::internal::RpcMethodHandler<Self, Request, Response, Message, Message>;
    Register<Handler>(name, Kind::NORMAL_RPC, right, method);
  }

  template <typename Request, typename Response>
  void Add(const char* name, Right right,
           absl::Status (Self::*method)(Context&, const Request&, grpc::ServerWriter<Response>&)) {
    using Handler = grpc::internal::ServerStreamingHandler<Self, Request, Response>;
    Register<Handler>(name, Kind::SERVER_STREAMING, right, method);
  }

  template <typename Request, typename Response>
  void Add(const char* name, Right right,
           absl::Status (Self::*method)(Context&, grpc::ServerReaderWriter<Response, Request>&)) {
    using Handler = grpc::internal::BidiStreamingHandler<Self, Request, Response>;
    Register<Handler>(name, Kind::BIDI_STREAMING, right, method);
  }

 private:
  friend Self;
  MethodTable(const char* service_name, Calls& calls)
      : service_name_(service_name), calls_(calls) {}

  using Kind = grpc::internal::RpcMethod::RpcType;

  template <typename Handler, typename Method>
  void Register(const char* name, Kind kind, Right right, Method method) {
    const auto handle = [=, this](Self* self, Context* context, auto*... arguments) {
      return calls_.Handle(name, *context, right,
                           [&] { return (self->*method)(*context, *arguments...); });
    };
    const std::string& path = paths_.emplace_back(absl::StrCat("/", service_name_, "/", name));
    AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), kind,
                                                   new Handler(handle, static_cast<Self*>(this))));
  }

  const char* const service_name_;
  Calls& calls_;
  std::list<std::string> paths_;  // gRPC keeps pointers to them.
};

}  // namespace simplexnet
