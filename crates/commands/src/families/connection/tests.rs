use crate::testing::{Node, check};

#[test]
fn hello_switches_the_protocol() {
    check(
        "HELLO 4 => -NOPROTO unsupported protocol version
         HELLO 3 => {'server': 'redis', 'version': '7.4.0', 'proto': 3, 'id': 1, 'mode': 'standalone', 'role': 'master', 'modules': []}
         GET k   => null
         PING    => PONG",
    );
}

#[test]
fn a_password_guards_all_but_logging_in() {
    Node::new(&[("requirepass", "secret")]).client().check(
        "GET k               => -NOAUTH Authentication required.
         AUTH wrong          => -WRONGPASS invalid username-password pair or user is disabled.
         AUTH admin secret   => -WRONGPASS invalid username-password pair or user is disabled.
         PING                => -NOAUTH Authentication required.
         AUTH default secret => OK
         GET k               => nil",
    );
}

#[test]
fn unknown_commands_are_quoted() {
    check(
        "NOPE a b     => -ERR unknown command 'NOPE', with args beginning with: 'a' 'b'
         CLUSTER nope => -ERR unknown subcommand 'nope'. Try CLUSTER HELP.
         GET          => -ERR wrong number of arguments for 'get' command",
    );
}

#[test]
fn nothing_runs_after_quit_or_an_http_request() {
    let node = Node::new(&[]);
    assert_eq!(node.client().send(b"QUIT\r\nSET k v\r\n"), b"+OK\r\n");
    assert_eq!(node.client().send(b"POST / HTTP/1.1\r\n\r\nSET k v\r\n"), b"");
    node.client().check("EXISTS k => 0");
}
