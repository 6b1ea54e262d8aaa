#include "client/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "server/flags.h"

namespace simplexnet::cli {
namespace {

// The library's own check prints the largest double in full.
std::string CheckPositive(const std::string& text) {
  double value = 0;
  return absl::SimpleAtod(text, &value) && value > 0 ? "" : text + " is not a positive number";
}

constexpr char kFooter[] = R"(Examples:
  simplexnet build 'sin(x)*y' --domain 'x=0:2*pi,y=-1:1' --tolerance 1e-3
  simplexnet eval 3f2a points.csv -o values.csv
  simplexnet download 3f2a -o net.onnx

A unique prefix of an id is enough. Without a server, the service runs inside this program.
Variables such as SIMPLEXNET_SERVER and SIMPLEXNET_CACHE_DIR stand in for their flags.
`simplexnet COMMAND --help` describes a command.)";

constexpr char kBuildFooter[] = R"(Examples:
  simplexnet build 'sin(x)*y' --domain 'x=0:2*pi,y=-1:1' --tolerance 1e-3
  simplexnet build 'r = hypot(x, y); [r, r^2]' --ball 'x=0,y=0' --radius 2 --tolerance 1e-3,1e-2
  simplexnet build 'x*y' --domain 'x=0:2,y=0:2' --tolerance 0.01 --method compact --side below
  simplexnet build 'x^3+1' --domain x=0:100 --relative-tolerance 1e-3
  simplexnet build 'ocv(s) - 0.02*I' --table ocv=ocv.csv --domain s=0:1,I=0:5 --tolerance 1e-3
  simplexnet build --request request.json
  simplexnet build --command ./simulate --name drum --domain x=0:1,y=0:1 --tolerance 1e-3

Formulas have + - * / ^, pi, e, named steps, if(a < b, p, q) and the usual functions, such as
sin, atan2, exp, log, sqrt, hypot, abs, min, max, erf and sigmoid.)";

constexpr char kEvalFooter[] = R"(Examples:
  simplexnet eval 3f2a points.csv -o values.csv
  echo 1,0.5 | simplexnet eval 3f2a --jacobians

Columns are matched to variables by the header, or else taken in order. Commas, semicolons, tabs
or spaces may separate them. The output is CSV, whose numbers read back exactly.)";

constexpr char kDownloadFooter[] = R"(Examples:
  simplexnet download 3f2a -o net.safetensors
  simplexnet download 3f2a -o drag.h --float
  simplexnet download 3f2a -o net.onnx --format onnx-relu)";

constexpr char kVerifyFooter[] = R"(Examples:
  simplexnet verify net.safetensors

It needs no server and no cache. If the bound is false or cannot be proven, it exits with 1 and
names a point.)";

constexpr char kMoreOptions[] = "\n`simplexnet --help` lists the options for servers and limits.";

// Lists the commands first, and keeps each flag's line short.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(34);
    label("SUBCOMMAND", "COMMAND");
  }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    const std::string help = make_description(app) + make_usage(app, name) +
                             make_subcommands(app, mode) + make_positionals(app) +
                             make_groups(app, mode) + "\n" + make_footer(app);
    return absl::StrReplaceAll(help, {{"\n\n\n", "\n\n"}});
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_type_size() == 0 || option->get_positional()) return "";
    const std::string usual = option->get_default_str();
    return " " + option->get_type_name() + (usual.empty() ? "" : "=" + usual);
  }
};

CLI::Option* AddChoice(CLI::App& app, const std::string& name, std::string& value,
                       const std::vector<std::string>& choices, const std::string& help) {
  return app.add_option(name, value, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""))
      ->type_name(CLI::detail::join(choices, "|"));
}

void AddConnectFlags(CLI::App& app, ConnectOptions& connect) {
  const std::string group = "With a server";
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type)->group(group);
  };
  add("--server", connect.address, "HOST:PORT", "The server to use");
  app.add_flag("--tls", connect.tls, "Use TLS, trusting the system's authorities")->group(group);
  add("--tls-ca", connect.tls_ca, "FILE", "Use TLS, trusting these authorities");
  add("--tls-server-name", connect.tls_server_name, "NAME", "The name in the server's certificate");
  app.add_flag("--allow-plaintext-token", connect.allow_plaintext_token,
               "Send the token to another machine without TLS")
      ->group(group);
  add("--retry-seconds", connect.retry_seconds, "SECONDS",
      "How long to wait for a server that is down")
      ->capture_default_str();
  AddVariables(app, group);

  // The server has flags of these names, whose variables must not reach a client beside it.
  add("--tls-cert", connect.tls_cert, "FILE", "This client's certificate, for mutual TLS")
      ->envname("SIMPLEXNET_CLIENT_CERT");
  add("--tls-key", connect.tls_key, "FILE", "Its private key")->envname("SIMPLEXNET_CLIENT_KEY");
  add("--token-file", connect.token_file, "FILE", "Holds a bearer token; or set SIMPLEXNET_TOKEN");
  if (const char* token = std::getenv("SIMPLEXNET_TOKEN")) connect.token = token;
}

void AddSpaceFlags(CLI::App& app, SpaceFlags& space, bool target) {
  const std::string start = target ? "--target-" : "--";
  const auto add = [&](const std::string& name, std::string& value, const char* type,
                       const char* help) {
    return app.add_option(name, value, help)
        ->type_name(type)
        ->group(target ? "Space that the outputs stay in, for --method simplicial" : "Domain");
  };
  const std::vector<CLI::Option*> shapes = {
      add(target ? "--target-box" : "--domain", space.box, target ? "A:B,..." : "X=A:B,...",
          "A box. A bound may be a constant such as 2*pi"),
      add(start + "ball", space.ball, target ? "C,..." : "X=C,...", "A ball with this centre"),
      add(start + "simplex", space.simplex, "POINT;...", "A simplex, such as '0,0;1,0;0,1'"),
      add(start + "mesh", space.mesh, "FILE", "A Mesh message in JSON")};
  for (size_t i = 0; i < shapes.size(); ++i) {
    for (size_t j = 0; j < i; ++j) shapes[i]->excludes(shapes[j]);
  }
  add(start + "radius", space.radius, "R", "Of the ball")->capture_default_str()->needs(shapes[1]);
  if (target) return;
  add("--variables", space.variables, "X,...", "Names of the coordinates of a simplex or mesh")
      ->excludes(shapes[0])
      ->excludes(shapes[1]);
}

void AddRequestFlags(CLI::App& app, RequestFlags& request) {
  app.add_option("formula", request.formula, "The function, such as 'sin(x)*y'")->type_name("");
  app.add_option("--request", request.request_file,
                 "A BuildNetworkRequest in JSON; flags override it")
      ->type_name("FILE");
  CLI::Option* table =
      app.add_option("--table", request.tables,
                     "A CSV or .npy file of values on a grid, to call by this name")
          ->type_name("NAME=FILE")
          ->allow_extra_args(false);
  AddChoice(app, "--table-layout", request.table_layout, {"rows", "matrix", "values"},
            "How a table without a header is laid out")
      ->needs(table);
  AddChoice(app, "--decimal", request.decimal, {".", ","},
            "The decimal mark, if a table or a program's rows leave it open");
  app.add_option("--tolerance", request.tolerance, "The largest error allowed, or one per output")
      ->type_name("E[,...]");
  app.add_option("--relative-tolerance,--rtol", request.relative_tolerance,
                 "Allow this multiple of |f| on top")
      ->type_name("R");
  app.add_option("--size", request.size, "In place of a tolerance: the most simplices")
      ->type_name("N")
      ->check(CheckPositive);
  app.add_option("--bytes", request.bytes, "The same: the most bytes of tables in the C header")
      ->type_name("N")
      ->check(CheckPositive);
  app.add_option("--scale", request.scale, "Integer inputs, and values in whole counts of 1/S")
      ->type_name("S")
      ->check(CheckPositive);
  app.add_flag("--keep-shape", request.keep_shape,
               "Stay in the range of f and, with one input, monotone where f is");
  AddChoice(app, "--side", request.side, {"below", "above"}, "Keep the network on one side of f");
  AddChoice(app, "--method", request.method, {"adaptive", "compact", "simplicial", "layered"},
            "Fastest (the default), smallest, a simplicial map, or units for many inputs");
  app.add_option("--where", request.where, "Cut the box, as in 'x^2+y^2 <= 1'; may be repeated")
      ->type_name("INEQUALITY")
      ->allow_extra_args(false)
      ->group("Domain");
  app.add_flag("--interpolate", request.interpolate, "Keep the vertex values on f");
  app.add_option("--effort", request.effort, "For compact: more is slower and smaller")
      ->type_name("N");
  AddChoice(app, "--subdivision", request.subdivision, {"barycentric", "bisection"},
            "For simplicial: the default is barycentric");
  app.add_option("--t1", request.t1,
                 "For simplicial, without a tolerance: subdivisions of the domain")
      ->type_name("N");
  app.add_option("--t2", request.t2, "The same for the target")->type_name("N");
  AddSpaceFlags(app, request.domain, false);
  AddSpaceFlags(app, request.target, true);
}

void AddProgramFlags(CLI::App& app, ProgramFlags& program) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    CLI::Option* option = app.add_option(name, value, help)->type_name(type);
    return option->group("A program in place of a formula");
  };
  CLI::Option* command = add("--command", program.command, "COMMAND",
                             "Reads CSV rows of points, and prints a row of values for each");
  command->excludes("formula");
  add("--name", program.name, "NAME", "Its samples are kept under this name")->needs(command);
  for (CLI::Option* option :
       {add("--lipschitz", program.lipschitz, "L", "Bounds its slope, for a proof"),
        add("--curvature", program.curvature, "M", "Bounds its second derivatives, for a proof"),
        add("--max-calls", program.max_calls, "N", "Stop after this many points"),
        add("--batch-size", program.batch_size, "N", "The most points in one batch"),
        add("--jobs", program.jobs, "N", "Copies of it that share each batch")}) {
    option->needs(command)->check(CheckPositive);
  }
  add("--noise", program.noise, "E", "How far its values may be off")->needs(command);
}

void AddEvalFlags(CLI::App& app, EvalFlags& eval) {
  app.add_option("points", eval.input, "A CSV, TSV or .npy file; the default is stdin")
      ->type_name("");
  app.add_option("-o,--output", eval.output, "CSV, .tsv or .npy; the default is stdout")
      ->type_name("FILE");
  AddChoice(app, "--outside", eval.outside, {"error", "clamp", "nan"},
            "What a point outside the domain gives; the default is an error");
  app.add_flag("--jacobians", eval.jacobians,
               "Add the network's derivatives, which carry no bound");
  app.add_flag("--with-points", eval.with_points, "Start each row with its point");
  app.add_flag("--no-header", eval.no_header, "Print no header");
  app.add_option("--columns", eval.columns, "The header's names for the variables, in their order")
      ->type_name("A,...");
  AddChoice(app, "--decimal", eval.decimal, {".", ","},
            "The decimal mark, if the file leaves it open");
}

void AddDownloadFlags(CLI::App& app, DownloadFlags& download) {
  app.add_option("-o,--output", download.output,
                 "Ends in .safetensors, .onnx, .h or .lp; - is stdout")
      ->type_name("FILE")
      ->required();
  AddChoice(app, "--format", download.format,
            {"safetensors", "onnx", "onnx-relu", "onnx-relu-float", "onnx-relu-double", "c-double",
             "c-float", "lp"},
            "Overrides the extension");
  app.add_flag("--float", download.single, "Short for --format c-float")->excludes("--format");
  app.add_flag("--as-built", download.as_built,
               "Write this very network, even if the file's rounding then misses the tolerance");
  app.add_option("--prefix", download.prefix,
                 "Starts the names in a .h or .lp; the default is the file's stem")
      ->type_name("NAME");
}

void AddCommands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](Command command, const char* name, const char* help,
                       const std::string& footer = "") -> CLI::App& {
    CLI::App& sub = *app.add_subcommand(name, help)->group("Commands")->fallthrough();
    sub.footer(footer + kMoreOptions);
    sub.callback([&arguments, command] { arguments.command = command; });
    if (command == Command::kEval || command == Command::kDownload || command == Command::kShow) {
      sub.add_option("id", arguments.id, "The network")->type_name("")->required();
    }
    if (command != Command::kEval && command != Command::kDelete) {
      sub.add_flag("--json", arguments.json, "Print the result as JSON");
    }
    return sub;
  };
  CLI::App& build =
      add(Command::kBuild, "build", "Build a network and prove its error bound", kBuildFooter);
  AddRequestFlags(build, arguments.request);
  AddProgramFlags(build, arguments.request.program);
  build.add_flag("--detach", arguments.request.detach,
                 "Return at once; the server goes on building");
  build.add_flag("--quiet", arguments.quiet, "Print only the id");
  AddEvalFlags(add(Command::kEval, "eval", "Evaluate a network on a file of points", kEvalFooter),
               arguments.eval);
  AddDownloadFlags(
      add(Command::kDownload, "download",
          "Save a network as weights, ONNX, a C header or a MILP model", kDownloadFooter),
      arguments.download);
  AddRequestFlags(
      add(Command::kEstimate, "estimate", "Predict a network's size without building it"),
      arguments.request);
  add(Command::kVerify, "verify", "Prove a weights file's bound afresh", kVerifyFooter)
      .add_option("file", arguments.weights_file, "A .safetensors file; - is stdin")
      ->type_name("")
      ->required();
  add(Command::kList, "list", "List the networks")
      .add_flag("--quiet", arguments.quiet, "Print only the ids");
  add(Command::kSamples, "samples", "List or delete the stored samples of programs")
      .add_option("--delete", arguments.names_to_delete, "Delete all samples under these names")
      ->type_name("NAME");
  add(Command::kShow, "show", "Describe a network, or a build that is under way");
  add(Command::kDelete, "delete", "Delete networks, or stop their builds")
      .add_option("id", arguments.ids, "The networks")
      ->type_name("")
      ->required();
}

// Takes out a formula that starts with a minus sign, which the parser would read as an option.
std::optional<std::string> TakeNegatedFormula(CLI::App& app, std::vector<std::string>& words) {
  const auto takes_value = [](const CLI::App& owner, const std::string& word) {
    const CLI::Option* option = word.starts_with('-') ? owner.get_option_no_throw(word) : nullptr;
    return option != nullptr && option->get_items_expected_min() > 0;
  };
  const CLI::App* command = nullptr;
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    std::string word = words[i];
    if (takes_value(app, word) || (command != nullptr && takes_value(*command, word))) {
      ++i;
    } else if (command == nullptr) {
      if (word.starts_with('-')) continue;
      if (word != "build" && word != "estimate") break;
      command = app.get_subcommand(word);
    } else if (!word.starts_with('-')) {
      break;
    } else if (!word.starts_with("--") && (word != "-h" || i + 1 < words.size())) {
      words.erase(words.begin() + static_cast<ptrdiff_t>(i));
      return word;
    }
  }
  return std::nullopt;
}

}  // namespace

std::variant<Arguments, int> ParseArguments(int count, char** words) {
  Arguments arguments;
  CLI::App app("Turns a function into a neural network with a proven error bound.", "simplexnet");
  app.set_version_flag("--version", "simplexnet " SIMPLEXNET_VERSION);
  app.require_subcommand(0, 1);
  app.formatter(std::make_shared<HelpFormatter>());
  app.add_option("--timeout", arguments.timeout_seconds, "Give up on a call after this long")
      ->type_name("SECONDS")
      ->check(CheckPositive);
  AddCommands(app, arguments);
  AddConnectFlags(app, arguments.connect);
  AddServiceFlags(app, arguments.embedded);
  app.footer(kFooter);

  std::vector<std::string> rest(words + 1, words + count);
  const std::optional<std::string> formula = TakeNegatedFormula(app, rest);
  std::ranges::reverse(rest);
  try {
    app.parse(rest);
    if (formula && !arguments.request.formula.empty()) throw CLI::ExtrasError({*formula});
  } catch (const CLI::ParseError& error) {
    return ExitCodeOf(app, error);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return 2;
  }
  if (formula) arguments.request.formula = *formula;
  return arguments;
}

}  // namespace simplexnet::cli
