// Stands in for libFuzzer in ordinary builds: runs a target once on each file named.
#include "fuzz.h"

static void replay(const char *path) {
    printf("%s\n", path);
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fflush(stdout) == 0 && fseek(file, 0, SEEK_END) == 0);
    const long size = ftell(file);
    REQUIRE(size > 0 && fseek(file, 0, SEEK_SET) == 0);
    uint8_t *bytes = malloc((size_t)size);
    REQUIRE(bytes && fread(bytes, (size_t)size, 1, file) == 1 && fclose(file) == 0);
    LLVMFuzzerTestOneInput(bytes, (size_t)size);
    free(bytes);
}

int main(int count, char **paths) {
    REQUIRE(count > 1);
    for (int i = 1; i < count; i++) replay(paths[i]);
    return 0;
}
