// Which SIMD kernels this CPU can run. Everything else is compiled for the baseline.
#ifndef WR_CPU_H
#define WR_CPU_H

#include "base/error.h"

typedef enum { WR_SIMD_PORTABLE, WR_SIMD_NEON, WR_SIMD_AVX2, WR_SIMD_AVX512 } wr_simd;

#define WR_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt")))
#define WR_TARGET_AVX512                                                                           \
    __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt,avx512f,avx512bw,avx512vl,avx512vbmi,"      \
                          "avx512vbmi2")))

bool wr_simd_supported(wr_simd simd);
wr_simd wr_simd_best(void);

// Reads "portable", "neon", "avx2" or "avx512", and refuses one that this CPU lacks.
WR_MUST_USE wr_status wr_simd_parse(wr_str name, wr_simd *out, wr_error *err);

// Tells the CPU that this thread is waiting for another.
static inline void wr_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
