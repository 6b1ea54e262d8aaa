# Targets: server (the default), proxy, s3 and test. Build from the root of the repository:
#   docker build -f docker/Dockerfile -t simplexnet .
ARG BASE=debian:bookworm-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS base
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates \
 && rm -r /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --no-create-home simplexnet

FROM base AS conda
COPY --from=micromamba /bin/micromamba /usr/local/bin/

# Debian 12's gRPC has known remote crashes. conda-forge's brings its own Protocol Buffers, Abseil,
# OpenSSL and libstdc++, and a process can hold only one of each.
FROM conda AS toolchain
ARG GRPC=1.83.1
RUN micromamba create --yes --quiet --prefix /opt/grpc --channel conda-forge "libgrpc=${GRPC}"
COPY scripts/packages/build.apt /tmp/
RUN apt-get update -qq && grep -vE 'absl|grpc|protobuf' /tmp/build.apt \
  | xargs apt-get install -y -qq --no-install-recommends
# Unlike a RUNPATH, an RPATH also decides which OpenSSL Debian's libcurl gets.
ENV CMAKE_PREFIX_PATH=/opt/grpc CMAKE_GENERATOR=Ninja \
    CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=/ccache CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime \
    LDFLAGS="-L/opt/grpc/lib -Wl,--disable-new-dtags,-rpath,/opt/grpc/lib"
WORKDIR /src

FROM toolchain AS build
COPY CMakeLists.txt ./
COPY cmake cmake
COPY core core
COPY proto proto
COPY server server
COPY client client
RUN --mount=type=cache,target=/ccache \
    cmake -B build -DSIMPLEXNET_TESTS=OFF && cmake --build build --parallel "$(nproc)" -- -k 0
RUN mkdir -p /out/bin /out/lib && install --strip build/bin/* /out/bin \
 && ldd /out/bin/* | awk '$3 ~ "^/opt/grpc/" { print $3 }' | xargs -n 1 cp -t /out/lib

FROM toolchain AS test-tools
COPY scripts/setup scripts/
COPY scripts/packages/test.* scripts/packages/
RUN scripts/setup test

# Runs the tests, but for those of the Debian package, which is built on Debian's gRPC.
FROM test-tools AS test
COPY . .
RUN --mount=type=cache,target=/ccache \
    cmake -B build && cmake --build build --parallel "$(nproc)" -- -k 0
CMD ctest --test-dir build --output-on-failure \
 && .venv/bin/pytest tests/e2e --ignore tests/e2e/test_install.py

FROM base AS proxy
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends haproxy \
 && rm -r /var/lib/apt/lists/*
COPY docker/haproxy.cfg /etc/haproxy/
USER 10001
# Lets running calls finish.
STOPSIGNAL SIGUSR1
ENTRYPOINT ["haproxy", "-W", "-db", "-f", "/etc/haproxy/haproxy.cfg"]

FROM conda AS seaweedfs
RUN micromamba create --yes --quiet --prefix /opt/seaweedfs --channel conda-forge seaweedfs=4.18

FROM base AS s3
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends curl \
 && rm -r /var/lib/apt/lists/* && install -d -m 700 -o simplexnet /data
COPY --from=seaweedfs /opt/seaweedfs/bin/weed /usr/local/bin/
COPY docker/s3.sh /usr/local/bin/
USER 10001
VOLUME /data
HEALTHCHECK --interval=5s --start-period=2m CMD ["s3.sh", "check"]
ENTRYPOINT ["s3.sh"]

FROM base AS server
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends \
      libcurl4 libflint-arb2 libgmp10 libhwy1 libprometheus-cpp-pull1.0 libpugixml1v5 libsleef3 libspdlog1.10 \
      libtbb12 libxxhash0 \
 && rm -r /var/lib/apt/lists/* && install -d -m 700 -o simplexnet -g simplexnet /var/lib/simplexnet
COPY --from=build /out/lib /opt/grpc/lib
COPY --from=build /out/bin /usr/local/bin
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV SIMPLEXNET_LISTEN=0.0.0.0:50051 SIMPLEXNET_HEALTH_LISTEN=0.0.0.0:50052 \
    SIMPLEXNET_CACHE_DIR=/var/lib/simplexnet
VOLUME /var/lib/simplexnet
EXPOSE 50051
HEALTHCHECK --interval=5s --timeout=10s --start-period=30s CMD ["simplexnet-server", "--health-check"]
ENTRYPOINT ["simplexnet-server"]
