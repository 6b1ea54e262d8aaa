#pragma once

#include <cstdint>
#include <string>

#include "core/limits.h"

namespace simplexnet {

// $XDG_CACHE_HOME/simplexnet, or ~/.cache/simplexnet.
std::string DefaultCacheDir();

class Store;

// Stores that take the place of those in the cache folder: all, or none.
struct RemoteStores {
  Store* networks = nullptr;
  Store* samples = nullptr;
  Store* pending_builds = nullptr;
};

// Each field is the server's flag of the same name; `simplexnet-server --help` describes them.
// The defaults suit a server inside another program, which opens no socket.
struct ServerOptions {
  std::string listen, health_listen;
  double drain_seconds = 20;
  double max_connection_seconds = 60;
  // Whether detached builds outlive the server. Not a flag: it is off for a private server.
  bool resume_builds = false;

  std::string tls_cert, tls_key, tls_client_ca, token_file;
  bool allow_anonymous = false;

  std::string cache_dir;  // Empty for DefaultCacheDir().
  int64_t max_cache_memory = int64_t{2} << 30;
  int64_t max_store_bytes = int64_t{64} << 30;
  int64_t max_copy_bytes = int64_t{8} << 30;
  int64_t max_export_bytes = int64_t{4} << 30;
  double expire_unused_seconds = 0;
  double recheck_seconds = 5;

  Limits limits;
  int concurrent_builds = 2;
  int build_threads = 0;
  double max_build_seconds = 3600;
  int max_queued_builds = 256;
  int max_waiting_calls = 512;
  int max_downloads = 64;
  int max_streams = 256;
  int64_t max_request_bytes = int64_t{256} << 20;
  int64_t max_batch_values = int64_t{1} << 25;
  int64_t max_batch_memory = int64_t{4} << 30;
  double max_stall_seconds = 0;

  int max_sample_builds = 64;
  int64_t max_samples = 10'000'000;
  int64_t max_sample_bytes = int64_t{16} << 30;
  double max_sample_seconds = 3600;
};

}  // namespace simplexnet
