//! A log that was saved as a web page.

use crate::explain::pattern::pattern;
use regex::bytes::{Captures, Regex};
use std::sync::LazyLock;

/// Only HTML's own tags, so that `<module>` and `<float>` stay. The first group ends a line.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let lines = "br|/p|/div|/li|/tr|/pre";
    let others = "/?(?:a|b|body|code|div|em|font|html|i|li|p|pre|span|strong|td|tr|tt|wbr)";
    let tag = format!(r#"(?i-u)<(?:({lines})|{others})(?: +[\w-]+=[^<>\n]*)? ?/?>"#);
    Regex::new(&tag).expect("the tests use it")
});

pub(super) fn is_page(start: &[u8]) -> bool {
    const SIGNS: &[&str] = &[
        "&nbsp;", "&quot;", "&lt;", "&gt;", "&amp;", "&#", "<br", "<BR", "<pre", "<span ", "<html",
        "<HTML", "</div>",
    ];
    SIGNS.iter().any(|sign| memchr::memmem::find(start, sign.as_bytes()).is_some())
}

/// The page's text, without its tags and with its entities spelt out.
pub(super) fn text_of(page: &[u8]) -> Vec<u8> {
    let untagged =
        TAG.replace_all(page, |tag: &Captures| if tag.get(1).is_some() { "\r" } else { "" });
    let untagged = String::from_utf8_lossy(&untagged).replace("&#10;", "\r");
    // A page that quotes a page has `&amp;quot;`.
    unescaped(&unescaped(&untagged)).replace('\u{a0}', " ").into_bytes()
}

/// Each entity is taken alone, since a page may also have a bare `&`.
fn unescaped(text: &str) -> String {
    static ENTITY: LazyLock<regex::Regex> = LazyLock::new(|| pattern(r"&#?\w+;"));
    let spelt_out = |entity: &regex::Captures| {
        quick_xml::escape::unescape(&entity[0]).unwrap_or(entity[0].into()).into_owned()
    };
    ENTITY.replace_all(text, spelt_out).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn entities_are_spelt_out_beside_text_that_only_looks_like_one() {
        let page = "a && f(&x); &unknown; &#x27;&#39;&hellip; &amp;lt;module&gt;";
        let text = super::text_of(page.as_bytes());
        assert_eq!(text, "a && f(&x); &unknown; ''… <module>".as_bytes());
    }
}
