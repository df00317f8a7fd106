//! The state that a client's commands give its connection.

use std::sync::Arc;

use super::client::Client;

pub(crate) struct Session {
    pub client: Arc<Client>,
    pub is_authenticated: bool,
    /// The connection closes once its replies are sent, and runs nothing more.
    pub is_closing: bool,
}

impl Session {
    pub fn new(client: Arc<Client>, is_authenticated: bool) -> Self {
        Self { client, is_authenticated, is_closing: false }
    }
}
