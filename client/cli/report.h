#pragma once

#include <span>
#include <string>

#include "simplexnet/v1/network_service.pb.h"

// What the commands print. Every text ends in a line break.
namespace simplexnet::cli {

// A label and its text in two columns, or nothing if there is no text.
std::string Line(const char* label, const std::string& text);

// With the proto field names, and with the fields that are zero.
std::string ToJson(const google::protobuf::Message& message);

std::string Describe(const v1::Network& network, bool cached = false);
std::string DescribeUnits(const v1::Network& network);  // Of a layered network; otherwise empty.
std::string Describe(const v1::EstimateNetworkResponse& estimate);
std::string Describe(const v1::DownloadWeightsResponse& file, const std::string& path,
                     const v1::Network& network);

// With no line break.
std::string LayeredNote(double simplices);

// Names the network in the file if that is not the one asked for. Otherwise empty.
std::string SourceNote(const v1::DownloadWeightsResponse& file);

// One line for each network, under a header.
std::string Tabulate(std::span<const v1::Network> networks);
std::string Tabulate(std::span<const v1::StoredSamples> names);

}  // namespace simplexnet::cli
