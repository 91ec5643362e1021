use std::fmt::{self, Write as _};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

macro_rules! text_id {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(JobId);
text_id! {
    /// `K1`, `K2`... The letter keeps ids apart from the claim types `C1` to `C3`.
    ClaimId
}
text_id! {
    /// `S1`, `S2`...
    SourceId
}
text_id! {
    /// `O1`, `O2`...: a group of sources that are not independent of each other.
    OriginId
}
text_id! {
    /// A SHA-256 hash in lower-case hexadecimal.
    Digest
}

impl JobId {
    /// The same key always names the same job, so a request can be repeated safely.
    pub fn from_key(key: &str) -> Self {
        Self(Digest::of(key).short().to_owned())
    }

    /// Whether it is safe as part of a file's name.
    pub fn is_well_formed(&self) -> bool {
        !self.0.is_empty() && self.0.bytes().all(|byte| byte.is_ascii_alphanumeric())
    }
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::from_bytes(&Sha256::digest(bytes))
    }

    /// A hash that has already been computed.
    pub fn from_bytes(hash: &[u8]) -> Self {
        Self(hash.iter().fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        }))
    }

    /// The hash of a value's JSON form.
    pub fn of_json(value: &impl Serialize) -> Self {
        Self::of(serde_json::to_vec(value).expect("our own types have a JSON form"))
    }

    /// Enough of the hash to tell things apart by eye.
    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}
