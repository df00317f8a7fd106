//! Markdown tables of figures, with hotslot's ratio to the best peer and its target.

use anyhow::{Result, ensure};

use crate::server::Product;
use crate::stats::geometric_mean;

/// One way of running one server.
#[derive(Clone)]
pub struct Column {
    pub product: Product,
    pub title: String,
}

impl Column {
    pub fn with(product: Product, detail: &str) -> Self {
        Self { product, title: format!("{}, {detail}", product.name()) }
    }
}

impl From<Product> for Column {
    fn from(product: Product) -> Self {
        Self { product, title: product.name().into() }
    }
}

/// A measured value, and what else a reader should know about it.
pub struct Figure {
    pub value: f64,
    pub note: Option<String>,
}

impl From<f64> for Figure {
    fn from(value: f64) -> Self {
        Self { value, note: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Better {
    Higher,
    Lower,
}

/// The worst that hotslot may do.
#[derive(Clone, Copy)]
pub enum Target {
    None,
    Value(f64),
    /// As a multiple of the first baseline.
    Ratio(f64),
}

/// A table that prints each row as it comes.
pub struct Table {
    columns: Vec<Column>,
    better: Better,
    /// What ratios are taken against: the best figure of one product, or of all peers.
    baselines: Vec<Option<Product>>,
    /// For each baseline, the ratio of each row's worst hotslot figure.
    ratios: Vec<Vec<f64>>,
    failures: usize,
}

/// Three significant digits, or more for a whole number.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&bound| value.abs() < bound).count();
    format!("{value:.decimals$}")
}

fn print_row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

impl Table {
    pub fn new(title: &str, columns: &[impl Into<Column> + Clone], better: Better) -> Self {
        Self::with_baselines(title, columns, better, vec![None])
    }

    pub fn with_baselines(
        title: &str,
        columns: &[impl Into<Column> + Clone],
        better: Better,
        baselines: Vec<Option<Product>>,
    ) -> Self {
        let columns: Vec<Column> = columns.iter().cloned().map(Into::into).collect();
        let mut titles: Vec<_> = columns.iter().map(|column| column.title.clone()).collect();
        let name = |baseline: &Option<Product>| baseline.map_or("best peer", Product::name);
        titles.extend(baselines.iter().map(|baseline| format!("÷ {}", name(baseline))));
        titles.push("target".into());
        println!(
            "\n### {title}\n\n| | {} |\n|---|{}",
            titles.join(" | "),
            "--:|".repeat(titles.len())
        );
        Self { columns, better, ratios: vec![Vec::new(); baselines.len()], baselines, failures: 0 }
    }

    /// Prints a row with a figure for each column. Why one failed goes to standard error.
    pub fn row(&mut self, label: &str, figures: Vec<Result<Figure>>, target: Target) {
        let mut cells = vec![label.to_owned()];
        for (figure, column) in figures.iter().zip(&self.columns) {
            cells.push(match figure {
                Ok(Figure { value, note: None }) => number(*value),
                Ok(Figure { value, note: Some(note) }) => format!("{} ({note})", number(*value)),
                Err(error) => {
                    eprintln!("{label}: {}: {error:#}", column.title);
                    self.failures += 1;
                    "failed".into()
                }
            });
        }
        let values: Vec<_> =
            figures.iter().map(|figure| Some(figure.as_ref().ok()?.value)).collect();
        let ours = self.ours(&values);
        let ratios: Vec<_> =
            self.baselines.iter().map(|&of| Some(ours? / self.best(&values, of)?)).collect();
        self.ratios.iter_mut().zip(&ratios).for_each(|(all, ratio)| all.extend(ratio));
        self.print(cells, ours, &ratios, target);
    }

    /// Prints the geometric mean of the ratios so far.
    pub fn mean_row(&self, target: Target) {
        let mut cells = vec![format!("**geometric mean** of {} rows", self.ratios[0].len())];
        cells.resize(1 + self.columns.len(), String::new());
        let mean = |ratios: &Vec<f64>| (!ratios.is_empty()).then(|| geometric_mean(ratios));
        self.print(cells, None, &self.ratios.iter().map(mean).collect::<Vec<_>>(), target);
    }

    /// Fails if any figure could not be measured.
    pub fn finish(self) -> Result<()> {
        ensure!(self.failures == 0, "{} of the measurements failed", self.failures);
        Ok(())
    }

    fn print(
        &self,
        mut cells: Vec<String>,
        ours: Option<f64>,
        ratios: &[Option<f64>],
        target: Target,
    ) {
        cells.extend(ratios.iter().map(|ratio| ratio.map_or(String::new(), |r| number(r) + "×")));
        cells.push(match target {
            Target::None => String::new(),
            Target::Value(bound) => self.verdict(ours, bound, ""),
            Target::Ratio(bound) => self.verdict(ratios[0], bound, "×"),
        });
        print_row(cells);
    }

    fn verdict(&self, measured: Option<f64>, bound: f64, unit: &str) -> String {
        let sign = if self.better == Better::Higher { '≥' } else { '≤' };
        let outcome = match measured {
            None => "",
            Some(value) if self.better_of(value, bound) == value => " met",
            Some(_) => " **missed**",
        };
        format!("{sign} {bound}{unit}{outcome}")
    }

    fn better_of(&self, a: f64, b: f64) -> f64 {
        if self.better == Better::Higher { a.max(b) } else { a.min(b) }
    }

    /// The worst of hotslot's figures, unless one of them failed.
    fn ours(&self, values: &[Option<f64>]) -> Option<f64> {
        let ours = self.select(values, |product| product == Product::Hotslot)?;
        ours.into_iter().reduce(|a, b| if self.better_of(a, b) == a { b } else { a })
    }

    /// The best figure of a baseline, unless one of its figures failed.
    fn best(&self, values: &[Option<f64>], baseline: Option<Product>) -> Option<f64> {
        let counts = |product| baseline.map_or(product != Product::Hotslot, |of| of == product);
        self.select(values, counts)?.into_iter().reduce(|a, b| self.better_of(a, b))
    }

    fn select(&self, values: &[Option<f64>], keep: impl Fn(Product) -> bool) -> Option<Vec<f64>> {
        let pairs = self.columns.iter().zip(values);
        pairs.filter(|(column, _)| keep(column.product)).map(|(_, value)| *value).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Product::*;

    fn ratios(better: Better, values: [Option<f64>; 4]) -> (Vec<Vec<f64>>, bool) {
        let columns = [Hotslot, Hotslot, Valkey, Redis];
        let mut table = Table::with_baselines("", &columns, better, vec![None, Some(Valkey)]);
        let figures = values.map(|value| value.map(Figure::from).ok_or(anyhow::anyhow!("failed")));
        table.row("", figures.into(), Target::None);
        (table.ratios.clone(), table.finish().is_ok())
    }

    #[test]
    fn ratios_hold_our_worst_figure_against_the_best_peer() {
        let values = [Some(8.0), Some(16.0), Some(2.0), Some(4.0)];
        assert_eq!(ratios(Better::Higher, values), (vec![vec![2.0], vec![4.0]], true));
        assert_eq!(ratios(Better::Lower, values), (vec![vec![8.0], vec![8.0]], true));
    }

    #[test]
    fn a_failure_gives_no_ratio_and_fails_the_table() {
        let values = [Some(8.0), Some(8.0), Some(2.0), None];
        assert_eq!(ratios(Better::Higher, values), (vec![vec![], vec![4.0]], false));
    }

    #[test]
    fn a_verdict_follows_the_direction() {
        let verdict = |better, value| Table::new("", &[Hotslot], better).verdict(value, 2.0, "×");
        assert_eq!(verdict(Better::Higher, Some(2.0)), "≥ 2× met");
        assert_eq!(verdict(Better::Higher, Some(1.9)), "≥ 2× **missed**");
        assert_eq!(verdict(Better::Lower, Some(2.1)), "≤ 2× **missed**");
        assert_eq!(verdict(Better::Lower, Some(f64::NAN)), "≤ 2× **missed**");
        assert_eq!(verdict(Better::Lower, None), "≤ 2×");
    }
}
