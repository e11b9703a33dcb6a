#include "base/cpu.h"

bool wr_simd_supported(wr_simd simd) {
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul") &&
                __builtin_cpu_supports("popcnt");
    if (simd == WR_SIMD_AVX2) return avx2;
    if (simd == WR_SIMD_AVX512) {
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
               __builtin_cpu_supports("avx512vbmi2");
    }
#elif defined(__aarch64__)
    if (simd == WR_SIMD_NEON) return true;
#endif
    return simd == WR_SIMD_PORTABLE;
}

wr_simd wr_simd_best(void) {
    wr_simd simd = WR_SIMD_AVX512;
    while (!wr_simd_supported(simd)) simd--;
    return simd;
}

wr_status wr_simd_parse(wr_str name, wr_simd *out, wr_error *err) {
    static const char *const names[] = {"portable", "neon", "avx2", "avx512"};
    for (unsigned simd = 0; simd < WR_COUNT(names); simd++) {
        if (wr_name_equal(name, wr_str_of(names[simd])) && wr_simd_supported(simd)) {
            *out = simd;
            return WR_OK;
        }
    }
    wr_error_set(err, WR_BAD_SCRIPT, "this CPU has no SIMD kernels named %s", wr_quote(name).text);
    wr_error_hint(err, "Its best are '%s'; 'portable' runs everywhere.", names[wr_simd_best()]);
    return WR_BAD_SCRIPT;
}
