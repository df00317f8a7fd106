//! Flags and `HOTSLOT_*` variables, and how they combine with the settings file.

use std::fmt::Display;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::declare::Declaration;
use crate::{Conflict, Settings, file, inert, table};

const FILE: &str = "settings-file";

/// Why a node cannot start with these settings. It displays as one line.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// A flag, a variable, the file or one of its lines is wrong.
    #[error("{place}: {reason}")]
    Invalid {
        /// The flag, the variable, or the file and line.
        place: String,
        /// What is wrong there.
        reason: String,
    },
    /// The settings do not go together.
    #[error(transparent)]
    Conflict(#[from] Conflict),
}

impl LoadError {
    pub(crate) fn at(place: impl Display, reason: impl Display) -> Self {
        Self::Invalid { place: place.to_string(), reason: reason.to_string() }
    }
}

/// The arguments of `hotslot serve`: an optional settings file and a flag for each setting.
#[derive(Clone)]
pub struct SettingsArgs(ArgMatches);

impl SettingsArgs {
    /// The validated settings. A flag overrides a variable, which overrides the file.
    pub fn load(&self) -> Result<Settings, LoadError> {
        let mut settings = Settings::default();
        if let Some(path) = self.0.get_one::<PathBuf>(FILE) {
            file::apply(&mut settings, path)?;
        }
        for setting in Declaration::all() {
            self.apply(setting, &mut settings)?;
        }
        settings.validate()?;
        Ok(settings)
    }

    fn apply(&self, setting: &Declaration, settings: &mut Settings) -> Result<(), LoadError> {
        let name = setting.name();
        for text in self.0.get_many::<String>(name).into_iter().flatten() {
            let place = match self.0.value_source(name) {
                // Compose files and shell scripts pass an unset variable on as an empty one.
                Some(ValueSource::EnvVariable) if text.is_empty() => continue,
                Some(ValueSource::EnvVariable) => setting.variable(),
                _ => format!("--{name}"),
            };
            (setting.update)(settings, text).map_err(|reason| LoadError::at(place, reason))?;
        }
        Ok(())
    }
}

fn flag(setting: &Declaration) -> Arg {
    let help = match setting.default {
        "" => setting.doc.to_owned(),
        default => format!("{} [default: {default}]", setting.doc),
    };
    Arg::new(setting.name())
        .long(setting.name())
        .aliases(&setting.names[1..])
        .env(setting.variable())
        .hide_env_values(true)
        .value_name(setting.placeholder)
        .action(ArgAction::Append)
        .allow_negative_numbers(true)
        .help(help)
}

impl Args for SettingsArgs {
    fn augment_args(command: Command) -> Command {
        let file = Arg::new(FILE)
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .help("A settings file in the style of redis.conf. Flags and variables override it.");
        command
            .arg(file)
            .args(table::DECLARATIONS.iter().map(flag))
            .args(inert::DECLARATIONS.iter().map(|setting| flag(setting).hide(true)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingsArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.clone_from(matches);
        Ok(())
    }
}
