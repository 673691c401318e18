//! CMake's regular expressions. They match bytes, `.` matches a line break, braces are plain, a backslash only makes
//! the next character plain, and in brackets it is plain itself.

use regex::bytes::Regex;

pub fn compile(source: &str) -> Result<Regex, String> {
    let plain = |byte: u8| format!("\\x{byte:02x}");
    let mut translated = String::from("(?s-u)");
    let mut bytes = source.bytes().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'^' | b'$' | b'.' | b'*' | b'+' | b'?' | b'|' | b'(' | b')' => translated.push(byte.into()),
            b'\\' => translated += &plain(bytes.next().unwrap_or(byte)),
            b'[' => {
                translated += if bytes.next_if_eq(&b'^').is_some() { "[^" } else { "[" };
                translated.extend(bytes.next().map(plain));
                while let Some(member) = bytes.next_if(|&member| member != b']') {
                    let is_range = member == b'-' && bytes.peek() != Some(&b']');
                    translated += &if is_range { "-".into() } else { plain(member) };
                }
                translated.extend(bytes.next().map(char::from));
            }
            _ => translated += &plain(byte),
        }
    }
    Regex::new(&translated).map_err(|_| format!("`{source}` is not a regular expression"))
}
