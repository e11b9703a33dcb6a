#include "store/log.h"

void wr_log_init(wr_log *log, const wr_place *place, wr_log_mark mark) {
    wr_budget *budget = place->pool->budget;
    *log = (wr_log){.place = place,
                    .path = wr_place_log(place, mark.generation),
                    .mark = mark,
                    .directory = {.budget = budget},
                    .reading = -1,
                    .writing = -1,
                    .unwritten = {.budget = budget},
                    .strips = {.bytes = {.budget = budget}}};
}

// Whatever counts has been synced, so a failure to close says nothing new.
void wr_log_close(wr_log *log) {
    wr_system *system = log->place->system;
    if (log->reading >= 0) (void)system->close(system, log->reading);
    if (log->writing >= 0) (void)system->close(system, log->writing);
    log->reading = log->writing = -1;
    wr_directory_free(&log->directory);
    wr_buffer_free(&log->unwritten);
    wr_buffer_free(&log->strips.bytes);
}
