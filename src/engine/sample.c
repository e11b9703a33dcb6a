// Inference ahead of the script. The query keeps the input that it sampled, since what has been
// taken from a pipe could not be read through another.
#include "engine/engine.h"

wr_status wr_query_sample(weir_query *query, const wr_connect_options *options, wr_schema *columns,
                          wr_error *err) {
    assert(!query->plan && !query->sampled && options->path);
    wr_query_apply_settings(query);
    wr_connect_options looking = *options;
    looking.format.has_punctuations = looking.format.is_undeclared = true;
    WR_TRY(wr_input_open(&query->connect, &looking, (wr_str){0}, &query->sampled, err));
    return wr_input_infer(query->sampled, &query->arena, columns, err);
}

wr_status wr_query_rewrite(weir_query *query, wr_str sql, wr_schema columns, wr_error *err) {
    assert(!query->plan);
    wr_script *script = wr_script_create(&query->engine->budget);
    if (!script) return wr_error_no_memory(err);
    wr_script_destroy(query->script);
    query->script = script;
    query->sampled_columns = columns;
    return wr_script_parse(script, sql, &query->settings.limits, err);
}
