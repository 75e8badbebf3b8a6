//! `echo`, `echo-latency` and `idle`.

use crate::client::{Dialogue, Inbox, SHORT_MESSAGE_BYTES};
use crate::harness::{Harness, Reading, Result};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;

pub async fn echo(harness: &Harness) -> Result<()> {
    let (bytes, pipeline) = (harness.param("bytes")?, harness.param_or("pipeline", 1));
    let server = start_server(move |stream| converse(stream, bytes, pipeline))?;
    if harness.chose("client", "inside") {
        return load_from_inside(harness, server, bytes, pipeline).await;
    }
    let mut client = OutsideClient::invite(harness, server).await?;
    for slice in harness.slices() {
        let ops = slice.ops;
        client.run().await;
        harness.report_slice(slice, ops);
    }
    Ok(())
}

pub async fn idle(harness: &Harness) -> Result<()> {
    let server = start_server(|stream| converse(stream, SHORT_MESSAGE_BYTES, 1))?;
    let mut client = OutsideClient::invite(harness, server).await?;
    let ended = Reading::take();
    client.run().await;
    harness.report_cold(&ended, harness.param("connections")?, &[]);
    Ok(())
}

pub fn listen() -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    socket.listen(4096)
}

/// Nobody reads what `serve` returns: a client notices by itself if its connection ends too soon.
pub fn start_server<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> Result<SocketAddr>
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = listen()?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(serve(stream))),
                Err(error) if error.raw_os_error().is_none() => return, // The runtime is ending.
                Err(error) => Harness::get().fail(error.into()),
            }
        }
    });
    Ok(address)
}

pub async fn converse(mut stream: TcpStream, bytes: usize, pipeline: usize) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut inbox = Inbox::new(bytes * pipeline);
    loop {
        let messages = inbox.read(&mut stream, bytes).await?;
        stream.write_all(messages).await?;
    }
}

/// The control connection to the harness's client. A byte from here starts each slice, and one
/// from the client ends it. A client that fails tells the harness itself.
struct OutsideClient(TcpStream);

impl OutsideClient {
    async fn invite(harness: &Harness, server: SocketAddr) -> Result<Self> {
        let listener = listen()?;
        harness.invite_client(server.port(), listener.local_addr()?.port());
        let (mut control, _) = listener.accept().await?;
        _ = control.read_u8().await;
        Ok(Self(control))
    }

    async fn run(&mut self) {
        _ = self.0.write_u8(b'.').await;
        _ = self.0.read_u8().await;
    }
}

async fn load_from_inside(
    harness: &Harness,
    server: SocketAddr,
    bytes: usize,
    pipeline: usize,
) -> Result<()> {
    let connections = harness.param("connections")?;
    let (answers, mut answered) = mpsc::channel(connections);
    let mut shares = Vec::with_capacity(connections);
    for index in 0..connections {
        let mut dialogue = Dialogue::new(bytes, pipeline, index);
        let mut stream = dialogue.open(server).await?;
        let (sender, mut receiver) = mpsc::channel(1);
        shares.push(sender);
        let answers = answers.clone();
        tokio::spawn(async move {
            while let Some(share) = receiver.recv().await {
                _ = answers.send(make_requests(&mut dialogue, &mut stream, share).await).await;
            }
        });
    }
    for slice in harness.slices() {
        for each in &shares {
            each.send(slice.ops.div_ceil(connections)).await?;
        }
        let mut done = 0;
        for _ in 0..connections {
            done += answered.recv().await.expect("a sender is held here")?;
        }
        harness.report_slice(slice, done);
    }
    Ok(())
}

async fn make_requests(
    dialogue: &mut Dialogue,
    stream: &mut TcpStream,
    share: usize,
) -> Result<usize> {
    let mut replies = 0;
    while replies < share {
        replies += dialogue.exchange(stream).await?;
    }
    Ok(replies)
}
