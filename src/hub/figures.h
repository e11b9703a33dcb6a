// What is measured of a database. The tables of the schema weir and Prometheus' metrics both show
// these.
#ifndef WR_FIGURES_H
#define WR_FIGURES_H

#include "hub/job.h"

#define WR_NO_FIGURE INT64_MIN

typedef struct {
    const char *metric; // with any labels of its own: "weir_x_total{reason=\"late\""
    const char *help;   // NULL if it is of the metric before
    bool is_seconds;    // its value is in microseconds
} wr_figure;

enum { WR_FIGURES_MAX = 16 };

// Its table's last columns are its figures, in this order.
typedef struct {
    const char *label; // that names an object; NULL for the server as a whole
    const wr_figure *figures;
    size_t count;

    // False if the object has no such figures.
    bool (*measure)(wr_hub *hub, const wr_object *object, int64_t *values);
} wr_figure_set;

extern const wr_figure_set wr_server_figures, wr_storage_figures, wr_query_figures;

// Of an object that has a job, or that could not be rebuilt at a restart and so shows as a failed
// one.
wr_job_figures wr_standing_figures(const wr_object *object);

const char *wr_job_state_name(wr_job_state state);

#endif
