//! Flags, variables and the file, as a node reads them at start.

use std::process::Command;
use std::{env, fs};

use clap::{CommandFactory, Parser};
use hotslot_settings::{Settings, SettingsArgs};

#[derive(Parser)]
struct Serve {
    #[command(flatten)]
    settings: SettingsArgs,
}

fn load(file: &str, flags: &str) -> Result<Settings, String> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.conf");
    fs::write(&path, file).unwrap();
    let words = ["serve", path.to_str().unwrap()].into_iter().chain(flags.split_whitespace());
    let outcome = Serve::try_parse_from(words).unwrap().settings.load();
    outcome.map_err(|error| error.to_string().replace(path.to_str().unwrap(), "a.conf"))
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let expected = load("", "--port 7000 --maxmemory 3mb --seeds a:1,b:2").unwrap();
    assert_eq!((expected.port, expected.maxmemory_bytes), (7000, 3 << 20));
    for file in [
        "port 7000\nmaxmemory 3mb\nseeds a:1,b:2\n",
        "# old Mac\rport 7000\rmaxmemory 3mb\rseeds a:1,b:2\r",
        "\u{feff}port 7000\r\nmaxmemory 3mb\r\nseeds a:1,b:2",
        "\n  # it's a comment\n\tPORT\t7000  \n\nMaxMemory 3MB # isn't much\nseeds a:1, b:2 a:1\n",
        "port 1\nport \"7000\"\nmaxmemory '3mb'\nseeds \"a:1\" 'b:2'\nsave \"\"\n",
    ] {
        assert_eq!(load(file, "").as_ref(), Ok(&expected), "{file:?}");
    }
}

#[test]
fn a_password_is_read_exactly() {
    for (written, expected) in [
        ("#a#b", "#a#b"),
        (r"a\b", r"a\b"),
        (r#""a \"b\" \x41\xc3\xa9\t # c""#, "a \"b\" Aé\t # c"),
        (r"'it\'s \n'", r"it's \n"),
    ] {
        let settings = load(&format!("requirepass {written}"), "").unwrap();
        assert_eq!(settings.requirepass.unwrap().expose(), expected);
    }
}

#[test]
fn an_error_names_its_place() {
    for (file, flags, expected) in [
        ("\nprot 1", "", "a.conf:2: unknown setting \"prot\""),
        ("requirepass=hunter2", "", "a.conf:1: write a space after \"requirepass\", not '='"),
        ("port", "", "a.conf:1: port: needs a value"),
        ("requirepass a b", "", "a.conf:1: requirepass: takes one value"),
        ("dir \"a", "", "a.conf:1: unbalanced quotes"),
        ("dir \"\\xff\"", "", "a.conf:1: a value must be UTF-8 text"),
        ("databases 4", "", "a.conf:1: databases: argument must be between 16 and 16"),
        (&"#".repeat(2 << 20), "", "a.conf: a settings file may have at most 1 MiB"),
        ("", "--port 70000", "--port: argument must be between 1 and 65535 inclusive"),
        ("", "--seeds a:1,b", "--seeds: \"b\" is not HOST:PORT"),
        ("", "--announce-host a:1", "--announce-host: argument must be a host name"),
        ("", "--bind 0.0.0.0", "bind 0.0.0.0 lets other machines in"),
        ("", "--port 63000", "port 63000 + 3000 is over 65535"),
        ("", "--http-port 7379", "cluster-port and http-port are both 7379"),
        ("", "--external-port 6379", "port and external-port are both 6379"),
        ("", "--external-announce-port 1", "external-announce-port needs external-port"),
        ("", "--primaries 3", "primaries 3 with replicas 0 takes several nodes"),
        ("", "--seeds 192.0.2.1:1", "seed 192.0.2.1:1 cannot reach a node that listens on"),
    ] {
        let error = load(file, flags).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn sound_combinations_are_accepted() {
    for flags in [
        "--bind 0.0.0.0 --requirepass a",
        "--bind :: --protected-mode no",
        "--bind ::1 --seeds [::1]:8379 --primaries 3 --replicas 1",
        "--port 63000 --http-port 80",
        "--slowlog-log-slower-than -1 --lua-time-limit 1 --hz 50",
    ] {
        assert_eq!(load("", flags).err(), None, "{flags}");
    }
}

#[test]
fn ports_follow_the_plain_port_unless_given() {
    let settings = load("", "--port 7000 --grpc-port 1 --external-port 2").unwrap();
    let ports = (settings.cluster_port(), settings.grpc_port(), settings.http_port());
    assert_eq!(ports, (8000, 1, 10000));
    assert_eq!(settings.external_address(), Some(("127.0.0.1", 2)));
}

/// Runs itself again as a child, because the environment is shared by all tests of a process.
#[test]
fn variables_come_between_flags_and_the_file() {
    if env::var_os("HOTSLOT_REQUIREPASS").is_none() {
        let child = Command::new(env::current_exe().unwrap())
            .arg("variables_come_between")
            .envs([("HOTSLOT_PORT", "2"), ("HOTSLOT_TCP_KEEPALIVE", "2"), ("HOTSLOT_TIMEOUT", "")])
            .env("HOTSLOT_REQUIREPASS", "hunter2")
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&child.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let settings = load("port 1\ntcp-keepalive 1\ntimeout 1", "--port 3").unwrap();
    assert_eq!((settings.port, settings.tcp_keepalive_s, settings.timeout_s), (3, 2, 1));
    let help = Serve::command().render_long_help().to_string();
    assert!(help.contains("HOTSLOT_REQUIREPASS") && !help.contains("hunter2"));
}
