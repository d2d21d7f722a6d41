//! Chooses the vector instructions once, at run time.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd};

static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let levels = available();
    let wanted = std::env::var("HARMONIUM_SIMD").unwrap_or_default();
    *levels.iter().find(|(name, _)| *name == wanted).unwrap_or(&levels[0])
});

/// The levels that this processor runs, best first.
fn available() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    let levels = [
        #[cfg(target_arch = "x86_64")]
        best.as_avx512().or_else(avx512_without_xsaves).map(|simd| ("avx512", simd.level())),
        #[cfg(target_arch = "x86_64")]
        best.as_avx2().map(|simd| ("avx2", simd.level())),
        #[cfg(target_arch = "x86_64")]
        best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
        #[cfg(target_arch = "aarch64")]
        best.as_neon().map(|simd| ("neon", simd.level())),
        Some(("baseline", Level::baseline())),
    ];
    levels.into_iter().flatten().collect()
}

/// `fearless_simd` asks for all of Ice Lake's features, and some hypervisors hide `xsaves`.
#[cfg(target_arch = "x86_64")]
fn avx512_without_xsaves() -> Option<fearless_simd::Avx512> {
    macro_rules! has_all {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    let has_the_rest = has_all! {
        "adx" "aes" "avx512bitalg" "avx512bw" "avx512cd" "avx512dq" "avx512f" "avx512ifma"
        "avx512vbmi" "avx512vbmi2" "avx512vl" "avx512vnni" "avx512vpopcntdq" "bmi1" "bmi2"
        "cmpxchg16b" "fma" "fxsr" "gfni" "lzcnt" "movbe" "pclmulqdq" "popcnt" "rdrand" "rdseed"
        "sha" "vaes" "vpclmulqdq" "xsave" "xsavec" "xsaveopt"
    };
    // SAFETY: that is every feature of the token but `xsaves`, whose two instructions only an
    // operating system may run, and which a compiler emits only for their own intrinsics.
    has_the_rest.then(|| unsafe { fearless_simd::Avx512::assume_supported() })
}

#[inline]
pub(crate) fn level() -> Level {
    CHOSEN.1
}

/// The instructions in use: the best available, unless `HARMONIUM_SIMD` names a lower set.
pub fn instruction_set() -> &'static str {
    CHOSEN.0
}

/// A level of the cache.
pub(crate) enum Cache {
    First,
    Second,
}

/// Asks for a line of memory that will soon be read. Any address will do.
#[inline(always)]
pub(crate) fn prefetch<T>(_line: *const T, _cache: Cache) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect but on the cache, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match _cache {
            Cache::First => _mm_prefetch::<_MM_HINT_T0>(_line.cast()),
            Cache::Second => _mm_prefetch::<_MM_HINT_T1>(_line.cast()),
        }
    }
}

/// Asks for a line of memory that will soon be written, and takes it from the other cores' caches.
#[inline(always)]
pub(crate) fn claim<T>(_line: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it has no effect but on the cache, and none on a processor that lacks it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _line, options(nostack, preserves_flags, readonly));
    }
}
