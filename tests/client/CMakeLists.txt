simplexnet_add_test(client_test ${CMAKE_CURRENT_SOURCE_DIR} simplexnet_cli_parts simplexnet_service)
target_compile_definitions(client_test PRIVATE PROXY_CASES="${CMAKE_CURRENT_SOURCE_DIR}/proxy_cases.txt")
