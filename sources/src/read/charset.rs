//! Decoding text: by its byte-order mark, as UTF-8, by its declared charset, or by a guess.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use tercet_method::pattern;
use unicode_normalization::UnicodeNormalization;

use super::ReadError;

const SNIFFED_BYTES: usize = 4096;
const STRAY_ZEROS: usize = 2;

pattern!(COLOUR_CODE = r"\x1B\[[0-9;]*m");
pattern!(CHARSET = r#"(?i)charset\s*=\s*["']?([\w-]+)"#);

pub fn decode(
    bytes: &[u8],
    content_type: Option<&str>,
    is_html: bool,
) -> Result<String, ReadError> {
    let head = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let declared = |text: &str| Encoding::for_label(CHARSET.captures(text)?[1].as_bytes());
    let encoding = Encoding::for_bom(bytes)
        .map(|(encoding, _)| encoding)
        .or_else(|| unmarked_utf16(head))
        // Text in another encoding is almost never valid UTF-8, while labels are often wrong.
        .or_else(|| is_mostly_utf8(bytes).then_some(UTF_8))
        .or_else(|| {
            let in_page = || is_html.then(|| declared(&String::from_utf8_lossy(head))).flatten();
            let label = content_type.and_then(declared).or_else(in_page);
            label.filter(|encoding| encoding.output_encoding() != UTF_8)
        })
        .unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            detector.guess(None, Utf8Detection::Deny)
        });
    let text = encoding.decode(bytes).0;
    let zeros =
        text.trim_end_matches('\0').chars().take(SNIFFED_BYTES).filter(|c| *c == '\0').count();
    if zeros > STRAY_ZEROS {
        return Err(ReadError::Binary);
    }
    let text = COLOUR_CODE.replace_all(&text, "");
    // Joined files carry a byte-order mark in the middle, and old ones end in Ctrl-Z.
    let text =
        text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{FEFF}', '\u{1A}', '\0'], "");
    Ok(text.nfc().collect())
}

/// One stray byte does not make a UTF-8 file something else.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut wide, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        wide += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        broken += usize::from(!chunk.invalid().is_empty());
    }
    broken * 10 <= wide
}

/// Latin text in UTF-16 has a zero in every other byte.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let mostly_zero = |parity: usize| {
        head.iter().skip(parity).step_by(2).map(|byte| usize::from(*byte == 0)).sum::<usize>() * 3
            > head.len()
    };
    match (mostly_zero(0), mostly_zero(1)) {
        (false, true) => Some(UTF_16LE),
        (true, false) => Some(UTF_16BE),
        _ => None,
    }
}
