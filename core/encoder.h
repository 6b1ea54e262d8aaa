#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

namespace simplexnet {

// Writes values so that different sequences of them give different bytes. A struct takes part
// through a function Encode(value, encoder).
class Encoder {
 public:
  static_assert(std::endian::native == std::endian::little);

  template <typename... Values>
  void Add(const Values&... values) {
    (AddOne(values), ...);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  template <typename T>
  void AddOne(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { Encode(value, *this); }) {
      Encode(value, *this);
    } else if constexpr (std::is_scalar_v<typename T::value_type>) {
      AddOne(uint64_t{value.size()});
      bytes_.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      AddOne(uint64_t{value.size()});
      for (const auto& item : value) AddOne(item);
    }
  }
  template <typename T>
  void AddOne(const std::optional<T>& value) {
    AddOne(value.has_value());
    if (value) AddOne(*value);
  }

  std::string bytes_;
};

}  // namespace simplexnet
