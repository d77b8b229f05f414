//! Seeded random numbers.

use rand::SeedableRng;

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// The generator for one purpose within one seed. Separate streams keep, say, arrivals the same when routing changes.
pub fn stream(seed: u64, purpose: u64) -> Random {
    const ODD_MIXER: u64 = 0xd134_2543_de82_ef95;
    Random::seed_from_u64(seed.wrapping_mul(ODD_MIXER) ^ purpose.rotate_left(32))
}
