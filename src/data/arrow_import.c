// Arrow's types fall into a few families. A value is read as its family's widest form, then
// checked against the column that wants it, so 3.0 goes into a BIGINT and 3.5 is refused.
//
// The interface does not give the sizes of most buffers, so their producer is trusted on that.
// Whatever can be checked is.
#include "data/arrow.h"

#include "base/limits.h"
#include "data/parse.h"
#include "data/print.h"
#include "data/row_codec.h"
#include "weir.h"
#include "json/json.h"

#include <math.h>
#include <stdlib.h>

typedef enum {
    NULLS,
    BITS,
    SIGNED,
    UNSIGNED,
    FLOATS,
    DECIMALS,
    STRINGS,
    STRING_VIEWS,
    INSTANTS,
    DURATIONS,
    INTERVALS,
} family;

typedef struct {
    const char *format; // one that ends in a colon is a prefix
    const char *name;
    family family;
    uint32_t width;  // of a value, an offset or a view
    int64_t unit_us; // 0 for nanoseconds
    int scale;       // of a decimal
} arrow_type;

#define PLAIN(format, name, family, width)                                                         \
    { format, name, family, width, 0, 0 }
#define TIMED(format, name, family, width, unit_us)                                                \
    { format, name, family, width, unit_us, 0 }

static const arrow_type arrow_types[] = {
    PLAIN("n", "null", NULLS, 0),
    PLAIN("b", "bool", BITS, 0),
    PLAIN("c", "int8", SIGNED, 1),
    PLAIN("s", "int16", SIGNED, 2),
    PLAIN("i", "int32", SIGNED, 4),
    PLAIN("l", "int64", SIGNED, 8),
    PLAIN("C", "uint8", UNSIGNED, 1),
    PLAIN("S", "uint16", UNSIGNED, 2),
    PLAIN("I", "uint32", UNSIGNED, 4),
    PLAIN("L", "uint64", UNSIGNED, 8),
    PLAIN("e", "float16", FLOATS, 2),
    PLAIN("f", "float32", FLOATS, 4),
    PLAIN("g", "float64", FLOATS, 8),
    PLAIN("d:", "decimal", DECIMALS, 16),
    PLAIN("u", "string", STRINGS, 4),
    PLAIN("U", "large_string", STRINGS, 8),
    PLAIN("vu", "string_view", STRING_VIEWS, 16),
    PLAIN("z", "binary", STRINGS, 4),
    PLAIN("Z", "large_binary", STRINGS, 8),
    PLAIN("vz", "binary_view", STRING_VIEWS, 16),
    TIMED("tdD", "date32", INSTANTS, 4, WR_US_PER_DAY),
    TIMED("tdm", "date64", INSTANTS, 8, 1000),
    TIMED("tss:", "timestamp", INSTANTS, 8, WR_US_PER_SECOND),
    TIMED("tsm:", "timestamp", INSTANTS, 8, 1000),
    TIMED("tsu:", "timestamp", INSTANTS, 8, 1),
    TIMED("tsn:", "timestamp", INSTANTS, 8, 0),
    TIMED("tDs", "duration", DURATIONS, 8, WR_US_PER_SECOND),
    TIMED("tDm", "duration", DURATIONS, 8, 1000),
    TIMED("tDu", "duration", DURATIONS, 8, 1),
    TIMED("tDn", "duration", DURATIONS, 8, 0),
    PLAIN("tiM", "interval", INTERVALS, 4),
    PLAIN("tiD", "interval", INTERVALS, 8),
    PLAIN("tin", "interval", INTERVALS, 16),
};

// Reads "precision,scale" and perhaps ",bits".
static bool read_decimal_format(const char *parameters, arrow_type *type) {
    const char *comma = strchr(parameters, ',');
    if (!comma) return false;
    char *end;
    long scale = strtol(comma + 1, &end, 10);
    long bits = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    type->scale = (int)scale;
    type->width = (uint32_t)(bits / 8);
    return *end == '\0' && scale >= -WR_DECIMAL_DIGITS_MAX && scale <= WR_DECIMAL_DIGITS_MAX &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static bool find_type(const char *format, arrow_type *out) {
    for (size_t at = 0; at < WR_COUNT(arrow_types); at++) {
        *out = arrow_types[at];
        size_t size = strlen(out->format);
        bool is_prefix = out->format[size - 1] == ':';
        if (strncmp(format, out->format, size + !is_prefix) == 0)
            return out->family != DECIMALS || read_decimal_format(format + size, out);
    }
    return false;
}

static bool goes_into(family from, wr_kind to) {
    switch (from) {
    case NULLS: return true;
    case BITS: return to == WR_BOOLEAN;
    case STRINGS:
    case STRING_VIEWS: return to == WR_TEXT || to == WR_JSON;
    case INSTANTS: return to == WR_TIMESTAMP || to == WR_DATE;
    case DURATIONS:
    case INTERVALS: return to == WR_INTERVAL;
    default: return to == WR_BIGINT || to == WR_DOUBLE || to == WR_DECIMAL;
    }
}

// ---- Reading values. Positions include the array's offset, and buffers may be unaligned.

typedef struct {
    const struct ArrowArray *array;
    arrow_type type;
} source;

static bool bit_at(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

static inline bool is_valid(const struct ArrowArray *array, int64_t at) {
    return array->null_count == 0 || !array->buffers[0] || bit_at(array->buffers[0], at);
}

static inline const char *value_at(const source *in, int64_t at) {
    return (const char *)in->array->buffers[1] + (size_t)at * in->type.width;
}

// Of a 256-bit decimal, the lower half.
static inline wr_i128 integer_at(const source *in, int64_t at) {
    const char *bytes = value_at(in, at);
    uint64_t word;
    switch (in->type.width) {
    case 1: word = (uint8_t)bytes[0]; break;
    case 2: word = (uint8_t)bytes[0] | (uint64_t)(uint8_t)bytes[1] << 8; break;
    case 4: word = wr_load_u32(bytes); break;
    case 8: word = wr_load_u64(bytes); break;
    default: return (wr_i128)((wr_u128)wr_load_u64(bytes + 8) << 64 | wr_load_u64(bytes));
    }
    if (in->type.family == UNSIGNED) return word;
    unsigned unused = 64 - 8 * in->type.width;
    return (int64_t)(word << unused) >> unused;
}

static double float_at(const source *in, int64_t at) {
    if (in->type.width == 2) {
        int bits = (int)integer_at(in, at), exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
        double size = ldexp(exponent ? 0x400 + fraction : 2 * fraction, exponent - 25);
        if (exponent == 0x1F) size = fraction ? NAN : INFINITY;
        return bits < 0 ? -size : size;
    }
    float narrow;
    double wide;
    if (in->type.width == sizeof narrow) return *(float *)memcpy(&narrow, value_at(in, at), 4);
    return *(double *)memcpy(&wide, value_at(in, at), 8);
}

// Nanoseconds are cut to the microsecond that holds them, as they are when read from text.
static inline wr_i128 micros_at(const source *in, int64_t at) {
    int64_t count = (int64_t)integer_at(in, at);
    if (in->type.unit_us) return (wr_i128)count * in->type.unit_us;
    return in->type.family == DURATIONS ? count / 1000 : wr_floor_div(count, 1000);
}

static bool string_at(const source *in, int64_t at, wr_str *out) {
    const struct ArrowArray *array = in->array;
    int64_t start, size;
    const char *bytes;
    if (in->type.family == STRINGS) {
        start = (int64_t)integer_at(in, at);
        size = wr_subtract_clamped((int64_t)integer_at(in, at + 1), start);
        bytes = array->buffers[2];
    } else {
        // A view is a size, then the text if it is short; else 4 bytes, a buffer and an offset.
        // The last buffer lists the sizes of those that hold text.
        bytes = value_at(in, at);
        size = (int32_t)wr_load_u32(bytes);
        start = 4;
        if (size > 12) {
            const char *sizes = array->buffers[array->n_buffers - 1];
            int64_t buffer = wr_load_u32(bytes + 8);
            start = (int32_t)wr_load_u32(bytes + 12);
            if (buffer >= array->n_buffers - 3 || !sizes ||
                start + size > (int64_t)wr_load_u64(sizes + 8 * buffer))
                return false;
            bytes = array->buffers[2 + buffer];
        }
    }
    if (start < 0 || size < 0 || size > UINT32_MAX || (size && !bytes)) return false;
    *out = (wr_str){size ? bytes + start : "", (size_t)size};
    return true;
}

// ---- Converting them. Each function returns NULL, or what is wrong with the value.

static const char out_of_range[] = "it is out of range", inexact[] = "it would lose digits";

static const char *rescale(wr_i128 value, int from, int to, wr_i128 *out) {
    __int128 scaled = value;
    for (; from < to; from++) {
        if (__builtin_mul_overflow(scaled, 10, &scaled)) return out_of_range;
    }
    for (; from > to; from--, scaled /= 10) {
        if (scaled % 10) return inexact;
    }
    *out = scaled;
    return NULL;
}

// `limit` is 10 to the power of a wanted DECIMAL's precision.
static inline const char *from_exact(wr_i128 value, int scale, wr_type to, wr_i128 limit,
                                     wr_scalar *out) {
    if (to.kind == WR_DOUBLE && scale > 0) { // the nearest double, as a cast gives
        char text[WR_PRINT_MAX];
        size_t size = (size_t)(wr_print_decimal(text, value, (uint8_t)scale) - text);
        return wr_parse_double((wr_str){text, size}, &out->f64) ? NULL : out_of_range;
    }
    const char *problem = scale == to.scale ? NULL : rescale(value, scale, to.scale, &value);
    if (problem) return problem;
    if (to.kind == WR_DOUBLE) {
        out->f64 = (double)value;
        return out->f64 < 0x1p127 && (wr_i128)out->f64 == value ? NULL : inexact;
    }
    out->i128 = value;
    bool fits = to.kind == WR_BIGINT ? value == out->i64 : -limit < value && value < limit;
    return fits ? NULL : out_of_range;
}

static const char *from_float(double value, wr_type to, wr_scalar *out) {
    if (to.kind == WR_DOUBLE) {
        out->f64 = value;
        return NULL;
    }
    if (to.kind == WR_BIGINT) {
        if (!(value >= -0x1p63 && value < 0x1p63)) return out_of_range;
        out->i64 = (int64_t)value;
        return (double)out->i64 == value ? NULL : inexact;
    }
    char text[WR_PRINT_MAX];
    wr_str digits = {text, (size_t)(wr_print_double(text, value) - text)};
    bool rounded;
    if (!wr_parse_decimal(digits, to, &out->i128, &rounded)) return out_of_range;
    return rounded ? inexact : NULL;
}

static inline const char *from_instant(wr_i128 micros, wr_kind to, wr_scalar *out) {
    if (micros < WR_TIMESTAMP_MIN || micros > WR_TIMESTAMP_MAX) return out_of_range;
    out->i64 = (int64_t)micros;
    if (to == WR_TIMESTAMP) return NULL;
    out->i64 /= WR_US_PER_DAY;
    return out->i64 * WR_US_PER_DAY == micros ? NULL : "it has a time of day";
}

static wr_interval from_interval(const char *bytes, uint32_t width) {
    int32_t first = (int32_t)wr_load_u32(bytes);
    if (width == 4) return (wr_interval){.months = first};
    int32_t second = (int32_t)wr_load_u32(bytes + 4);
    if (width == 8) return (wr_interval){.days = first, .micros = second * INT64_C(1000)};
    return (wr_interval){(int64_t)wr_load_u64(bytes + 8) / 1000, .days = second, .months = first};
}

// Long text is left where it is.
static const char *from_string(const source *in, int64_t at, wr_kind to, wr_scalar *out) {
    wr_str text;
    if (!string_at(in, at, &text)) return "its offsets are broken";
    if (to == WR_JSON) {
        text = wr_str_trim(text);
        const char *problem = "it goes on after the value", *end = text.data + text.size;
        if (wr_json_skip(text.data, end, WR_DEFAULT_LIMITS.max_nesting, &problem) != end)
            return problem;
    } else if (wr_utf8_valid_prefix(text) != text.size) {
        return "it is not UTF-8";
    }
    out->text = wr_text_of(text);
    return NULL;
}

static bool fits_128_bits(const char *wide) {
    uint64_t sign = 0 - (wr_load_u64(wide + 8) >> 63);
    return wr_load_u64(wide + 16) == sign && wr_load_u64(wide + 24) == sign;
}

static inline const char *convert(const source *in, int64_t at, wr_type to, wr_i128 limit,
                                  wr_scalar *out) {
    switch (in->type.family) {
    case BITS: out->boolean = bit_at(in->array->buffers[1], at); return NULL;
    case FLOATS: return from_float(float_at(in, at), to, out);
    case STRINGS:
    case STRING_VIEWS: return from_string(in, at, to.kind, out);
    case INSTANTS: return from_instant(micros_at(in, at), to.kind, out);
    case INTERVALS: out->interval = from_interval(value_at(in, at), in->type.width); return NULL;
    case DURATIONS:
        out->interval = (wr_interval){.micros = (int64_t)micros_at(in, at)};
        return out->interval.micros == micros_at(in, at) ? NULL : out_of_range;
    default:
        if (in->type.width == 32 && !fits_128_bits(value_at(in, at))) return out_of_range;
        return from_exact(integer_at(in, at), in->type.scale, to, limit, out);
    }
}

// ---- Columns

typedef struct {
    const struct ArrowArray *rows; // the struct
    int64_t first;
    wr_batch *batch;
    wr_error *err;
    uint32_t column; // in hand
} importing;

static bool is_sound(const struct ArrowArray *array, int64_t least_buffers) {
    return array && array->length >= 0 && array->offset >= 0 &&
           array->length < (INT64_MAX >> 6) - array->offset && array->n_buffers >= least_buffers &&
           (least_buffers == 0 || array->buffers) &&
           (least_buffers < 2 || array->length == 0 || array->buffers[1]);
}

static wr_status refuse_layout(wr_error *err, wr_str column) {
    wr_error_set(err, WR_BAD_ROW, "the Arrow array does not match its schema or its length");
    if (column.data) wr_error_where(err, "column %s", wr_quote(column).text);
    wr_error_hint(err,
                  "Pass a record batch, or a struct array, with the schema that it came with.");
    return WR_BAD_ROW;
}

static wr_status open_source(const struct ArrowSchema *schema, const struct ArrowArray *array,
                             wr_str name, source *out, wr_error *err) {
    const char *format = schema->format ? schema->format : "";
    if (!find_type(format, &out->type)) {
        wr_error_set(err, WR_BAD_ROW, "column %s has an Arrow type, %s, that cannot be read",
                     wr_quote(name).text, wr_quote(wr_str_of(format)).text);
        wr_error_hint(err, "Cast it first. Lists, structs and maps can be passed as JSON text.");
        return WR_BAD_ROW;
    }
    family kind = out->type.family;
    out->array = array;
    if (is_sound(array, kind == NULLS ? 0 : kind == STRINGS || kind == STRING_VIEWS ? 3 : 2))
        return WR_OK;
    return refuse_layout(err, name);
}

static bool has_no_nulls(const struct ArrowArray *array) {
    return array->null_count == 0 || !array->buffers[0];
}

// Whether the values are laid out as the column's are, and none can be wrong.
static bool needs_no_conversion(const source *values, wr_kind to) {
    const family from = values->type.family;
    return ((from == SIGNED && to == WR_BIGINT) || (from == FLOATS && to == WR_DOUBLE)) &&
           values->type.width == 8 && has_no_nulls(values->array);
}

// Notes a fault, if the batch has an origin for those, and else fails.
static WR_COLD wr_status refuse_value(const importing *job, uint32_t row, const source *values,
                                      const wr_field *field, const char *problem) {
    static const char hint[] = "Correct the value, or declare a type that holds it.";
    wr_batch *batch = job->batch;
    const char *message =
        wr_arena_printf(&batch->arena, "an Arrow %s cannot be read as %s: %s", values->type.name,
                        wr_type_name(field->type).text, problem);
    if (!message) return wr_error_no_memory(job->err);
    if (batch->origin) {
        const wr_fault fault = {row, job->column, WR_REASON_MALFORMED, message, hint};
        return WR_ARENA_PUSH(&batch->arena, &batch->origin->faults, fault)
                   ? WR_OK
                   : wr_error_no_memory(job->err);
    }
    wr_error_set(job->err, WR_BAD_ROW, "%s", message);
    wr_error_where(job->err, "row %" PRId64 " of the array, column %s", job->first + row + 1,
                   wr_quote(field->name).text);
    wr_error_hint(job->err, "%s", hint);
    return WR_BAD_ROW;
}

// `indices` has no array unless `values` is a dictionary.
static wr_status copy_rows(const importing *job, const source *indices, const source *values,
                           const wr_field *field, wr_vector *out) {
    wr_arena *arena = &job->batch->arena;
    const struct ArrowArray *outer = indices->array ? indices->array : values->array;
    uint32_t count = job->batch->size;
    int64_t first = job->rows->offset + job->first;
    if (outer->length < first + count) return refuse_layout(job->err, field->name);

    wr_type type = field->type;
    size_t width = wr_kind_width(type.kind);
    if (count && !indices->array && has_no_nulls(job->rows) &&
        needs_no_conversion(values, type.kind)) {
        memcpy(out->values, value_at(values, outer->offset + first), count * width);
        return WR_OK;
    }
    wr_i128 limit = 1;
    for (int digit = 0; digit < type.precision; digit++) limit *= 10;

    for (uint32_t row = 0; row < count; row++) {
        int64_t at = outer->offset + first + row;
        bool present =
            values->type.family != NULLS && is_valid(job->rows, first + row) && is_valid(outer, at);
        const char *problem = NULL;
        if (present && indices->array) {
            wr_i128 index = integer_at(indices, at);
            if (index < 0 || index >= values->array->length) {
                problem = "it is not in the dictionary";
            } else {
                at = values->array->offset + (int64_t)index;
                present = is_valid(values->array, at);
            }
        }
        wr_scalar value = {.i128 = 0};
        if (present && !problem) problem = convert(values, at, type, limit, &value);
        if (problem) {
            WR_TRY(refuse_value(job, row, values, field, problem));
            present = false;
            value = (wr_scalar){.i128 = 0};
        }
        if ((!present && !wr_vector_set_null(out, row, count, arena)) ||
            (wr_kind_is_text(type.kind) && value.text.size > WR_TEXT_INLINE &&
             !wr_text_copy(arena, wr_text_str(&value.text), &value.text)))
            return wr_error_no_memory(job->err);
        wr_slot_copy((char *)out->values + row * width, &value, width);
    }
    return WR_OK;
}

static wr_status import_column(const importing *job, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, const wr_field *field,
                               wr_vector *out) {
    source indices = {0}, values;
    WR_TRY(open_source(schema, array, field->name, &values, job->err));
    if (schema->dictionary) {
        indices = values;
        if ((indices.type.family != SIGNED && indices.type.family != UNSIGNED) ||
            schema->dictionary->dictionary)
            return refuse_layout(job->err, field->name);
        WR_TRY(open_source(schema->dictionary, array->dictionary, field->name, &values, job->err));
    }
    if (!goes_into(values.type.family, field->type.kind)) {
        wr_error_set(job->err, WR_BAD_ROW, "column %s is %s, but the Arrow array holds %s",
                     wr_quote(field->name).text, wr_type_name(field->type).text, values.type.name);
        wr_error_hint(job->err, "Cast the array, or declare its type and convert it in SQL.");
        return WR_BAD_ROW;
    }
    if (!wr_vector_init(out, field->type, job->batch->size, &job->batch->arena))
        return wr_error_no_memory(job->err);
    return copy_rows(job, &indices, &values, field, out);
}

// An exact name comes before one that differs in letter case or surrounding space.
static wr_status find_child(const struct ArrowSchema *schema, wr_str wanted, int64_t *found,
                            wr_error *err) {
    wr_suggestion suggestion = {.wanted = wanted};
    for (int pass = 0; pass < 3; pass++) {
        for (*found = 0; *found < schema->n_children; ++*found) {
            const struct ArrowSchema *child = schema->children[*found];
            if (!child || !child->name) continue;
            wr_str name = wr_str_of(child->name);
            if (pass == 0 && wr_str_equal(name, wanted)) return WR_OK;
            if (pass == 1 && wr_name_equal(wr_str_trim(name), wanted)) return WR_OK;
            if (pass == 2) wr_suggestion_offer(&suggestion, name);
        }
    }
    wr_error_set(err, WR_BAD_ROW, "the Arrow array has no column %s", wr_quote(wanted).text);
    if (!wr_error_suggest(err, &suggestion))
        wr_error_hint(err, "Every declared column must be there, even if it is all null.");
    return WR_BAD_ROW;
}

wr_status wr_arrow_import(const struct ArrowSchema *schema, const struct ArrowArray *array,
                          int64_t first, uint32_t count, wr_schema wanted, wr_bad_values bad_values,
                          wr_pool *pool, wr_batch **out, wr_error *err) {
    *out = NULL;
    if (!schema->release || !array->release)
        return WR_FAIL(err, WR_BAD_ROW, "the Arrow array or its schema has been released");
    if (!schema->format || strcmp(schema->format, "+s") != 0 || !is_sound(array, 1) ||
        schema->n_children != array->n_children ||
        (array->n_children && (!schema->children || !array->children)) || first < 0 ||
        first > array->length - count)
        return refuse_layout(err, (wr_str){0});

    importing job = {array, first, wr_batch_create(pool, count, wanted.count), err, 0};
    if (!job.batch) return wr_error_no_memory(err);
    wr_status status = WR_OK;
    if (bad_values == WR_BAD_VALUES_NOTED &&
        !(job.batch->origin = WR_NEW(&job.batch->arena, wr_origin, 1)))
        status = wr_error_no_memory(err);
    for (; status == WR_OK && job.column < wanted.count; job.column++) {
        const wr_field *field = &wanted.fields[job.column];
        int64_t child;
        status = find_child(schema, field->name, &child, err);
        if (status != WR_OK) break;
        status = import_column(&job, schema->children[child], array->children[child], field,
                               &job.batch->columns[job.column]);
    }
    if (status == WR_OK) {
        *out = job.batch;
    } else {
        wr_batch_release(job.batch);
    }
    return status;
}
