#pragma once

#include <concepts>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/status_macros.h"

namespace simplexnet {

class SectionReader;

// What an error bound rests on.
enum class Basis {
  kNone,       // The network comes from a vertex map, so there is no function to miss.
  kProven,     // Proof alone.
  kDeclared,   // Proof from something that the caller declared.
  kEstimated,  // Samples.
};

// A field that anyone may read, and only the proof may set.
template <typename T>
class ReadOnly {
 public:
  ReadOnly(const ReadOnly&) = default;
  ReadOnly(ReadOnly&&) noexcept = default;

  const T& get() const { return value_; }
  operator const T&() const { return value_; }  // NOLINT(google-explicit-constructor)
  bool operator==(const ReadOnly& other) const = default;
  bool operator==(const T& other) const { return value_ == other; }

  // For a T that is a container.
  auto operator[](size_t i) const { return value_[i]; }
  auto begin() const
    requires std::ranges::range<T>
  {
    return value_.begin();
  }
  auto end() const
    requires std::ranges::range<T>
  {
    return value_.end();
  }
  size_t size() const { return value_.size(); }
  bool empty() const { return value_.empty(); }

 private:
  friend class Certificate;
  friend class Claim;
  friend class SampleProof;
  friend class StatedProof;

  ReadOnly() = default;
  ReadOnly& operator=(const ReadOnly&) = default;
  ReadOnly& operator=(ReadOnly&&) noexcept = default;

  T value_{};
};

// An error bound, and what it rests on. It comes from Claim::Certify, from SampleProof::Certify,
// from StatedProof, or from the file in which one of those was stored. Any other has no bound.
class Certificate {
 public:
  Certificate() {}  // NOLINT(modernize-use-equals-default): it must not be an aggregate.

  ReadOnly<Basis> basis;
  ReadOnly<std::string> assumption;  // For kDeclared and kEstimated: a sentence that says on what.
  // Absolute bounds on ||f - Evaluate||: one in the Euclidean norm, or one per output, as the
  // tolerance has. They hold for N in exact arithmetic too, and so do the tolerance's side and,
  // less its kSpareShare, its relative part.
  ReadOnly<std::vector<double>> error_bounds;
  // The bounds allow for this much rounding in each coordinate of input_map, and for this much, in
  // the Euclidean norm, in output_map.
  ReadOnly<double> input_rounding, output_rounding;

  double largest_error = 0;  // The largest Euclidean error that sampling found, and where.
  std::vector<double> largest_error_point;

  // The same for a network with no output map whose vertex values, [vertex_count, outputs], have
  // moved. Its absolute bounds grow by the longest move. It claims no relative part and no side.
  Certificate OfMovedValues(std::span<const double> from, std::span<const double> to,
                            int outputs) const;

  // Whether today's proof made it. That of the first release had faults.
  bool current() const { return proof_version_ >= kProofVersion; }

  // Makes the bounds an estimate, for a reason that becomes the assumption.
  void Withdraw(std::string reason) {
    basis.value_ = Basis::kEstimated;
    assumption.value_ = std::move(reason);
    proof_version_ = 0;
  }

  // Calls visit(name, field) on the sections that store it.
  template <typename Visit>
  void Fields(const Visit& visit) const {
    FieldsOf(*this, visit);
  }

  // Reads the part of a file that holds one. fields(certificate, visit) must call
  // certificate.Fields(visit), and visit the part's other fields.
  template <std::same_as<SectionReader> Reader, typename PartFields>
  static absl::StatusOr<Certificate> Read(Reader& reader, const PartFields& fields) {
    Certificate result;
    result.proof_version_ = 0;  // Unless the file has one.
    const Incoming incoming{result};
    SN_RETURN_IF_ERROR(reader.ReadPart([&](const auto& visit) { fields(incoming, visit); }));
    return result;
  }

 private:
  // Raise it after mending a fault that may have given a false bound. Stored networks with a lower
  // one are proven again.
  static constexpr int32_t kProofVersion = 1;

  struct Incoming {
    Certificate& certificate;

    template <typename Visit>
    void Fields(const Visit& visit) const {
      FieldsOf(certificate, visit);
    }
  };

  static void FieldsOf(auto& self, const auto& visit) {
    visit("basis", self.basis.value_);
    visit("assumption", self.assumption.value_);
    visit("error_bounds", self.error_bounds.value_);
    visit("largest_error", self.largest_error);
    visit("largest_error_point", self.largest_error_point);
    visit("input_rounding", self.input_rounding.value_);
    visit("output_rounding", self.output_rounding.value_);
    visit("proof_version", self.proof_version_);
  }

  int32_t proof_version_ = kProofVersion;
};

}  // namespace simplexnet
