fn main() -> std::process::ExitCode {
    loadline::cli::main()
}
