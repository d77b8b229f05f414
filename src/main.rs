#[global_allocator]
static ALLOCATOR: loadline::Allocator = loadline::Allocator;

fn main() -> std::process::ExitCode {
    loadline::main()
}
