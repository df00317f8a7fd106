//! The count of memory returns to its start, whatever the commands were.

use std::collections::BTreeSet;

use fastrand::Rng;
use hotslot_store::{Keyspace, Memory};

use crate::table::{Flags, TABLE};
use crate::testing::{Node, TestClient};

/// A letter after `@` is one of that type's few keys, and `@?` is any key. `%` is a word, `#` a
/// number, `$` a value of any size, and `[…]` is repeated up to a few hundred times.
const TEMPLATES: &str = "
    SET @s $; SET @? $ PX #1; SET @s # KEEPTTL; MSET @s $ @s $; APPEND @s $; SETRANGE @s #00 $;
    INCRBY @s #; GETDEL @s; GETEX @s PERSIST; SETBIT @s #000 1; BITOP OR @s @s @s;
    BITFIELD @s SET u8 #0 7; PFADD @p [%]; PFMERGE @p @p @p; HSET @h [% %]; HSET @h % $;
    HDEL @h [%]; HINCRBY @h n #; HSETEX @h PX #1 FIELDS 2 % $ % %; HPEXPIRE @h #1 FIELDS 2 % %;
    HPERSIST @h FIELDS 1 %; HGETDEL @h FIELDS 1 %; RPUSH @l [%]; LPUSH @l $; LPOP @l #;
    LTRIM @l # -#1; LSET @l 0 $; LREM @l 0 %; LMOVE @l @l LEFT RIGHT; SORT @l ALPHA STORE @l;
    SADD @t [%]; SADD @t [#]; SREM @t [%]; SPOP @t #; SMOVE @t @t %; SUNIONSTORE @t @t @t;
    SINTERSTORE @t @t @t; ZADD @z [# %]; ZINCRBY @z # $; ZREM @z [%]; ZPOPMIN @z #;
    ZREMRANGEBYSCORE @z # #; ZUNIONSTORE @z 2 @z @t; ZRANGESTORE @z @z 0 #; GEOADD @z 1.# 2.# %;
    XADD @x * % $; XADD @x MAXLEN # * [% %]; XTRIM @x MAXLEN 1; XGROUP CREATE @x g 0 MKSTREAM;
    XREADGROUP GROUP g % STREAMS @x >; XAUTOCLAIM @x g % 0 0; XGROUP DESTROY @x g; DEL @?;
    PEXPIRE @? #1; PERSIST @?; RENAME @? @?; COPY @? @? REPLACE; COPY @? @? DB 1; MOVE @? 1;
    SWAPDB 0 1; EVAL \"redis.call('RPUSH',KEYS{1},ARGV{1})\" 1 @l $";

const TYPES: &[u8] = b"sphltzx";
const KEYS_PER_TYPE: u8 = 3;
const STEPS: usize = 1500;

fn templates() -> Vec<&'static str> {
    TEMPLATES.split(';').map(str::trim).collect()
}

fn expand(template: &str, rng: &mut Rng) -> String {
    if let Some((start, repeated)) = template.strip_suffix(']').and_then(|it| it.split_once('[')) {
        let times = [1, 5, 300][rng.usize(..3)];
        return expand(&format!("{start}{}", vec![repeated; times].join(" ")), rng);
    }
    let (mut text, mut letters) = (String::new(), template.chars());
    while let Some(letter) = letters.next() {
        text += &match letter {
            '@' => {
                let kind = letters.next().filter(|&kind| kind != '?');
                let kind = kind.unwrap_or(TYPES[rng.usize(..TYPES.len())].into());
                format!("{kind}{}", rng.u8(..KEYS_PER_TYPE))
            }
            '%' => format!("word{}", rng.u16(..700)),
            '#' => rng.u16(1..300).to_string(),
            '$' => "v".repeat([1, 30, 300, 3000, 20_000][rng.usize(..5)]),
            '{' => "[".into(),
            '}' => "]".into(),
            letter => letter.into(),
        };
    }
    text
}

fn memory(node: &Node) -> Memory {
    let mut keyspace = Keyspace::new(node.server().store(), 0, 0);
    assert!(keyspace.acquire(node.server().store().all_shards()));
    keyspace.memory()
}

/// Runs random commands, and adds the templates of those that succeed to `worked`.
fn churn(node: &Node, client: &mut TestClient, rng: &mut Rng, worked: &mut BTreeSet<&str>) {
    let templates = templates();
    for _ in 0..STEPS {
        let template = templates[rng.usize(..templates.len())];
        if !client.run(&expand(template, rng)).starts_with('-') {
            worked.insert(template);
        }
        node.advance(rng.u64(..20));
        if rng.u8(..20) == 0 {
            node.upkeep();
        }
    }
}

fn in_both_databases(client: &mut TestClient, command: &str) {
    for db in [1, 0] {
        client.check(&format!("SELECT {db} => OK"));
        assert!(!client.run(command).starts_with('-'));
    }
}

#[test]
fn memory_returns_to_its_start_after_deletes_and_after_a_flush() {
    let mut worked = BTreeSet::new();
    for seed in 1..=3 {
        let (node, rng) = (Node::new(&[]), &mut Rng::with_seed(seed));
        let (mut client, empty) = (node.client(), memory(&node));
        // An empty database is dropped, and a leak with it. These keys reach every shard.
        let anchors: Vec<_> = (0..200).map(|number| format!("anchor{number}")).collect();
        in_both_databases(&mut client, &format!("MSET {} 1", anchors.join(" 1 ")));
        let anchored = memory(&node);
        churn(&node, &mut client, rng, &mut worked);
        assert!(memory(&node).entries > anchored.entries);
        for &kind in TYPES {
            for number in 0..KEYS_PER_TYPE {
                in_both_databases(&mut client, &format!("DEL {}{number}", char::from(kind)));
            }
        }
        assert_eq!(memory(&node).entries, anchored.entries, "seed {seed}");
        in_both_databases(&mut client, &format!("DEL {}", anchors.join(" ")));
        node.upkeep();
        assert_eq!((memory(&node), node.server().store().used_bytes()), (empty, empty.used()));

        churn(&node, &mut client, rng, &mut worked);
        client.check("FLUSHALL => OK");
        assert_eq!((memory(&node), node.server().store().used_bytes()), (empty, empty.used()));
    }
    assert_eq!(worked, templates().into_iter().collect());
}

#[test]
fn the_templates_cover_every_family_that_writes() {
    let family = |template: &str| {
        let words: Vec<_> = template.split(' ').map(str::as_bytes).collect();
        TABLE.find(&words).unwrap().group
    };
    let covered: BTreeSet<_> = templates().into_iter().map(family).collect();
    let growing = TABLE.all().iter().filter(|it| it.flags.contains(Flags::DENYOOM));
    growing.for_each(|command| assert!(covered.contains(command.group), "{}", command.name));
}
