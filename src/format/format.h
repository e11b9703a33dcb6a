// The formats, and the options of WITH (...) that say how to read and write them.
#ifndef WR_FORMAT_H
#define WR_FORMAT_H

#include "base/calendar.h"
#include "base/zone.h"

typedef enum {
    WR_FORMAT_UNKNOWN, // by extension, then by content
    WR_FORMAT_CSV,
    WR_FORMAT_JSONL,
    WR_FORMAT_JSON, // an array of objects, or objects that follow each other
    WR_FORMAT_LINES,
    WR_FORMAT_REGEX, // read only, as are the next two
    WR_FORMAT_LOGFMT,
    WR_FORMAT_XML,   // the decoder turns it into JSON objects
    WR_FORMAT_TABLE, // for terminals; written only
} wr_format;

typedef enum { WR_UNCOMPRESSED, WR_GZIP, WR_ZSTD } wr_compression;

typedef enum { WR_DETECT, WR_YES, WR_NO } wr_choice;

// {0} detects everything.
typedef struct {
    wr_format format;
    char delimiter;
    bool tabs_by_extension; // and by no option
    wr_choice header;
    wr_choice quoting;     // whether a cell of CSV may be in quotes
    wr_str null;           // how NULL is spelled, if `data` is set
    uint64_t skip;         // lines before the header, if ...
    bool skip_is_set;      // ... they are not to be detected
    wr_choice tidy;        // whether rows that hold no data, such as totals, are passed over
    char decimal;          // '.' or ','
    const char *encoding;  // a name that iconv knows
    int64_t epoch_unit_ns; // from time_format, or else ...
    bool serial_days;      // ... days as spreadsheets count them, or else ...
    wr_str time_pattern;   // ... strptime's codes, which have been checked
    wr_civil year_start;   // a time with no year is in the twelve months from this, if it is set
    const wr_zone *time_zone;
    const struct wr_pattern *pattern; // of the format regex
    wr_str element; // in xml, that of a row; in json, the key of the array of rows
    bool excel;
    bool is_debezium;      // the JSON objects are change events
    bool has_punctuations; // among its rows, as the stream declares, or ...
    bool is_undeclared;    // ... as may be, since the input is only being looked at
    bool punctuate;        // a sink writes its progress among its rows

    // From the extension. It decides how a file is written; a file is read by its content.
    wr_compression compression;
} wr_format_options;

// Sets one option from its value as text. For a name that it does not know, it offers its own
// names to `unknown`, sets *known to false, and returns WR_OK.
WR_MUST_USE wr_status wr_format_options_set(wr_format_options *options, bool writing, wr_str name,
                                            wr_str value, wr_arena *arena, bool *known,
                                            wr_suggestion *unknown, wr_error *err);

// Refuses a format that lacks an option that it needs.
WR_MUST_USE wr_status wr_format_options_check_reading(const wr_format_options *options,
                                                      wr_error *err);

// Refuses one that cannot carry the punctuations that it is to have.
WR_MUST_USE wr_status wr_format_options_check_punctuations(const wr_format_options *options,
                                                           wr_error *err);

// Fills in what the options leave open and the path's extension says.
WR_MUST_USE wr_status wr_format_options_from_path(wr_format_options *options, const char *path,
                                                  wr_error *err);

#endif
