//! `stream`, `churn` and `stall`.

use crate::client::{Dialogue, SHORT_MESSAGE_BYTES, check, connect};
use crate::echo::{converse, listen, start_server};
use crate::harness::{Failure, Harness, Reading, Result, ensure};
use crate::tasks::run_each;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub async fn stream(harness: &Harness) -> Result<()> {
    let (connections, bytes) = (harness.param("connections")?, harness.param("bytes")?);
    let listener = listen()?;
    // Only a receiver has an inbox.
    let mut ends = Vec::with_capacity(2 * connections);
    for index in 0..connections {
        let dialogue = || Dialogue::new(bytes, 1, index);
        ends.push((connect(listener.local_addr()?).await?, dialogue(), None));
        ends.push((listener.accept().await?.0, dialogue(), Some(vec![0; bytes])));
    }
    for slice in harness.slices() {
        let share = slice.ops.div_ceil(connections);
        ends = run_each(ends, |(mut stream, mut dialogue, mut inbox)| async move {
            for _ in 0..share {
                let block = dialogue.advance();
                if let Some(inbox) = &mut inbox {
                    stream.read_exact(inbox).await?;
                    check(inbox, block)?;
                } else {
                    stream.write_all(block).await?;
                }
            }
            Ok((stream, dialogue, inbox))
        })
        .await?;
        let blocks = share * connections;
        harness.report_slice_with(slice, blocks, &[("bytes", (blocks * bytes) as u128)]);
    }
    Ok(())
}

pub async fn churn(harness: &Harness) -> Result<()> {
    let server = start_server(answer_once)?;
    let dialogue = |index| Dialogue::new(SHORT_MESSAGE_BYTES, 1, index);
    let mut clients: Vec<_> = (0..harness.param("clients")?).map(dialogue).collect();
    for slice in harness.slices() {
        let share = slice.ops.div_ceil(clients.len());
        clients = run_each(clients, |mut dialogue| async move {
            for _ in 0..share {
                let mut stream = TcpStream::connect(server).await?;
                dialogue.exchange(&mut stream).await?;
                ensure(stream.read(&mut [0]).await? == 0, "data followed the reply")?;
                // The kernel answers with a reset, so that no socket stays in TIME_WAIT.
                stream.write_all(dialogue.advance()).await?;
            }
            Ok(dialogue)
        })
        .await?;
        harness.report_slice(slice, share * clients.len());
    }
    Ok(())
}

async fn answer_once(mut stream: TcpStream) -> io::Result<()> {
    let mut message = [0; SHORT_MESSAGE_BYTES];
    stream.read_exact(&mut message).await?;
    stream.write_all(&message).await
}

const STALL_CLIENTS: usize = 8;
const STALL_PERIOD: Duration = Duration::from_millis(2);

/// It carries no other data.
static STALL_IS_OVER: AtomicBool = AtomicBool::new(false);

/// The stalling task does not call `block_in_place`: the scenario is about a task that gives its
/// runtime no warning.
pub async fn stall(harness: &Harness) -> Result<()> {
    let length = Duration::from_nanos(harness.param("length")? as u64);
    let in_syscall = harness.chose("cause", "syscall");
    let server = start_server(|stream| converse(stream, SHORT_MESSAGE_BYTES, 1))?;
    let mut clients = Vec::new();
    for index in 0..STALL_CLIENTS {
        let mut dialogue = Dialogue::new(SHORT_MESSAGE_BYTES, 1, index);
        clients.push((index == 0, Some((dialogue.open(server).await?, dialogue))));
        clients.push((false, None)); // Half of the tasks only sleep.
    }
    let delays = run_each(clients, |(stalls, mut client)| async move {
        let mut delays = Vec::new();
        while delays.len() < 3 || !STALL_IS_OVER.load(Relaxed) {
            let due = Instant::now() + STALL_PERIOD;
            tokio::time::sleep(STALL_PERIOD).await;
            let late = Instant::now().checked_duration_since(due);
            let late = late.ok_or_else(|| Failure::new("wrong", "a sleep ended early"))?;
            let mut reply_late = Duration::ZERO;
            if let Some((stream, dialogue)) = &mut client {
                dialogue.exchange(stream).await?;
                reply_late = due.elapsed();
            }
            delays.push((late.as_nanos(), reply_late.as_nanos()));
            if stalls && delays.len() == 3 {
                keep_thread(length, in_syscall);
                STALL_IS_OVER.store(true, Relaxed);
            }
        }
        Ok(delays)
    })
    .await?
    .concat();
    let (timer, reply) = delays.iter().fold((0, 0), |a, b| (b.0.max(a.0), b.1.max(a.1)));
    let metrics = [("timer_delay_ns", timer), ("reply_delay_ns", reply)];
    harness.report_cold(&Reading::take(), delays.len(), &metrics);
    Ok(())
}

fn keep_thread(length: Duration, in_syscall: bool) {
    let start = Instant::now();
    if in_syscall {
        std::thread::sleep(length);
    }
    while start.elapsed() < length {}
}
