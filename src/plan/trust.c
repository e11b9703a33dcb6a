#include "plan/trust.h"

#include "connect/confine.h"

static bool is_of_client(const wr_planner *p, const wr_ast_expr *written) {
    return p->options->stores && !(written && written->is_trusted);
}

bool wr_confine(wr_planner *p, const wr_ast_expr *written, wr_str at, wr_str *path) {
    if (!is_of_client(p, written)) return true;
    const char *meant = "";
    const wr_status status = wr_confine_path(p->options->files, *path, &p->arena, &meant, p->err);
    if (status == WR_OK) *path = wr_str_of(meant);
    return wr_planner_check(p, status, at);
}

const char *wr_confining_folder(const wr_planner *p, const wr_ast_expr *written) {
    return is_of_client(p, written) ? p->options->files : NULL;
}

static bool refuse_client(wr_planner *p, wr_str at, const char *what) {
    wr_planner_refuse(p, at, "Define it in the script of --init.",
                      "permission denied: a client's SQL cannot %s", what);
    p->err->code = "42501";
    return false;
}

// Weir's own options show their values in messages and in plans.
static bool read_secret(wr_planner *p, const wr_ast_option *option,
                        const wr_connect_options *options, wr_str *out) {
    const wr_ast_expr *value = option->value;
    const wr_str name = option->name.text;
    if (is_of_client(p, value)) return refuse_client(p, value->at, "use secret()");
    if (!options->connector || wr_name_equal(name, WR_STR("connector")) ||
        wr_name_equal(name, WR_STR("mode")))
        return WR_REFUSE(p, value->at, "Use a parameter: ${name}.",
                         "secret() is for the options of a connector, and %s could be shown",
                         wr_quote(name).text);
    return wr_planner_check(p,
                            wr_read_secret(p->options->connect->system, p->options->secrets,
                                           value->text, &p->arena, out, p->err),
                            value->at);
}

bool wr_bind_option_value(wr_planner *p, const wr_ast_option *option, wr_connect_options *options,
                          wr_str *out) {
    const wr_ast_expr *value = option->value;
    if (value->is_secret) return read_secret(p, option, options, out);
    if (options->connector && is_of_client(p, value)) // whose options may name any file
        return refuse_client(p, value->at, "use an extension's connector");
    if (!wr_bind_text(p, value, out)) return false;
    if (!wr_name_equal(option->name.text, WR_STR("path"))) return true;
    options->within = wr_confining_folder(p, value);
    return wr_confine(p, value, value->at, out);
}
