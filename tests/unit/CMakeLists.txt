pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE weir_static PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Linked as a user would link it, so it can reach only what the shared library exports.
add_executable(sensor_minutes ${PROJECT_SOURCE_DIR}/examples/sensor_minutes.c)
target_link_libraries(sensor_minutes PRIVATE weir_shared)
add_test(NAME example COMMAND sensor_minutes)
set_tests_properties(example PROPERTIES
  PASS_REGULAR_EXPRESSION "^minute 0: 21.0\nend of input\nminute 1: 30.5\n$")
