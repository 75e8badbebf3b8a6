//! `pingpong`, `mutex`, `fan-in` and `fan-out`.

use crate::harness::{Failure, Harness, Result, ensure};
use crate::tasks::run_each;
use std::sync::Arc;
use tokio::sync::mpsc;

/// A task that answers each number with the next.
struct Partner {
    ping: mpsc::Sender<usize>,
    pong: mpsc::Receiver<usize>,
}

impl Partner {
    fn start() -> Self {
        let (ping, mut pings) = mpsc::channel(1);
        let (pongs, pong) = mpsc::channel(1);
        tokio::spawn(async move {
            while let Some(ball) = pings.recv().await {
                if pongs.send(ball + 1).await.is_err() {
                    break;
                }
            }
        });
        Self { ping, pong }
    }

    async fn exchange(&mut self, ball: usize) -> Result<usize> {
        self.ping.send(ball).await?;
        self.pong.recv().await.ok_or_else(|| Failure::new("wrong", "the partner has gone"))
    }

    async fn play(mut self, trips: usize) -> Result<Self> {
        let mut ball = 0;
        for _ in 0..trips {
            ball = self.exchange(ball).await?;
        }
        ensure(ball == trips, "the round trips were miscounted")?;
        Ok(self)
    }
}

pub async fn pingpong(harness: &Harness) -> Result<()> {
    let pairs = harness.param_or("pairs", 1);
    let mut partners: Vec<_> = (0..pairs).map(|_| Partner::start()).collect();
    for slice in harness.slices() {
        let share = slice.ops.div_ceil(pairs);
        partners = match pairs {
            1 => vec![partners.remove(0).play(share).await?],
            _ => run_each(partners, |partner| partner.play(share)).await?,
        };
        harness.report_slice(slice, share * pairs);
    }
    Ok(())
}

pub async fn mutex(harness: &Harness) -> Result<()> {
    let contenders = harness.param("contenders")?;
    let parks = harness.chose("hold", "exchange");
    for slice in harness.slices() {
        let share = slice.ops.div_ceil(contenders);
        let count = if parks {
            count_by_exchange(contenders, share).await?
        } else {
            count_by_increment(contenders, share).await?
        };
        ensure(count == share * contenders, "the turns were miscounted")?;
        harness.report_slice(slice, count);
    }
    Ok(())
}

/// With the standard library's mutex, as tokio advises for one that is held across no `await`.
async fn count_by_increment(contenders: usize, share: usize) -> Result<usize> {
    let shared = Arc::new(std::sync::Mutex::new(0));
    let contend = |shared: Arc<std::sync::Mutex<usize>>| async move {
        for _ in 0..share {
            *shared.lock().expect("no holder panics") += 1;
        }
    };
    for handle in spawn_each(contenders, |_| contend(shared.clone())) {
        handle.await?;
    }
    Ok(*shared.lock().expect("no holder panics"))
}

async fn count_by_exchange(contenders: usize, share: usize) -> Result<usize> {
    let shared = Arc::new(tokio::sync::Mutex::new((Partner::start(), 0)));
    let contend = |shared: Arc<tokio::sync::Mutex<(Partner, usize)>>| async move {
        for _ in 0..share {
            let (partner, count) = &mut *shared.lock().await;
            *count = partner.exchange(*count).await?;
        }
        Result::Ok(())
    };
    for handle in spawn_each(contenders, |_| contend(shared.clone())) {
        handle.await??;
    }
    Ok(shared.lock().await.1)
}

pub async fn fan_in(harness: &Harness) -> Result<()> {
    let (producers, capacity) = (harness.param("producers")?, harness.param("capacity")?);
    for slice in harness.slices() {
        let share = slice.ops.div_ceil(producers);
        let (sender, mut receiver) = mpsc::channel(capacity);
        let produce = |sender: mpsc::Sender<usize>, first: usize| async move {
            for number in first..first + share {
                sender.send(number).await?;
            }
            Result::Ok(())
        };
        let handles = spawn_each(producers, |index| produce(sender.clone(), index * share));
        drop(sender);
        let mut sum = 0;
        while let Some(number) = receiver.recv().await {
            sum += number;
        }
        for handle in handles {
            handle.await??;
        }
        check_sum(sum, share * producers)?;
        harness.report_slice(slice, share * producers);
    }
    Ok(())
}

/// Over `async_channel`, because tokio has no queue for several consumers.
pub async fn fan_out(harness: &Harness) -> Result<()> {
    let (consumers, capacity) = (harness.param("consumers")?, harness.param("capacity")?);
    for slice in harness.slices() {
        let ops = slice.ops;
        let (sender, receiver) = async_channel::bounded(capacity);
        let consume = |receiver: async_channel::Receiver<usize>| async move {
            let mut sum = 0;
            while let Ok(number) = receiver.recv().await {
                sum += number;
            }
            sum
        };
        let handles = spawn_each(consumers, |_| consume(receiver.clone()));
        for number in 0..ops {
            sender.send(number).await?;
        }
        sender.close();
        let mut sum = 0;
        for handle in handles {
            sum += handle.await?;
        }
        check_sum(sum, ops)?;
        harness.report_slice(slice, ops);
    }
    Ok(())
}

fn spawn_each<F>(count: usize, task: impl Fn(usize) -> F) -> Vec<tokio::task::JoinHandle<F::Output>>
where
    F: Future<Output: Send> + Send + 'static,
{
    (0..count).map(|index| tokio::spawn(task(index))).collect()
}

/// Holds `sum` to that of the numbers below `count`.
fn check_sum(sum: usize, count: usize) -> Result<()> {
    ensure(sum == count * (count - 1) / 2, "a message was lost, changed or delivered twice")
}
