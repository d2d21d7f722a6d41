//! A model's figures, beside those of its baseline.

use harmonium::{
    BoundEvaluation, Evaluation, LogZMethod, NetworkErrors, NetworkEvaluation, RatingEvaluation,
};

use super::{count, word};

pub fn log_z(value: f64, stderr: f64, method: LogZMethod, is_settled: bool) -> String {
    match method {
        _ if !is_settled => format!("about {value:.1} or more (AIS and its reverse disagree)"),
        LogZMethod::Exact => format!("{value:.3} (exact)"),
        _ => format!("{value:.2} ± {stderr:.2} (estimated by AIS)"),
    }
}

pub fn evaluation(result: &Evaluation) -> String {
    let Evaluation { log_likelihood, log_likelihood_stderr, baseline, .. } = result;
    if let (Some(ours), Some(theirs)) = (result.perplexity, baseline.perplexity) {
        let with_error =
            |value: f64, error: Option<f64>| format!("{value:.1} ± {:.1}", error.unwrap_or(0.0));
        let (ours, reverse) = match result.reverse_perplexity {
            Some(reverse) if !result.is_settled && reverse < ours => {
                (format!("{ours:.0} or more"), None)
            }
            Some(reverse) if !result.is_settled => (format!("{ours:.0} to {reverse:.0}"), None),
            reverse => (with_error(ours, result.perplexity_stderr), reverse),
        };
        let mut lines = vec![line("lower is better", "model".into(), baseline.name.into())];
        lines.push(line("perplexity", ours, with_error(theirs, baseline.perplexity_stderr)));
        lines.extend(reverse.map(|it| line("  by reverse AIS", format!("{it:.1}"), String::new())));
        lines.push(format!(
            "{} documents; log Z of each length: {}",
            count(result.rows),
            word(result.log_z_method)
        ));
        return lines.join("\n");
    }
    let theirs = format!("{:.2} ± {:.2}", baseline.log_likelihood, baseline.log_likelihood_stderr);
    let mut lines = vec![line("nats per row", "model".into(), baseline.name.into())];
    match result.reverse_log_likelihood {
        Some(reverse) if !result.is_settled => {
            lines.push(line("log-likelihood", unsettled(*log_likelihood, reverse), theirs));
        }
        reverse => {
            let ours = format!("{log_likelihood:.2} ± {log_likelihood_stderr:.2}");
            lines.push(line("log-likelihood", ours, theirs));
            lines.extend(
                reverse.map(|it| line("  by reverse AIS", format!("{it:.2}"), String::new())),
            );
        }
    }
    let pseudo = [result.pseudo_log_likelihood, baseline.pseudo_log_likelihood];
    let [ours, theirs] = pseudo.map(|it| format!("{:.2}", it.unwrap_or(f64::NAN)));
    lines.push(line("pseudo-log-likelihood", ours, theirs));
    let [value, stderr] = [result.log_z, result.log_z_stderr].map(|it| it.unwrap_or(f64::NAN));
    let log_z = log_z(value, stderr, result.log_z_method, result.is_settled);
    lines.push(format!("{} rows; log Z = {log_z}", count(result.rows)));
    lines.join("\n")
}

/// AIS tends to overstate a likelihood, so a reverse figure above it is no end of a range.
fn unsettled(forward: f64, reverse: f64) -> String {
    match reverse > forward {
        true => format!("{forward:.1} or less"),
        false => format!("{reverse:.1} to {forward:.1}"),
    }
}

fn line(name: &str, ours: String, theirs: String) -> String {
    format!("{name:<24}{ours:<22}{theirs}").trim_end().to_owned()
}

pub fn ratings(result: &RatingEvaluation) -> String {
    let baseline = &result.baseline;
    let figures = [
        ("RMSE", result.rmse.zip(baseline.rmse), "biases alone"),
        ("MAE", result.mae.zip(baseline.mae), "biases alone"),
        ("nDCG@10", Some((result.ndcg_at_10, baseline.ndcg_at_10)), "most popular"),
        ("recall@10", Some((result.recall_at_10, baseline.recall_at_10)), "most popular"),
    ];
    let mut lines = vec![line("", "model".into(), "baseline".into())];
    for (name, pair, other) in figures {
        lines.extend(pair.map(|(ours, theirs)| {
            line(name, format!("{ours:.4}"), format!("{theirs:.4} ({other})"))
        }));
    }
    let [rows, users, items] = [result.rows, result.unknown_users, result.unknown_items].map(count);
    lines.push(format!(
        "{rows} pairs, of which {users} have an unknown user and {items} an unknown item"
    ));
    lines.join("\n")
}

pub fn bound(result: &BoundEvaluation) -> String {
    let (bound, reverse, baseline) =
        (result.log_likelihood_bound, result.reverse_log_likelihood_bound, &result.baseline);
    let ours = match reverse.filter(|_| !result.is_settled) {
        Some(reverse) => unsettled(bound, reverse),
        None => format!("≥ {bound:.2} ± {:.2}", result.log_likelihood_bound_stderr),
    };
    let theirs = format!("{:.2} ± {:.2}", baseline.log_likelihood, baseline.log_likelihood_stderr);
    let mut lines = vec![
        line("nats per row", "model".into(), baseline.name.into()),
        line("log-likelihood bound", ours, theirs),
    ];
    lines.extend(
        reverse
            .filter(|_| result.is_settled)
            .map(|it| line("  by reverse AIS", format!("≥ {it:.2}"), String::new())),
    );
    let log_z = log_z(result.log_z, result.log_z_stderr, result.log_z_method, result.is_settled);
    lines.push(format!("{} rows; the top layer's log Z = {log_z}", count(result.rows)));
    lines.join("\n")
}

pub fn network_evaluation(result: &NetworkEvaluation) -> String {
    let figures = |errors: &NetworkErrors| {
        let [rmse, mae, squares] = [errors.rmse, errors.mae, Some(errors.squared_error)]
            .map(|it| it.map(|it| format!("{it:.4}")));
        [errors.error_rate.map(|it| format!("{:.2}%", 100.0 * it)), rmse, mae, squares]
    };
    let other = if result.errors.error_rate.is_some() { "the commonest class" } else { "the mean" };
    let pairs = figures(&result.errors).into_iter().zip(figures(&result.baseline));
    let rows = ["error rate", "RMSE", "MAE", "squared error"].into_iter().zip(pairs);
    let mut lines = vec![line("lower is better", "model".into(), other.into())];
    lines.extend(rows.filter_map(|(name, (ours, theirs))| Some(line(name, ours?, theirs?))));
    lines.push(format!("{} rows", count(result.rows)));
    lines.join("\n")
}
