// Generics, closures and iterators, which the compiler inlines deeply. It is never run.
use std::collections::{BTreeMap, HashMap};

fn count(text: &str) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for word in text.split_whitespace().map(str::to_lowercase) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

fn main() {
    let text: String = std::env::args().collect::<Vec<_>>().join(" ");
    let mut by_count: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for (word, n) in count(&text) {
        by_count.entry(n).or_default().push(word);
    }
    for (n, words) in by_count.iter_mut().rev() {
        words.sort();
        println!("{n} {words:?}");
    }
}
