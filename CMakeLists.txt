cmake_minimum_required(VERSION 3.20)
project(weir VERSION 0.1.0 LANGUAGES C)

option(WEIR_SERVER "Build weir serve, which needs libevent and OpenSSL" ON)
option(WEIR_TESTS "Build the C tests and the example" OFF)
option(WEIR_FUZZ "Link the fuzz targets among the tests with libFuzzer; needs clang" OFF)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# Fused multiply-add would make results differ between CPUs.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -ffp-contract=off)
if(WEIR_WERROR)
  add_compile_options(-Werror)
endif()
if(WEIR_SANITIZE)
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()
if(WEIR_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET
                  expat libpcre2-8 libutf8proc libxxhash libzstd zlib)

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|server)/[^/]*$")
add_library(weir_objects OBJECT ${library_sources})
target_include_directories(weir_objects PUBLIC include src)
target_link_libraries(weir_objects PUBLIC PkgConfig::DEPENDENCIES Threads::Threads m
                      ${CMAKE_DL_LIBS})
set_source_files_properties(src/store/manifest_file.c PROPERTIES
                            COMPILE_DEFINITIONS WR_PROGRAM_VERSION="${PROJECT_VERSION}")

add_library(weir_static STATIC)
add_library(weir_shared SHARED)
target_link_libraries(weir_static PUBLIC weir_objects)
target_link_libraries(weir_shared PRIVATE weir_objects)
target_include_directories(weir_shared PUBLIC include)
target_link_options(weir_shared PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/engine/exports.map)
set_target_properties(weir_static weir_shared PROPERTIES OUTPUT_NAME weir)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(weir ${cli_sources})
pkg_check_modules(LINE_EDITING REQUIRED IMPORTED_TARGET libedit)
# It holds and exports the whole API, for the extensions that it loads.
target_link_libraries(weir PRIVATE weir_objects PkgConfig::LINE_EDITING)
set_target_properties(weir PROPERTIES ENABLE_EXPORTS ON)

# Only the program has the server, so that the library needs neither libevent nor OpenSSL.
if(WEIR_SERVER)
  pkg_check_modules(NETWORKING REQUIRED IMPORTED_TARGET libevent_core>=2.1 openssl>=3)
  file(GLOB server_sources CONFIGURE_DEPENDS src/server/*.c)
  add_library(weir_server OBJECT ${server_sources})
  target_link_libraries(weir_server PUBLIC weir_objects PkgConfig::NETWORKING)
  target_link_libraries(weir PRIVATE weir_server)
  set_source_files_properties(src/cli/serve.c PROPERTIES COMPILE_DEFINITIONS WR_HAS_SERVER)
endif()

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
  if(WEIR_SANITIZE MATCHES address)
    add_subdirectory(tests/sanitizers)
  endif()
endif()
