//! `file-calls`, through `tokio::fs`, which makes each call on tokio's blocking pool.

use crate::client::{DIGITS, SHORT_MESSAGE_BYTES, filler};
use crate::harness::{Failure, Harness, Result, ensure};
use std::fs::File;
use std::os::unix::fs::FileExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::{fs, task::spawn_blocking};

const BLOCK_BYTES: usize = 4096;

/// The files of the Zig scenario: a small one for each digit, and one of as many blocks.
struct Files {
    large: &'static File,
    blocks: Vec<Vec<u8>>,
    /// Like a block, it moves to the blocking pool and back, so that nothing is copied.
    buffer: Vec<u8>,
    pipe: (pipe::Sender, pipe::Receiver),
}

impl Files {
    fn create() -> Result<Self> {
        let data = filler(DIGITS.len() * BLOCK_BYTES);
        std::fs::write("0", &data)?;
        let files = Self {
            large: Box::leak(Box::new(File::options().read(true).write(true).open("0")?)),
            blocks: data.chunks(BLOCK_BYTES).map(Vec::from).collect(),
            buffer: vec![0; BLOCK_BYTES],
            pipe: pipe::pipe()?,
        };
        std::fs::create_dir("small")?;
        for (i, digit) in DIGITS.chars().enumerate() {
            std::fs::write(format!("small/{digit}"), files.small(i))?;
        }
        Ok(files)
    }

    fn small(&self, i: usize) -> &[u8] {
        &self.blocks[i][..1000 + i]
    }

    /// Returns whether the answer was right.
    async fn call_once(&mut self, call: &str, serial: usize) -> Result<bool> {
        let i = serial % DIGITS.len();
        let name = &DIGITS[i..=i];
        Ok(match call {
            "open" => fs::File::open(name).await.map(|_| true)?,
            "stat" => fs::metadata(name).await?.len() == self.small(i).len() as u64,
            "read-file" => fs::read(name).await? == self.small(i),
            "pread" => self.holds_block(i).await?,
            "pwrite" => {
                let (file, mut block) = (self.large, std::mem::take(&mut self.blocks[i]));
                block[..size_of::<usize>()].copy_from_slice(&serial.to_ne_bytes());
                let write = move || file.write_all_at(&block, offset(i)).map(|()| block);
                self.blocks[i] = spawn_blocking(write).await??;
                true
            }
            "rename" => {
                fs::rename(serial.to_string(), (serial + 1).to_string()).await?;
                true
            }
            "list" => {
                let (mut entries, mut sum) = (fs::read_dir("small").await?, 0);
                while let Some(entry) = entries.next_entry().await? {
                    let place = entry.file_name().to_str().and_then(|name| DIGITS.find(name));
                    sum += 1 << place.unwrap_or(DIGITS.len());
                }
                sum == (1 << DIGITS.len()) - 1
            }
            "pipe" => {
                let message = &self.blocks[i][..SHORT_MESSAGE_BYTES];
                self.pipe.0.write_all(message).await?;
                let len = self.pipe.1.read(&mut self.buffer).await?;
                self.buffer[..len] == *message
            }
            _ => return Err(Failure::new("unsupported", format!("there is no call {call}"))),
        })
    }

    async fn holds_block(&mut self, i: usize) -> Result<bool> {
        let (file, mut buffer) = (self.large, std::mem::take(&mut self.buffer));
        let read = move || file.read_exact_at(&mut buffer, offset(i)).map(|()| buffer);
        self.buffer = spawn_blocking(read).await??;
        Ok(self.buffer == self.blocks[i])
    }
}

fn offset(block: usize) -> u64 {
    (block * BLOCK_BYTES) as u64
}

pub async fn file_calls(harness: &Harness) -> Result<()> {
    std::env::set_current_dir(format!("/proc/self/fd/{}", harness.param("--folder")?))?;
    let mut files = Files::create()?;
    let call = harness.choice("call");
    if !matches!(call, "rename" | "list") {
        std::env::set_current_dir("small")?;
    }
    let mut serial = 0;
    for slice in harness.slices() {
        let ops = slice.ops;
        for _ in 0..ops {
            ensure(files.call_once(call, serial).await?, "the call gave a wrong answer")?;
            serial += 1;
        }
        harness.report_slice(slice, ops);
    }
    for i in 0..DIGITS.len() {
        ensure(files.holds_block(i).await?, "the call did not have its effect")?;
    }
    Ok(())
}
