//! `spawn` and `sleep`, and how the other scenarios start their tasks.

use crate::harness::{Harness, Reading, Result, ensure};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::task::JoinSet;

/// Runs a task for each item, and returns what they return. The first failure ends the others.
pub async fn run_each<T, U, F>(items: Vec<T>, task: impl FnMut(T) -> F) -> Result<Vec<U>>
where
    U: Send + 'static,
    F: Future<Output = Result<U>> + Send + 'static,
{
    let mut tasks: JoinSet<_> = items.into_iter().map(task).collect();
    let mut results = Vec::with_capacity(tasks.len());
    while let Some(result) = tasks.join_next().await {
        results.push(result??);
    }
    Ok(results)
}

pub async fn spawn(harness: &Harness) -> Result<()> {
    let batch = harness.param("batch")?;
    let mut handles = Vec::with_capacity(batch);
    for slice in harness.slices() {
        let mut done = 0;
        while done < slice.ops {
            handles.extend((done..done + batch).map(|number| tokio::spawn(async move { !number })));
            for handle in handles.drain(..) {
                ensure(handle.await? == !done, "a task gave a wrong result")?;
                done += 1;
            }
        }
        harness.report_slice(slice, done);
    }
    Ok(())
}

// Only counts, which order nothing else.
static SLEEPING: AtomicU32 = AtomicU32::new(0);
static PEAK_SLEEPING: AtomicU32 = AtomicU32::new(0);

/// Returns how late it woke, or nothing if it woke early.
async fn sleeper(duration: Duration) -> Option<Duration> {
    PEAK_SLEEPING.fetch_max(SLEEPING.fetch_add(1, Relaxed) + 1, Relaxed);
    let start = Instant::now();
    tokio::time::sleep(duration).await;
    SLEEPING.fetch_sub(1, Relaxed);
    start.elapsed().checked_sub(duration)
}

pub async fn sleep(harness: &Harness) -> Result<()> {
    let tasks = harness.param("tasks")?;
    let duration = Duration::from_nanos(harness.param("duration")? as u64);
    let handles: Vec<_> = (0..tasks).map(|_| tokio::spawn(sleeper(duration))).collect();
    let mut lateness = Vec::with_capacity(tasks);
    for handle in handles {
        lateness.extend(handle.await?);
    }
    let ended = Reading::take();

    ensure(lateness.len() == tasks, "a sleeper woke early")?;
    lateness.sort_unstable();
    let percentile = |percent: usize| lateness[(tasks * percent - 1) / 100].as_nanos();
    let metrics = [
        ("peak_sleeping_tasks", PEAK_SLEEPING.load(Relaxed).into()),
        ("lateness_p50_ns", percentile(50)),
        ("lateness_p99_ns", percentile(99)),
        ("lateness_max_ns", percentile(100)),
    ];
    harness.report_cold(&ended, tasks, &metrics);
    Ok(())
}
