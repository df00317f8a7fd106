//! `CONFIG GET` and `CONFIG SET`. Where Valkey has the setting, the texts are its answers.

use hotslot_settings::{SetError, Settings, default_maxmemory_bytes, machine_memory_bytes};

fn get(settings: &Settings, wanted: &str) -> String {
    settings.entries().find(|(name, _)| *name == wanted).unwrap().1
}

#[test]
fn values_read_back_in_canonical_form() {
    for (name, value, expected) in [
        ("maxmemory", "3mb", "3145728"),
        ("maxmemory", "2GB", "2147483648"),
        ("maxmemory", "5k", "5000"),
        ("maxmemory", "0", "0"),
        ("maxmemory-clients", "10%", "10%"),
        ("maxmemory-policy", "Volatile-LRM", "volatile-lrm"),
        ("slowlog-log-slower-than", "-1", "-1"),
        ("latency-tracking", "NO", "no"),
        ("latency-tracking-info-percentiles", "50.0 99.999", "50 99.999"),
        ("latency-tracking-info-percentiles", "", ""),
        ("notify-keyspace-events", "KEA", "AKE"),
        ("notify-keyspace-events", "g$lshzxeKEtmdn", "AKEm"),
        ("notify-keyspace-events", "mnEKd", "dnKEm"),
        ("requirepass", "two words", "two words"),
        ("save", "", ""),
        ("hz", "100", "100"),
        ("stream-node-max-bytes", "1kb", "1024"),
        (
            "client-output-buffer-limit",
            "replica 1mb 1kb 3",
            "normal 0 0 0 slave 1048576 1024 3 pubsub 33554432 8388608 60",
        ),
    ] {
        let mut settings = Settings::default();
        settings.set(name, value).unwrap();
        assert_eq!(get(&settings, name), expected, "{name} {value}");
    }
}

#[test]
fn a_refused_value_gives_its_reason_and_changes_nothing() {
    for (name, value, reason) in [
        ("maxmemory", "1.5gb", "argument must be a memory value"),
        ("maxmemory", "-1", "argument must be a memory value"),
        ("maxmemory", "99999999999gb", "argument must be a memory value"),
        ("maxmemory-clients", "101%", "percentage argument must be less or equal to 100"),
        ("maxmemory-clients", "x", "argument must be a memory or percent value"),
        ("timeout", "+1", "argument couldn't be parsed into an integer"),
        ("timeout", "-1", "argument must be between 0 and 2147483647 inclusive"),
        ("proto-max-bulk-len", "1", "argument must be between 1048576 and 9223372036854775807"),
        ("protected-mode", "x", "argument must be 'yes' or 'no'"),
        ("loglevel", "x", "argument(s) must be one of the following: debug, verbose, notice, "),
        ("notify-keyspace-events", "KQ", "Invalid event class character. Use 'Ag$lshzxeKEtmdn'."),
        ("latency-tracking-info-percentiles", "nan", "latency-tracking-info-percentiles param"),
        ("client-output-buffer-limit", "normal 1 1", "Wrong number of arguments in buffer"),
        ("client-output-buffer-limit", "normal 1 1 1 master 1 1 1", "Invalid client class"),
        ("client-output-buffer-limit", "normal 1 1 -1", "Error in hard, soft or soft_seconds"),
        ("appendonly", "yes", "argument must be 'no', because hotslot keeps no data on disk"),
        ("save", "60 1", "argument must be '', because"),
        ("hz", "x", "argument couldn't be parsed into an integer"),
    ] {
        let mut settings = Settings::default();
        let error = settings.set(name, value).unwrap_err();
        assert!(matches!(&error, SetError::Invalid(text) if text.starts_with(reason)), "{error}");
        assert_eq!(settings, Settings::default());
    }
}

#[test]
fn unknown_and_fixed_settings_are_told_apart() {
    assert_eq!(Settings::default().set("nonsense", "1"), Err(SetError::Unknown));
    assert_eq!(Settings::default().set("databases", "16"), Err(SetError::Immutable));
}

#[test]
fn an_alias_in_any_case_is_the_same_setting() {
    let mut settings = Settings::default();
    settings.set("LUA-time-limit", "7").unwrap();
    settings.set("zset-max-ziplist-entries", "9").unwrap();
    assert_eq!(settings.busy_reply_threshold_ms, 7);
    assert_eq!(get(&settings, "zset-max-listpack-entries"), "9");
}

#[test]
fn whatever_is_shown_can_be_set_again() {
    let mut settings = Settings::default();
    for (name, value) in Settings::default().entries() {
        let outcome = settings.set(name, &value);
        assert!(matches!(outcome, Ok(()) | Err(SetError::Immutable)), "{name}: {outcome:?}");
    }
    assert_eq!(settings, Settings::default());
}

#[test]
fn percentages_follow_what_they_are_a_share_of() {
    assert_eq!(default_maxmemory_bytes(), machine_memory_bytes() * 3 / 4);
    let mut settings = Settings::default();
    assert_eq!(settings.maxmemory_clients_bytes(), machine_memory_bytes() * 15 / 100);
    settings.set("maxmemory-clients", "10%").unwrap();
    settings.set("maxmemory", "5m").unwrap();
    assert_eq!(settings.maxmemory_clients_bytes(), 500_000);
}

#[test]
fn debug_hides_the_password() {
    let settings = Settings { requirepass: Some("hunter2".into()), ..Settings::default() };
    assert!(!format!("{settings:?}").contains("hunter2"));
}

#[test]
fn the_docs_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
    let page = hotslot_settings::markdown();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == page;
    assert!(is_current, "run `UPDATE_DOCS=1 cargo test -p hotslot-settings`");
}
