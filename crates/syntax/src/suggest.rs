//! Near misses of a name.

/// The candidate that `word` is most likely a slip for. Of equally near ones, the first wins.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(word, &mut candidates.into_iter())
}

fn nearest<'a>(word: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = if word.len() <= 3 { 1 } else { 2 };
    let lowered = word.to_ascii_lowercase();
    candidates
        .filter(|candidate| {
            *candidate != word && candidate.len() <= 200 && candidate.len().abs_diff(word.len()) <= allowed
        })
        .map(|candidate| (strsim::osa_distance(&lowered, &candidate.to_ascii_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::did_you_mean;

    #[test]
    fn suggests_only_near_names() {
        let names = ["count", "datacenters", "to"];
        assert_eq!(did_you_mean("datacenter", names), Some("datacenters"));
        assert_eq!(did_you_mean("COUNT", names), Some("count"));
        assert_eq!(did_you_mean("cuont", names), Some("count"));
        assert_eq!(did_you_mean("ip", names), None);
    }
}
