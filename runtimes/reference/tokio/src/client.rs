//! One end of a TCP connection, which checks every message that it receives.

use crate::harness::{Result, ensure};
use std::io;
use std::net::SocketAddr;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const DIGITS: &str = "0123456789abcdef";
pub const SHORT_MESSAGE_BYTES: usize = 64;

pub fn filler(bytes: usize) -> Vec<u8> {
    (b'a'..b'a' + 23).cycle().take(bytes).collect()
}

/// Room for some bytes and one more. A read that leaves room tells tokio that the socket is
/// drained, which spares it a system call that would only find that out.
pub struct Inbox(Vec<u8>);

impl Inbox {
    pub fn new(bytes: usize) -> Self {
        Self(vec![0; bytes + 1])
    }

    /// Fills it with messages of `size` bytes, one at a time. The peer sends nothing after them.
    pub async fn read(&mut self, stream: &mut TcpStream, size: usize) -> io::Result<&[u8]> {
        let total = self.0.len() - 1;
        let mut len = total - size;
        for message in self.0[..len].chunks_mut(size) {
            stream.read_exact(message).await?;
        }
        while len < total {
            match stream.read(&mut self.0[len..]).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                more => len += more,
            }
        }
        Ok(&self.0[..len])
    }
}

/// What is sent on one connection, and must come back.
pub struct Dialogue {
    messages: Vec<u8>,
    size: usize,
    inbox: Inbox,
    serial: u32,
}

impl Dialogue {
    pub fn new(size: usize, pipeline: usize, index: usize) -> Self {
        let serial = (index as u32).wrapping_mul(0x9e37_79b9);
        Self { messages: filler(size * pipeline), size, inbox: Inbox::new(size * pipeline), serial }
    }

    /// Stamps each message anew, so that a stale one or another connection's is noticed.
    pub fn advance(&mut self) -> &[u8] {
        for message in self.messages.chunks_mut(self.size) {
            self.serial = self.serial.wrapping_add(1);
            for (i, digit) in message.iter_mut().take(8).enumerate() {
                *digit = DIGITS.as_bytes()[(self.serial >> (4 * i) & 15) as usize];
            }
        }
        &self.messages
    }

    /// Returns how many messages were answered.
    pub async fn exchange(&mut self, stream: &mut TcpStream) -> Result<usize> {
        stream.write_all(self.advance()).await?;
        check(self.inbox.read(stream, self.messages.len()).await?, &self.messages)?;
        Ok(self.messages.len() / self.size)
    }

    /// Makes a connection that lasts until the process ends.
    pub async fn open(&mut self, server: SocketAddr) -> Result<TcpStream> {
        let mut stream = connect(server).await?;
        // Waiting for a reply keeps the server's backlog from filling.
        self.exchange(&mut stream).await?;
        Ok(stream)
    }
}

pub async fn connect(server: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(server).await?;
    stream.set_nodelay(true)?;
    // Thousands of sockets in TIME_WAIT would use up the host's ports.
    stream.set_zero_linger()?;
    Ok(stream)
}

pub fn check(arrived: &[u8], expected: &[u8]) -> Result<()> {
    ensure(arrived == expected, "the message that arrived was not the one expected")
}
