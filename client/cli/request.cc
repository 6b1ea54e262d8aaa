#include "client/cli/request.h"

#include <google/protobuf/util/json_util.h>

#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/tables.h"
#include "client/file.h"
#include "core/enclosure/sampler.h"
#include "core/export/export.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::StatusOr<double> Constant(const std::string& flag, const std::string& text) {
  absl::StatusOr<double> value = EvaluateConstant(text);
  if (value.ok()) return value;
  return Invalid(flag, ": '", text, "' is not a finite constant: ", value.status().message());
}

absl::Status AddConstants(const std::string& flag, const std::string& text,
                          google::protobuf::RepeatedField<double>& values) {
  for (const std::string& part : SplitList(text, ',')) {
    SN_ASSIGN_OR_RETURN(const double value, Constant(flag, part));
    values.Add(value);
  }
  return absl::OkStatus();
}

absl::Status ReadJson(const std::string& path, google::protobuf::Message& message) {
  SN_ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
  const std::string json(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (status.ok()) return absl::OkStatus();
  return Invalid(path, " is not a ", message.GetDescriptor()->name(),
                 " in JSON: ", std::string(status.message()));
}

// "x=REST" as {x, REST}; without a name, {"", text}.
std::pair<std::string, std::string> SplitName(const std::string& text) {
  const std::vector<std::string> parts = SplitList(text, '=');
  return parts.size() == 2 ? std::pair(parts[0], parts[1]) : std::pair(std::string(), text);
}

absl::Status ReadBox(const std::string& text, bool named, v1::Box& box) {
  const std::string flag = named ? "--domain" : "--target-box";
  for (const std::string& part : SplitList(text, ',')) {
    const auto [name, range] = SplitName(part);
    const std::vector<std::string> ends = SplitList(range, ':');
    if (ends.size() != 2 || (named && name.empty())) {
      return Invalid(flag, ": '", part, "' is not like ", named ? "x=0:1" : "0:1");
    }
    SN_ASSIGN_OR_RETURN(const double lower, Constant(flag, ends[0]));
    SN_ASSIGN_OR_RETURN(const double upper, Constant(flag, ends[1]));
    v1::Axis& axis = *box.add_axes();
    axis.set_name(name);
    axis.set_lower(lower);
    axis.set_upper(upper);
  }
  return absl::OkStatus();
}

absl::Status ReadBall(const SpaceFlags& flags, bool named, v1::Ball& ball) {
  const std::string flag = named ? "--ball" : "--target-ball";
  for (const std::string& part : SplitList(flags.ball, ',')) {
    const auto [name, center] = SplitName(part);
    if (named && name.empty()) return Invalid(flag, ": '", part, "' is not like x=0");
    if (named) ball.add_variables(name);
    SN_RETURN_IF_ERROR(AddConstants(flag, center, *ball.mutable_center()));
  }
  SN_ASSIGN_OR_RETURN(const double radius,
                      Constant(named ? "--radius" : "--target-radius", flags.radius));
  ball.set_radius(radius);
  return absl::OkStatus();
}

absl::Status ReadSimplex(const std::string& text, bool named, v1::Simplex& simplex) {
  const std::string flag = named ? "--simplex" : "--target-simplex";
  const std::vector<std::string> corners = SplitList(text, ';');
  for (const std::string& corner : corners) {
    if (SplitList(corner, ',').size() + 1 != corners.size()) {
      return Invalid(flag, ": a simplex has n + 1 corners of n coordinates, as in '0,0;1,0;0,1'");
    }
    SN_RETURN_IF_ERROR(AddConstants(flag, corner, *simplex.mutable_vertices()));
  }
  return absl::OkStatus();
}

// `Holder` is the request, whose coordinates are `named`, or its target. A shape replaces theirs.
template <typename Holder>
absl::Status ReadSpace(const SpaceFlags& flags, bool named, Holder& holder) {
  if (!flags.box.empty()) return ReadBox(flags.box, named, *holder.mutable_box() = {});
  if (!flags.ball.empty()) return ReadBall(flags, named, *holder.mutable_ball() = {});
  if (!flags.simplex.empty())
    return ReadSimplex(flags.simplex, named, *holder.mutable_simplex() = {});
  if (!flags.mesh.empty()) return ReadJson(flags.mesh, *holder.mutable_mesh() = {});
  return absl::OkStatus();
}

absl::Status ReadSpaces(const RequestFlags& flags, v1::BuildNetworkRequest& request) {
  SN_RETURN_IF_ERROR(ReadSpace(flags.domain, true, request));
  const bool lone_table = request.formula().empty() && !flags.tables.empty();
  if (request.domain_case() == v1::BuildNetworkRequest::DOMAIN_NOT_SET && !lone_table) {
    return Invalid("give a domain, such as --domain 'x=0:1,y=0:1', or --ball, --simplex or --mesh");
  }
  if (request.has_simplex() || request.has_mesh()) {
    auto& variables = *(request.has_mesh() ? request.mutable_mesh()->mutable_variables()
                                           : request.mutable_simplex()->mutable_variables());
    const std::vector<std::string> names = SplitList(flags.domain.variables, ',');
    if (!names.empty()) variables.Assign(names.begin(), names.end());
    if (variables.empty() && (lone_table || !request.formula().empty())) {
      return Invalid("name the domain's coordinates, as in --variables x,y");
    }
  }
  v1::Target target;
  SN_RETURN_IF_ERROR(ReadSpace(flags.target, false, target));
  if (target.space_case() != v1::Target::SPACE_NOT_SET)
    *request.mutable_target() = std::move(target);
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> SplitList(const std::string& text, char separator) {
  std::vector<std::string> parts(text.empty() ? 0 : 1);
  int depth = 0;
  for (const char c : text) {
    depth += int{c == '('} - int{c == ')'};
    if (c == separator && depth <= 0) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
  return parts;
}

absl::StatusOr<v1::BuildNetworkRequest> MakeBuildRequest(const RequestFlags& flags) {
  v1::BuildNetworkRequest request;
  if (!flags.request_file.empty()) {
    SN_RETURN_IF_ERROR(ReadJson(flags.request_file, request));
  } else if (flags.formula.empty() && flags.program.command.empty() && flags.tables.empty()) {
    return Invalid("give a formula, such as 'sin(x)*y', --table, --command or --request FILE");
  } else if (flags.tolerance.empty() && !flags.relative_tolerance && !flags.t1 && !flags.t2 &&
             !flags.size && !flags.bytes) {
    return Invalid("give a tolerance, such as --tolerance 1e-3");
  }
  if (!flags.formula.empty()) request.set_formula(flags.formula);
  if (const ProgramFlags& program = flags.program; !program.command.empty()) {
    v1::SampledFunction& sampled = *request.mutable_sampled();
    if (!program.name.empty()) sampled.set_name(program.name);
    if (program.lipschitz) sampled.set_lipschitz(*program.lipschitz);
    if (program.curvature) sampled.set_curvature(*program.curvature);
    if (program.noise) sampled.set_noise(*program.noise);
    if (sampled.name().empty())
      return Invalid("--command needs a --name to keep its samples under");
  } else if (request.has_sampled()) {
    return Invalid("a sampled function needs build --command");
  }
  SN_RETURN_IF_ERROR(ReadSpaces(flags, request));
  SN_RETURN_IF_ERROR(AddTables(flags, request));
  if (!flags.decimal.empty() && flags.tables.empty() && flags.program.command.empty()) {
    return Invalid("--decimal requires --command or --table");
  }

  if (!flags.tolerance.empty()) {
    auto& tolerances = *request.mutable_tolerances();
    tolerances.Clear();
    SN_RETURN_IF_ERROR(AddConstants("--tolerance", flags.tolerance, tolerances));
    request.set_tolerance(tolerances.size() == 1 ? tolerances[0] : 0);
    if (tolerances.size() == 1) tolerances.Clear();
  }
  if (flags.relative_tolerance) request.set_relative_tolerance(*flags.relative_tolerance);
  if (v1::Side side; v1::Side_Parse("SIDE_" + absl::AsciiStrToUpper(flags.side), &side)) {
    request.set_side(side);
  }
  if (v1::Method method;
      v1::Method_Parse("METHOD_" + absl::AsciiStrToUpper(flags.method), &method)) {
    request.set_method(method);
  }
  if (v1::Subdivision kind;
      v1::Subdivision_Parse("SUBDIVISION_" + absl::AsciiStrToUpper(flags.subdivision), &kind)) {
    request.set_subdivision(kind);
  }
  if (!flags.where.empty()) request.mutable_where()->Assign(flags.where.begin(), flags.where.end());
  if (flags.effort) request.set_effort(*flags.effort);
  if (flags.scale) request.set_scale(*flags.scale);
  if (flags.size) request.set_size(*flags.size);
  if (flags.bytes) request.set_bytes(*flags.bytes);
  if (flags.keep_shape) request.set_keep_shape(true);
  if (flags.t1) request.mutable_rounds()->set_t1(*flags.t1);
  if (flags.t2) request.mutable_rounds()->set_t2(*flags.t2);
  if (flags.interpolate) request.set_interpolate(true);
  if (flags.detach) request.set_detach(true);
  return request;
}

absl::StatusOr<v1::DownloadWeightsRequest> MakeDownloadRequest(const DownloadFlags& flags) {
  // The names that --format takes, and the extensions.
  const std::map<std::string, v1::Format> formats = {
      {"safetensors", v1::FORMAT_SAFETENSORS},
      {".safetensors", v1::FORMAT_SAFETENSORS},
      {"onnx", v1::FORMAT_ONNX},
      {".onnx", v1::FORMAT_ONNX},
      {"onnx-relu", v1::FORMAT_ONNX_RELU},
      {"onnx-relu-float", v1::FORMAT_ONNX_RELU_FLOAT},
      {"onnx-relu-double", v1::FORMAT_ONNX_RELU_DOUBLE},
      {"c-double", v1::FORMAT_C_DOUBLE},
      {".h", v1::FORMAT_C_DOUBLE},
      {"lp", v1::FORMAT_LP},
      {".lp", v1::FORMAT_LP},
      {"c-float", v1::FORMAT_C_FLOAT}};
  const std::filesystem::path path = flags.output;
  auto format = formats.find(flags.format.empty() ? absl::AsciiStrToLower(path.extension().string())
                                                  : flags.format);
  if (flags.single) {
    if (format != formats.end() && format->second != v1::FORMAT_C_DOUBLE)
      return Invalid("--float is for a C header");
    format = formats.find("c-float");
  }
  if (format == formats.end()) {
    return Invalid("end the name '", flags.output,
                   "' in .safetensors, .onnx, .h or .lp, or give --format");
  }
  v1::DownloadWeightsRequest request;
  request.set_format(format->second);
  request.set_as_built(flags.as_built);
  // Naming things after the file lets two exports share a program.
  const std::string stem = path.stem();
  const bool has_names = format->second == v1::FORMAT_C_DOUBLE ||
                         format->second == v1::FORMAT_C_FLOAT || format->second == v1::FORMAT_LP;
  request.set_name_prefix(flags.prefix.empty() && has_names && IsValidPrefix(stem) ? stem
                                                                                   : flags.prefix);
  return request;
}

}  // namespace simplexnet::cli
