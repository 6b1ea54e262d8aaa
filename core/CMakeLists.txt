find_package(absl REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(gmp REQUIRED IMPORTED_TARGET GLOBAL gmp)
pkg_check_modules(sleef REQUIRED IMPORTED_TARGET GLOBAL sleef)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

add_library(simplexnet_core STATIC)
add_library(simplexnet::core ALIAS simplexnet_core)
set_target_properties(simplexnet_core PROPERTIES EXPORT_NAME core)
target_compile_features(simplexnet_core PUBLIC cxx_std_20)
target_include_directories(simplexnet_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
set(public_libraries absl::status absl::statusor absl::strings absl::str_format absl::function_ref)
set(private_libraries absl::flat_hash_map absl::flat_hash_set Eigen3::Eigen hwy::hwy
    nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::gmp PkgConfig::sleef PkgConfig::xxhash
    TBB::tbb ${CMAKE_DL_LIBS})
# Arb is opened when it is first needed, so only its headers are used here.
find_path(arb_headers arb_poly.h REQUIRED)
target_link_libraries(simplexnet_core PUBLIC ${public_libraries} PRIVATE ${private_libraries})
if(SKBUILD) # A wheel carries only the libraries that are linked.
  target_link_libraries(simplexnet_core PRIVATE "-Wl,--push-state,--no-as-needed,-lflint-arb,--pop-state")
endif()
precompile(core_headers LIBRARIES ${public_libraries} ${private_libraries}
           OPTIONS -fno-semantic-interposition)

# core_folder(FOLDER [USES...]) makes one folder a target, and adds its objects to the library. It
# sees its own headers, and those of the folders that it uses and that they use. No other include
# builds: its include path has links to just those folders' files, and not the source tree.
function(core_folder folder)
  string(MAKE_C_IDENTIFIER core_${folder} target)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  file(REMOVE_RECURSE ${root})
  file(MAKE_DIRECTORY ${root}/core/${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.cc)
  foreach(source ${sources})
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${root}/core/${folder}/${name} SYMBOLIC)
  endforeach()

  add_library(${target} OBJECT ${sources})
  use_precompiled(core_headers ${target})
  target_include_directories(${target} PUBLIC ${root})
  target_link_libraries(${target} PRIVATE ${public_libraries} ${private_libraries})
  foreach(used ${ARGN})
    string(MAKE_C_IDENTIFIER core_${used} used)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "core/${folder} may use only the folders that are listed before it")
    endif()
    target_link_libraries(${target} PUBLIC ${used})
  endforeach()
  target_sources(simplexnet_core PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# A bound rests on these.
core_folder(numeric)
core_folder(. numeric)
core_folder(mesh .)
core_folder(formula mesh)
core_folder(enclosure formula)
core_folder(domain enclosure)
core_folder(network domain)
core_folder(proof network)
core_folder(proof/exports proof)

# These only propose.
core_folder(problem proof)
core_folder(methods problem)
core_folder(methods/adaptive methods)
core_folder(methods/surface methods)
core_folder(methods/compact methods/adaptive methods/surface)
core_folder(methods/layered methods/compact)
core_folder(methods/integer methods/layered)
core_folder(methods/simplicial methods/adaptive)
core_folder(methods/shape methods/adaptive)
core_folder(methods/sampled methods/compact)
core_folder(build methods/integer methods/simplicial methods/sampled methods/shape proof/exports)
core_folder(build/sampled build)

# A bound on a file also rests on its writer.
core_folder(export/document build)
core_folder(export/safetensors export/document)
core_folder(export/onnx export/document)
core_folder(export/c export/document)
core_folder(export/lp export/document)
core_folder(export export/document)

# This reads a weights file back.
core_folder(verify export)
