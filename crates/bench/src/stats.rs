//! Summaries of samples. Each gives NaN for no samples.

/// The middle sample, or the mean of the middle two.
pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted: Vec<_> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    match sorted.len() {
        0 => f64::NAN,
        len => sorted[(len - 1) / 2].midpoint(sorted[len / 2]),
    }
}

/// The mean for ratios, in which twice as good and half as good cancel out.
pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_ignores_order_and_outliers() {
        assert_eq!(median([7.0]), 7.0);
        assert_eq!(median([900.0, 1.0, 3.0]), 3.0);
        assert_eq!(median([4.0, 900.0, 1.0, 3.0]), 3.5);
        assert!(median([]).is_nan());
    }

    #[test]
    fn the_geometric_mean_multiplies() {
        assert!((geometric_mean(&[2.0, 0.5]) - 1.0).abs() < 1e-12);
        assert!((geometric_mean(&[1.0, 3.0, 9.0]) - 3.0).abs() < 1e-12);
        assert!(geometric_mean(&[]).is_nan());
    }
}
