#include "format/format.h"

#include "data/parse.h"
#include "format/format_setting.h"
#include "format/time_spelling.h"

#include <iconv.h>

static wr_status refuse(const wr_setting *set, const char *option, const char *hint) {
    wr_error_set(set->err, WR_BAD_SCRIPT, "%s cannot be %s", option, wr_quote(set->value).text);
    wr_error_hint(set->err, "%s", hint);
    return WR_BAD_SCRIPT;
}

static wr_status keep_text(const wr_setting *set, wr_str *out) {
    *out = (wr_str){wr_arena_text(set->arena, set->value), set->value.size};
    return out->data ? WR_OK : wr_error_no_memory(set->err);
}

static wr_status set_header(const wr_setting *set) {
    uint8_t header;
    if (!wr_parse_boolean(set->value, &header)) return refuse(set, "header", "Use true or false.");
    set->options->header = header ? WR_YES : WR_NO;
    return WR_OK;
}

static wr_status set_delimiter(const wr_setting *set) {
    wr_str value = set->value;
    if (wr_is_word(value, "\\t") || wr_is_word(value, "tab")) value = WR_STR("\t");
    if (value.size != 1 || (int8_t)value.data[0] <= 0 || strchr("\"\r\n", value.data[0])) {
        return refuse(set, "delimiter",
                      "Use one ASCII character other than a double quote or a line break, such as "
                      "';', or '\\t' for a tab.");
    }
    set->options->delimiter = value.data[0];
    return WR_OK;
}

static wr_status set_null(const wr_setting *set) {
    return keep_text(set, &set->options->null);
}

static wr_status set_skip(const wr_setting *set) {
    int64_t lines;
    if (!wr_parse_bigint(set->value, &lines) || lines < 0)
        return refuse(set, "skip", "Give the number of lines above the header, such as 2.");
    set->options->skip = (uint64_t)lines;
    set->options->skip_is_set = true;
    return WR_OK;
}

static wr_status set_tidy(const wr_setting *set) {
    uint8_t tidy;
    if (!wr_parse_boolean(set->value, &tidy)) return refuse(set, "tidy", "Use true or false.");
    set->options->tidy = tidy ? WR_YES : WR_NO;
    return WR_OK;
}

static wr_status set_year(const wr_setting *set) {
    char date[] = "YYYY-01-01";
    int64_t days;
    if (set->value.size == 4 || set->value.size == 7)
        memcpy(date, set->value.data, set->value.size);
    if (!wr_parse_date(wr_str_of(date), &days)) {
        return refuse(
            set, "year",
            "Give a year, such as 2024, or the first of twelve months, such as '2024-11'.");
    }
    set->options->year_start = wr_civil_from_days(days);
    return WR_OK;
}

static wr_status set_time_format(const wr_setting *set) {
    static const char *const names[] = {"epoch_ns", "epoch_us", "epoch_ms", "epoch_s"};
    for (size_t at = 0; at < WR_COUNT(names); at++) {
        if (wr_is_word(set->value, names[at])) {
            set->options->epoch_unit_ns = (int64_t)wr_powers_of_ten[3 * at];
            return WR_OK;
        }
    }
    set->options->serial_days = wr_is_word(set->value, "excel");
    if (set->options->serial_days) return WR_OK;
    if (!set->value.size || !memchr(set->value.data, '%', set->value.size)) {
        return refuse(set, "time_format",
                      "Use strptime's codes, as in '%d/%m/%Y %H:%M', or one of 'epoch_s', "
                      "'epoch_ms', 'epoch_us', 'epoch_ns' and 'excel'.");
    }
    wr_time_pattern pattern;
    if (wr_time_pattern_compile(set->value, WR_LIKE_STRFTIME, !set->writing, &pattern, set->err))
        return set->err->status = WR_BAD_SCRIPT;
    if (!set->writing) WR_TRY(wr_time_format_check(&pattern, set->err));
    return keep_text(set, &set->options->time_pattern);
}

static wr_status set_time_zone(const wr_setting *set) {
    return wr_zone_load(set->value, set->arena, &set->options->time_zone, set->err);
}

static wr_status set_decimal(const wr_setting *set) {
    if (!wr_is_word(set->value, ".") && !wr_is_word(set->value, ","))
        return refuse(set, "decimal", "Use '.' or ','.");
    set->options->decimal = set->value.data[0];
    return WR_OK;
}

// A slash would ask iconv to drop or replace what it cannot convert.
static wr_status set_encoding(const wr_setting *set) {
    wr_str name;
    WR_TRY(keep_text(set, &name));
    const bool plain = name.size && strcspn(name.data, "/") == name.size;
    iconv_t converter = plain ? iconv_open("UTF-8", name.data) : NULL;
    if (!plain || (intptr_t)converter == -1) {
        return refuse(set, "encoding",
                      "Use a name such as 'utf-8', 'utf-16' or 'windows-1252'. 'iconv -l' lists "
                      "them all.");
    }
    iconv_close(converter);
    set->options->encoding = name.data;
    return WR_OK;
}

static wr_status set_excel(const wr_setting *set) {
    uint8_t excel;
    if (!wr_parse_boolean(set->value, &excel)) return refuse(set, "excel", "Use true or false.");
    set->options->excel = excel;
    return WR_OK;
}

static wr_status set_punctuate(const wr_setting *set) {
    uint8_t punctuate;
    if (!wr_parse_boolean(set->value, &punctuate))
        return refuse(set, "punctuate", "Use true or false.");
    set->options->punctuate = punctuate;
    return WR_OK;
}

static wr_status set_quote(const wr_setting *set) {
    if (set->value.size && !wr_is_word(set->value, "\""))
        return refuse(set, "quote", "Use '\"', or '' if quotes are ordinary characters.");
    set->options->quoting = set->value.size ? WR_YES : WR_NO;
    return WR_OK;
}

static wr_status set_element(const wr_setting *set) {
    if (!set->value.size) return refuse(set, "element", "Name the element that holds one row.");
    return keep_text(set, &set->options->element);
}

static const struct {
    const char *name;
    int uses;
    wr_status (*apply)(const wr_setting *set);
} known_options[] = {
    {"format", WR_READING | WR_WRITING, wr_set_format},
    {"header", WR_READING | WR_WRITING, set_header},
    {"delimiter", WR_READING | WR_WRITING, set_delimiter},
    {"null", WR_READING | WR_WRITING, set_null},
    {"decimal", WR_READING | WR_WRITING, set_decimal},
    {"encoding", WR_READING | WR_WRITING, set_encoding},
    {"quote", WR_READING, set_quote},
    {"skip", WR_READING, set_skip},
    {"tidy", WR_READING, set_tidy},
    {"year", WR_READING, set_year},
    {"time_format", WR_READING | WR_WRITING, set_time_format},
    {"time_zone", WR_READING | WR_WRITING, set_time_zone},
    {"pattern", WR_READING, wr_set_pattern},
    {"element", WR_READING, set_element},
    {"excel", WR_WRITING, set_excel},
    {"punctuate", WR_WRITING, set_punctuate},
};

wr_status wr_format_options_set(wr_format_options *options, bool writing, wr_str name, wr_str value,
                                wr_arena *arena, bool *known, wr_suggestion *unknown,
                                wr_error *err) {
    *known = true;
    for (size_t at = 0; at < WR_COUNT(known_options); at++) {
        const char *option = known_options[at].name;
        bool applies = known_options[at].uses & (writing ? WR_WRITING : WR_READING);
        if (!wr_is_word(name, option)) {
            if (applies) wr_suggestion_offer(unknown, wr_str_of(option));
        } else if (applies) {
            return known_options[at].apply(&(wr_setting){options, writing, value, arena, err});
        } else {
            return WR_FAIL(err, WR_BAD_SCRIPT, "%s is an option of %s only", option,
                           writing ? "sources" : "sinks");
        }
    }
    *known = false;
    return WR_OK;
}
