mod fruit {
    #[inline(never)]
    pub fn weigh(count: usize) -> usize {
        (0..count).map(|item| item.to_string().len()).sum()
    }
}

fn main() {
    println!("{}", fruit::weigh(std::env::args().count()));
}
