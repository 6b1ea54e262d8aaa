#pragma once

#include <memory>
#include <string>

#include "server/options.h"
#include "server/s3/credentials.h"
#include "server/store/store.h"

namespace simplexnet {

struct S3Options {
  std::string url;       // s3://BUCKET or s3://BUCKET/PREFIX
  std::string endpoint;  // Empty for Amazon's.
  std::string region = "us-east-1";
  KeySources keys;
};

// A server's stores in a bucket, with one object per id. Uploads pass through files in
// `scratch_folder`. It checks the options, but sends no request yet.
absl::StatusOr<std::shared_ptr<const RemoteStores>> MakeS3Stores(S3Options options,
                                                                 const std::string& scratch_folder);

}  // namespace simplexnet
