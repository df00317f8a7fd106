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

#[test]
fn clients_are_named_listed_and_killed() {
    let node = Node::new(&[]);
    let (mut first, mut second) = (node.client(), node.client());
    second.check(
        "CLIENT SETNAME 'a b'      => -ERR Client names cannot contain spaces, newlines or special characters.
         CLIENT SETNAME worker     => OK
         CLIENT SETINFO lib-ver 1  => OK
         SELECT 3                  => OK
         ADVANCE 2000",
    );
    let line = first.run("CLIENT LIST ID 2");
    for field in ["name=worker age=2 idle=2 flags=N db=3 ", " cmd=select ", " lib-ver=1"] {
        assert!(line.contains(field), "{field} is missing from {line}");
    }
    first.check(
        "CLIENT KILL MAXAGE 3 => 0
         CLIENT KILL TYPE normal => 1
         CLIENT LIST ID 2 => ''
         CLIENT KILL 1.2.3.4:5 => -ERR No such client",
    );
}
