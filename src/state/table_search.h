// Finds the entries of a table whose keys match a punctuation, without looking at the others.
//
// A pattern of constants for all columns is a probe. Any other shape gets an index when it first
// comes: a hash table on its constants, and below each entry a tree on its first range. The table
// keeps those up to date, and no checkpoint holds them.
#ifndef WR_TABLE_SEARCH_H
#define WR_TABLE_SEARCH_H

#include "data/punctuation.h"
#include "state/table.h"

typedef WR_ARRAY(uint32_t) wr_ids;

// Appends each entry that matches one of the patterns, once. Their terms name the table's columns,
// and `found` is charged to its budget. It takes time for each entry found, so a caller that keeps
// them does not ask for them again and again.
WR_MUST_USE bool wr_table_search(wr_table *table, const wr_batch *patterns, wr_pool *pool,
                                 wr_ids *found);

// For a caller that keeps the entries, but has no more to do with those that it has been given:
// they may be left out when it asks again. An `asker` is any number but 0.
WR_MUST_USE bool wr_table_search_once(wr_table *table, const wr_batch *patterns, uint32_t asker,
                                      wr_pool *pool, wr_ids *found);

// One column of an entry's key. Long text is borrowed until the entry goes. False if it is NULL.
bool wr_table_key_value(const wr_table *table, uint32_t id, uint32_t column, wr_scalar *out);

#endif
