fn main() -> std::process::ExitCode {
    pmb::run()
}
