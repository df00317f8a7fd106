//! Work per CPU second on each of the `workloads`.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::workloads::{FAMILIES, Family, SUBSCRIBERS, Size};
use super::{Filter, positive, seconds};
use crate::client::Subscriber;
use crate::load::{Load, Sample, Traffic, interleave};
use crate::server::{Lab, Product, Server};
use crate::stats::median;
use crate::table::{Better, Table, Target};
use crate::tape::Tape;
use crate::template::{Point, Template};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    filter: Filter,
    /// How many connections send at once
    #[arg(long, default_value_t = 50, value_parser = positive)]
    connections: usize,
    /// How many commands a connection sends before it waits
    #[arg(long, default_value_t = 16, value_parser = positive)]
    pipeline: usize,
    /// The length of one run
    #[arg(long, default_value = "0.05", value_parser = seconds)]
    seconds: Duration,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = positive)]
    rounds: usize,
}

/// One workload on one size of data.
struct Row {
    family: &'static Family,
    workload: &'static str,
    size: Size,
}

fn rows() -> impl Iterator<Item = Row> {
    FAMILIES.iter().flat_map(|family| {
        let sized =
            move |&workload| family.sizes.iter().map(move |&size| Row { family, workload, size });
        family.workloads.iter().flat_map(sized)
    })
}

pub fn run(lab: &Lab, options: &Options) -> Result<()> {
    let Options { connections, pipeline, seconds, rounds, .. } = *options;
    let traffic = Traffic { connections, pipeline };
    let servers = lab.start_all(1)?;
    let title = format!(
        "Thousands of commands per second of server CPU \
         (pipeline {pipeline}, {connections} connections, medians of {rounds} runs of {seconds:?})"
    );
    let baselines = vec![Some(Product::Valkey), None];
    let mut table = Table::with_baselines(&title, &lab.products(), Better::Higher, baselines);
    for row in rows().filter(|row| options.filter.admits(&row.label())) {
        let loads = servers.iter().map(|server| row.prepare(server, traffic)).collect();
        let figure =
            |runs: Vec<_>| median(runs.iter().map(Sample::thousands_per_cpu_second)).into();
        let figures = interleave(loads, rounds, seconds).into_iter().map(|runs| runs.map(figure));
        table.row(&row.label(), figures.collect(), Target::Ratio(1.0));
    }
    table.mean_row(Target::Ratio(1.5));
    table.finish()
}

impl Row {
    /// The family, the workload's words in capitals, and the size.
    fn label(&self) -> String {
        let keywords = |command: &str| {
            let words = command.split(' ').take_while(|&word| word != "=>");
            let keywords = words.filter(|word| word.bytes().all(|byte| byte.is_ascii_uppercase()));
            keywords.collect::<Vec<_>>().join(" ")
        };
        let commands: Vec<_> = self.workload.split(" ; ").map(keywords).collect();
        format!("{}: {}{}", self.family.name, commands.join(" + "), self.size.label)
    }

    /// Replaces the server's data with the family's, and connects to it.
    fn prepare<'a>(&self, server: &'a Server, traffic: Traffic) -> Result<Load<'a>> {
        let mut client = server.connect()?;
        client.run("FLUSHALL SYNC => +OK ; CONFIG SET maxmemory 4gb => +OK")?;
        for template in self.family.setup {
            client.fill(template, 0..self.size.keys, self.size.members)?;
        }
        let captured = self.family.capture.map(|command| client.ask(command)).transpose()?;
        let tape = self.record(traffic, &captured.flatten().unwrap_or_default());
        let mut load = Load::connect(server, server.port, traffic, tape)?;
        if let Some((subscribe, message)) = self.family.subscription {
            for _ in 0..SUBSCRIBERS {
                load.add_subscriber(Subscriber::new(server.connect()?, subscribe, message)?)?;
            }
        }
        Ok(load)
    }

    fn record(&self, traffic: Traffic, captured: &[u8]) -> Rc<Tape> {
        let Size { keys, members, .. } = self.size;
        let mut template = Template::with_captured(self.workload, captured);
        let mut points = vec![Point::default(); template.max_points()];
        let (mut random, mut unique) = (fastrand::Rng::with_seed(1), 0);
        // Enough to touch most of the data, however much of it one command names.
        let commands = keys * members / points.len() / (1 + captured.len() / 100);
        traffic.record(commands.max(1), |tape| {
            for point in &mut points {
                unique += 1;
                let place = Point::member(random.usize(..keys), random.usize(..members), members);
                *point = Point { other_key: random.usize(..keys), unique, ..place };
            }
            template.append(tape, &points);
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_row_expands_and_has_a_label_of_its_own() {
        let mut labels = HashSet::new();
        for row in rows() {
            assert!(labels.insert(row.label()), "{} is there twice", row.label());
            for text in row.family.setup.iter().chain([&row.workload]) {
                let mut tape = Tape::default();
                Template::new(text).append(&mut tape, &[Point::default()]);
                assert!(!tape.checks.is_empty(), "{text} checks nothing");
            }
        }
    }
}
