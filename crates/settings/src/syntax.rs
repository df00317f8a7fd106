//! How values are written as text. Refusals use Valkey's words where Valkey has the same rule.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::path::PathBuf;

use crate::usable_cores;

/// A way of writing a `T`.
pub(crate) trait Syntax<T> {
    /// What `--help` calls the value.
    const PLACEHOLDER: &'static str;
    /// Whether a line of the settings file may give several words.
    const IS_LIST: bool = false;

    fn parse(&self, text: &str) -> Result<T, String>;

    fn show(&self, value: &T) -> String;

    fn update(&self, value: &mut T, text: &str) -> Result<(), String> {
        *value = self.parse(text)?;
        Ok(())
    }
}

pub(crate) const fn placeholder<T, S: Syntax<T>>(_: &S) -> &'static str {
    S::PLACEHOLDER
}

pub(crate) const fn is_list<T, S: Syntax<T>>(_: &S) -> bool {
    S::IS_LIST
}

pub(crate) fn out_of_range(min: i64, max: i64) -> String {
    format!("argument must be between {min} and {max} inclusive")
}

/// An integer between two inclusive bounds.
pub(crate) struct Integer(pub i64, pub i64);

impl<T: TryFrom<i64> + ToString> Syntax<T> for Integer {
    const PLACEHOLDER: &'static str = "N";

    fn parse(&self, text: &str) -> Result<T, String> {
        let Self(min, max) = *self;
        let canonical = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
        let number = canonical.ok_or("argument couldn't be parsed into an integer")?;
        let in_range = T::try_from(number).ok().filter(|_| (min..=max).contains(&number));
        in_range.ok_or_else(|| out_of_range(min, max))
    }

    fn show(&self, value: &T) -> String {
        value.to_string()
    }
}

/// A value that may be absent, with the text that says so.
pub(crate) struct Optional<S>(pub &'static str, pub S);

impl<T, S: Syntax<T>> Syntax<Option<T>> for Optional<S> {
    const PLACEHOLDER: &'static str = S::PLACEHOLDER;

    fn parse(&self, text: &str) -> Result<Option<T>, String> {
        (text != self.0).then(|| self.1.parse(text)).transpose()
    }

    fn show(&self, value: &Option<T>) -> String {
        value.as_ref().map_or_else(|| self.0.into(), |value| self.1.show(value))
    }
}

pub(crate) struct YesNo;

impl Syntax<bool> for YesNo {
    const PLACEHOLDER: &'static str = "yes|no";

    fn parse(&self, text: &str) -> Result<bool, String> {
        match text.to_ascii_lowercase().as_str() {
            "yes" => Ok(true),
            "no" => Ok(false),
            _ => Err("argument must be 'yes' or 'no'".into()),
        }
    }

    fn show(&self, value: &bool) -> String {
        if *value { "yes" } else { "no" }.into()
    }
}

/// A number of threads, or `auto`.
pub(crate) struct Threads;

impl Syntax<usize> for Threads {
    const PLACEHOLDER: &'static str = "N";

    fn parse(&self, text: &str) -> Result<usize, String> {
        const MAX_THREADS: usize = 1024;
        if text.eq_ignore_ascii_case("auto") {
            return Ok(usable_cores().min(MAX_THREADS));
        }
        Integer(1, MAX_THREADS as i64).parse(text)
    }

    fn show(&self, value: &usize) -> String {
        value.to_string()
    }
}

pub(crate) struct Ip;

impl Syntax<IpAddr> for Ip {
    const PLACEHOLDER: &'static str = "IP";

    fn parse(&self, text: &str) -> Result<IpAddr, String> {
        text.parse().map_err(|_| "argument must be one IP address, such as 0.0.0.0 or ::1".into())
    }

    fn show(&self, value: &IpAddr) -> String {
        value.to_string()
    }
}

/// A host name or an IP address. It goes into replies that spaces and commas delimit.
pub(crate) struct Host;

fn is_name_or_ipv4(text: &str) -> bool {
    (1..=253).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

impl Syntax<String> for Host {
    const PLACEHOLDER: &'static str = "HOST";

    fn parse(&self, text: &str) -> Result<String, String> {
        if is_name_or_ipv4(text) || text.parse::<Ipv6Addr>().is_ok() {
            return Ok(text.into());
        }
        Err("argument must be a host name or an IP address, without a port".into())
    }

    fn show(&self, value: &String) -> String {
        value.clone()
    }
}

/// `HOST:PORT` pairs, separated by commas or spaces. A repeated one counts once.
pub(crate) struct Addresses;

fn is_address(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else { return false };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    port.parse::<u16>().is_ok_and(|port| port != 0)
        && bracketed.map_or(is_name_or_ipv4(host), |ip| ip.parse::<Ipv6Addr>().is_ok())
}

impl Syntax<Vec<String>> for Addresses {
    const PLACEHOLDER: &'static str = "HOST:PORT,...";
    const IS_LIST: bool = true;

    fn parse(&self, text: &str) -> Result<Vec<String>, String> {
        let mut addresses = Vec::new();
        for address in text.split(',').flat_map(str::split_whitespace).map(String::from) {
            if !is_address(&address) {
                return Err(format!("{address:?} is not HOST:PORT"));
            }
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        Ok(addresses)
    }

    fn show(&self, value: &Vec<String>) -> String {
        value.join(",")
    }
}

pub(crate) struct Directory;

impl Syntax<PathBuf> for Directory {
    const PLACEHOLDER: &'static str = "PATH";

    fn parse(&self, text: &str) -> Result<PathBuf, String> {
        Ok(text.into())
    }

    fn show(&self, value: &PathBuf) -> String {
        value.display().to_string()
    }
}

/// A password, which `Debug` does not show.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(String);

impl Password {
    /// The password itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Password {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

pub(crate) struct Secret;

impl Syntax<Password> for Secret {
    const PLACEHOLDER: &'static str = "PASSWORD";

    fn parse(&self, text: &str) -> Result<Password, String> {
        Ok(text.into())
    }

    fn show(&self, value: &Password) -> String {
        value.0.clone()
    }
}

pub(crate) struct Percentiles;

impl Syntax<Vec<f64>> for Percentiles {
    const PLACEHOLDER: &'static str = "PERCENTILES";
    const IS_LIST: bool = true;

    fn parse(&self, text: &str) -> Result<Vec<f64>, String> {
        const NAME: &str = "latency-tracking-info-percentiles";
        let percentile = |word: &str| match word.parse::<f64>() {
            Ok(number) if (0.0..=100.0).contains(&number) => Ok(number),
            Ok(_) => Err(format!("{NAME} parameters should sit between [0.0,100.0]")),
            Err(_) => Err(format!("Invalid {NAME} parameters")),
        };
        text.split_whitespace().map(percentile).collect()
    }

    fn show(&self, value: &Vec<f64>) -> String {
        value.iter().map(f64::to_string).collect::<Vec<_>>().join(" ")
    }
}

/// Takes only the text that turns persistence off, so that nobody believes that data is saved.
pub(crate) struct NoPersistence(pub &'static str);

impl Syntax<()> for NoPersistence {
    const PLACEHOLDER: &'static str = "OFF";
    const IS_LIST: bool = true;

    fn parse(&self, text: &str) -> Result<(), String> {
        if text.eq_ignore_ascii_case(self.0) {
            return Ok(());
        }
        Err(format!("argument must be '{}', because hotslot keeps no data on disk", self.0))
    }

    fn show(&self, (): &()) -> String {
        self.0.into()
    }
}
