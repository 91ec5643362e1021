//! The vocabulary that Tercet's parts share: ids, the contract, sources, claims, each role's brief
//! and result, and the finished dossier.
//!
//! This crate does no I/O and holds no rules. Every type must survive a positional encoding, so
//! none uses `flatten`, `untagged` or `skip_serializing_if`.

mod claim;
mod contract;
mod dossier;
mod ids;
mod job;
mod library;
mod permit;
mod report;
mod review;
mod source;
mod status;
mod task;
mod wire;

pub use claim::*;
pub use contract::*;
pub use dossier::*;
pub use ids::*;
pub use job::*;
pub use library::*;
pub use permit::*;
pub use report::*;
pub use review::*;
pub use source::*;
pub use status::*;
pub use task::*;
pub use wire::*;

/// Declares a plain enum whose serialised name is also the name that people see.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named_enum;
