//! What `ctl bigkeys` and `ctl memory` share: following a survey, and framing what it found.

use std::fmt::Write;

use hotslot_control::AdminClient;
use hotslot_control::proto::{Findings, SurveyRequest, SurveyResponse};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};
use tonic::Status;

use super::table::size;
use super::{Report, in_time};

/// A survey that has ended.
pub struct Surveyed {
    pub findings: Findings,
    problems: Vec<String>,
}

/// Runs a survey, with a progress bar if standard error is a terminal.
pub async fn survey(mut admin: AdminClient, request: SurveyRequest) -> Result<Surveyed, Status> {
    let mut updates = in_time(admin.survey(request)).await?.into_inner();
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} keys, {eta}");
    let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    while let Some(update) = in_time(updates.message()).await? {
        let SurveyResponse { seen_keys, expected_keys, problems, findings } = update;
        if let Some(findings) = findings {
            return Ok(Surveyed { findings, problems });
        }
        bar.set_length(expected_keys);
        bar.set_position(seen_keys);
    }
    Err(Status::unavailable("the survey ended early"))
}

impl Surveyed {
    /// Puts the totals and the problems above `sections`, unless there are no keys to show.
    pub fn text(&self, sections: impl IntoIterator<Item = String>) -> Report {
        let total = self.findings.total.unwrap_or_default();
        let mut text = format!("Keys: {}, in {}.", total.keys, size(total.bytes));
        self.problems.iter().for_each(|problem| text += &format!("\n  - {problem}"));
        sections.into_iter().filter(|_| total.keys > 0).for_each(|it| text += &format!("\n\n{it}"));
        Report { text, well: self.problems.is_empty() }
    }

    /// Adds the problems to an object.
    pub fn json(&self, mut object: Value) -> Report {
        object["problems"] = json!(self.problems);
        Report { text: format!("{object:#}"), well: self.problems.is_empty() }
    }
}

/// A key as one line of text. Backslashes are doubled, and what is not printable becomes `\xNN`.
pub fn printable(name: &[u8]) -> String {
    let mut text = String::new();
    let escape = |text: &mut String, bytes: &[u8]| {
        bytes.iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    };
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\\' => text.push_str("\\\\"),
                ' '..='~' => text.push(character),
                _ if character.escape_debug().len() == 1 => text.push(character),
                _ => escape(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        assert_eq!(printable("it's \"Zürich\" 東".as_bytes()), "it's \"Zürich\" 東");
        assert_eq!(printable(b"\x1b[2J\n\\x\xff"), r"\x1b[2J\x0a\\x\xff");
        assert_eq!(printable("\u{9b}\u{202e}".as_bytes()), r"\xc2\x9b\xe2\x80\xae");
    }
}
