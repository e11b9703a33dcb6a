#include "connect/options.h"

static wr_status not_yet(const char *what, wr_str name, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "the %s %s is not supported yet", what, wr_quote(name).text);
    wr_error_hint(err, "Weir reads and writes files and pipes; for a live file, use "
                       "tail -F FILE | weir run ...");
    return WR_BAD_SCRIPT;
}

static bool is_planned(wr_str name) {
    static const char *const planned[] = {"follow", "rate",    "replay",    "mode",  "reload",
                                          "retain", "listen",  "broker",    "topic", "url",
                                          "table",  "headers", "batch_rows"};
    for (size_t i = 0; i < WR_COUNT(planned); i++) {
        if (wr_name_equal(name, wr_str_of(planned[i]))) return true;
    }
    return false;
}

wr_status wr_connect_options_set(wr_connect_options *options, bool writing, wr_str name,
                                 wr_str value, wr_arena *arena, wr_error *err) {
    if (wr_name_equal(name, WR_STR("path"))) {
        if (value.size == 0 || memchr(value.data, '\0', value.size))
            return WR_FAIL(err, WR_BAD_SCRIPT, "%s is not a path", wr_quote(value).text);
        options->path = wr_arena_text(arena, value);
        return options->path ? WR_OK : wr_error_no_memory(err);
    }
    if (wr_name_equal(name, WR_STR("connector")))
        return wr_name_equal(value, WR_STR("file")) ? WR_OK : not_yet("connector", value, err);
    if (!writing && wr_name_equal(name, WR_STR("follow")) && wr_name_equal(value, WR_STR("false")))
        return WR_OK;
    if (is_planned(name)) return not_yet("option", name, err);

    bool known;
    wr_suggestion suggestion = {.wanted = name};
    WR_TRY(wr_format_options_set(&options->format, writing, name, value, arena, &known, &suggestion,
                                 err));
    if (known) return WR_OK;
    wr_suggestion_offer(&suggestion, WR_STR("path"));
    wr_suggestion_offer(&suggestion, WR_STR("connector"));
    wr_error_set(err, WR_BAD_SCRIPT, "a %s has no option %s", writing ? "sink" : "source",
                 wr_quote(name).text);
    if (!wr_error_suggest(err, &suggestion))
        wr_error_hint(err, "The usual ones are path, format, delimiter, header and null.");
    return WR_BAD_SCRIPT;
}
