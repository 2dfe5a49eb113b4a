//! Regular expressions for logs.

use regex::Regex;

/// Compiles one of our own patterns.
pub(super) fn pattern(source: &str) -> Regex {
    // ASCII classes compile several times faster, and every word that matters here is ASCII.
    let ascii = source.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]");
    let ascii = ascii.replace(r"\d", "[0-9]").replace("(?i", "(?i-u");
    Regex::new(&ascii).expect("the tests use every pattern")
}
