//! What a declaration turns into, and access to settings by name.

use crate::{Settings, inert, table};

/// When a setting may be given a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// At start only.
    Fixed,
    /// At start, or by `CONFIG SET`.
    Changeable,
}

/// One setting with its type erased, for everything that treats it as text.
pub(crate) struct Declaration {
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    pub default: &'static str,
    pub doc: &'static str,
    pub access: Access,
    pub placeholder: &'static str,
    pub is_list: bool,
    pub show: fn(&Settings) -> String,
    pub update: fn(&mut Settings, &str) -> Result<(), String>,
}

impl Declaration {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        table::DECLARATIONS.iter().chain(inert::DECLARATIONS)
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        Self::all().find(|setting| setting.names.iter().any(|n| n.eq_ignore_ascii_case(name)))
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn variable(&self) -> String {
        format!("HOTSLOT_{}", self.name().to_ascii_uppercase().replace('-', "_"))
    }
}

/// Declares a struct of settings and its `DECLARATIONS`. An entry reads
/// `"name" | "alias" => field: Type = "default", Access, syntax;`.
macro_rules! declare {
    (
        $(#[$meta:meta])*
        pub struct $struct:ident { $($(#[$extra_meta:meta])* pub $extra:ident: $extra_type:ty)? }
        in Settings $(.$path:ident)?, with $vis:vis fields;
        $(
            $(#[doc = $doc:literal])*
            $($name:literal)|+ => $field:ident: $type:ty = $default:literal,
                $access:ident, $syntax:expr;
        )*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $struct {
            $($(#[doc = $doc])* $vis $field: $type,)*
            $($(#[$extra_meta])* pub $extra: $extra_type,)?
        }

        impl Default for $struct {
            fn default() -> Self {
                Self {
                    $($field: $syntax.parse($default).expect("a declared default is valid"),)*
                    $($extra: Default::default(),)?
                }
            }
        }

        impl $struct {
            fn within(settings: &crate::Settings) -> &Self {
                &(*settings)$(.$path)?
            }

            fn within_mut(settings: &mut crate::Settings) -> &mut Self {
                &mut (*settings)$(.$path)?
            }
        }

        pub(crate) static DECLARATIONS: &[crate::declare::Declaration] = &[$(
            crate::declare::Declaration {
                names: &[$($name),+],
                default: $default,
                doc: concat!($($doc),*).trim_ascii(),
                access: crate::declare::Access::$access,
                placeholder: crate::syntax::placeholder::<$type, _>(&$syntax),
                is_list: crate::syntax::is_list::<$type, _>(&$syntax),
                show: |settings| $syntax.show(&$struct::within(settings).$field),
                update: |settings, text| {
                    $syntax.update(&mut $struct::within_mut(settings).$field, text)
                },
            },
        )*];
    };
}
pub(crate) use declare;

/// Why `CONFIG SET` refused a value. It displays as the reason that Valkey gives.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetError {
    /// No setting has this name.
    #[error("unknown setting")]
    Unknown,
    /// The setting is fixed once the node has started.
    #[error("can't set immutable config")]
    Immutable,
    /// The setting does not take this value.
    #[error("{0}")]
    Invalid(String),
}

impl Settings {
    /// Every name and alias with its value, as `CONFIG GET` shows them. This includes the password.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, String)> {
        Declaration::all().flat_map(move |setting| {
            setting.names.iter().map(move |&name| (name, (setting.show)(self)))
        })
    }

    /// Changes one setting of a running node, or nothing if it fails.
    ///
    /// To change several at once, set them on a clone, then [`validate`](Self::validate) it.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SetError> {
        let setting = Declaration::find(name).ok_or(SetError::Unknown)?;
        match setting.access {
            Access::Fixed => Err(SetError::Immutable),
            Access::Changeable => (setting.update)(self, value).map_err(SetError::Invalid),
        }
    }
}
