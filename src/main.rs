// Faster than the system's allocator on many small values, as in checking a plan or sending requests.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    loadline::main()
}
