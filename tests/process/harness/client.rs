//! A client that shows replies as they are on the wire.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};

use super::PATIENCE;

pub struct Client(BufReader<TcpStream>);

impl Client {
    #[track_caller]
    pub fn connect(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// Sends a command, whose arguments are separated by spaces, and gives the reply.
    #[track_caller]
    pub fn call(&mut self, command: &str) -> String {
        let mut request = redis::Cmd::new();
        command.split(' ').for_each(|argument| _ = request.arg(argument));
        self.send(&request.get_packed_command());
        String::from_utf8(self.receive()).unwrap()
    }

    /// Asserts a command's reply, which is given without its last CR LF.
    #[track_caller]
    pub fn check(&mut self, command: &str, expected: &str) {
        assert_eq!(self.call(command), format!("{expected}\r\n"), "{command}");
    }

    #[track_caller]
    pub fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    /// Closes the sending half of the connection.
    pub fn finish_sending(&mut self) {
        self.0.get_ref().shutdown(Shutdown::Write).unwrap();
    }

    /// Reads one whole RESP2 or RESP3 value. It is empty if the node has closed the connection.
    #[track_caller]
    pub fn receive(&mut self) -> Vec<u8> {
        let mut value = Vec::new();
        self.0.read_until(b'\n', &mut value).unwrap();
        let Some((&kind, header)) = value.split_first() else { return value };
        let Ok(length) = String::from_utf8_lossy(header).trim_end().parse::<u64>() else {
            return value;
        };
        match kind {
            b'$' | b'=' | b'!' => {
                _ = (&mut self.0).take(length + 2).read_to_end(&mut value).unwrap()
            }
            b'*' | b'~' | b'>' => (0..length).for_each(|_| value.extend(self.receive())),
            b'%' => (0..2 * length).for_each(|_| value.extend(self.receive())),
            _ => {}
        }
        value
    }
}
