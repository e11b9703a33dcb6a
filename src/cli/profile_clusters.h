// Measures how rows with the same key follow each other. Memory is bounded: keys are kept in two
// generations, and when the newer is full the older is forgotten.
#ifndef WR_CLI_PROFILE_CLUSTERS_H
#define WR_CLI_PROFILE_CLUSTERS_H

#include "cli/profile_ruler.h"
#include "state/table.h"

typedef struct wr_cluster_meter wr_cluster_meter;

// Borrows the columns, which are TEXT, and the arena. `asked` are slacks in rows for its table.
WR_MUST_USE wr_cluster_meter *wr_cluster_meter_create(wr_schema columns, wr_slacks asked,
                                                      wr_arena *arena);
void wr_cluster_meter_destroy(wr_cluster_meter *meter); // accepts NULL

// Takes the next rows of a file, as slots of a vector for each key column.
WR_MUST_USE bool wr_cluster_meter_add(wr_cluster_meter *meter, uint32_t file, const wr_vector *keys,
                                      const uint32_t *slots, uint32_t count);
WR_MUST_USE bool wr_cluster_meter_finish(wr_cluster_meter *meter, wr_clusters *out);

#endif
