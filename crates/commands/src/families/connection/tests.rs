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

/// Checks a transcript in which `a` tracks with `options`, in RESP3.
#[track_caller]
fn check_tracking(options: &str, steps: &[(&str, &str)]) {
    let node = Node::new(&[("tracking-table-max-keys", "3")]);
    let (mut tracker, mut other) = (node.client(), node.client());
    tracker.run("HELLO 3");
    tracker.check(&format!("CLIENT TRACKING ON {options} => OK"));
    for (own, expected) in steps {
        let replies = tracker.run(&own.replace(';', "\r\n"));
        other.check("MSET k 1 l 1 => OK");
        let all = format!("{replies} | {}", tracker.run(""));
        let pushes = all.split(" | ").filter_map(|reply| reply.strip_prefix(">['invalidate', "));
        assert_eq!(pushes.map(|it| &it[..it.len() - 1]).collect::<String>(), *expected, "{own}");
    }
}

#[test]
fn a_client_is_told_once_of_each_key_that_it_has_read() {
    check_tracking(
        "",
        &[
            ("MGET k l", "['k']['l']"),
            ("PING", ""),
            ("INCR k", ""),
            ("GET m; SET m 1", "['m']"),
            ("MULTI; GET l; EXEC", "['l']"),
            ("EVAL_RO 'return redis.call(\"GET\", \"l\")' 1 k", "['l']"),
            ("GET k; FLUSHALL", "null"),
            ("GET k; CLIENT TRACKING OFF", ""),
        ],
    );
}

#[test]
fn tracking_options_choose_the_keys() {
    check_tracking("NOLOOP", &[("MGET k m; SET m 1", "['k']")]);
    check_tracking("OPTIN", &[("GET k", ""), ("CLIENT CACHING YES; GET k; GET l", "['k']")]);
    check_tracking("OPTIN", &[("CLIENT CACHING YES; MULTI; GET k; GET l; EXEC", "['k']['l']")]);
    check_tracking("OPTOUT", &[("CLIENT CACHING NO; GET k; GET l", "['l']")]);
    check_tracking("BCAST", &[("PING", "['k', 'l']")]);
    check_tracking("BCAST PREFIX l PREFIX m", &[("SET m1 v", "['m1']['l']")]);
}

#[test]
fn invalidations_can_be_redirected_and_the_table_is_bounded() {
    Node::new(&[("tracking-table-max-keys", "1")]).check(
        "a: SUBSCRIBE __redis__:invalidate => ['subscribe', '__redis__:invalidate', 1]
         b: CLIENT TRACKING ON REDIRECT 9  => -ERR The client ID you want redirect to does not exist
         b: CLIENT TRACKING ON REDIRECT 1  => OK
         b: CLIENT GETREDIR => 1
         b: GET k   => nil
         b: SET k v => OK
         a:         => ['message', '__redis__:invalidate', ['k']]
         a: HANG UP
         b: MGET x y => [nil, nil]
         b: CLIENT TRACKINGINFO => ['flags', ['on', 'broken_redirect'], 'redirect', 1, 'prefixes', []]",
    );
}

#[test]
fn replies_can_be_turned_off() {
    check(
        "CLIENT REPLY SKIP =>
         INCR n            =>
         INCR n            => 2
         CLIENT REPLY OFF  =>
         NOPE              =>
         BLPOP none 0.001  =>
         ADVANCE 2
         CLIENT REPLY ON   => OK",
    );
}

#[test]
fn a_pause_holds_commands_back_until_it_ends() {
    Node::new(&[]).check(
        "a: CLIENT PAUSE 100 WRITE => OK
         b: SET k v          =>
         c: EVAL 'return 1' 0 =>
         a: GET k            => nil
         a: CLIENT UNPAUSE   => OK
         b:                  => OK
         a: CLIENT PAUSE 100 => OK
         b: GET k            =>
         b: ADVANCE 100
         b:                  => 'v'",
    );
}

#[test]
fn a_monitor_sees_commands_but_no_passwords() {
    let node = Node::new(&[]);
    let (mut monitor, mut other) = (node.client(), node.client());
    monitor.check("MONITOR => OK");
    other.run("AUTH u secret\r\nCONFIG SET requirepass \"\"\r\nMULTI\r\nECHO \"a\\n\"\r\nEXEC");
    other.run("EVAL redis.call(ARGV[1]) 0 time");
    let own = "1700000000.000000 [0 127.0.0.1:50000]";
    let expected = [
        format!(r#"{own} "AUTH" "(redacted)" "(redacted)""#),
        format!(r#"{own} "MULTI""#),
        format!(r#"{own} "ECHO" "a\n""#),
        format!(r#"{own} "EXEC""#),
        format!(r#"{own} "EVAL" "redis.call(ARGV[1])" "0" "time""#),
        r#"1700000000.000000 [0 lua] "time""#.to_owned(),
    ];
    assert_eq!(monitor.run(""), expected.join(" | "));
}

#[test]
fn reset_leaves_every_mode() {
    let node = Node::new(&[]);
    let mut client = node.client();
    let fresh = client.run("CLIENT INFO");
    client
        .run("HELLO 3 SETNAME n\r\nSELECT 1\r\nCLIENT TRACKING ON BCAST\r\nSUBSCRIBE x\r\nWATCH k");
    let busy = client.run("CLIENT INFO");
    assert!(busy.contains("flags=PtB db=1 sub=1 psub=0 ssub=0 multi=-1 watch=1"), "{busy}");
    client.check("MULTI => OK \n RESET => RESET");
    assert_eq!(client.run("CLIENT INFO"), fresh);
    assert!(!node.server().observers.interest.is_held());
}

#[test]
fn an_error_too_large_to_send_is_still_answered() {
    let mut client = Node::new(&[("client-output-buffer-limit", "normal 1kb 0 0")]).client();
    let option = "x".repeat(1_000_000);
    client.send(
        format!("*4\r\n$6\r\nEXPIRE\r\n$1\r\nk\r\n$1\r\n1\r\n$1000000\r\n{option}").as_bytes(),
    );
    client.check(
        "     => -ERR the reply is larger than the limit on a client's output buffer
         PING => PONG",
    );
}

#[test]
fn a_client_is_idle_only_while_it_sends_nothing() {
    let node = Node::new(&[("timeout", "1")]);
    let (mut slow, silent) = (node.client(), node.client());
    for piece in ["P", "I", "N", "G"] {
        slow.send(piece.as_bytes());
        node.advance(900);
        node.server().keep_house();
    }
    assert_eq!((slow.is_killed(), silent.is_killed()), (false, true));
}
