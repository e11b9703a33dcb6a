// Linked into the program under AddressSanitizer, whose search for leaks takes longer than most of
// the tests' runs. If every block has been freed there is no leak to find, and only then is the
// search left out.
#include <stdatomic.h>
#include <stddef.h>
#include <sys/stat.h>

// The sanitizer calls these three by name, from the first allocation on.
void __sanitizer_malloc_hook(const volatile void *block, size_t size);
void __sanitizer_free_hook(const volatile void *block);
int __lsan_is_turned_off(void);

// Makes glibc free what it keeps for itself, such as the buffer of standard output.
void __libc_freeres(void) __attribute__((weak));

static atomic_size_t allocated, freed;

void __sanitizer_malloc_hook(const volatile void *block, size_t size) {
    (void)block, (void)size;
    atomic_fetch_add_explicit(&allocated, 1, memory_order_relaxed);
}

void __sanitizer_free_hook(const volatile void *block) {
    (void)block;
    atomic_fetch_add_explicit(&freed, 1, memory_order_relaxed);
}

int __lsan_is_turned_off(void) {
    // No other thread may be using glibc. A folder has two links, and one for each folder in it.
    struct stat threads;
    if (!__libc_freeres || stat("/proc/self/task", &threads) || threads.st_nlink != 3) return 0;
    __libc_freeres();
    return allocated > 0 && allocated == freed;
}
