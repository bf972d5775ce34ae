/* Run-time choice between the AVX2 and the portable build of a loop. */
#ifndef ERM_CPU_H
#define ERM_CPU_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline))
#define prefetch(address) __builtin_prefetch((const void *)(address))
#else
#define INLINE static __forceinline
#define prefetch(address) ((void)(address))
#endif

/* A fused multiply-add would make results differ between processors. Other compilers are told so
 * by a flag, which MSVC lacks. */
#if defined(_MSC_VER) && !defined(__clang__)
#pragma fp_contract(off)
#endif

/* The next loop's arrays do not overlap. */
#if defined(__GNUC__) && !defined(__clang__)
#define INDEPENDENT _Pragma("GCC ivdep")
#else
#define INDEPENDENT
#endif

INLINE int bit_length(uint64_t bits) {
#if defined(__GNUC__)
    return bits ? 64 - __builtin_clzll(bits) : 0;
#else
    int length = 0;
    for (; bits; bits >>= 1) length++;
    return length;
#endif
}

/* A header holds no variable, since each module would get a copy. cpu.pyx owns this state, and
 * cpu.pxd defines these two in every module that cimports it. */
static inline int use_avx2(void);
static inline const uint16_t *set_bit_positions(void);

#if defined(__GNUC__) && defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#define HAVE_AVX2 1
#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static int cpu_has_avx2(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !(c & bit_AVX)) return 0;
    /* The operating system must save the wide registers too. */
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & 6) != 6 || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
    return (b & bit_AVX2) && (b & bit_BMI) && (b & bit_BMI2);
}
#else
#define HAVE_AVX2 0
#define AVX2
static int cpu_has_avx2(void) { return 0; }
#endif

/* Compiles name##_loop twice, and defines `name` to call the build that suits the CPU. */
#define DEFINE_DISPATCH(name, parameters, arguments)                           \
    static int name##_portable parameters { return name##_loop arguments; }    \
    AVX2 static int name##_avx2 parameters { return name##_loop arguments; }   \
    static int name parameters {                                               \
        return use_avx2() ? name##_avx2 arguments : name##_portable arguments; \
    }

#endif
