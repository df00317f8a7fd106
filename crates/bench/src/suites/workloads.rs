//! The workloads of `families`, in the language of `template`.
//!
//! Each leaves the data the size that it was, so that it can run for any time: a command that adds
//! is paired with one that takes away. Keys and members are drawn at random.

/// How much data a family's setup makes.
#[derive(Clone, Copy)]
pub struct Size {
    pub label: &'static str,
    pub keys: usize,
    pub members: usize,
}

const STRINGS: Size = Size { label: "", keys: 100_000, members: 1 };
const SMALL: Size = Size { label: ", 10 members", keys: 2_000, members: 10 };
/// The large size for commands that go through a whole collection.
const MEDIUM: Size = Size { label: ", 300 members", keys: 50, members: 300 };
const LARGE: Size = Size { label: ", 10,000 members", keys: 5, members: 10_000 };
const MEGABYTE: Size = Size { label: ", 1 MB", keys: 2, members: 1 };

pub const SUBSCRIBERS: usize = 4;

/// Workloads that start from the same data.
pub struct Family {
    pub name: &'static str,
    pub sizes: &'static [Size],
    /// Templates that make the data, as `Client::fill` runs them.
    pub setup: &'static [&'static str],
    /// The command whose reply `<c>` stands for.
    pub capture: Option<&'static str>,
    /// What each subscriber sends, and the message that it then gets for every command.
    pub subscription: Option<(&'static str, &'static str)>,
    pub workloads: &'static [&'static str],
}

const fn family(
    name: &'static str,
    sizes: &'static [Size],
    setup: &'static [&'static str],
    workloads: &'static [&'static str],
) -> Family {
    Family { name, sizes, setup, capture: None, subscription: None, workloads }
}

impl Family {
    const fn capturing(self, command: &'static str) -> Self {
        Self { capture: Some(command), ..self }
    }

    const fn heard_by(self, subscribe: &'static str, message: &'static str) -> Self {
        Self { subscription: Some((subscribe, message)), ..self }
    }
}

const STRING: &str = "SET key:<k10> <v32> => +OK";
const HASH: &str = "HSET hash:<k> (100 f<m5> <v12> ) => :<n>";
const LIST: &str = "RPUSH list:<k> (100 e<m7> ) => int";
const SET: &str = "SADD set:<k> (100 m<m7> ) => :<n>";
const ZSET: &str = "ZADD zset:<k> (100 <s> m<m7> ) => :<n>";
const STREAM: &str = "XADD stream:<k> <m>-1 field <v12> => $<m>-1";

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    family("strings", &[STRINGS], &[STRING], &[
        "GET key:<k10> => $<v32>",
        STRING,
        "SET key:<k10> <v32> EX 1000 => +OK",
        "SET lock:<u> <v16> NX PX 30000 => +OK ; DEL lock:<u> => :1",
        "GETEX key:<k10> EX 1000 => $<v32>",
        "INCR counter:<k> => int",
        "INCRBYFLOAT counter:<k> 0.25 => bulk",
        "APPEND new:<u> <v32> => :32 ; GETDEL new:<u> => $<v32>",
        "GETRANGE key:<k10> 4 19 => bulk",
        "SETRANGE key:<k10> 4 <v8> => :32",
    ]),
    family("strings, 50 at a time", &[STRINGS], &[STRING], &[
        "MGET (50 key:<k10> ) => *50 (50 $<v32> )",
        "MSET (50 key:<k10> <v32> ) => +OK",
    ]),
    family("evicting", &[Size { label: "", keys: 4, members: 150_000 }], &[
        "CONFIG SET maxmemory 8mb => +OK",
        "SET old:<m10> <v32> EX 1000 => +OK",
    ], &[
        "SET key:<u10> <v32> EX 1000 => +OK",
    ]),
    family("keys", &[STRINGS], &["SET key:<k10> <v32> EX 1000 => +OK"], &[
        "EXISTS key:<k10> => :1",
        "TYPE key:<k10> => +string",
        "EXPIRE key:<k10> 1000 => :1",
        "TTL key:<k10> => int",
        "COPY key:<k10> new:<u> => :1 ; RENAME new:<u> to:<u> => +OK ; UNLINK to:<u> => :1",
        "SCAN 0 COUNT 20 => *2 bulk array",
        "SCAN 0 MATCH key:*7 COUNT 200 => *2 bulk array",
        "RANDOMKEY => bulk",
    ]),
    family("hashes", &[SMALL, LARGE], &[HASH], &[
        "HGET hash:<k> f<m5> => $<v12>",
        "HSET hash:<k> f<m5> <v12> => :0",
        "HMGET hash:<k> (5 f<m5> ) => *5 (5 bulk )",
        "HINCRBY hash:<k> count 1 => int",
        "HINCRBYFLOAT hash:<k> sum 0.25 => bulk",
        "HRANDFIELD hash:<k> 5 WITHVALUES => array:10",
        "HSET hash:<k> n<u> <v12> => :1 ; HDEL hash:<k> n<u> => :1",
        "HSCAN hash:<k> 0 => *2 bulk array",
    ]),
    family("hashes", &[SMALL, MEDIUM], &[HASH], &["HGETALL hash:<k> => array"]),
    family("hashes of 1 KB values", &[SMALL], &["HSET hash:<k> (100 f<m5> <v1024> ) => :<n>"], &[
        "HGET hash:<k> f<m5> => $<v1024>",
        "HSET hash:<k> f<m5> <v1024> => :0",
    ]),
    family("hash field expiry", &[SMALL, LARGE], &[
        "HSETEX hash:<k> EX 1000 FIELDS <n> (100 f<m5> <v12> ) => :1",
    ], &[
        "HEXPIRE hash:<k> 1000 FIELDS 1 f<m5> => *1 :1",
        "HTTL hash:<k> FIELDS 1 f<m5> => *1 int",
        "HSETEX hash:<k> EX 1000 FIELDS 1 f<m5> <v12> => :1",
        "HGETEX hash:<k> EX 1000 FIELDS 1 f<m5> => *1 $<v12>",
    ]),
    family("lists", &[SMALL, LARGE], &[LIST], &[
        "LPUSH list:<k> e<u7> => int ; RPOP list:<k> => bulk",
        "RPUSH list:<k> e<u7> => int ; BLPOP list:<k> 1 => *2 $list:<k> bulk",
        "LMOVE list:<k> list:<k> LEFT RIGHT => bulk",
        "LINDEX list:<k> <m> => $e<m7>",
        "LSET list:<k> <m> e<m7> => +OK",
        "LRANGE list:<k> 0 9 => array:10",
    ]),
    family("lists", &[SMALL, MEDIUM], &[LIST], &[
        "LPOS list:<k> e<m7> => :<m>",
        "LINSERT list:<k> AFTER e<m7> n<u> => int ; LREM list:<k> 1 n<u> => :1",
    ]),
    family("lists of 1 KB elements", &[MEDIUM], &["RPUSH list:<k> (100 <v1024> ) => int"], &[
        "LPUSH list:<k> <v1024> => int ; RPOP list:<k> => bulk",
    ]),
    family("capped lists", &[SMALL], &[LIST], &[
        "LPUSH list:<k> e<u7> => int ; LTRIM list:<k> 0 9 => +OK",
    ]),
    family("sets", &[SMALL, LARGE], &[SET], &[
        "SISMEMBER set:<k> m<m7> => :1",
        "SADD set:<k> n<u> => :1 ; SREM set:<k> n<u> => :1",
        "SRANDMEMBER set:<k> => bulk",
        "SSCAN set:<k> 0 => *2 bulk array",
    ]),
    family("sets", &[SMALL, MEDIUM], &[SET], &[
        "SMEMBERS set:<k> => array",
        "SINTER set:<k> set:<j> => array",
        "SDIFF set:<k> set:<j> => *0",
        "SUNIONSTORE union set:<k> set:<j> => int",
    ]),
    family("sets of integers", &[SMALL], &["SADD set:<k> (100 <m> ) => :<n>"], &[
        "SISMEMBER set:<k> <m> => :1",
        "SADD new:<u> (10 <u> ) => :10 ; SPOP new:<u> 10 => array:10",
    ]),
    family("sets of integers", &[MEDIUM], &["SADD set:<k> (100 <m> ) => int"], &[
        "SADD set:<k> 1<u7> => :1 ; SREM set:<k> 1<u7> => :1",
        "SINTERCARD 2 set:<k> set:<j> => :300",
    ]),
    family("sorted sets", &[SMALL, LARGE], &[ZSET], &[
        "ZSCORE zset:<k> m<m7> => $<s>",
        "ZRANK zset:<k> m<m7> => :<s>",
        "ZINCRBY zset:<k> 7 m<m7> => bulk",
        "ZADD zset:<k> <s>.5 n<u> => :1 ; ZREM zset:<k> n<u> => :1",
        "ZADD zset:<k> -1 n<u> => :1 ; ZPOPMIN zset:<k> => *2 bulk $-1",
        "ZADD zset:<k> -1 n<u> => :1 ; ZREMRANGEBYSCORE zset:<k> -inf -1 => :1",
        "ZRANGE zset:<k> 0 9 REV WITHSCORES => array:20",
        "ZRANGEBYSCORE zset:<k> <s> +inf LIMIT 0 10 => array",
        "ZCOUNT zset:<k> 0 <s> => int",
        "ZSCAN zset:<k> 0 => *2 bulk array",
    ]),
    family("sorted sets", &[SMALL, MEDIUM], &[ZSET], &[
        "ZUNIONSTORE union 2 zset:<k> zset:<j> => int",
        "ZINTER 2 zset:<k> zset:<j> WITHSCORES => array",
    ]),
    family("bitmaps", &[SMALL, LARGE], &["BITFIELD bits:<k> (100 SET u8 #<m> 85 ) => array:<n>"], &[
        "SETBIT bits:<k> <m> 1 => int",
        "GETBIT bits:<k> <m> => int",
        "BITCOUNT bits:<k> => int",
        "BITFIELD bits:<k> INCRBY u8 #<m> 1 => *1 int",
        "BITOP AND both bits:<k> bits:<j> => int",
    ]),
    family("bitmaps", &[MEGABYTE], &["SETBIT bits:<k> 8000000 1 => :0"], &[
        "BITCOUNT bits:<k> => :1",
        "BITPOS bits:<k> 1 => :8000000",
    ]),
    family("HyperLogLog", &[SMALL, LARGE], &["PFADD hll:<k> (100 m<m7> ) => int"], &[
        "PFADD hll:<k> m<m7> => :0",
        "PFCOUNT hll:<k> => int",
        "PFMERGE union hll:<k> => +OK",
    ]),
    family("HyperLogLog, two keys", &[SMALL, LARGE], &["PFADD hll:<k> (100 m<m7> ) => int"], &[
        "PFCOUNT hll:<k> hll:<j> => int",
    ]),
    family("geo", &[SMALL, LARGE], &["GEOADD geo:<k> (100 13.<m4> 52.<s4> m<m7> ) => :<n>"], &[
        "GEOADD geo:<k> 13.<m4> 52.<u4> m<m7> => :0",
        "GEOPOS geo:<k> m<m7> => *1 *2 bulk bulk",
        "GEODIST geo:<k> m<m7> m<s7> => bulk",
        "GEOSEARCH geo:<k> FROMMEMBER m<m7> BYRADIUS 1 km ASC COUNT 10 => array",
    ]),
    family("streams", &[SMALL, LARGE], &[STREAM, "XGROUP CREATE stream:<k> group $ => +OK"], &[
        "XRANGE stream:<k> <m>-1 + COUNT 10 => array",
        "XREAD COUNT 10 STREAMS stream:<k> <m>-0 => *1 *2 $stream:<k> array",
        "XCLAIM stream:<k> group me 0 <m>-1 FORCE => array:1 ; XACK stream:<k> group <m>-1 => int",
    ]),
    family("capped streams", &[SMALL], &[STREAM], &[
        "XADD stream:<k> MAXLEN 10 * field <v12> => bulk",
    ]),
    family("capped streams", &[LARGE], &[STREAM, "XGROUP CREATE stream:<k> group $ => +OK"], &[
        "XADD stream:<k> MAXLEN ~ 10000 * field <v12> => bulk",
        "XADD stream:<k> MAXLEN ~ 10000 * field <v12> => bulk ; \
         XREADGROUP GROUP group me COUNT 1 NOACK STREAMS stream:<k> > => *1 *2 $stream:<k> array:1",
    ]),
    family("sort", &[SMALL, MEDIUM], &["RPUSH list:<k> (100 <s> ) => int", "SET by:<m> <s> => +OK"], &[
        "SORT list:<k> LIMIT 0 3 => *3 $0 $1 $2",
        "SORT list:<k> BY by:* => array",
    ]),
    family("dump", &[SMALL, MEDIUM], &[HASH], &[
        "DUMP hash:<k> => bulk",
        "RESTORE hash:<k> 0 <c> REPLACE => +OK",
    ]).capturing("DUMP hash:0"),
    family("transactions", &[STRINGS], &[STRING], &[
        "MULTI => +OK ; INCR counter:<k> => +QUEUED ; EXPIRE counter:<k> 1000 => +QUEUED ; \
         EXEC => *2 int :1",
        "WATCH own:<u> => +OK ; MULTI => +OK ; SET own:<u> <v32> => +QUEUED ; EXEC => *1 +OK",
    ]),
    family("Lua", &[STRINGS], &[
        STRING,
        "FUNCTION LOAD REPLACE \"#!lua name=bench\nredis.register_function('read', \
         function(keys) return redis.call('get', keys[1]) end)\" => $bench",
    ], &[
        "EVAL \"return redis.call('get', KEYS[1])\" 1 key:<k10> => $<v32>",
        "EVALSHA <c> 1 counter:<k> 1000 => int",
        "FCALL read 1 key:<k10> => $<v32>",
    ]).capturing(
        "SCRIPT LOAD \"local count = redis.call('incr', KEYS[1]) \
         if count == 1 then redis.call('expire', KEYS[1], ARGV[1]) end return count\"",
    ),
    family("Lua, with cjson", &[STRINGS], &[], &[
        "EVAL \"local job = {id = ARGV[1], tries = 3, tags = {'a', 'b'}, due = 1700000000.5} \
         return cjson.decode(cjson.encode(job)).id\" 0 <k> => $<k>",
    ]),
    family("Lua, ten calls", &[SMALL], &[HASH], &[
        "EVAL \"for i = 1, 10 do redis.call('hincrby', KEYS[1], 'count', i) end\" 1 hash:<k> => nil",
    ]),
    family("pub/sub, 4 subscribers", &[STRINGS], &[], &["PUBLISH news hello => int"])
        .heard_by("SUBSCRIBE news => *3 $subscribe $news :1", "=> *3 $message $news $hello"),
    family("pub/sub, 4 subscribers by pattern", &[STRINGS], &[], &["PUBLISH news hello => int"])
        .heard_by("PSUBSCRIBE n* => *3 $psubscribe $n* :1", "=> *4 $pmessage $n* $news $hello"),
    family("pub/sub, 4 subscribers", &[STRINGS], &[], &["SPUBLISH news hello => int"])
        .heard_by("SSUBSCRIBE news => *3 $ssubscribe $news :1", "=> *3 $smessage $news $hello"),
];
