//! An entry, read and checked.

use std::io;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use xp_cache::{Cache, Stored};
use xp_jit::tools::{self, Label};

pub struct Entry<'a> {
    pub file: &'a Stored,
    /// Its label and its source. An error of the kind `InvalidData` means that xp can never use it.
    pub content: io::Result<(Label, String)>,
}

impl<'a> Entry<'a> {
    pub fn read(cache: &Cache, file: &'a Stored) -> Self {
        let content = cache.inspect(&file.key).and_then(|value| {
            let both = Label::of_value(&value).zip(tools::source_in(&value).map(String::from));
            both.ok_or_else(|| {
                io::Error::new(io::ErrorKind::InvalidData, "it is of another format")
            })
        });
        Self { file, content }
    }

    pub fn label(&self) -> Option<&Label> {
        self.content.as_ref().ok().map(|content| &content.0)
    }

    /// Enough of the key to tell it from any other.
    pub fn short_key(&self) -> String {
        self.file.key.to_string()[..12].into()
    }

    pub fn as_json(&self) -> Value {
        let label = self.label();
        json!({
            "key": self.file.key.to_string(),
            "bytes": self.file.len,
            "used_at": self.file.used_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            "target": label.map(|label| &label.target),
            "compiler": label.map(|label| &label.compiler),
            "checked": label.and_then(|label| label.checked),
            "subject": label.map(|label| &label.subject),
            "fault": self.content.as_ref().err().map(ToString::to_string),
        })
    }
}
