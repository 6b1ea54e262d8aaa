# scripts/bench builds the target `bench`. Nothing here is part of the default build.
add_custom_target(bench)

add_library(simplexnet_bench_shim MODULE EXCLUDE_FROM_ALL shim.cc)
target_link_libraries(simplexnet_bench_shim PRIVATE simplexnet_core)
add_dependencies(bench simplexnet_bench_shim)

add_executable(rpc_probe EXCLUDE_FROM_ALL rpc_probe.cc)
target_include_directories(rpc_probe PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rpc_probe PRIVATE simplexnet_proto)
add_dependencies(bench rpc_probe)

add_executable(client_probe EXCLUDE_FROM_ALL client_probe.cc)
target_link_libraries(client_probe PRIVATE simplexnet_client)
add_dependencies(bench client_probe)

# What a C++ user would write in our place.
add_library(simplexnet_bench_by_hand MODULE EXCLUDE_FROM_ALL newton.cc uniform_table.cc)
target_compile_options(simplexnet_bench_by_hand PRIVATE -O3 -march=native -ffp-contract=fast)
add_dependencies(bench simplexnet_bench_by_hand)
