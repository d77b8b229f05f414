//! Controllers.

mod basic;

use std::sync::Arc;

use super::readers::Reader;
use super::{Function, Model, Type, Value};
use crate::engine::control::Controller;

pub const FUNCTIONS: &[&Function] = &[&basic::FIXED, &basic::PID, &basic::PAS];
pub const READERS: &[Reader] = &[];

pub const CONTROLLER_TYPE: Type = Type::Thing(Autoscaler::KIND);

/// Any controller, as a plan holds it; read it as `Arc<Autoscaler>`.
#[derive(Clone)]
pub struct Autoscaler(pub Arc<dyn Controller>);

impl Model for Autoscaler {
    const KIND: &'static str = "controller";
}

pub fn controller(controller: impl Controller) -> Value {
    Value::thing(Autoscaler(Arc::new(controller)))
}
