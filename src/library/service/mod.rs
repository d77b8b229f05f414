//! Services and their simulation.

mod declaration;
mod parts;
mod simulate;

pub use declaration::SERVICE_TYPE;
pub use simulate::{CLIENTS, RUN, SEED, SIMULATION, clients, simulation, warnings};

use super::Function;

pub const FUNCTIONS: &[&Function] = &[&declaration::SERVICE, &parts::REQUEST, &simulate::SIMULATE];
