//! The worker's end of the protocol. It makes blocking calls, as the Zig worker does.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::FromRawFd;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    outcome: &'static str,
    message: String,
}

impl Failure {
    pub fn new(outcome: &'static str, message: impl Into<String>) -> Self {
        Self { outcome, message: message.into() }
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let any: &dyn std::error::Error = &error;
        let outcome = match any.downcast_ref().and_then(io::Error::raw_os_error) {
            Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::ENOBUFS) => "limit",
            _ => "crash",
        };
        Self::new(outcome, error.to_string())
    }
}

/// A scenario's check of its own work.
pub fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Failure::new("wrong", otherwise)) }
}

/// The clocks at one moment.
pub struct Reading {
    at: Instant,
    user_ns: i64,
    system_ns: i64,
}

impl Reading {
    pub fn take() -> Self {
        let at = Instant::now();
        // SAFETY: `rusage` is plain integers, and the pointer is valid for the call.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let ns = |time: libc::timeval| time.tv_sec * 1_000_000_000 + time.tv_usec * 1000;
        Self { at, user_ns: ns(usage.ru_utime), system_ns: ns(usage.ru_stime) }
    }
}

/// A steady scenario's turn, timed from when it was asked for.
pub struct Slice {
    pub ops: usize,
    start: Instant,
}

pub struct Harness {
    pub scenario: String,
    pub threads: usize,
    arguments: HashMap<String, String>,
    commands: Mutex<BufReader<File>>,
    replies: File,
    started: Reading,
}

impl Harness {
    pub fn get() -> &'static Self {
        static HARNESS: LazyLock<Harness> = LazyLock::new(Harness::connect);
        &HARNESS
    }

    fn connect() -> Self {
        let mut scenario = String::new();
        let mut arguments = HashMap::<String, String>::new();
        for word in std::env::args().skip(1) {
            match word.split_once('=') {
                Some((key, value)) => _ = arguments.insert(key.into(), value.into()),
                None => scenario = word, // It follows the verb, which is always "run".
            }
        }
        let option = |name: &str| arguments.get(name)?.parse::<u16>().ok();
        // SAFETY: the harness hands these descriptors to us, and they are never closed.
        let pipe = |fd: u16| unsafe { File::from_raw_fd(fd.into()) };
        Self {
            scenario,
            threads: option("--threads").unwrap_or(1).max(1).into(),
            commands: Mutex::new(BufReader::new(pipe(option("--commands").unwrap_or(0)))),
            replies: pipe(option("--replies").unwrap_or(1)),
            arguments,
            started: Reading::take(),
        }
    }

    pub fn param(&self, name: &str) -> Result<usize> {
        let number = self.arguments.get(name).and_then(|text| text.parse().ok());
        let problem = || format!("the parameter {name} is missing, or no whole number");
        number.ok_or_else(|| Failure::new("crash", problem()))
    }

    /// For a parameter that the harness may leave out.
    pub fn param_or(&self, name: &str, otherwise: usize) -> usize {
        self.param(name).unwrap_or(otherwise)
    }

    pub fn choice(&self, name: &str) -> &str {
        self.arguments.get(name).map_or("", String::as_str)
    }

    pub fn chose(&self, name: &str, choice: &str) -> bool {
        self.choice(name) == choice
    }

    pub fn describe(&self, threads: usize) {
        self.send("runtime", &format!(r#","backend":"epoll","threads":{threads}"#));
    }

    pub fn invite_client(&self, port: u16, control_port: u16) {
        self.send("listening", &format!(r#","port":{port},"control_port":{control_port}"#));
    }

    /// Says that the scenario is ready. Each item is then a command of the harness's.
    pub fn slices(&self) -> impl Iterator<Item = Slice> {
        self.send("ready", "");
        std::iter::from_fn(|| Some(Slice { ops: self.next_command()?, start: Instant::now() }))
    }

    pub fn report_slice(&self, slice: Slice, ops: usize) {
        self.report_slice_with(slice, ops, &[]);
    }

    pub fn report_slice_with(&self, slice: Slice, ops: usize, metrics: &[(&str, u128)]) {
        self.report(slice.start, &Reading::take(), ops, metrics);
    }

    /// Returns when the harness has read this process's memory.
    pub fn report_cold(&self, ended: &Reading, ops: usize, metrics: &[(&str, u128)]) {
        self.report(self.started.at, ended, ops, metrics);
        while self.next_command().is_some() {}
    }

    pub fn end(&self, runtime: tokio::runtime::Runtime) {
        let start = Instant::now();
        drop(runtime);
        self.send("end", &format!(r#","shutdown_ns":{}"#, start.elapsed().as_nanos()));
    }

    pub fn fail(&self, Failure { outcome, message }: Failure) -> ! {
        let plain = message.replace(|c: char| c.is_control() || c == '"' || c == '\\', "'");
        self.send("failed", &format!(r#","outcome":"{outcome}","message":"{plain}""#));
        std::process::exit(1)
    }

    fn report(&self, start: Instant, ended: &Reading, ops: usize, metrics: &[(&str, u128)]) {
        let wall = (ended.at - start).as_nanos();
        let user = ended.user_ns - self.started.user_ns;
        let system = ended.system_ns - self.started.system_ns;
        let metric =
            |(name, value): &(&str, u128)| format!(r#"{{"name":"{name}","value":{value}}}"#);
        let metrics = metrics.iter().map(metric).collect::<Vec<_>>().join(",");
        let times = format!(r#""wall_ns":{wall},"user_cpu_ns":{user},"system_cpu_ns":{system}"#);
        self.send("result", &format!(r#","ops":{ops},{times},"metrics":[{metrics}]"#));
    }

    fn next_command(&self) -> Option<usize> {
        let mut line = String::new();
        self.commands.lock().ok()?.read_line(&mut line).ok().filter(|&len| len > 0)?;
        let ops = line.trim_end().strip_prefix("slice ").and_then(|ops| ops.parse().ok());
        ops.or_else(|| self.fail(Failure::new("crash", format!("bad command {line}"))))
    }

    /// Each of the `fields` is JSON, with a comma before it.
    fn send(&self, event: &str, fields: &str) {
        let line = format!("{{\"event\":\"{event}\"{fields}}}\n");
        if (&self.replies).write_all(line.as_bytes()).is_err() {
            std::process::exit(1); // Nobody is left to tell.
        }
    }
}
