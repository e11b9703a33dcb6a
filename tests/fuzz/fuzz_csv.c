// CSV and the other formats of lines, with detection and inference: see reader_oracle.h.
#include "reader_oracle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    require_one_reading((wr_str){(const char *)data, size});
    return 0;
}
