//! Scripts and libraries, run against a host that only echoes.

use hotslot_lua::{Failure, Flags, Host, Vm, library_name, script_flags};
use hotslot_resp::{Protocol, Reply};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const LIMIT_BYTES: usize = 4 << 20;
const OUT_OF_MEMORY: &str = "-OOM the script needs more memory than script-max-memory allows";

/// `ECHO text` answers with the text, and `RAW reply` with those very bytes.
#[derive(Default)]
struct Echo {
    reply: Vec<u8>,
    ticks_to_live: Option<u32>,
    calls_after_kill: u32,
}

impl Host for Echo {
    fn call(&mut self, args: &[&[u8]], _: Protocol) -> &[u8] {
        self.calls_after_kill += u32::from(self.ticks_to_live == Some(0));
        self.reply = match args {
            [b"echo", text] => [format!("${}\r\n", text.len()).as_bytes(), text, b"\r\n"].concat(),
            [b"raw", reply] => reply.to_vec(),
            _ => b"-ERR Unknown command called from script\r\n".to_vec(),
        };
        &self.reply
    }

    fn permits(&mut self, args: &[&[u8]]) -> Option<bool> {
        (args[0] == b"echo").then_some(true)
    }

    fn tick(&mut self) -> Result<(), &'static str> {
        self.ticks_to_live = self.ticks_to_live.map(|ticks| ticks - 1);
        if self.ticks_to_live == Some(0) { Err("ERR killed") } else { Ok(()) }
    }
}

fn run(vm: &mut Vm, source: &str, args: &[&[u8]], protocol: Protocol, host: &mut Echo) -> String {
    let mut reply = Reply::new(protocol, usize::MAX);
    let outcome = vm.compile_script(source.as_bytes()).and_then(|script| {
        let outcome = vm.eval(&script, &[], args, host).write(&mut reply);
        vm.release(script);
        outcome
    });
    outcome.unwrap_or_else(|Failure(message)| reply.error(message));
    reply.contiguous().escape_ascii().to_string()
}

fn eval(vm: &mut Vm, source: &str) -> String {
    run(vm, source, &[], Protocol::Resp2, &mut Echo::default())
}

#[track_caller]
fn check_start(vm: &mut Vm, source: &str, expected: &str) {
    let reply = eval(vm, source);
    assert!(reply.starts_with(expected), "{source}\n gave {:.300}", reply);
}

#[test]
fn scripts_answer_as_on_valkey() {
    let vm = &mut Vm::new(64 << 20);
    let (mut source, mut differences) = ("", Vec::new());
    for line in include_str!("valkey.txt").lines() {
        let (protocol, expected) = match line.split_at_checked(5) {
            Some(("  2> ", expected)) => (Protocol::Resp2, expected),
            Some(("  3> ", expected)) => (Protocol::Resp3, expected),
            _ => {
                source = line;
                continue;
            }
        };
        let reply = run(vm, source, &[], protocol, &mut Echo::default());
        if reply != expected {
            differences.push(format!("{source}\n  expected {expected}\n  got      {reply}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn replies_pass_through_a_script_unchanged() {
    let vm = &mut Vm::new(LIMIT_BYTES);
    let source = "redis.setresp(3) return redis.pcall('raw', ARGV[1])";
    for reply in [
        "+OK\r\n",
        "-WRONGTYPE no\r\n",
        ":-5\r\n",
        "_\r\n",
        "#f\r\n",
        ",1.5\r\n",
        ",-inf\r\n",
        "(12345678901234567890\r\n",
        "=6\r\ntxt:hi\r\n",
        "*2\r\n$1\r\na\r\n*1\r\n-ERR inside\r\n",
        "%1\r\n$1\r\nk\r\n~1\r\n:1\r\n",
    ] {
        let got = run(vm, source, &[reply.as_bytes()], Protocol::Resp3, &mut Echo::default());
        assert_eq!(got, reply.as_bytes().escape_ascii().to_string());
    }
    check_start(vm, r"return tostring(redis.call('raw', '*-1\r\n'))", r"$5\r\nfalse");
    check_start(vm, r"return #redis.call('raw', '*2\r\n$-1\r\n:1\r\n')", ":2");
}

#[test]
fn nothing_outlives_a_script() {
    let vm = &mut Vm::new(LIMIT_BYTES);
    let observe =
        "return {cjson.encode(1/3), true, #ARGV, #string, collectgarbage('setpause', 200)}";
    let before = run(vm, observe, &[], Protocol::Resp3, &mut Echo::default());
    for source in [
        "cjson.encode_number_precision(2)",
        "redis.setresp(3)",
        "ARGV[1] = 1 setmetatable(ARGV, {})",
        "pcall(table.insert, string, 1) pcall(rawset, string, 1, 1)",
        "collectgarbage('stop') collectgarbage('setpause', 9999)",
    ] {
        check_start(vm, source, "$-1");
        assert_eq!(run(vm, observe, &[], Protocol::Resp3, &mut Echo::default()), before);
    }
    let seeded = eval(vm, "math.randomseed(1) return tostring(math.random())");
    eval(vm, "math.randomseed(1)");
    assert_ne!(eval(vm, "return tostring(math.random())"), seeded);
}

#[test]
fn no_script_escapes_a_kill() {
    let vm = &mut Vm::new(256 << 20);
    for source in [
        "while true do end",
        "while true do pcall(spin) end",
        "return pcall(spin)",
        "while true do xpcall(spin, spin) end",
        "xpcall(error, spin)",
        "while true do coroutine.resume(coroutine.create(spin)) redis.call('echo', 1) end",
        "return coroutine.resume(coroutine.create(spin))",
        "local function f() for _ = 1, 2 do coroutine.resume(coroutine.create(f)) end end f()",
        "table.sort({1, 2}, spin)",
        "while true do load(spin) end",
        "load(math.random)",
        "('a'):rep(40):find(('a*'):rep(40) .. 'b')",
        "('a'):rep(1e6):gsub('.-b', '')",
        "local t = {} for _ = 1, 60 do t = {t, t} end cjson.encode(t)",
        "local t = {} for i = 1, 9 do t[i] = t end cmsgpack.pack(t)",
    ] {
        let host = &mut Echo { ticks_to_live: Some(5), ..Echo::default() };
        let source = format!("local function spin() while true do end end; {source}");
        let reply = run(vm, &source, &[], Protocol::Resp2, host);
        assert!(reply.starts_with("-ERR killed"), "{source} gave {reply}");
        assert_eq!(host.calls_after_kill, 0);
        check_start(vm, "return 1", ":1");
    }
}

#[test]
fn memory_is_limited_and_comes_back() {
    let vm = &mut Vm::new(LIMIT_BYTES);
    for source in [
        "local t = {} for i = 1, 1e9 do t[i] = i end",
        "local s = 'x' while true do s = s .. s end",
        "return ('x'):rep(2^62)",
        "local s = ('x'):rep(1e5) return s:gsub('.', s)",
        "local s = ('x'):rep(1e5) local function f() return s:gsub('.', function() return s end) end f()",
        "local t = {('x'):rep(1e5)} for _ = 1, 15 do t = {t, t} end return cjson.encode(t)",
        "local t = {('x'):rep(1e5)} for _ = 1, 15 do t = {t, t} end return cmsgpack.pack(t)",
        "return cjson.decode('[' .. ('[],'):rep(2e5) .. '1]')",
        "return cmsgpack.unpack(('\\221\\255\\255\\255\\255'):rep(1e4))",
        "local t = {} for i = 1, 1e9 do t[i] = redis.call('echo', i) end",
    ] {
        check_start(vm, source, OUT_OF_MEMORY);
        assert!(vm.used_bytes() < LIMIT_BYTES / 2 + (1 << 17), "{source}");
    }
    let churn =
        "local kept = ('x'):rep(2.5e6) for i = 1, 1e5 do local garbage = {i} end return #kept";
    eval(vm, "collectgarbage()");
    check_start(vm, churn, ":2500000");
    let doubling = "local t = {('x'):rep(1e5)} for _ = 1, 60 do t = {t, t} end return t";
    check_start(vm, doubling, r"-ERR the script\'s reply is too large");
}

#[test]
fn garbage_of_large_strings_does_not_fill_the_limit() {
    let vm = &mut Vm::new(LIMIT_BYTES);
    for step in ["s = s .. 'y'", "s = redis.call('echo', s .. 'y')"] {
        let source = format!(
            "local slows_the_collector, s = {{}}, ('x'):rep(1e5)
             for i = 1, 5000 do slows_the_collector[i] = {{}} end
             for _ = 1, 200 do {step} end return #s"
        );
        check_start(vm, &source, ":100200");
    }
}

#[test]
fn work_on_large_strings_ticks_at_once() {
    for work in ["s = s:upper() .. 1", "s:find('y')", "redis.sha1hex(s)", "collectgarbage()"] {
        let host = &mut Echo { ticks_to_live: Some(5), ..Echo::default() };
        let source = format!("local s = ('x'):rep(3e5) for _ = 1, 9 do {work} end");
        let reply = run(&mut Vm::new(LIMIT_BYTES), &source, &[], Protocol::Resp2, host);
        assert!(reply.starts_with("-ERR killed"), "{work} gave {reply}");
    }
}

#[test]
fn coroutines_nest_too_deeply_while_memory_is_full() {
    let source = "
        local all, kept = {}
        local function nest(n) coroutine.resume(all[n + 1], n + 1) end
        for n = 1, 250 do all[n] = coroutine.create(nest) end
        pcall(function() while true do kept = {kept} end end)
        nest(0) return 1";
    check_start(&mut Vm::new(LIMIT_BYTES), source, ":1");
}

#[test]
fn an_insertion_far_below_a_table_is_refused() {
    let refusal = r"-ERR user_script:1: bad argument #2 to \'insert\' (position out of bounds)";
    check_start(&mut Vm::new(LIMIT_BYTES), "table.insert({}, 2^31, 1)", refusal);
}

#[test]
fn the_deepest_scripts_fit_the_stack() {
    let cases = [
        ("local t = {} t[1] = t t[2] = t return t", "-ERR reached lua stack limit"),
        ("local t = {} t.map = {t} return t", "-ERR reached lua stack limit"),
        ("return ('a'):rep(1e5):match(('a?'):rep(1e5))", "-ERR user_script:1: pattern too complex"),
        ("return cmsgpack.unpack(('\\145'):rep(1e5))", "-ERR user_script:1: stack overflow"),
        ("cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e5))", "-ERR user_script:1: Found too"),
        ("return select(2, loadstring(('('):rep(1e5))):match('too many syntax levels')", "$22"),
        (
            "local t = {} t.a = t
             local function f() pcall(cjson.encode, t) pcall(string.gsub, 'a', 'a', f) end f() return 1",
            ":1",
        ),
        (
            "local s, p = ('a'):rep(2000), ('a?'):rep(2000)
             local function f(n) if n == 0 then pcall(s.find, s, p) else s:gsub('^a', function() f(n - 1) end) end end
             f(190) return 1",
            ":1",
        ),
    ];
    let thread = std::thread::Builder::new().stack_size(Vm::STACK_BYTES).spawn(move || {
        let vm = &mut Vm::new(64 << 20);
        cases.iter().for_each(|(source, expected)| check_start(vm, source, expected));
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn headers_give_flags_and_names() {
    let error = |message: &str| Failure(format!("ERR {message}").into());
    for (source, expected) in [
        ("return 1", Ok(None)),
        ("#!LUA flags=\n", Ok(Some(Flags::empty()))),
        ("#!lua flags=no-writes,allow-oom\r\n", Ok(Some(Flags::NO_WRITES | Flags::ALLOW_OOM))),
        ("#!lua", Err(error("Invalid script shebang"))),
        ("#!js\n", Err(error("Could not find scripting engine 'js'"))),
        ("#!lua x=1\n", Err(error("Unknown lua shebang option: x=1"))),
        ("#!lua flags=x\n", Err(error("Unexpected flag in script shebang: x"))),
    ] {
        assert_eq!(script_flags(source.as_bytes()), expected);
    }
    for (source, expected) in [
        ("#!lua name=\"a_1\"\n", Ok("a_1".to_owned())),
        ("return 1", Err(error("Missing library metadata"))),
        ("#!lua\n", Err(error("Library name was not given"))),
        ("#!js name=a\n", Err(error("Engine 'js' not found"))),
        ("#!lua name=a x\n", Err(error("Invalid metadata value given: x"))),
    ] {
        assert_eq!(library_name(source.as_bytes()), expected);
    }
}

#[test]
fn a_library_registers_functions() {
    let vm = &mut Vm::new(LIMIT_BYTES);
    let source = "#!lua name=a
        redis.register_function{function_name='f', description='d', flags={'no-writes'},
            callback=function(keys, args) return {keys[1], args[1]:upper(), (pcall(rawget, KEYS))} end}
        server.register_function('g', function(keys, args) return redis.call('echo', keys[1] .. args[1]) end)";
    let [f, g] = vm.load_library(source.as_bytes()).unwrap().try_into().unwrap();
    assert_eq!(
        (&*f.name, f.description.as_deref(), f.flags),
        (&b"f"[..], Some(&b"d"[..]), Flags::NO_WRITES)
    );
    let mut reply = Reply::new(Protocol::Resp2, usize::MAX);
    for entry in [g, f] {
        let written =
            vm.call(&entry.function, &[b"k"], &[b"v"], &mut Echo::default()).write(&mut reply);
        written.unwrap_or_else(|Failure(message)| reply.error(message));
    }
    let expected = "$2\r\nkv\r\n-ERR user_function:3: Script attempted to access nonexistent \
        global variable 'KEYS' script: on @user_function:3.\r\n";
    assert_eq!(String::from_utf8_lossy(reply.contiguous()), expected);
}

#[test]
fn a_faulty_library_is_rejected() {
    let vm = &mut Vm::new(LIMIT_BYTES);
    for (source, expected_end) in [
        ("", "ERR No functions registered"),
        ("(", "ERR Error compiling function: user_function:1: unexpected symbol near '<eof>'"),
        ("x = 1", "functions: ERR user_function:1: Attempt to modify a readonly table"),
        ("redis.call('echo', 1)", "nonexistent global variable 'call'"),
        ("local _ = string", "nonexistent global variable 'string'"),
        ("while true do end", "functions: ERR FUNCTION LOAD timeout"),
        ("redis.register_function('f', 1)", "must be a function"),
        ("redis.register_function{flags={'x'}}", "unknown flag given"),
        ("redis.register_function{function_name='f'}", "must get a callback argument"),
        ("redis.register_function('f-', redis.log)", "at least one character long"),
        (
            "redis.register_function('f', redis.log) redis.register_function('F', redis.log)",
            "ERR Function already exists in the library",
        ),
    ] {
        let message = String::from_utf8(vm.load_library(source.as_bytes()).unwrap_err().0).unwrap();
        assert!(message.ends_with(expected_end), "{source} gave {message}");
        check_start(vm, "return #string.rep('a', 2)", ":2");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn parsers_survive_any_input(
        bytes in proptest::collection::vec(any::<u8>(), 0..24),
        json in r#"[\[\]{}:,"\\u0-9a-fx.+-]{0,16}"#,
        pattern in r"[ab%\[\]^$()*+?.f1-]{0,10}",
        format in "[<>!bBhHlLiIcsfdx0-9 ]{0,8}",
    ) {
        let source = "
            local bytes, json, pattern, format = unpack(ARGV)
            pcall(cmsgpack.unpack, bytes)
            pcall(cjson.decode, json)
            pcall(string.gsub, 'ab(a)b' .. pattern, pattern, pattern)
            pcall(struct.unpack, format, bytes)
            pcall(struct.pack, format, 1, -1, 1e300, bytes)
            return cjson.decode(cjson.encode({bytes}))[1] == bytes
                and cmsgpack.unpack(cmsgpack.pack({k = bytes})).k == bytes";
        let args = [&bytes, json.as_bytes(), pattern.as_bytes(), format.as_bytes()];
        let reply = run(&mut Vm::new(LIMIT_BYTES), source, &args, Protocol::Resp2, &mut Echo::default());
        prop_assert_eq!(reply, r":1\r\n");
    }
}
