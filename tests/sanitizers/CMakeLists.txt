# Under AddressSanitizer, most of the tests' runs would be spent in starting and ending the program.
# These halve that: it counts its blocks, and its 300,000 pointers need no relocation.
target_sources(weir PRIVATE leak_count.c)
target_link_options(weir PRIVATE -no-pie)

add_executable(leak leak.c leak_count.c)
target_link_options(leak PRIVATE -no-pie)
target_link_libraries(leak PRIVATE Threads::Threads)
add_test(NAME a_leak_is_reported COMMAND leak)
set_tests_properties(a_leak_is_reported PROPERTIES
                     PASS_REGULAR_EXPRESSION "leaked in 1 allocation")
