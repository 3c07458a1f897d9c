use std::collections::BTreeMap;

#[inline(never)]
fn checked(number: usize) -> usize {
    assert!(number % 100 != 99);
    number * 2
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let mut words = BTreeMap::new();
    for number in 0..1000 {
        let result = std::panic::catch_unwind(|| checked(number));
        *words.entry(format!("{:?}", result.ok().map(|n| n % 7))).or_insert(0) += 1;
    }
    std::thread::spawn(move || println!("{:?}", words)).join().unwrap();
}
