//! Lists the dashboard's files for embedding, and links the binary so that it starts fast: a hook is a new
//! process on every prompt and tool call.

use std::env::var;
use std::path::Path;
use std::process::Command;

fn list_assets(folder: &Path, prefix: &str, rows: &mut Vec<String>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) =
            (std::path::absolute(entry.path())?, format!("{prefix}{}", entry.file_name().to_string_lossy()));
        match path.is_dir() {
            true => list_assets(&path, &format!("{name}/"), rows)?,
            false => rows.push(format!("({name:?}, include_bytes!({path:?})),")),
        }
    }
    Ok(())
}

/// Links an empty program with this flag of rustc. gold and mold take no linker script like pmb's, and a
/// toolchain without GCC has no `gcc_eh`.
fn links_with(flag: &str) -> Result<bool, Box<dyn std::error::Error>> {
    let source = Path::new(&var("OUT_DIR")?).join("probe.rs");
    std::fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(var("RUSTC")?);
    rustc.arg(&source).arg("-o").arg(source.with_extension("")).args(["--target", &var("TARGET")?]);
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS")?.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(flag).output()?.status.success())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rows = Vec::new();
    list_assets(Path::new("dashboard"), "", &mut rows)?;
    rows.sort();
    std::fs::write(Path::new(&var("OUT_DIR")?).join("dashboard.rs"), format!("&[{}]", rows.concat()))?;
    println!("cargo::rerun-if-changed=dashboard");
    println!("cargo::rerun-if-changed=build/main.rs");
    let is = |name: &str, value: &str| var(name).is_ok_and(|found| found == value);
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        // At a fixed address, 40,000 pointers need no relocating at each start.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, libgcc_s need not be loaded.
        let unwinder = "static:-bundle,+whole-archive=gcc_eh";
        if links_with(&format!("-l{unwinder}"))? {
            println!("cargo::rustc-link-lib={unwinder}");
        }
        // The code that hooks run is put side by side, so that it takes fewer page faults.
        let script = format!("-T{}", std::path::absolute("build/hot-code.ld")?.display());
        println!("cargo::rerun-if-changed=build/hot-code.ld");
        if is("PROFILE", "release") && links_with(&format!("-Clink-arg={script}"))? {
            println!("cargo::rustc-link-arg-bins={script}");
        }
    }
    Ok(())
}
