//! Text from pictures, through an installed Tesseract.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::config::{Config, keys};
use crate::sys::child;

const TIME_A_PAGE: Duration = Duration::from_secs(120);
/// Each further language slows Tesseract down, and makes a misreading more likely.
const MAX_GUESSED_LANGUAGES: usize = 4;

fn tesseract(args: &[&str], picture: Vec<u8>) -> Result<String> {
    let advice = "scans and pictures need it: install tesseract-ocr, with the data for your languages";
    let printed = child::output(
        Command::new("tesseract").args(args).env("OMP_THREAD_LIMIT", "1"),
        picture,
        TIME_A_PAGE,
        advice,
    )?;
    Ok(String::from_utf8_lossy(&printed).into_owned())
}

pub fn languages(config: &Config) -> Result<String> {
    let listed = tesseract(&["--list-langs"], Vec::new())?;
    let chosen = config.get(keys::OCR_LANGUAGES);
    if !chosen.is_empty() {
        return Ok(chosen);
    }
    let installed: Vec<&str> = listed.lines().skip(1).filter(|name| *name != "osd").collect();
    Ok(match installed.len() {
        1..=MAX_GUESSED_LANGUAGES => installed.join("+"),
        _ => "eng".to_owned(),
    })
}

pub fn of_picture(picture: Vec<u8>, languages: &str) -> Result<String> {
    // Tesseract takes any other input for a list of files or addresses to read.
    let starts: [&[u8]; 6] = [b"\x89PNG", b"\xff\xd8", b"II*\0", b"MM\0*", b"RIFF", b"P5"];
    anyhow::ensure!(starts.iter().any(|start| picture.starts_with(start)), "it is damaged, or no picture");
    tesseract(&["stdin", "stdout", "-l", languages], picture)
}

pub fn of_page(pdf: &Path, page: usize, languages: &str) -> Result<String> {
    let page = page.to_string();
    let mut render = Command::new("pdftoppm");
    render.args(["-gray", "-scale-to", "3300", "-f", &page, "-l", &page]).arg(pdf);
    of_picture(
        child::output(&mut render, Vec::new(), TIME_A_PAGE, "scanned pages need it: install poppler-utils")?,
        languages,
    )
}
