//! Sets glibc's allocator up for a process that lives milliseconds, where page faults are most of its cost.

/// One heap for all threads, which grows in few steps and never shrinks.
pub fn keep_whole() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, value) in [
        (libc::M_ARENA_MAX, 1),
        (libc::M_TRIM_THRESHOLD, 1 << 30),
        (libc::M_MMAP_THRESHOLD, 32 << 20),
        (libc::M_TOP_PAD, 4 << 20),
    ] {
        // SAFETY: `mallopt` only sets a number.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Moves the heap's end onto huge pages. Clearing one costs as much as sixty small faults.
pub fn expect_megabytes() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the advice covers only our own block, which is never read, and then shrunk and left.
    unsafe {
        const HUGE_PAGE: usize = 2 << 20;
        let block = std::hint::black_box(libc::malloc(8 * HUGE_PAGE));
        if !block.is_null() {
            let filler = HUGE_PAGE - block.addr() % HUGE_PAGE;
            libc::madvise(block.byte_add(filler), 6 * HUGE_PAGE, libc::MADV_HUGEPAGE);
            std::hint::black_box(libc::realloc(block, filler));
        }
    }
}
