//! Runs iobench's scenarios on tokio, as a yardstick. It speaks the protocol of
//! docs/adding-a-scenario.md#the-worker-protocol, and docs/scenarios.md#go-and-tokio says
//! where it differs from the Zig worker.

mod channels;
mod client;
mod connections;
mod echo;
mod files;
mod harness;
mod tasks;

use harness::{Failure, Harness, Result};
use tokio::runtime::Builder;

fn main() {
    let harness = Harness::get();
    // One thread gets the scheduler that is made for one. Otherwise the main thread only waits.
    let mut builder = match harness.threads {
        1 => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    let runtime = builder.worker_threads(harness.threads).enable_all().build();
    let runtime = runtime.unwrap_or_else(|error| harness.fail(error.into()));
    harness.describe(runtime.metrics().num_workers());

    // In a task, since what `block_on` itself spawns or wakes would go through the shared queue.
    match runtime.block_on(runtime.spawn(run(harness))) {
        Ok(Ok(())) => harness.end(runtime),
        Ok(Err(failure)) => harness.fail(failure),
        Err(error) => harness.fail(error.into()),
    }
}

async fn run(harness: &Harness) -> Result<()> {
    match harness.scenario.as_str() {
        "pingpong" => channels::pingpong(harness).await,
        "spawn" => tasks::spawn(harness).await,
        "mutex" => channels::mutex(harness).await,
        "fan-in" => channels::fan_in(harness).await,
        "fan-out" => channels::fan_out(harness).await,
        "echo" | "echo-latency" => echo::echo(harness).await,
        "stream" => connections::stream(harness).await,
        "churn" => connections::churn(harness).await,
        "stall" => connections::stall(harness).await,
        "file-calls" => files::file_calls(harness).await,
        "idle" => echo::idle(harness).await,
        "sleep" => tasks::sleep(harness).await,
        other => Err(Failure::new("unsupported", format!("this worker has no scenario {other}"))),
    }
}
