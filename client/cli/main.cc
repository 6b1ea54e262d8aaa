// The simplexnet command. It exits with 1 if the work is refused or fails, and 2 on wrong usage.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "client/cli/arguments.h"
#include "client/cli/eval.h"
#include "client/cli/fingerprint.h"
#include "client/cli/program.h"
#include "client/cli/report.h"
#include "client/cli/request.h"
#include "client/cli/terminal.h"
#include "client/cli/units.h"
#include "client/cli/verify.h"
#include "client/client.h"
#include "client/file.h"
#include "client/input_count.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "server/server.h"

namespace simplexnet::cli {
namespace {

// A build whose progress points past this is told what the layered method would need.
constexpr double kSlowSeconds = 10;

absl::Status Print(const std::string& text) {
  SN_ASSIGN_OR_RETURN(const auto output, OutputFile::Create("-"));
  return output->Write(text);
}

class Session {
 public:
  Session(const Arguments& arguments, Client client)
      : arguments_(arguments),
        client_(std::move(client)),
        call_{StopOnSignal(), arguments.timeout_seconds} {}

  absl::Status Run(const v1::BuildNetworkRequest& request) const {
    switch (arguments_.command) {
      case Command::kBuild:
        return Build(request);
      case Command::kEstimate:
        return Estimate(request);
      case Command::kEval:
        return Eval();
      case Command::kDownload:
        return Download();
      case Command::kList:
        return List();
      case Command::kShow:
        return Show();
      case Command::kDelete:
        return Delete();
      case Command::kSamples:
        return Samples();
      case Command::kVerify:
        break;  // It needs no session.
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<v1::BuildNetworkResponse> BuildWithProgress(
      const v1::BuildNetworkRequest& request) const {
    ProgressBar bar(!arguments_.quiet);
    if (request.has_sampled()) return BuildFromProgram(request, bar);
    const auto start = std::chrono::steady_clock::now();
    bool offered = request.method() == v1::METHOD_LAYERED;
    const Client::ProgressHandler show = [&](const v1::Progress& progress) {
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      if (!offered && time.count() > std::max(1.0, kSlowSeconds * progress.fraction())) {
        offered = true;
        OfferLayered(request, bar);
      }
      const int64_t count = progress.simplex_count();
      bar.Show(progress.fraction(),
               progress.stage() + (count > 0 ? ", " + FormatCount(count) + " simplices" : ""));
    };
    return client_.Build(request, bar.enabled() ? show : nullptr, call_);
  }

  void OfferLayered(const v1::BuildNetworkRequest& request, ProgressBar& bar) const {
    const auto estimate = client_.Estimate(request, call_);
    if (estimate.ok() && estimate->layered_simplex_count() > 0) {
      bar.Say("note: " + LayeredNote(estimate->layered_simplex_count()));
    }
  }

  absl::StatusOr<v1::BuildNetworkResponse> BuildFromProgram(const v1::BuildNetworkRequest& request,
                                                            ProgressBar& bar) const {
    const ProgramFlags& flags = arguments_.request.program;
    const auto interrupt = [&, start = std::chrono::steady_clock::now()] {
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      if (call_.timeout_seconds > 0 && time.count() > call_.timeout_seconds) {
        return absl::DeadlineExceededError("--timeout passed while the command was running");
      }
      return call_.stop.stop_requested() ? absl::CancelledError("cancelled") : absl::OkStatus();
    };
    const auto show = [&](const v1::Progress& progress, int64_t calls) {
      bar.Show(progress.fraction(), progress.stage() + ", " + FormatCount(calls) + " calls");
    };
    Program program{flags.command, InputCount(request), flags.jobs, interrupt};
    for (const v1::Axis& axis : request.box().axes()) {
      if (!request.where().empty()) break;  // The point could be outside.
      program.off_grid_point.push_back(std::lerp(axis.lower(), axis.upper(), std::numbers::inv_pi));
    }
    if (const std::string& mark = arguments_.request.decimal; !mark.empty())
      program.rows.decimal = mark[0];
    if (request.tolerances_size() > 1) program.rows.width = request.tolerances_size();
    return client_.BuildFromSamples(
        request, program,
        {flags.max_calls, flags.batch_size, show, {}, call_, FingerprintOf(flags.command)});
  }

  absl::Status Build(const v1::BuildNetworkRequest& request) const {
    SN_ASSIGN_OR_RETURN(const auto built, BuildWithProgress(request));
    if (arguments_.json) return Print(ToJson(built.network()));
    return Print(arguments_.quiet ? built.network().id() + "\n"
                                  : Describe(built.network(), built.cached()));
  }

  absl::Status Estimate(const v1::BuildNetworkRequest& request) const {
    SN_ASSIGN_OR_RETURN(const auto estimate, client_.Estimate(request, call_));
    if (arguments_.json) return Print(ToJson(estimate));
    const char* const doubt = request.method() == v1::METHOD_COMPACT
                                  ? "with kinks, ridges or cones the size is not known in advance, "
                                    "and may be many times smaller"
                                  : "";
    return Print(Describe(estimate) + Line("note", doubt));
  }

  absl::StatusOr<v1::Network> GetReady() const {
    SN_ASSIGN_OR_RETURN(v1::Network network, client_.Get(arguments_.id, false, call_));
    if (network.state() == v1::STATE_READY) return network;
    return absl::FailedPreconditionError(absl::StrCat(
        "network ", network.id(),
        network.has_failure() ? " failed: " + network.failure().message() : " is not built yet"));
  }

  absl::Status Eval() const {
    SN_ASSIGN_OR_RETURN(const v1::Network network, GetReady());
    return EvaluateFile(client_, network, arguments_.eval, call_);
  }

  absl::Status Download() const {
    const std::string& path = arguments_.download.output;
    SN_ASSIGN_OR_RETURN(auto request, MakeDownloadRequest(arguments_.download));
    SN_ASSIGN_OR_RETURN(const v1::Network network, GetReady());
    request.set_network_id(network.id());
    SN_ASSIGN_OR_RETURN(const auto file, client_.Save(request, path, call_));
    std::fputs(SourceNote(file).c_str(), stderr);
    if (IsStandardOutput(path)) return absl::OkStatus();
    return Print(arguments_.json ? ToJson(file) : Describe(file, path, network));
  }

  absl::Status List() const {
    SN_ASSIGN_OR_RETURN(const std::vector<v1::Network> networks, client_.List(call_));
    if (arguments_.json) {
      v1::ListNetworksResponse all;
      all.mutable_networks()->Add(networks.begin(), networks.end());
      return Print(ToJson(all));
    }
    if (!arguments_.quiet) return Print(Tabulate(networks));
    std::string ids;
    for (const v1::Network& network : networks) absl::StrAppend(&ids, network.id(), "\n");
    return Print(ids);
  }

  absl::Status Show() const {
    SN_ASSIGN_OR_RETURN(const v1::Network network,
                        client_.Get(arguments_.id, arguments_.json, call_));
    return Print(arguments_.json ? ToJson(network) : Describe(network) + DescribeUnits(network));
  }

  absl::Status Delete() const {
    for (const std::string& prefix : arguments_.ids) {
      SN_ASSIGN_OR_RETURN(const std::string id, client_.Delete(prefix, call_));
      SN_RETURN_IF_ERROR(Print(absl::StrCat("deleted ", id, "\n")));
    }
    return absl::OkStatus();
  }

  absl::Status Samples() const {
    for (const std::string& name : arguments_.names_to_delete) {
      SN_RETURN_IF_ERROR(client_.DeleteSamples(name, call_));
      SN_RETURN_IF_ERROR(Print(absl::StrCat("deleted the samples of ", Printable(name), "\n")));
    }
    if (!arguments_.names_to_delete.empty()) return absl::OkStatus();
    SN_ASSIGN_OR_RETURN(const std::vector<v1::StoredSamples> names, client_.ListSamples(call_));
    v1::ListSamplesResponse all;
    all.mutable_samples()->Add(names.begin(), names.end());
    return Print(arguments_.json ? ToJson(all) : Tabulate(names));
  }

  const Arguments& arguments_;
  Client client_;
  CallOptions call_;
};

absl::Status Run(const Arguments& arguments, const v1::BuildNetworkRequest& request) {
  if (arguments.command == Command::kVerify) return VerifyFile(arguments);
  if (!arguments.connect.address.empty()) {
    SN_ASSIGN_OR_RETURN(Client client, Client::Connect(arguments.connect));
    return Session(arguments, std::move(client)).Run(request);
  }
  if (request.detach()) {
    return absl::InvalidArgumentError(
        "--detach needs a server that outlives this command: give --server");
  }
  SN_ASSIGN_OR_RETURN(const auto server, Server::Start(arguments.embedded));
  return Session(arguments, Client(server->InProcessChannel())).Run(request);
}

int Fail(const absl::Status& status, int code) {
  ExitIfSignalled();
  PrintMessage(std::string(status.message()));
  return code;
}

int Main(int count, char** words) {
  const std::variant<Arguments, int> parsed = ParseArguments(count, words);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  const auto& arguments = std::get<Arguments>(parsed);
  // gRPC would log every failed handshake, which the call's error describes anyway.
  setenv("GRPC_VERBOSITY", "NONE", 0);

  const bool has_request =
      arguments.command == Command::kBuild || arguments.command == Command::kEstimate;
  const absl::StatusOr<v1::BuildNetworkRequest> request =
      has_request ? MakeBuildRequest(arguments.request) : v1::BuildNetworkRequest();
  if (!request.ok()) return Fail(request.status(), 2);
  const absl::Status status = Run(arguments, *request);
  return status.ok() ? 0 : Fail(status, 1);
}

}  // namespace
}  // namespace simplexnet::cli

int main(int count, char** words) { return simplexnet::cli::Main(count, words); }
