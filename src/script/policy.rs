//! Controllers written in Rhai. A policy may come with someone else's plan, so it can only compute.

use std::any::Any;
use std::cell::Cell;
use std::sync::{Arc, Weak};

use rhai::{AST, CallFnOptions, Dynamic, Scope};

use super::closure::ScriptClosure;
use super::convert::{Origin, to_map, to_script};
use super::modules::read_script;
use super::runtime::Runtime;
use crate::diagnostic::{Diagnostic, Result, Source, Span};
use crate::library::{Decide, Host, PolicyCode, Record, Value, stdlib};

const MOST_STEPS: u32 = 1_000_000;

thread_local! {
    /// While a policy runs on this thread, the steps that it has left.
    static STEPS_LEFT: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Counts one step of Rhai's, and ends the policy for good after the last.
pub fn spend_step() -> Result<()> {
    STEPS_LEFT.set(STEPS_LEFT.get().map(|left| left.saturating_sub(1)));
    check_steps(0)
}

/// Fails a little before [`spend_step`] does, for callers that know their line, as that does not.
pub fn check_overdue() -> Result<()> {
    check_steps(1000)
}

fn check_steps(margin: u32) -> Result<()> {
    if STEPS_LEFT.get().is_none_or(|left| left > margin) {
        return Ok(());
    }
    Err(Diagnostic::error("the policy did not finish within the limit of 1,000,000 steps")
        .help("look for a loop that never ends"))
}

/// Fails inside a policy.
pub fn forbid(function: &str) -> Result<()> {
    if STEPS_LEFT.get().is_none() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("a policy cannot call `{function}`")).help("pass what it needs in `params:`"))
}

fn confined<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = STEPS_LEFT.replace(Some(MOST_STEPS));
    let result = work();
    STEPS_LEFT.set(outer);
    result
}

#[derive(Clone)]
struct File {
    runtime: Arc<Runtime>,
    source: Arc<Source>,
    ast: Arc<AST>,
}

impl File {
    fn call(&self, name: &str, this: &mut Dynamic, arguments: Vec<Dynamic>) -> Result<Dynamic> {
        // Top-level statements, such as constants and imports, run before each call.
        let options = CallFnOptions::new().eval_ast(!self.ast.statements().is_empty()).bind_this_ptr(this);
        let call =
            || self.runtime.engine().call_fn_with_options(options, &mut Scope::new(), &self.ast, name, arguments);
        confined(|| call().map_err(|error| self.runtime.diagnose(*error)))
    }

    fn has(&self, name: &str, parameters: usize) -> bool {
        self.ast.iter_functions().any(|function| function.name == name && function.params.len() == parameters)
    }
}

impl PolicyCode for File {
    fn declared(&self, name: &str) -> Result<Value> {
        if !self.has(name, 0) {
            return Ok(Value::Nothing);
        }
        Origin::default().value(&self.call(name, &mut Dynamic::from_map(<_>::default()), vec![])?)
    }

    fn start(&self, state: &Record) -> Result<Decide> {
        let (file, mut this) = (self.clone(), Dynamic::from_map(to_map(state)));
        if self.has("start", 0) {
            drop(self.call("start", &mut this, vec![])?);
        }
        Ok(Box::new(move |now| {
            Origin::default().value(&file.call("decide", &mut this, vec![to_script(now.into())])?)
        }))
    }

    fn place(&self) -> Option<Span> {
        let words: Vec<_> = super::lexemes(&self.source.text).collect();
        let name = words.windows(2).find(|pair| pair[0].text == "fn" && pair[1].text == "decide")?[1];
        Some(Span::new(&self.source, name.range()))
    }
}

struct Inline(ScriptClosure, Option<Span>);

impl PolicyCode for Inline {
    fn declared(&self, _: &str) -> Result<Value> {
        Ok(Value::Nothing)
    }

    fn start(&self, state: &Record) -> Result<Decide> {
        let (closure, mut this) = (self.0.clone(), Dynamic::from_map(to_map(state)));
        Ok(Box::new(move |now| confined(|| closure.call_on(Some(&mut this), vec![now.into()]))))
    }

    fn place(&self) -> Option<Span> {
        self.1.clone()
    }
}

impl Host for Weak<Runtime> {
    fn policy(&self, code: &Value) -> Result<Arc<dyn PolicyCode>> {
        forbid("policy")?;
        let unusable = || Diagnostic::error("a policy is a `.rhai` file or a closure");
        let runtime = self.upgrade().ok_or_else(unusable)?;
        let source = match code {
            Value::Text(name) if stdlib::POLICIES.contains(&&*name.text) => stdlib::source(&name.text, "rhai")?,
            Value::Text(path) => read_script(&path.path())?,
            Value::Closure(closure) => {
                let closure: &ScriptClosure = (&**closure as &dyn Any).downcast_ref().ok_or_else(unusable)?;
                return Ok(Arc::new(Inline(closure.clone(), runtime.sources.span(closure.position()))));
            }
            _ => return Err(unusable()),
        };
        let ast = Arc::new(confined(|| runtime.checked(&source, &Scope::new(), &AST::empty(), &[]))?);
        let file = File { runtime, source, ast };
        if !file.has("decide", 1) {
            let problem = Diagnostic::error(format!("`{}` has no `fn decide(now)`", file.source.name));
            return Err(problem.help("a policy's `decide` takes an observation and returns a number of replicas"));
        }
        Ok(Arc::new(file))
    }
}
