#include "client/cli/report.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/units.h"
#include "core/printable.h"
#include "core/text.h"

namespace simplexnet::cli {
namespace {

using Doubles = google::protobuf::RepeatedField<double>;

// Protocol Buffers 26 renamed the option.
template <typename Options>
void PrintZeros(Options& options) {
  if constexpr (requires { options.always_print_fields_with_no_presence; }) {
    options.always_print_fields_with_no_presence = true;
  } else {
    options.always_print_primitive_fields = true;
  }
}

// "METHOD_COMPACT" as "compact".
std::string Word(const std::string& name) {
  return absl::AsciiStrToLower(name.substr(name.find('_') + 1));
}

std::string MethodName(const v1::BuildNetworkRequest& request) {
  return Word(v1::Method_Name(request.method() ? request.method() : v1::METHOD_ADAPTIVE));
}

std::string Function(const v1::BuildNetworkRequest& request) {
  if (request.has_sampled()) return "samples of " + request.sampled().name();
  return request.formula().empty() ? "a vertex map" : request.formula();
}

std::string Tables(const v1::BuildNetworkRequest& request) {
  constexpr size_t kShownDigits = 12;  // Of a digest.
  std::string lines;
  for (const v1::Table& table : request.tables()) {
    lines += Line("table", absl::StrCat(table.name(), ": ", absl::StrJoin(table.shape(), " by "),
                                        " nodes, digest ", table.digest().substr(0, kShownDigits)));
  }
  return lines;
}

std::string Numbers(std::span<const double> values) {
  return absl::StrJoin(values, ", ", [](std::string* out, double x) { *out += FormatNumber(x); });
}

std::string Domain(const v1::Network& network) {
  const v1::BuildNetworkRequest& request = network.request();
  if (request.has_box()) {
    std::string box =
        absl::StrJoin(request.box().axes(), ",", [](std::string* out, const v1::Axis& axis) {
          absl::StrAppend(out, axis.name(), "=", FormatNumber(axis.lower()), ":",
                          FormatNumber(axis.upper()));
        });
    for (const std::string& inequality : request.where())
      absl::StrAppend(&box, " where ", inequality);
    return box;
  }
  const std::string names = absl::StrJoin(network.variables(), ", ");
  if (request.has_ball()) {
    const Doubles& center = request.ball().center();
    return absl::StrCat("(", names, ") within ", FormatNumber(request.ball().radius()), " of (",
                        Numbers({center.data(), center.data() + center.size()}), ")");
  }
  return absl::StrCat("(", names, ") in a ", request.has_simplex() ? "simplex" : "mesh",
                      request.mesh().has_homeomorphism() ? ", through a homeomorphism" : "");
}

// The value for each output if there are several, else the one for all.
std::vector<double> EachOrAll(const Doubles& each, double all) {
  return each.empty() ? std::vector{all} : std::vector<double>(each.begin(), each.end());
}

std::vector<double> Tolerances(const v1::BuildNetworkRequest& request) {
  return EachOrAll(request.tolerances(), request.tolerance());
}

std::string Tolerance(const v1::BuildNetworkRequest& request) {
  const std::vector<double> absolute = Tolerances(request);
  std::vector<std::string> terms;
  if (std::ranges::max(absolute) > 0) terms.push_back(Numbers(absolute));
  if (request.relative_tolerance() > 0)
    terms.push_back(FormatNumber(request.relative_tolerance()) + " |f|");
  std::string text = absl::StrJoin(terms, " + ");
  std::vector<std::string> budget;
  if (request.size() > 0) budget.push_back(FormatCount(request.size()) + " simplices");
  if (request.bytes() > 0) budget.push_back(FormatCount(request.bytes()) + " bytes of tables");
  if (!budget.empty()) text = "the least in " + absl::StrJoin(budget, " and ");
  if (request.keep_shape()) text += ", keeping the shape of f";
  if (request.side() == v1::SIDE_BELOW) text += ", never above f";
  if (request.side() == v1::SIDE_ABOVE) text += ", never below f";
  return text;
}

// Only a proof is called proven.
std::string Bounds(const std::vector<double>& bounds, const v1::Network& network) {
  const std::vector<double> tolerances = Tolerances(network.request());
  std::vector<std::string> texts;
  texts.reserve(bounds.size());
  for (size_t i = 0; i < bounds.size(); ++i) {
    texts.push_back(FormatBound(bounds[i], i < tolerances.size() ? tolerances[i] : 0));
  }
  const std::string numbers = absl::StrJoin(texts, ", ");
  switch (network.basis()) {
    case v1::BASIS_PROVEN:
      return absl::StrCat("at most ", numbers, " (proven)");
    case v1::BASIS_DECLARED:
      return absl::StrCat("at most ", numbers, " if what was declared is true");
    case v1::BASIS_ESTIMATED:
      return absl::StrCat(
          "about ", numbers,
          network.request().has_sampled() ? " (an estimate from samples)" : " (not proven)");
    default:
      return "no bound: there is no function to compare with";
  }
}

// For a formula whose bound is only an estimate, it says why.
std::string Assumption(const v1::Network& network) {
  const bool withdrawn = network.basis() == v1::BASIS_ESTIMATED && !network.request().has_sampled();
  return Line(withdrawn ? "warning" : "assuming", network.assumption());
}

std::string LargestError(const v1::Network& network) {
  const int count = network.largest_error_point_size();
  if (count == 0 || count != network.variables_size()) return "";
  const std::vector<std::string> names(network.variables().begin(), network.variables().end());
  const std::vector<double> point = EachOrAll(network.largest_error_point(), 0);
  return absl::StrFormat("%.4g at %s", network.largest_error(), FormatPoint(names, point, 6));
}

std::string Rounds(const v1::Rounds& rounds) {
  return absl::StrCat("t1 = ", rounds.t1(), ", t2 = ", rounds.t2());
}

std::string Mesh(double simplices, double vertices) {
  return absl::StrCat(FormatCount(simplices), simplices == 1 ? " simplex, " : " simplices, ",
                      FormatCount(vertices), " vertices");
}

std::string Widths(double first, double second) {
  return absl::StrCat(FormatCount(first), " and ", FormatCount(second), " hidden neurons");
}

std::string InUnits(int count) {
  return absl::StrCat(" in ", FormatCount(count), count == 1 ? " unit" : " units");
}

std::string State(const v1::Network& network) {
  std::string state = Word(v1::State_Name(network.state()));
  if (network.has_failure()) return absl::StrCat(state, ": ", network.failure().message());
  if (network.state() != v1::STATE_BUILDING) return state;
  return absl::StrFormat("%s, %.0f%%", state, 100 * network.progress().fraction());
}

}  // namespace

std::string Line(const char* label, const std::string& text) {
  return text.empty() ? "" : absl::StrFormat("%-12s%s\n", label, Printable(text));
}

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  PrintZeros(options);
  std::string json;
  // Fails only for an Any of unknown type.
  static_cast<void>(google::protobuf::util::MessageToJsonString(message, &json, options));
  return Printable(json, "\n");  // Whatever is left to escape gets a \u, which is JSON too.
}

std::string Describe(const v1::Network& network, bool cached) {
  const v1::BuildNetworkRequest& request = network.request();
  const std::string asked =
      Line("id", network.id()) + Line("function", Shorten(Function(request), 200)) +
      Tables(request) + Line("domain", Domain(network)) + Line("tolerance", Tolerance(request)) +
      Line("scale",
           request.scale() > 0 ? FormatNumber(request.scale()) + ", at integer points only" : "");
  if (network.state() != v1::STATE_READY) return asked + Line("state", State(network));
  const bool layered = request.method() == v1::METHOD_LAYERED;
  return asked +
         Line("error", Bounds(EachOrAll(network.error_bounds(), network.error_bound()), network)) +
         Assumption(network) + Line("worst seen", LargestError(network)) +
         Line("method",
              MethodName(request) + (network.has_rounds() ? ", " + Rounds(network.rounds()) : "")) +
         Line("mesh", Mesh(network.simplex_count(), network.vertex_count()) +
                          (layered ? InUnits(network.unit_count()) : "")) +
         Line("layers",
              absl::StrCat(network.input_count(), " in, ",
                           Widths(network.first_layer_width(), network.second_layer_width()), ", ",
                           network.output_count(), " out")) +
         Line("lipschitz", FormatBound(network.lipschitz_constant())) +
         Line("time", absl::StrCat(cached ? "cached; first built in " : "built in ",
                                   FormatSeconds(network.build_seconds())));
}

std::string DescribeUnits(const v1::Network& network) {
  if (network.units().empty()) return "";
  const auto row = [](const std::string& name, const std::string& simplices,
                      const std::string& share, const std::string& meaning) {
    return absl::StrFormat("%-6s%10s  %6s  %s\n", name, simplices, share, Printable(meaning));
  };
  std::string table = "\n" + row("unit", "simplices", "error", "stands for");
  for (int i = 0; i < network.units_size(); ++i) {
    const v1::Unit& unit = network.units(i);
    table += row(absl::StrCat("u", i), FormatCount(unit.simplex_count()),
                 absl::StrFormat("%.1f%%", 100 * unit.error_share()), unit.meaning());
  }
  return table;
}

std::string LayeredNote(double simplices) {
  return absl::StrCat("--method layered would need about ", FormatCount(simplices), " simplices");
}

std::string Describe(const v1::EstimateNetworkResponse& estimate) {
  const std::string about = estimate.exact() ? "" : "about ";
  return Line("id", estimate.network_id()) +
         Line("rounds", estimate.rounds().t1() + estimate.rounds().t2() > 0
                            ? Rounds(estimate.rounds())
                            : "") +
         Line("mesh", about + Mesh(estimate.simplex_count(), estimate.vertex_count()) +
                          (estimate.unit_count() == 1 ? "" : InUnits(estimate.unit_count()))) +
         Line("layers",
              about + Widths(estimate.first_layer_width(), estimate.second_layer_width())) +
         Line("weights", "about " + FormatBytes(estimate.weights_bytes())) +
         Line("limits",
              estimate.within_limits() ? "" : "too large to build within the present limits") +
         Line("instead", estimate.layered_simplex_count() > 0
                             ? LayeredNote(estimate.layered_simplex_count())
                             : "");
}

std::string Describe(const v1::DownloadWeightsResponse& file, const std::string& path,
                     const v1::Network& network) {
  return Line("file", absl::StrCat(path, ", ", FormatBytes(file.size()))) +
         Line("tables", file.table_bytes() > 0 ? FormatCount(file.table_bytes()) + " bytes" : "") +
         Line("network", file.source_network_id()) + Line("sha256", file.sha256()) +
         Line("error",
              Bounds(EachOrAll(file.forward_error_bounds(), file.forward_error_bound()), network)) +
         Assumption(network);
}

std::string SourceNote(const v1::DownloadWeightsResponse& file) {
  const std::string& source = file.source_network_id();
  if (source.empty() || source == file.network_id()) return "";
  return absl::StrCat("note: the file holds network ", source,
                      ", which was built with room for the file's rounding\n");
}

std::string Tabulate(std::span<const v1::Network> networks) {
  const auto row = [](const std::string& id, const std::string& method,
                      const std::string& simplices, const std::string& bound,
                      const std::string& basis, const std::string& function) {
    return absl::StrFormat("%-12s  %-10s  %10s  %-9s  %-9s  %s\n", id, method, simplices, bound,
                           basis, Printable(function));
  };
  std::string table = row("id", "method", "simplices", "bound", "basis", "function");
  for (const v1::Network& network : networks) {
    const bool ready = network.state() == v1::STATE_READY;
    const bool bounded = network.basis() != v1::BASIS_UNSPECIFIED;
    table +=
        row(network.id().substr(0, 12), MethodName(network.request()),
            ready ? FormatCount(network.simplex_count()) : Word(v1::State_Name(network.state())),
            bounded ? FormatBound(network.error_bound()) : "-",
            bounded ? Word(v1::Basis_Name(network.basis())) : "-",
            Shorten(Function(network.request()), 40) + " on " + Shorten(Domain(network), 40));
  }
  return table;
}

std::string Tabulate(std::span<const v1::StoredSamples> names) {
  constexpr char kRow[] = "%12s  %10s  %s\n";
  std::string text = absl::StrFormat(kRow, "SAMPLES", "SIZE", "NAME");
  for (const v1::StoredSamples& stored : names) {
    absl::StrAppendFormat(&text, kRow, FormatCount(stored.sample_count()),
                          FormatBytes(stored.stored_bytes()), Printable(stored.name()));
  }
  return text;
}

}  // namespace simplexnet::cli
