//! Has Linux cache the end of a mapped file in huge pages, so that a new process maps it in a few faults.
//!
//! These calls are only advice. If the kernel or the file system declines, small pages are used.

use std::path::Path;

use memmap2::Mmap;

const HUGE_PAGE: usize = 2 << 20;

/// The start of the huge page that holds `offset`.
fn aligned(offset: usize) -> usize {
    offset - offset % HUGE_PAGE
}

/// Asks for huge pages from `offset` on. The advice applies only to what is read from the disk afterwards.
pub fn prefer_huge(map: &Mmap, offset: usize) {
    #[cfg(target_os = "linux")]
    let _ = map.advise_range(memmap2::Advice::HugePage, aligned(offset), map.len() - aligned(offset));
    #[cfg(not(target_os = "linux"))]
    let _ = (map, offset);
}

/// Writing or copying a file leaves it cached in small pages, so they are dropped and read again.
pub fn reload_as_huge(path: &Path, offset: usize) -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        let file = std::fs::File::open(path)?;
        // Pages that are not yet written to the disk could not be dropped.
        let _ = file.sync_data();
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
        // SAFETY: the descriptor is open, and the advice changes no byte of the file.
        unsafe { libc::posix_fadvise(descriptor, aligned(offset) as _, 0, libc::POSIX_FADV_DONTNEED) };
    }
    let map = super::files::map(path)?;
    prefer_huge(&map, offset);
    for byte in map.iter().skip(aligned(offset)).step_by(4096) {
        std::hint::black_box(*byte);
    }
    Ok(())
}
