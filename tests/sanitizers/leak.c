// Loses one block among others, which leak_count.c must leave for the sanitizer to report.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile block;

// On a thread that ends, so that no stack or register still points to the block.
static void *lose_a_block(void *unused) {
    block = malloc(1);
    block = NULL;
    return unused;
}

int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, lose_a_block, NULL) || pthread_join(thread, NULL)) return 1;
    free(block);
    block = calloc(1, 1);
    block = realloc(block, 100);
    free(block);
    return puts("glibc now holds a buffer") < 0;
}
