//! The common and combined log formats, with what nginx, ingress-nginx, Apache and Traefik add to them.

use super::words::{Words, bare, duration, host, number, status};
use super::{Calendar, Request};

/// The host in `host:port client ident user [`, as Apache's `vhost_combined` starts.
fn virtual_host(before: &[u8]) -> Option<&[u8]> {
    let word = before.rsplit(|byte| *byte == b' ').nth(4)?;
    let name = host(word);
    (name.len() + 1 < word.len() && !name.contains(&b':')).then_some(name)
}

pub(super) fn parse<'a>(
    before: &'a [u8],
    stamp: &[u8],
    rest: &'a [u8],
    calendar: &mut Calendar,
    unit: Option<f64>,
) -> Option<Request<'a>> {
    let mut words = Words(rest);
    let (target, code, _bytes) = (words.next()?, words.next()?, words.next()?);
    let status = if code == b"-" { 0 } else { status(code)? };
    let mut request =
        Request { format: "combined", logged: calendar.read(stamp)?, status, target, ..Request::default() };
    // The referrer, the user agent and whatever else is in quotes and no number.
    while words.0.trim_ascii_start().starts_with(b"\"") && words.clone().next().and_then(number).is_none() {
        words.next();
    }
    if ingress(words.clone(), &mut request).or_else(|| traefik(words.clone(), &mut request)).is_none() {
        custom(words, &mut request, unit);
        request.upstream = virtual_host(before).unwrap_or_default();
    }
    Some(request)
}

/// `length time [upstream] [alternative] address length time status id`
fn ingress<'a>(mut words: Words<'a>, request: &mut Request<'a>) -> Option<()> {
    let (_length, time, upstream) = (words.next()?, words.next()?, words.next().filter(|word| word.starts_with(b"["))?);
    (request.format, request.logged_at_end) = ("ingress-nginx", true);
    (request.latency, request.upstream) = (duration(time, 1.0), bare(upstream));
    // A canary takes the request in place of the main upstream. Old versions have no such field.
    if let Some(alternative) = words.clone().next().filter(|word| word.starts_with(b"[") && words.0.contains(&b']'))
        && !words.0.trim_ascii_start()[alternative.len()..].starts_with(b":")
    {
        words.next();
        request.upstream = if bare(alternative).is_empty() { request.upstream } else { bare(alternative) };
    }
    let mut words = Words(words.0.trim_ascii_start().strip_prefix(b"[").unwrap_or(words.0));
    request.server = words.last_try().map_or(b"", bare);
    request.backend = words.last_try().and(words.last_try()).and_then(|time| duration(time, 1.0));
    request.before_backend = request.latency.zip(request.backend).map_or(0.0, |(all, last)| (all - last).max(0.0));
    Some(())
}

/// `count "router" "server" 12ms`
fn traefik<'a>(mut words: Words<'a>, request: &mut Request<'a>) -> Option<()> {
    let (_count, router, server) = (words.next()?, words.next()?, words.next()?);
    request.latency = Some(duration(words.next()?.strip_suffix(b"ms")?, 1e-3)?);
    (request.format, request.upstream, request.server) = ("traefik", bare(router), bare(server));
    Some(())
}

/// Times after the usual fields: seconds with a fraction from nginx, bare or as `rt=`, or Apache's microseconds.
fn custom<'a>(mut words: Words<'a>, request: &mut Request<'a>, unit: Option<f64>) {
    let (mut wholes, mut last_wholes, mut are_bare) = (0, [&b""[..]; 2], false);
    while let Some(word) = words.last_try() {
        let (name, value) = match (memchr::memchr(b'=', word), word.strip_suffix(b":").unwrap_or(word)) {
            (Some(at), _) => (&word[..at], &word[at + 1..]),
            (None, name) if name.ends_with(b"_time") => (name, words.last_try().unwrap_or_default()),
            _ => (&b""[..], word),
        };
        let seconds = duration(value, unit.unwrap_or(1.0));
        match name {
            b"rt" | b"request_time" => request.latency = seconds,
            b"urt" | b"ut" | b"upstream_response_time" | b"upstream_time" => request.backend = seconds,
            b"ua" | b"upstream_addr" => request.server = bare(value),
            // `"$gzip_ratio"` has two decimals, and nginx's times have three.
            b"" if unit.is_none() && matches!(value, [b'"', .., b'.', _, _, b'"']) => {}
            b"" if value.contains(&b'.') && seconds.is_some() && request.latency.is_none() => {
                (request.latency, are_bare) = (seconds, true);
            }
            b"" if value.contains(&b'.') && seconds.is_some() => request.backend = seconds,
            b"" if value.contains(&b':') && value.first().is_some_and(u8::is_ascii_digit) => request.server = value,
            b"" if duration(value, unit.unwrap_or(1e-6)).is_some() => {
                (wholes, last_wholes) = (wholes + 1, [last_wholes[1], value]);
            }
            _ => {}
        }
    }
    // The whole time holds the replica's, in whichever order they are written.
    if are_bare && request.backend > request.latency {
        std::mem::swap(&mut request.latency, &mut request.backend);
    }
    let last_whole = duration(last_wholes[1], unit.unwrap_or(1e-6));
    // Two whole numbers are the bytes in and out of `combinedio`, unless they are one time as `%T %D`.
    let are_bytes = wholes == 2 && unit.is_none() && number(last_wholes[0]) != last_whole.map(f64::floor);
    if request.latency.is_some() {
        (request.format, request.logged_at_end) = ("nginx", true);
    } else if last_whole.is_some() && !are_bytes {
        (request.format, request.latency) = ("apache", last_whole);
    }
}
