//! Putting a finished job's dossier in its folder, and printing the answer.

use std::path::{Path, PathBuf};

use tercet_method::text::{self, counted};
use tercet_proto::{Conclusion, JobId};
use tercet_report::{Bundle, Draft, Outline, Report};

use crate::cli::{Format, Servers};
use crate::exit::{Exit, Failure};
use crate::output;

const NAME_CHARS: usize = 48;

/// A job that has a result.
pub struct Finished {
    pub id: JobId,
    pub bundle: Bundle,
}

/// A folder's name from any text: letters and digits, joined by hyphens.
pub fn slug(text: &str) -> String {
    let short: String = text::shorten(text, NAME_CHARS).to_lowercase();
    let words = short.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("-"))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "question".to_owned())
}

/// `RESEARCH/<name>`, numbered if a dossier is there or another job is bound for it.
pub fn free_folder(question: &str, promised: &[PathBuf]) -> Result<PathBuf, Failure> {
    let name = slug(&tercet_method::question::keywords(question));
    let parent = std::path::absolute("RESEARCH")?;
    let mut folder = parent.join(&name);
    let mut number = 1;
    while folder.exists() || promised.contains(&folder) {
        number += 1;
        folder = parent.join(format!("{name}-{number}"));
    }
    Ok(folder)
}

pub fn absolute(out: &Path) -> Result<PathBuf, Failure> {
    let out = std::path::absolute(out)
        .map_err(|error| Failure::usage(format!("--out is not a usable path: {error}")))?;
    if out.to_str().is_none() {
        return Err(Failure::usage(
            "the dossier's path is not valid Unicode. Choose another with --out.",
        ));
    }
    Ok(out)
}

impl Finished {
    /// Leaves a folder alone that already holds this result.
    pub async fn publish(&self, out: &Path) -> Result<Report, Failure> {
        if self.bundle.is_published(out) {
            Ok(self.bundle.report()?)
        } else {
            self.write(out).await
        }
    }

    pub async fn write(&self, out: &Path) -> Result<Report, Failure> {
        let kept = |error| {
            Failure::from(error).with_hint(format!(
                "The result is kept. To write it elsewhere: tercet export {} --out DIR",
                self.id
            ))
        };
        let draft = Draft::write(&self.bundle, out).map_err(kept)?;
        tercet_actors::failpoint::reach("publish").await;
        draft.publish().map_err(kept)?;
        Ok(self.bundle.report()?)
    }

    pub fn announce(
        &self,
        report: &Report,
        out: &Path,
        servers: &Servers,
        format: Format,
    ) -> Result<Exit, Failure> {
        let Outline { conclusion, claims, supported, disputed, tasks_failed, .. } =
            report.outline();
        let mut value = serde_json::to_value(report)?;
        value["id"] = self.id.as_str().into();
        value["out"] = out.display().to_string().into();
        output::result(format, &value, || {
            let folder = output::short_path(out);
            if format == Format::Text {
                let answer = tercet_report::answer_text(report);
                return format!("{answer}\n\nDossier: {folder} (open report.html)");
            }
            let (id, claims) = (&self.id, counted(claims, "claim"));
            format!(
                "{id} {conclusion}: {claims}, {supported} supported, {disputed} disputed; {folder}"
            )
        })?;
        if tasks_failed > 0 {
            output::note(&format!(
                "Some tasks failed or met a cap, as the report says. To try them again, with higher caps if need be: {}",
                servers.resume_command(&self.id)
            ));
        }
        Ok(if conclusion == Conclusion::Answered { Exit::Done } else { Exit::Incomplete })
    }
}
