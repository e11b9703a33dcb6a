pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)

add_custom_target(threaded_tests DEPENDS weir)
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE weir_static PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})

  # Only these headers lead to code that starts a thread.
  file(STRINGS ${source} threaded
       REGEX "pthread|#include \"(weir\\.h|embedding|simulated|store/|runtime/|engine/)")
  if(threaded)
    set_tests_properties(${name} PROPERTIES LABELS threaded)
    add_dependencies(threaded_tests ${name})
  endif()
endforeach()
# The longest start first.
set_tests_properties(test_disk_faults test_memory_faults PROPERTIES COST 100)

# Linked as a user would link it, so it can reach only what the shared library exports.
add_executable(sensor_minutes ${PROJECT_SOURCE_DIR}/examples/sensor_minutes.c)
target_link_libraries(sensor_minutes PRIVATE weir_shared)
add_test(NAME example COMMAND sensor_minutes)
set_tests_properties(example PROPERTIES
  PASS_REGULAR_EXPRESSION "^minute 0: 21.0\nend of input\nminute 1: 30.5\n$")

# Extensions link to nothing of Weir's: they find its functions in the program that loads them.
add_library(example_extension MODULE ${PROJECT_SOURCE_DIR}/examples/extension.c)
add_library(probe_extension MODULE probe_extension.c)
foreach(extension example_extension probe_extension)
  target_include_directories(${extension} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${extension} PRIVATE m)
  set_target_properties(${extension} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(weir ${extension})
endforeach()

# Lists the operator classes that the sources define, for the test that the fixtures hold them all.
file(GLOB op_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/*.c)
set(op_classes "")
foreach(source ${op_sources})
  file(STRINGS ${source} lines REGEX "^const wr_op_class ")
  string(REGEX MATCHALL "wr_op_class [a-z0-9_]+" found "${lines}")
  list(TRANSFORM found REPLACE "wr_op_class (.*)" "OP_CLASS(\\1)\n")
  string(APPEND op_classes ${found})
endforeach()
file(CONFIGURE OUTPUT op_classes.h CONTENT "${op_classes}")
target_include_directories(test_state_fixtures PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(test_state_fixtures PRIVATE
                           FIXTURES_FOLDER="${PROJECT_SOURCE_DIR}/tests/fixtures")
