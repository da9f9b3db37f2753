//! Cuts a long text into passages of about the length that the encoder reads.

const MAX_BYTES: usize = 1200;

/// Returns each passage with the number of its first line, counted from 1. A passage ends at the best break
/// in the second half of its [`MAX_BYTES`].
pub fn split(text: &str) -> Vec<(usize, &str)> {
    split_within(text, MAX_BYTES)
}

/// Like [`split`], with another limit.
pub fn split_within(text: &str, max_bytes: usize) -> Vec<(usize, &str)> {
    let (mut passages, mut rest, mut line) = (Vec::new(), text, 1);
    while !rest.is_empty() {
        let room = super::head(rest, max_bytes);
        let at_break =
            |mark: &&str| room.rfind(mark).filter(|at| *at > max_bytes / 2).map(|at| at + mark.len());
        let is_last = room.len() == rest.len();
        let end = if is_last { None } else { ["\n\n", ". ", "\n", "。", " "].iter().find_map(at_break) };
        let (passage, after) = rest.split_at(end.unwrap_or(room.len()));
        let blank = &passage[..passage.len() - passage.trim_start().len()];
        if passage.contains(char::is_alphanumeric) {
            passages.push((line + blank.matches('\n').count(), passage.trim()));
        }
        line += passage.matches('\n').count();
        rest = after;
    }
    passages
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_word_is_lost_and_each_passage_knows_its_line() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let pieces = ["слово", "a", "好", " ", ". ", "\n", "\n\n"];
            let kinds = &pieces[..random.usize(1..=pieces.len())];
            let text: String = (0..random.usize(..2000)).map(|_| *random.choice(kinds).unwrap()).collect();
            let (passages, letters) = (super::split(&text), |text: &str| text.replace(['.', ' ', '\n'], ""));
            assert_eq!(
                passages.iter().map(|(_, passage)| letters(passage)).collect::<String>(),
                letters(&text)
            );
            for (line, passage) in passages {
                assert!(text.lines().nth(line - 1).unwrap().contains(passage.lines().next().unwrap()));
            }
        }
    }
}
