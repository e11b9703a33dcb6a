#include "plan/built_in.h"

#include "plan/bind_over.h"
#include "sql/parser.h"

bool wr_function_is_built_in(wr_str name) {
    static const char *const of_the_binder[] = {"row_seq", "arrival_time", "interpolate", "unnest"};
    for (size_t i = 0; i < WR_COUNT(of_the_binder); i++) {
        if (wr_name_equal(name, wr_str_of(of_the_binder[i]))) return true;
    }
    wr_aggregate_order order;
    return wr_expr_is_function(name) || wr_aggregate_find(name, &order) ||
           wr_is_over_call(&(wr_ast_expr){.name.text = name}) || wr_name_has_own_syntax(name);
}
