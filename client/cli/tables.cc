#include "client/cli/tables.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/file.h"
#include "client/points/table_file.h"
#include "core/domain/space.h"
#include "core/formula/formula.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

using Names = std::vector<std::string>;

TableFormat FormatOf(const RequestFlags& flags) {
  TableFormat format;
  if (!flags.decimal.empty()) format.decimal = flags.decimal[0];
  if (flags.table_layout == "rows") format.arrangement = Arrangement::kRows;
  if (flags.table_layout == "matrix") format.arrangement = Arrangement::kMatrix;
  if (flags.table_layout == "values") format.arrangement = Arrangement::kValues;
  return format;
}

// "Cell temperature [K]" is Cell_temperature.
std::string AsVariable(const std::string& name) {
  const std::string bare(absl::StripAsciiWhitespace(name.substr(0, name.find_first_of("(["))));
  return absl::StrReplaceAll(bare, {{" ", "_"}});
}

// The file's names for its axes, if they will do as variables.
Names VariablesOf(const TableFile& file) {
  Names names(file.names.size());
  std::ranges::transform(file.names, names.begin(), AsVariable);
  return CheckVariableNames(names).ok() ? names : Names();
}

Names VariablesOf(const v1::BuildNetworkRequest& request) {
  Names names;
  for (const v1::Axis& axis : request.box().axes()) names.push_back(axis.name());
  for (const auto* more :
       {&request.ball().variables(), &request.simplex().variables(), &request.mesh().variables()}) {
    names.insert(names.end(), more->begin(), more->end());
  }
  return names;
}

std::string CallOf(const std::string& table, const Names& arguments) {
  return absl::StrCat(table, "(", absl::StrJoin(arguments, ","), ")");
}

// Arguments go by position, so r(T, s) is most likely a slip if the file's columns are s and T.
absl::Status CheckOrder(const std::string& formula, const std::string& table,
                        const TableFile& file) {
  const Names names = VariablesOf(file);
  const std::string text = absl::StrReplaceAll(formula, {{" ", ""}});
  const auto calls = [&](const Names& arguments) {
    const std::string call = CallOf(table, arguments);
    const size_t at = text.find(call);
    return at != text.npos &&
           (at == 0 || !(absl::ascii_isalnum(text[at - 1]) || text[at - 1] == '_'));
  };
  if (names.empty() || calls(names)) return absl::OkStatus();
  Names other = names;
  // A lone letter, as in the header x,y, is no sign that the value's column is meant as an axis.
  if (const std::string value = AsVariable(file.value_name); value.size() > 1)
    other.push_back(value);
  std::ranges::sort(other);
  do {
    const Names arguments(other.begin(), other.begin() + std::ssize(names));
    if (!calls(arguments)) continue;
    return Invalid("the formula has ", CallOf(table, arguments), ", but the file's axes are ",
                   absl::StrJoin(names, ", "), " in that order. Write ", CallOf(table, names),
                   ", or rename or move the columns");
  } while (std::ranges::next_permutation(other).found);
  return absl::OkStatus();
}

void MakeFunction(const std::string& table, const TableFile& file,
                  v1::BuildNetworkRequest& request) {
  Names own = VariablesOf(file);
  if (request.domain_case() == v1::BuildNetworkRequest::DOMAIN_NOT_SET) {
    const Names names = own.empty() ? DefaultVariables(static_cast<int>(file.axes.size())) : own;
    for (size_t a = 0; a < std::min(names.size(), file.axes.size()); ++a) {
      v1::Axis& axis = *request.mutable_box()->add_axes();
      axis.set_name(names[a]);
      axis.set_lower(file.axes[a].front());
      axis.set_upper(file.axes[a].back());
    }
  }
  const Names given = VariablesOf(request);
  request.set_formula(CallOf(table, std::ranges::is_permutation(own, given) ? own : given));
}

}  // namespace

absl::Status AddTables(const RequestFlags& flags, v1::BuildNetworkRequest& request) {
  for (const std::string& flag : flags.tables) {
    const size_t sign = flag.find('=');
    if (sign == flag.npos) return Invalid("--table: '", flag, "' is not like z=terrain.csv");
    const std::string name = flag.substr(0, sign), path = flag.substr(sign + 1);
    if (request.formula().empty() && flags.tables.size() > 1) {
      return Invalid("give a formula that says how the tables combine");
    }
    SN_ASSIGN_OR_RETURN(std::string bytes, ReadWholeFile(path));
    const absl::StatusOr<TableFile> file = ParseTableFile(std::move(bytes), FormatOf(flags));
    if (!file.ok()) return Invalid(path, ": ", file.status().message());
    if (request.formula().empty()) MakeFunction(name, *file, request);
    SN_RETURN_IF_ERROR(CheckOrder(request.formula(), name, *file));

    v1::Table& table = *request.add_tables();
    table.set_name(name);
    for (const std::vector<double>& axis : file->axes)
      table.add_axes()->mutable_nodes()->Add(axis.begin(), axis.end());
    table.mutable_values()->Add(file->values.begin(), file->values.end());
  }
  return absl::OkStatus();
}

}  // namespace simplexnet::cli
