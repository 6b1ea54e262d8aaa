#pragma once

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace simplexnet::json_fields {

using Json = nlohmann::json;

// The writers leave out a value that is at its default.

template <typename T>
void Put(Json& object, const char* key, const T& value) {
  if (value != T{}) object[key] = value;
}

template <typename Enum, size_t kCount>
void Put(Json& object, const char* key, Enum value, const std::array<const char*, kCount>& names) {
  if (value != Enum{}) object[key] = names[static_cast<size_t>(value)];
}

// The readers throw, as the library does.

inline void CheckKeys(const Json& json, const std::vector<std::string_view>& keys) {
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(keys, key) == keys.end()) {
      throw std::invalid_argument("unknown field " + key);
    }
  }
}

// The library's own conversion would cast a fraction or a number that does not fit.
template <typename T>
void Read(const Json& json, T& out) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (!json.is_number_unsigned() || !std::in_range<T>(json.get<uint64_t>())) {
      throw std::invalid_argument("a count or an index is not a small whole number");
    }
  }
  json.get_to(out);
}

template <typename T>
void Read(const Json& json, std::vector<T>& out) {
  for (const Json& item : json.get_ref<const Json::array_t&>()) Read(item, out.emplace_back());
}

template <typename T>
void Get(const Json& object, const char* key, T& out) {
  if (object.contains(key)) Read(object[key], out);
}

template <typename Enum, size_t kCount>
void Get(const Json& object, const char* key, Enum& out,
         const std::array<const char*, kCount>& names) {
  if (!object.contains(key)) return;
  const auto found = std::find(names.begin(), names.end(), object[key].get<std::string>());
  if (found == names.end()) throw std::invalid_argument(absl::StrCat("unknown ", key));
  out = static_cast<Enum>(found - names.begin());
}

}  // namespace simplexnet::json_fields
