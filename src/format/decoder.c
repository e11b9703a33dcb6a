// Carries the input through the stages of decoder_parts.h, a piece at a time. A stage with nothing
// to do hands on the piece that it was given, so plain text is copied once.
#include "format/decoder_xml.h"

typedef enum { RECODER, LINE_ENDS, XML, FILTER_COUNT } filter;

struct wr_decoder {
    wr_reading reading;
    wr_budget *budget;
    wr_unpacker unpacker;
    wr_recoder recoder;
    wr_line_ends line_ends;
    wr_xml *xml;

    // When the input ends or a stage fails, the filters after it give up what they have held back.
    enum { RUNNING, FLUSHING, DONE } phase;
    int first_to_flush;
    wr_error fault; // reported once the text before it has been given
    wr_str ready;   // in a filter's buffer, waiting for room
};

static wr_str without_bom(wr_str text) {
    return wr_str_starts_with(text, WR_UTF8_BOM) ? wr_str_after(text, WR_UTF8_BOM.size) : text;
}

bool wr_decoder_is_needed(const wr_reading *reading, const wr_sample *bytes) {
    if (wr_is_packed(reading, bytes->head) || wr_needs_recoding(reading, bytes)) return true;
    const wr_str head = without_bom(bytes->head);
    wr_choice is_xml = wr_xml_by_options(reading->options);
    if (is_xml == WR_DETECT) is_xml = wr_xml_by_content(head);
    if (is_xml == WR_YES) return true;
    wr_line_ends ends = {0};
    wr_line_ends_preview(&ends, head);
    return ends.mode == WR_ENDS_IN_RETURNS || ends.mode == WR_ENDS_IN_DOUBLED_RETURNS;
}

static void preview(wr_decoder *decoder, const wr_sample *bytes) {
    if (wr_is_packed(&decoder->reading, bytes->head)) return;
    if (wr_recoder_preview(&decoder->recoder, bytes, &decoder->fault) != WR_OK) {
        decoder->phase = DONE;
    } else if (decoder->recoder.mode != WR_CONVERTING && decoder->recoder.mode != WR_AT_OPENING) {
        wr_line_ends_preview(&decoder->line_ends, without_bom(bytes->head));
    }
}

wr_status wr_decoder_create(const wr_reading *reading, const wr_sample *bytes, wr_budget *budget,
                            wr_decoder **out, wr_error *err) {
    wr_decoder *decoder = *out = wr_alloc(budget, sizeof *decoder);
    if (!decoder) return wr_error_no_memory(err);
    const wr_buffer empty = {.budget = budget};
    *decoder = (wr_decoder){
        .reading = *reading,
        .budget = budget,
        .unpacker = {.reading = &decoder->reading, .budget = budget},
        .recoder = {.reading = &decoder->reading, .held = empty, .out = empty},
        .line_ends = {.out = empty},
    };
    decoder->xml = wr_xml_create(&decoder->reading, !bytes, budget);
    if (!decoder->xml) {
        wr_decoder_destroy(decoder);
        *out = NULL;
        return wr_error_no_memory(err);
    }
    if (bytes) preview(decoder, bytes);
    return WR_OK;
}

void wr_decoder_destroy(wr_decoder *decoder) {
    if (!decoder) return;
    wr_unpacker_free(&decoder->unpacker);
    wr_recoder_free(&decoder->recoder);
    wr_buffer_free(&decoder->line_ends.out);
    wr_xml_destroy(decoder->xml);
    wr_free(decoder->budget, decoder, sizeof *decoder);
}

static wr_status run_filter(wr_decoder *decoder, filter which, bool last, wr_error *err) {
    wr_str *text = &decoder->ready;
    switch (which) {
    case RECODER: return wr_recode(&decoder->recoder, text, last, err);
    case LINE_ENDS: return wr_line_ends_mend(&decoder->line_ends, text, last, err);
    default: return wr_xml_convert(decoder->xml, text, last, err);
    }
}

// A later stage sees only the text before an earlier one's fault, so its own fault comes first.
static bool take_piece(wr_decoder *decoder, wr_decoding *step) {
    bool starved;
    if (wr_unpack(&decoder->unpacker, step, &decoder->ready, &starved, &decoder->fault) != WR_OK ||
        (starved && step->in_is_last))
        decoder->phase = FLUSHING;
    for (int which = 0; which < FILTER_COUNT && decoder->ready.size; which++) {
        if (run_filter(decoder, which, false, &decoder->fault) == WR_OK) continue;
        decoder->phase = FLUSHING;
        decoder->first_to_flush = which + 1;
    }
    return !starved || step->in_is_last;
}

// Here the first fault stands, since it is why the text stops short for the later stages.
static void flush(wr_decoder *decoder) {
    wr_error consequence;
    for (int which = decoder->first_to_flush; which < FILTER_COUNT; which++) {
        wr_error *err = decoder->fault.status == WR_OK ? &decoder->fault : &consequence;
        (void)run_filter(decoder, which, true, err);
    }
    decoder->phase = DONE;
}

static void give(wr_decoder *decoder, wr_decoding *step) {
    const size_t size = WR_MIN(decoder->ready.size, (size_t)(step->out_end - step->out));
    if (size && decoder->ready.data != step->out) memmove(step->out, decoder->ready.data, size);
    step->out += size;
    decoder->ready = wr_str_after(decoder->ready, size);
}

wr_status wr_decoder_run(wr_decoder *decoder, wr_decoding *step, wr_error *err) {
    for (;;) {
        give(decoder, step);
        step->has_more =
            decoder->ready.size || (decoder->phase != DONE && step->out == step->out_end);
        if (step->has_more) return WR_OK;
        if (decoder->phase == DONE) break;
        if (decoder->phase == FLUSHING) {
            flush(decoder);
        } else if (!take_piece(decoder, step)) {
            return WR_OK;
        }
    }
    if (decoder->fault.status != WR_OK) *err = decoder->fault;
    return decoder->fault.status;
}

bool wr_decoder_can_skip(const wr_decoder *decoder, wr_str bytes) {
    return decoder->phase == RUNNING && !decoder->ready.size &&
           decoder->unpacker.place == WR_IN_PLAIN_TEXT &&
           decoder->line_ends.mode == WR_ENDS_IN_FEEDS && wr_xml_passes(decoder->xml) &&
           wr_recoder_passes(&decoder->recoder, bytes);
}

wr_decoder_facts wr_decoder_facts_of(const wr_decoder *decoder) {
    const wr_recoder *recoder = &decoder->recoder;
    const char *encoding = recoder->opening.encoding;
    wr_decoder_facts facts = {
        .compression = decoder->unpacker.compression,
        .encoding = !recoder->converter ? NULL
                    : encoding          ? encoding
                                        : "what its XML declaration names",
        .encoding_guessed = recoder->opening.is_guess,
        .encoding_in_doubt = recoder->mode == WR_GUESSING_WESTERN,
        .lone_returns = decoder->line_ends.mode == WR_ENDS_IN_RETURNS,
        .took_bom_or_return = recoder->opening.bom_size || decoder->line_ends.took_return ||
                              decoder->line_ends.mode == WR_ENDS_IN_RETURNS,
    };
    wr_xml_tell(decoder->xml, &facts);
    return facts;
}
