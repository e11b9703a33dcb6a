// The fault of a row travels as text, in batches, rejects and checkpoints, so only its wording can
// tell its code. Names and values are in quotes, and are left out before a phrase is looked for.
#include "engine/sqlstate.h"

enum { SCRIPT = 1 << WR_BAD_SCRIPT, ROW = 1 << WR_BAD_ROW, SYSTEM = 1 << WR_FAILED };

// The first that matches counts.
static const struct {
    const char *phrase, *code;
    unsigned statuses;
} wordings[] = {
    {"not supported yet", "0A000", SCRIPT | ROW | SYSTEM},
    {"No space left on device", "53100", SCRIPT | SYSTEM},
    {"Disk quota exceeded", "53100", SCRIPT | SYSTEM},
    {"File too large", "53100", SYSTEM},
    {"Too many open files", "53000", SCRIPT | SYSTEM},
    {"No such file or directory", "58P01", SCRIPT | SYSTEM},
    {"Permission denied", "42501", SCRIPT | SYSTEM},
    {"damaged", "XX001", SYSTEM},

    {"there is no column", "42703", SCRIPT},
    {"has no column", "42703", SCRIPT},
    {"has no argument", "42703", SCRIPT},
    {"there is no setting", "42704", SCRIPT},
    {"there is no window", "42704", SCRIPT},
    {"there is no stream", "42P01", SCRIPT},
    {"there is no table", "42P01", SCRIPT},
    {"there is no function", "42883", SCRIPT},
    {"unknown function", "42883", SCRIPT},
    {"does not take (", "42883", SCRIPT},
    {"cannot compare", "42883", SCRIPT},
    {"cannot cast", "42846", SCRIPT},
    {"no type in common", "42804", SCRIPT},
    {"needs a BOOLEAN", "42804", SCRIPT},
    {"cannot use the aggregate", "42803", SCRIPT},
    {"a function named '' already exists", "42723", SCRIPT},
    {"a sink named '' already exists", "42710", SCRIPT},
    {"already exists", "42P07", SCRIPT},
    {"ambiguous", "42702", SCRIPT},
    {"GROUP BY or", "42803", SCRIPT},
    {"than the limit", "54000", SCRIPT | ROW},

    {"division by zero", "22012", SCRIPT | ROW},
    {"is not a regular expression", "2201B", SCRIPT | ROW},
    {"in the years 1 to 9999", "22008", SCRIPT | ROW},
    {"out of range", "22003", SCRIPT | ROW},
    {"overflow", "22003", ROW},
    {"UTF-8", "22021", SCRIPT | ROW},
    {"is not a valid TIMESTAMP", "22007", SCRIPT | ROW},
    {"is not a valid DATE", "22007", SCRIPT | ROW},
    {"is not a valid INTERVAL", "22007", SCRIPT | ROW},
    {"is not a TIMESTAMP", "22007", ROW},
    {"is not a DATE", "22007", ROW},
    {"is not a valid", "22P02", SCRIPT | ROW},
    {"is not a", "22P02", ROW},
    {"stands for one value", "21000", SCRIPT | ROW},
};

// Keeps the quotes. One that follows a letter is an apostrophe.
static void leave_out_quoted(const char *message, char *out) {
    bool is_quoted = false;
    char before = ' ';
    for (const char *at = message; *at; before = *at++) {
        const bool toggles = *at == '\'' && (is_quoted ? !at[1] || strchr(" ,:;.)", at[1])
                                                       : before == ' ' || before == '(');
        if (toggles || !is_quoted) *out++ = *at;
        is_quoted ^= toggles;
    }
    *out = '\0';
}

const char *wr_sqlstate(const wr_error *err) {
    static const char *const by_status[] = {
        [WR_OK] = "00000",     [WR_BAD_SCRIPT] = "42000", [WR_BAD_ROW] = "22000",
        [WR_FAILED] = "58000", [WR_NO_MEMORY] = "53200",  [WR_CANCELLED] = "57014",
    };
    if (err->code) return err->code;
    char wording[sizeof err->message];
    leave_out_quoted(err->message, wording);
    for (size_t i = 0; i < WR_COUNT(wordings); i++) {
        if ((wordings[i].statuses >> err->status & 1) && strstr(wording, wordings[i].phrase))
            return wordings[i].code;
    }
    return by_status[err->status];
}
