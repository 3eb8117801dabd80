//! Much inlining, of generic functions, methods and closures.
use std::collections::BTreeMap;

mod shop {
    pub struct Till(pub u64);

    impl Till {
        #[inline(always)]
        pub fn ring_up(&mut self, price: u64) {
            self.0 = self.0.wrapping_mul(31).wrapping_add(price / (self.0 | 1));
        }
    }

    #[inline(never)]
    pub fn checkout(prices: &[u64]) -> u64 {
        let mut till = Till(7);
        prices.iter().for_each(|&price| till.ring_up(price));
        till.0
    }
}

fn main() {
    let mut baskets: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    for (i, word) in std::env::args().enumerate() {
        baskets.entry(word).or_default().push(i as u64);
    }
    let total: u64 = baskets.values().map(|prices| shop::checkout(prices)).sum();
    println!("{}", total);
}
