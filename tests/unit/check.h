// cmocka, with the headers that it needs first.
#ifndef WR_TESTS_CHECK_H
#define WR_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal((call), 0)

#endif
