//! Runs the binary.

use std::fs::read_to_string;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::wait_for;

/// A running `hotslot`. Dropping it kills it, and shows its log if the test has failed.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// How a process ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `hotslot` to its end. The arguments are separated by spaces.
#[track_caller]
pub fn run(arguments: &str) -> Outcome {
    Process::start(arguments).wait()
}

impl Process {
    /// Starts `hotslot`. The arguments are separated by spaces.
    pub fn start(arguments: &str) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = Command::new(env!("CARGO_BIN_EXE_hotslot"))
            .args(arguments.split_whitespace())
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(stdout.as_file().try_clone().unwrap())
            .stderr(stderr.as_file().try_clone().unwrap())
            .spawn()
            .unwrap();
        Self { child, stdout, stderr }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        read_to_string(&self.stdout).unwrap()
    }

    /// What it has logged so far.
    pub fn stderr(&self) -> String {
        read_to_string(&self.stderr).unwrap()
    }

    #[track_caller]
    pub fn wait(&mut self) -> Outcome {
        let code = wait_for("the process to end", || self.child.try_wait().unwrap()).code();
        Outcome { code, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- the log of process {}\n{}", self.child.id(), self.stderr());
        }
    }
}

impl Outcome {
    /// Asserts that the process failed with a single line, which contains `words`.
    #[track_caller]
    pub fn assert_refused(&self, words: &str) {
        let one_line = self.stderr.lines().count() == 1 && self.stderr.contains(words);
        assert!(one_line && matches!(self.code, Some(1 | 2)), "expected {words:?}: {self:?}");
    }
}
