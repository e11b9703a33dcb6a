// Lets zlib, zstd and Expat allocate from a budget. Each block starts with what freeing it needs.
#include "format/decoder_parts.h"

typedef struct {
    _Alignas(max_align_t) wr_budget *budget;
    size_t size;
} block_header;

void *wr_library_realloc(wr_budget *budget, void *block, size_t size) {
    if (size > SIZE_MAX - sizeof(block_header)) return NULL;
    size += sizeof(block_header);
    block_header *header = block ? (block_header *)block - 1 : NULL;
    header = wr_realloc(budget, header, header ? header->size : 0, size);
    if (!header) return NULL;
    *header = (block_header){budget, size};
    return header + 1;
}

void wr_library_free(void *block) {
    if (!block) return;
    block_header *header = (block_header *)block - 1;
    wr_free(header->budget, header, header->size);
}
