#pragma once

// What libFuzzer and the replay test run. Each takes any bytes, and aborts on a broken promise.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "core/build/network.h"

namespace simplexnet::fuzz {

// A formula in x, y and z.
void ParseFormula(std::string_view text);
// A serialised BuildNetworkRequest.
void CheckRequest(std::string_view bytes);
// A network file, as it is and then with its checksums repaired.
void ReadStoredFile(std::string_view file);
// A weights file, loaded on trust and then with a proof.
void LoadWeights(std::string_view file);
// A file for --table, in each layout.
void ReadTableFile(std::string_view bytes);

// A forged network may give any value, but must stay within its arrays and return.
void Evaluate(const Network& network);

struct RawSection {
  std::string name, bytes;
};

// Whatever looks like the sections of a network file, and a file of them with right checksums.
std::vector<RawSection> Split(std::string_view file);
std::string Join(const std::vector<RawSection>& sections, uint64_t version = 2);

inline void Require(bool kept, const char* promise) {
  if (kept) return;
  std::fprintf(stderr, "Broken promise: %s\n", promise);
  std::abort();
}

}  // namespace simplexnet::fuzz
