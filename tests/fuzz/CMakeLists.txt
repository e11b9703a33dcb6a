# Each fuzz_NAME.c is a target, and running it on corpus/NAME is a test.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.c)
if(NOT WEIR_SERVER)
  list(FILTER fuzz_sources EXCLUDE REGEX "/fuzz_pg.c$")
endif()
foreach(source ${fuzz_sources})
  get_filename_component(target ${source} NAME_WE)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE weir_static)
  if(WEIR_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${target} PRIVATE replay.c)
  endif()

  string(REPLACE fuzz_ "" name ${target})
  file(GLOB seeds CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME ${target} COMMAND ${target} ${seeds})
endforeach()

# These share the unit tests' simulated disk.
target_link_libraries(fuzz_folder PRIVATE PkgConfig::CMOCKA)
target_link_libraries(fuzz_journal PRIVATE PkgConfig::CMOCKA)
target_link_libraries(fuzz_resume PRIVATE PkgConfig::CMOCKA)
target_compile_definitions(fuzz_resume PRIVATE
                           FIXTURE_FOLDER="${PROJECT_SOURCE_DIR}/tests/fixtures/state-v1")

# The library has none of the server.
target_sources(fuzz_http PRIVATE ${PROJECT_SOURCE_DIR}/src/server/http_head.c)

# The parts of the server that touch no socket.
if(WEIR_SERVER)
  set(parts pg_copy_reader.c pg_message.c pg_rows.c pg_types.c)
  list(TRANSFORM parts PREPEND ${PROJECT_SOURCE_DIR}/src/server/)
  target_sources(fuzz_pg PRIVATE ${parts})
endif()
