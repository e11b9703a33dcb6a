// What can be typed at a place in a statement. The statement is unfinished, so this goes by its
// tokens and does not parse it.
#include "engine/engine.h"
#include "engine/quoting.h"
#include "expr/aggregate.h"
#include "format/display.h"
#include "sql/lexer.h"

#include <stdlib.h>

// Columns come from the first inputs that a statement names, since each may have to be sampled.
enum { INPUTS_MAX = 16 };

static const char keywords[] =
    "ADAPTIVE AHEAD ALL AND AS ASC BERNOULLI BETWEEN BIGINT BOOLEAN BSORT BY CASE CAST CLUSTERED "
    "CREATE "
    "CROSS CUMULATE DATE DAY DAYS DECIMAL DESC DISTINCT DOUBLE ELSE END EXTRACT FALSE FILTER "
    "FIRST FOR FROM FUNCTION GROUP HAVING HOP HOUR HOURS IDLE ILIKE IN INTERVAL IS JOIN JSON JUMP "
    "LAST LEFT LIKE LIMIT MAX MILLISECONDS MINUTE MINUTES NOT NULL NULLS OFFSET ON OR ORDER "
    "ORDINALITY PARTITION PERCENT PUNCTUATED RANGE REPEATABLE ROUTE ROWS SECOND SECONDS SELECT "
    "SESSION SINK "
    "SLACK SLIDE STEP STREAM TABLE TABLESAMPLE TEXT THEN TIMEOUT TIMESTAMP TRUE TRY_CAST TUMBLE "
    "UNBOUNDED UNION UNIQUE UNNEST VALUES VIEW WATERMARK WATTR WHEN WHERE WITH WITHIN ZONE";

typedef struct {
    weir_engine *engine;
    wr_catalog catalog;
    wr_arena *arena;
    wr_str statement;   // all of it, on both sides of the cursor
    wr_token before[3]; // the nearest first
    bool in_options, in_sink;
    wr_str typed; // what a candidate replaces
    char quote;   // that `typed` opens, or 0
    wr_str begun; // `typed` without that quote
    WR_ARRAY(wr_str) candidates;
    wr_buffer scratch;
} completion;

static wr_str after(wr_str text, wr_token token) {
    const char *end = token.text.data + token.text.size;
    return (wr_str){end, (size_t)(text.data + text.size - end)};
}

static bool is(wr_token token, const char *keyword) {
    return wr_spells(token.text, keyword);
}

// ---- Candidates

// Takes what is in the scratch buffer.
static void keep(completion *c) {
    const wr_str kept = {wr_arena_text(c->arena, wr_buffer_str(&c->scratch)), c->scratch.size};
    if (wr_display_safe_prefix(wr_buffer_str(&c->scratch)) == kept.size)
        c->scratch.failed |= !kept.data || !WR_ARENA_PUSH(c->arena, &c->candidates, kept);
    c->scratch.size = 0;
}

static bool is_begun(const completion *c, wr_str name) {
    return name.size >= c->begun.size &&
           wr_name_equal((wr_str){name.data, c->begun.size}, c->begun);
}

static void offer_name(void *context, wr_str name) {
    completion *c = context;
    if (!is_begun(c, name)) return;
    if (c->quote) {
        wr_buffer_add_char(&c->scratch, '"');
        wr_sql_add_doubling(&c->scratch, name, '"');
        wr_buffer_add_char(&c->scratch, '"');
    } else {
        wr_sql_add_name(&c->scratch, name);
    }
    keep(c);
}

// In capitals only if it was begun so.
static void offer_word(void *context, wr_str word) {
    completion *c = context;
    if (c->quote || !is_begun(c, word)) return;
    const bool capitals = c->begun.size && c->begun.data[0] < 'a';
    for (size_t at = 0; at < word.size; at++) {
        const char small = (char)(word.data[at] | 0x20);
        const bool letter = small >= 'a' && small <= 'z';
        wr_buffer_add_char(&c->scratch, !letter ? word.data[at] : capitals ? small ^ 0x20 : small);
    }
    keep(c);
}

static void offer_words(completion *c, const char *words) {
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' '))
        offer_word(c, (wr_str){words, size});
}

// Asked for an option that it lacks, a format offers those that it has.
static void offer_options(completion *c) {
    wr_suggestion words = {.listener = offer_word, .context = c};
    bool known;
    wr_error err;
    if (wr_format_options_set(&(wr_format_options){0}, c->in_sink, WR_STR(""), WR_STR(""), c->arena,
                              &known, &words, &err) == WR_OK)
        offer_words(c, c->in_sink ? "PATH" : "FOLLOW PATH RATE REPLAY");
}

static void offer_paths(completion *c) {
    wr_system *system = &c->engine->system;
    for (size_t at = 0; at < c->begun.size; at++) {
        if (strchr("*?[]{}\\", c->begun.data[at])) wr_buffer_add_char(&c->scratch, '\\');
        wr_buffer_add_char(&c->scratch, c->begun.data[at]);
        at += c->begun.data[at] == '\''; // which is typed twice
    }
    wr_buffer_add_char(&c->scratch, '*');
    const char *pattern = wr_buffer_text(&c->scratch);
    wr_paths paths = {0};
    if (!pattern || system->glob(system, pattern, c->arena, &paths) != 0) return;
    c->scratch.size = 0;
    for (size_t i = 0; i < paths.count; i++) {
        wr_file_info info;
        const bool folder = !system->describe(system, paths.items[i], -1, &info) && info.directory;
        wr_buffer_add_char(&c->scratch, '\'');
        wr_sql_add_doubling(&c->scratch, wr_str_of(paths.items[i]), '\'');
        wr_buffer_add_char(&c->scratch, folder ? '/' : '\'');
        keep(c);
    }
}

// ---- Columns

// `input` is SQL. One that cannot be planned without opening a pipe offers nothing.
static void offer_planned_columns(completion *c, wr_str input) {
    const char *sql = wr_arena_printf(c->arena, "SELECT * FROM %.*s", (int)input.size, input.data);
    weir_query *query;
    if (!sql || weir_prepare(c->engine, sql, strlen(sql), &query, NULL) != WEIR_OK) return;
    query->only_files = true;
    if (wr_query_plan(query) == WR_OK) {
        for (uint32_t at = 0; at < query->plan->select.count; at++)
            offer_name(c, query->plan->select.fields[at].name);
    }
    weir_query_close(query);
}

static void offer_defined_columns(completion *c, const wr_ast_statement *definition) {
    if (definition->kind == WR_AST_FUNCTION || definition->kind == WR_AST_SET) return;
    bool declared = false;
    for (size_t i = 0; i < definition->columns.count; i++) {
        offer_name(c, definition->columns.items[i].name.text);
        declared |= !definition->columns.items[i].computed;
    }
    if (!declared) offer_planned_columns(c, definition->name.at);
}

static const wr_definition *find_relation(completion *c, wr_token token) {
    wr_str name;
    wr_error unused;
    if (token.kind != WR_TOKEN_WORD && token.kind != WR_TOKEN_QUOTED_NAME) return NULL;
    if (wr_token_value(token, c->arena, &name, &unused) != WR_OK) return NULL;
    return wr_catalog_find(c->catalog, WR_CATALOG_RELATIONS, name);
}

// Of the inputs that the statement names. A select list is typed before its FROM, so until there
// is one, those of the latest definitions.
static void offer_columns(completion *c) {
    size_t inputs = 0;
    wr_token previous[2] = {0}, token = wr_lex(c->statement);
    for (; token.kind != WR_TOKEN_END && !is(token, ";") && inputs < INPUTS_MAX;
         token = wr_lex(after(c->statement, token))) {
        const wr_definition *relation = find_relation(c, token);
        const bool is_path =
            token.kind == WR_TOKEN_STRING && (is(previous[0], "FROM") || is(previous[1], "PATH"));
        if (relation) offer_defined_columns(c, relation->statement);
        if (is_path) offer_planned_columns(c, token.text);
        inputs += relation || is_path;
        previous[1] = previous[0];
        previous[0] = token;
    }
    if (inputs) return;
    for (const wr_definition *entry = c->catalog.newest; entry && inputs++ < INPUTS_MAX;
         entry = entry->before.newest)
        offer_defined_columns(c, entry->statement);
}

// ---- The place

static bool opens_quote(wr_token token) {
    return token.kind == WR_TOKEN_BAD && (is(token, "'") || is(token, "\""));
}

// `blank` has only spaces and comments.
static bool ends_in_comment(wr_str blank) {
    const char *line_end = blank.size ? memrchr(blank.data, '\n', blank.size) : NULL;
    const size_t start = line_end ? (size_t)(line_end - blank.data) : 0;
    return blank.size && memmem(blank.data + start, blank.size - start, "--", 2);
}

// `head` is the text before the cursor. Says whether anything can be completed there.
static bool find_place(completion *c, wr_str head) {
    const char *cursor = head.data + head.size;
    c->typed = (wr_str){cursor, 0};
    for (wr_str rest = head;; rest = after(head, c->before[0])) {
        const wr_token token = wr_lex(rest);
        if (token.kind == WR_TOKEN_END && ends_in_comment(rest)) return false;
        if (token.kind == WR_TOKEN_END) break;
        if (opens_quote(token)) c->quote = token.text.data[0];
        if (c->quote || (token.kind == WR_TOKEN_WORD && !after(head, token).size)) {
            c->typed = (wr_str){token.text.data, (size_t)(cursor - token.text.data)};
            break;
        }
        if (token.kind == WR_TOKEN_BAD) return false;
        if (is(token, "(") || is(token, ")"))
            c->in_options = is(token, "(") && is(c->before[0], "WITH");
        if (is(c->before[0], "CREATE")) c->in_sink = is(token, "SINK");
        if (is(token, ";")) c->statement = after(c->statement, token);
        memmove(&c->before[1], &c->before[0], sizeof c->before - sizeof c->before[0]);
        c->before[0] = token;
    }
    const size_t opening = c->quote != 0;
    c->begun = (wr_str){c->typed.data + opening, c->typed.size - opening};
    return true;
}

static void offer_all(completion *c) {
    wr_suggestion names = {.listener = offer_name, .context = c};
    wr_suggestion words = {.listener = offer_word, .context = c};
    const wr_token last = c->before[0];
    const bool at_input = is(last, "FROM") || (is(last, "TABLE") && is(c->before[1], "("));
    if (c->quote == '\'') {
        if (at_input || (is(last, "=") && is(c->before[1], "PATH"))) offer_paths(c);
    } else if (c->in_options) {
        if (!is(last, "=")) offer_options(c);
    } else if (!last.text.size || is(last, ";")) {
        offer_words(c, "CREATE SELECT VALUES WITH");
    } else if (is(last, "CREATE")) {
        offer_words(c, "FUNCTION SINK STREAM TABLE VIEW");
    } else if (at_input) {
        wr_catalog_suggest(c->catalog, WR_CATALOG_RELATIONS, &names);
        if (!c->candidates.count && c->begun.size) offer_words(c, "CUMULATE HOP SESSION TUMBLE");
    } else {
        offer_columns(c);
        if (!c->begun.size || is(last, ".")) return;
        wr_catalog_suggest(c->catalog, WR_CATALOG_RELATIONS, &names);
        wr_catalog_suggest(c->catalog, WR_CATALOG_FUNCTIONS, &names);
        wr_expr_suggest_function(&words);
        wr_aggregate_suggest(&words);
        wr_extensions *extensions = wr_registry_snapshot(c->engine, c->arena, false);
        c->scratch.failed |= !extensions;
        wr_extensions_suggest_function(extensions, &words);
        wr_extensions_close(extensions);
        offer_words(c, "WINDOW_END WINDOW_START WINDOW_TIME");
        offer_words(c, keywords);
    }
}

static int compare_candidates(const void *a, const void *b) {
    return wr_str_compare(*(const wr_str *)a, *(const wr_str *)b);
}

static void list_candidates(completion *c, wr_buffer *out) {
    wr_str *items = c->candidates.items;
    if (!items) return;
    qsort(items, c->candidates.count, sizeof *items, compare_candidates);
    for (size_t i = 0; i < c->candidates.count; i++) {
        if (i && wr_name_equal(items[i], items[i - 1]) && c->quote != '\'') continue;
        wr_buffer_add(out, items[i]);
        wr_buffer_add_char(out, '\n');
    }
}

weir_status weir_complete(weir_engine *engine, const char *sql, size_t size, size_t cursor,
                          size_t *start, char **candidates, weir_error **error) {
    wr_pool pool;
    wr_pool_init(&pool, &engine->budget);
    wr_arena arena = {.pool = &pool};
    completion c = {.engine = engine,
                    .catalog = wr_engine_catalog(engine),
                    .arena = &arena,
                    .statement = {sql, size},
                    .scratch.budget = &engine->budget};
    if (find_place(&c, (wr_str){sql, WR_MIN(cursor, size)})) offer_all(&c);
    *start = (size_t)(c.typed.data - sql);

    wr_buffer out = {0};
    list_candidates(&c, &out);
    out.failed |= c.scratch.failed;
    wr_buffer_free(&c.scratch);
    wr_arena_clear(&arena);
    wr_pool_destroy(&pool);
    return wr_report_text(&out, candidates, error);
}
