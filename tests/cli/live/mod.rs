#[cfg(unix)]
mod control;
mod load;
#[cfg(unix)]
mod running;
